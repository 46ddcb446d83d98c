import numpy as np

from ftree_cli.bands.calibration import NORMAL_SCORES
from ftree_cli.bands.copula import at_scores


def test_scores_are_interpolated_as_numpy_would():
    rng = np.random.default_rng(0)
    quantiles = rng.exponential(size=(3, len(NORMAL_SCORES), 2)).cumsum(axis=1)
    knots = [np.nextafter(NORMAL_SCORES, side) for side in (-9, 9)]
    scores = np.r_[np.linspace(-5, 5, 2001), NORMAL_SCORES, *knots, -np.inf, np.inf]
    found = at_scores(quantiles, np.tile(scores[:, None], (3, 1, 2)))
    for row, point in np.ndindex(3, 2):
        expected = np.interp(scores, NORMAL_SCORES, quantiles[row, :, point])
        np.testing.assert_allclose(found[row, :, point], expected, rtol=1e-12)
