"""Metrics that are sums of squares, by matrix product: |x - y|^2 = |x|^2 + |y|^2 - 2 x.y."""

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.distances.tiles import Comparison, Measure
from ftree_cli.kernels import VECTORISED, kernel

# A result below this share of |x|^2 + |y|^2 has lost too many digits to cancellation, and is summed directly.
CANCELLED = 2e-3
CENTRE_SAMPLE = 256


def euclidean(curves: Comparison) -> Measure:
    return _weighted_norm(curves, np.ones(len(curves.grid)))


def l2(curves: Comparison) -> Measure:
    return _weighted_norm(curves, curves.grid.quadrature())


def _weighted_norm(curves: Comparison, weights: Floats) -> Measure:
    curves, unit = curves.safe_to_square()
    centre, root_weights = _median_curve(curves.right), np.sqrt(weights)

    def centred(values: Floats) -> Floats:
        deviations = values - centre
        deviations *= root_weights
        deviations[np.isnan(deviations)] = 0
        return deviations

    left, right = curves.both(centred)
    magnitudes = _magnitudes(curves, left, right)
    overlap = curves.overlap(weights) if curves.has_gaps else None

    def measure(rows: slice, columns: slice) -> Floats:
        tile = left[rows] @ right[columns].T
        _products_to_squares(
            tile, magnitudes(rows, columns), curves.left[rows], curves.right[columns], weights
        )
        if overlap:
            tile /= overlap(rows, columns)
        return np.multiply(np.sqrt(tile, out=tile), unit, out=tile)

    return measure


def _median_curve(curves: Floats) -> Floats:
    """A centre that outliers do not move. Any centre gives the same distances, so a sample will do."""
    ranked = np.sort(curves[:: 1 + len(curves) // CENTRE_SAMPLE], axis=0)  # NaN sorts last
    middle = np.isfinite(ranked).sum(axis=0, keepdims=True) // 2
    return np.nan_to_num(np.take_along_axis(ranked, middle, axis=0)[0])


def _magnitudes(curves: Comparison, left: Floats, right: Floats) -> Measure:
    """|x|^2 + |y|^2 of the centred curves, over the points that each pair shares."""
    if not curves.has_gaps:
        left_norms, right_norms = np.vecdot(left, left), np.vecdot(right, right)
        return lambda rows, columns: left_norms[rows, None] + right_norms[columns]
    left_terms = np.hstack([left**2, np.isfinite(curves.left)])
    right_terms = np.hstack([np.isfinite(curves.right), right**2])
    return lambda rows, columns: left_terms[rows] @ right_terms[columns].T


@kernel(math=VECTORISED)
def _products_to_squares(
    tile: Floats, magnitudes: Floats, left: Floats, right: Floats, weights: Floats
) -> None:
    for row in range(len(left)):
        for column in range(len(right)):
            total = magnitudes[row, column] - 2 * tile[row, column]
            if total <= CANCELLED * magnitudes[row, column]:
                total = 0.0
                for point in range(len(weights)):
                    square = (left[row, point] - right[column, point]) ** 2
                    total += weights[point] * (square if square > 0 else 0.0)
            tile[row, column] = total
