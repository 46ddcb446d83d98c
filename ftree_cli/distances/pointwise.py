"""The other metrics of R's `dist`. As there, a sum over part of the grid is scaled up to the whole."""

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.distances.euclidean import euclidean
from ftree_cli.distances.reductions import (
    LargestDifference,
    Reduction,
    SumOfDifferences,
    SumOfRelativeDifferences,
    reduce_pairs,
)
from ftree_cli.distances.tiles import Comparison, Measure


def manhattan(curves: Comparison) -> Measure:
    total, overlap = _reduced(curves, SumOfDifferences()), curves.overlap()
    return lambda rows, columns: total(rows, columns) / overlap(rows, columns)


def maximum(curves: Comparison) -> Measure:
    largest, overlap = _reduced(curves, LargestDifference()), curves.overlap()
    return lambda rows, columns: np.where(np.isnan(overlap(rows, columns)), np.nan, largest(rows, columns))


def canberra(curves: Comparison) -> Measure:
    total, terms = _reduced(curves, SumOfRelativeDifferences()), _not_both_zero(curves)
    return lambda rows, columns: total(rows, columns) * len(curves.grid) / terms(rows, columns)


def binary(curves: Comparison) -> Measure:
    switches = curves.transformed(lambda values: np.abs(np.sign(values)))
    mismatches, terms = _reduced(switches, SumOfDifferences()), _not_both_zero(curves)
    return lambda rows, columns: mismatches(rows, columns) / terms(rows, columns)


def minkowski(curves: Comparison) -> Measure:
    if quicker := {1: manhattan, 2: euclidean, np.inf: maximum}.get(curves.power):
        return quicker(curves)
    overlap = curves.overlap()

    def measure(rows: slice, columns: slice) -> Floats:
        left, right = curves.left[rows], curves.right[columns]
        # In units of a pair's largest difference, no power overflows.
        largest = reduce_pairs(LargestDifference(), left, right)
        totals = np.empty_like(largest)
        for row, curve in enumerate(left):  # NumPy's power is vectorised and Numba's is not
            ratios = np.abs(right - curve) / largest[row, :, None]
            totals[row] = np.nansum(ratios**curves.power, axis=1)
        return largest * (totals / overlap(rows, columns)) ** (1 / curves.power)

    return measure


def _reduced(curves: Comparison, operation: Reduction) -> Measure:
    return lambda rows, columns: reduce_pairs(operation, curves.left[rows], curves.right[columns])


def _not_both_zero(curves: Comparison) -> Measure:
    """Count the shared points where either curve is not 0. At least 1, so curves of zeros are 0 apart."""
    overlap, both_zero = curves.overlap(), curves.count_shared(lambda values: values == 0)

    def count(rows: slice, columns: slice) -> Floats:
        return np.maximum(np.rint(overlap(rows, columns) * len(curves.grid)) - both_zero(rows, columns), 1)

    return count
