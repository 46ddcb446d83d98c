"""One minus Pearson's r, taken as half the squared distance between standardised curves.

That form keeps its digits when r is close to 1, as it is for spectra.
"""

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.distances.euclidean import euclidean
from ftree_cli.distances.tiles import Comparison, Measure
from ftree_cli.kernels import kernel

# Unlike a fused multiply-add, reordered sums leave equal curves exactly 0 apart.
REORDERED_SUMS = frozenset({"reassoc", "nsz"})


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
    _correlate_pairs(left, right, tile)
    return tile


@kernel(math=REORDERED_SUMS)
def _correlate_pairs(left: Floats, right: Floats, tile: Floats) -> None:
    points = left.shape[1]
    for row in range(len(left)):
        for column in range(len(right)):
            x, y = left[row], right[column]
            first = 0
            while first < points - 1 and np.isnan(x[first] - y[first]):
                first += 1
            # Summed from a shared point, a flat overlap has exactly its level as its mean.
            count = x_sum = y_sum = 0.0
            for point in range(points):
                shared = not np.isnan(x[point] - y[point])
                count += 1.0 if shared else 0.0
                x_sum += x[point] - x[first] if shared else 0.0
                y_sum += y[point] - y[first] if shared else 0.0
            x_mean, y_mean = x[first] + x_sum / count, y[first] + y_sum / count
            x_squares = y_squares = 0.0
            for point in range(points):
                shared = not np.isnan(x[point] - y[point])
                x_squares += (x[point] - x_mean) ** 2 if shared else 0.0
                y_squares += (y[point] - y_mean) ** 2 if shared else 0.0
            x_scale, y_scale = 1 / np.sqrt(x_squares), 1 / np.sqrt(y_squares)
            total = 0.0
            for point in range(points):
                square = ((x[point] - x_mean) * x_scale - (y[point] - y_mean) * y_scale) ** 2
                total += square if square > 0 else 0.0
            tile[row, column] = total / 2 if x_squares > 0 and y_squares > 0 else np.nan
