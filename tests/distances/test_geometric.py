"""The metrics that compare whole curves of unequal length, against SciPy and plain recursions."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, directed_hausdorff

from tests.distances.test_metrics import measure, rough_curves


def uneven_curves(layout):
    """More pairs than there are lanes."""
    values, t = rough_curves(13, 17, gaps=False)
    rng, points = np.random.default_rng(1), np.arange(17)
    if layout == "scattered":
        values[rng.random(values.shape).argsort(axis=1) < rng.integers(0, 17, (13, 1))] = np.nan
    elif layout == "stretches":
        first, last = np.sort(rng.integers(0, 17, (2, 13, 1)), axis=0)
        values[(points < first) | (points > last)] = np.nan
    return values, t


def in_the_plane(values, t):
    return [np.c_[t / t.std(), curve / np.nanstd(values)][~np.isnan(curve)] for curve in values]


def cheapest_path(costs, combine, x, y, window):
    apart = cdist(np.argwhere(~np.isnan(x)), np.argwhere(~np.isnan(y)))
    allowed = (apart == apart.min(axis=0)) | (apart == apart.min(axis=1, keepdims=True))
    allowed |= apart <= (np.inf if window is None else window)
    best = {(-1, -1): 0.0}
    for i, j in np.argwhere(allowed):
        entry = min(best.get(cell, np.inf) for cell in [(i - 1, j), (i, j - 1), (i - 1, j - 1)])
        best[i, j] = combine([entry, costs[i, j]])
    return best[len(costs) - 1, costs.shape[1] - 1]


LAYOUTS = pytest.mark.parametrize("layout", ["complete", "scattered", "stretches"])
WINDOWS = pytest.mark.parametrize("window", [None, 0, 1, 4, 99])


@LAYOUTS
def test_hausdorff_agrees_with_scipy(layout):
    values, t = uneven_curves(layout)
    sets = in_the_plane(values, t)
    largest = np.array([[directed_hausdorff(x, y)[0] for y in sets] for x in sets])
    mean = np.array([[cdist(x, y).min(axis=1).mean() for y in sets] for x in sets])
    np.testing.assert_allclose(measure(values, "hausdorff", t), np.maximum(largest, largest.T), 1e-11)
    np.testing.assert_allclose(measure(values, "modified-hausdorff", t), np.maximum(mean, mean.T), 1e-11)


@LAYOUTS
@WINDOWS
def test_frechet_follows_its_definition(layout, window):
    values, t = uneven_curves(layout)
    both = list(zip(values, in_the_plane(values, t), strict=True))
    expected = [[cheapest_path(cdist(a, b), max, x, y, window) for y, b in both] for x, a in both]
    np.testing.assert_allclose(measure(values, "frechet", t, window=window), expected, 1e-11)


@LAYOUTS
@WINDOWS
def test_dtw_follows_its_definition(layout, window):
    def dtw(x, y):
        costs = (x[~np.isnan(x), None] - y[~np.isnan(y)]) ** 2
        return np.sqrt(cheapest_path(costs, sum, x, y, window) * len(x) / max(costs.shape))

    values, t = uneven_curves(layout)
    np.testing.assert_allclose(measure(values, "dtw", t, window=window), cdist(values, values, dtw), 1e-11)


def test_dtw_between_levels_does_not_depend_on_length():
    levels, lengths = np.array([[0.0], [1], [3], [7]]), np.array([[16], [2], [1], [9]])
    values = np.where(np.arange(16) < lengths, levels, np.nan)
    np.testing.assert_allclose(measure(values, "dtw"), 4 * cdist(levels, levels))
