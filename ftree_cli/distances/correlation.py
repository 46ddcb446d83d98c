"""One minus Pearson's r, taken as half the squared distance between standardised curves.

That form keeps its digits when r is close to 1, as it is for spectra.
"""

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.distances.euclidean import euclidean
from ftree_cli.distances.tiles import Comparison, Measure
from ftree_cli.kernels import VECTORISED, kernel, subroutine


def correlation(curves: Comparison) -> Measure:
    curves, _ = curves.safe_to_square()
    if curves.has_gaps:
        return lambda rows, columns: _over_overlaps(curves.left[rows], curves.right[columns])
    curves = curves.transformed(_standardised)
    left_flat, right_flat = curves.both(lambda values: np.where(values.any(axis=1), 0.0, np.nan))
    chords = euclidean(curves)
    return lambda rows, columns: chords(rows, columns) ** 2 / 2 + left_flat[rows, None] + right_flat[columns]


def _standardised(curves: Floats) -> Floats:
    """Mean 0 and length 1. A flat curve becomes all zeros."""
    deviations = curves - curves[:, :1]
    deviations -= deviations.mean(axis=1, keepdims=True)
    lengths = np.linalg.norm(deviations, axis=1, keepdims=True)
    return deviations / np.where(lengths > 0, lengths, 1)


def _over_overlaps(left: Floats, right: Floats) -> Floats:
    tile = np.empty((len(left), len(right)))
    _correlate_pairs(left, right, np.empty((2, left.shape[1])), tile)
    return tile


@kernel(math=VECTORISED)
def _correlate_pairs(left: Floats, right: Floats, deviations: Floats, tile: Floats) -> None:
    x, y = deviations[0], deviations[1]
    for row in range(len(left)):
        for column in range(len(right)):
            x_squares = _centre_on_overlap(left[row], right[column], x)
            y_squares = _centre_on_overlap(right[column], left[row], y)
            y_to_x, total = np.sqrt(x_squares / y_squares), 0.0
            for point in range(len(x)):
                total += (x[point] - y[point] * y_to_x) ** 2
            tile[row, column] = total / (2 * x_squares) if x_squares > 0 and y_squares > 0 else np.nan


@subroutine(math=VECTORISED)
def _centre_on_overlap(curve: Floats, other: Floats, deviations: Floats) -> float:
    """Store deviations from the mean of the shared points, and 0 elsewhere. Returns their sum of squares."""
    first = 0
    while first < len(curve) - 1 and np.isnan(curve[first] - other[first]):
        first += 1
    # Summed from a shared point, a flat overlap has exactly its level as its mean.
    level, count, total = curve[first], 0.0, 0.0
    for point in range(len(curve)):
        shared = not np.isnan(curve[point] - other[point])
        count += 1.0 if shared else 0.0
        total += curve[point] - level if shared else 0.0
    mean, squares = level + total / count, 0.0
    for point in range(len(curve)):
        deviation = 0.0 if np.isnan(curve[point] - other[point]) else curve[point] - mean
        deviations[point] = deviation
        squares += deviation**2
    return squares
