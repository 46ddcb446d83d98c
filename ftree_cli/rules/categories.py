"""Tests whether a category with many levels says anything about the outcome."""

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.rules.row_weights import weighted
from ftree_cli.sampling import Sampler

MOST_UNTESTED_LEVELS = 8
LEAST_Z_SCORE = 3.0  # pure noise passes about once in a hundred times


def has_level_effect(codes: Floats, values: Floats, row_weights: Floats | None, sampler: Sampler) -> bool:
    """Whether `values` (columns, rows) are more alike within the levels than chance would make them.

    The statistic adds up the products of centred values over all pairs of different groups that share a
    level. Without an effect these have mean 0 and are uncorrelated, so their squares add up to its variance.
    """
    centred = values - weighted(values, row_weights).mean(axis=1, keepdims=True)
    levels = np.nan_to_num(codes, nan=-1).astype(np.int64) + 1
    cells, cell_of_row = np.unique(levels * sampler.group_count + sampler.groups, return_inverse=True)
    totals = np.column_stack([np.bincount(cell_of_row, column) for column in weighted(centred, row_weights)])
    totals = totals / (np.abs(totals).max() or 1.0)
    agreement = variance = 0.0
    for level in np.split(totals, np.flatnonzero(np.diff(cells // sampler.group_count)) + 1):
        if len(level) > 1:
            own = np.square(level).sum(axis=1)
            agreement += np.square(level.sum(axis=0)).sum() - own.sum()
            variance += 2 * (np.square(level.T @ level).sum() - own @ own)
    return variance > 0 and agreement > LEAST_Z_SCORE * np.sqrt(variance)
