"""Quantiles of errors, beside NumPy's."""

import numpy as np
import pytest

from ftree_cli.bands.calibration import _quantiles

SHARES = np.array([-0.1, 0.0, 0.013, 0.5, 0.9, 1.0])


@pytest.mark.parametrize("count", [1, 2, 101])
@pytest.mark.parametrize("rows", [1, len(SHARES)])
@pytest.mark.parametrize("unevenness", [0, 1e-12])
def test_quantiles_lie_at_hazens_positions(count, rows, unevenness):
    rng = np.random.default_rng(0)
    values, weights = rng.normal(size=(rows, count)), 1 + unevenness * rng.random(count)
    pairs = zip(np.broadcast_to(values, (len(SHARES), count)), SHARES.clip(0), strict=True)
    expected = [np.quantile(row, share, method="hazen") for row, share in pairs]
    np.testing.assert_allclose(_quantiles(values, weights, SHARES), expected, atol=1e-8)
