"""Whittaker's smoother: weighted least squares with a penalty on second differences."""

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.kernels import kernel

LEAST_WEIGHT = 1e-9  # a point with no weight and no penalty keeps its value
POOLED_OBSERVATIONS = 30


def pooling_half_width(counts: Floats) -> int:
    """How many points on either side hold enough observations for a steady average."""
    return int(np.ceil(POOLED_OBSERVATIONS / max(counts.mean(), 1e-3) / 2))


def window_sums(values: Floats, half_width: int) -> Floats:
    totals, points = np.r_[0.0, np.cumsum(values)], np.arange(len(values))
    return (
        totals[np.minimum(points + half_width + 1, len(values))] - totals[np.maximum(points - half_width, 0)]
    )


def thinness(counts: Floats) -> Floats:
    """From 0 where most curves are observed, to 1 where none is."""
    half_width = pooling_half_width(counts)
    pooled = window_sums(counts, half_width) / window_sums(np.ones(len(counts)), half_width)
    return 1 - pooled / pooled.max()


def smoothed(curves: Floats, weights: Floats, widths: Floats, tensions: Floats | None = None) -> Floats:
    """Smooth along the last axis. At an average weight, the smoother spans about its width in points.

    Where weights run out, a curve goes on straight. `tensions`, also in points, make it level off instead.
    """
    weights = weights / (weights.mean() or 1.0) + LEAST_WEIGHT
    penalties, count = widths[1:-1] ** 4, len(weights)
    # Row j of `bands` is the j-th diagonal of W + D' P D, where each row of D is (1, -2, 1).
    bands = np.zeros((3, count + 2))
    bands[0, :count] = weights
    for band, shift, product in ((0, 0, 1), (0, 1, 4), (0, 2, 1), (1, 0, -2), (1, 1, -2), (2, 0, 1)):
        bands[band, shift : shift + len(penalties)] += product * penalties
    if tensions is not None:  # the same for first differences, (1, -1)
        for band, shift, product in ((0, 0, 1), (0, 1, 1), (1, 0, -1)):
            bands[band, shift : shift + count - 1] += product * tensions[1:] ** 2
    solutions = np.zeros((count + 2, curves.size // count))
    solutions[:count] = (weights * curves).reshape(-1, count).T
    _solve_pentadiagonal(bands, solutions)
    return np.ascontiguousarray(solutions[:count].T).reshape(curves.shape)


@kernel()
def _solve_pentadiagonal(bands: Floats, right: Floats) -> None:
    """Gaussian elimination of a positive definite system, in place. Both have two spare zeros at the end.

    The symmetric matrix with the rows (4 1 2), (1 5 3) and (2 3 6) has the bands 4 5 6, then 1 3, then 2.
    """
    diagonal, first, second = bands[0], bands[1], bands[2]
    for i in range(len(right) - 2):
        diagonal[i] = max(diagonal[i], LEAST_WEIGHT)
        below, two_below = first[i] / diagonal[i], second[i] / diagonal[i]
        diagonal[i + 1] -= below * first[i]
        first[i + 1] -= below * second[i]
        diagonal[i + 2] -= two_below * second[i]
        for k in range(right.shape[1]):
            right[i + 1, k] -= below * right[i, k]
            right[i + 2, k] -= two_below * right[i, k]
    for i in range(len(right) - 3, -1, -1):
        for k in range(right.shape[1]):
            remainder = right[i, k] - first[i] * right[i + 1, k] - second[i] * right[i + 2, k]
            right[i, k] = remainder / diagonal[i]
