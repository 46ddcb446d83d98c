"""How often the validation folds chose a term like each of the final model's."""

from collections.abc import Sequence

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.rules.bitsets import unpack
from ftree_cli.rules.folds import TermList

LEAST_CORRELATION = 0.7
MOST_COMPARED_ROWS = 4000


def stabilities(final: TermList, of_folds: Sequence[TermList], values: Floats) -> Floats:
    """Two terms are alike if they share a predictor, and their contributions to the scores are correlated.

    `values` is (rows, predictors). Each list must be `alone`.
    """
    columns = np.ascontiguousarray(values[:: len(values) // MOST_COMPARED_ROWS + 1].T)
    own, found = _signatures(final, columns), np.zeros(final.fit.size)
    for fold in of_folds:
        by_rows, by_weights, shared = (a @ b.T for a, b in zip(own, _signatures(fold, columns), strict=True))
        found += ((by_rows * by_weights >= LEAST_CORRELATION) & (shared > 0)).any(axis=1)
    return found / len(of_folds)


def _signatures(terms: TermList, columns: Floats) -> tuple[Floats, Floats, Floats]:
    """For each term: its centred values and its weights, both of length 1, and flags for its predictors."""
    design = terms.pool.design_at(columns)
    values = np.vstack([design.dense[1:], unpack(design.bits, design.rows)])
    uses = np.zeros((len(values), len(columns)))
    for flags, predictors in zip(uses, terms.pool.predictors(), strict=True):
        flags[list(predictors)] = 1
    return _unit_rows(values - values.mean(axis=1, keepdims=True)), _unit_rows(terms.fit.weights.T[1:]), uses


def _unit_rows(rows: Floats) -> Floats:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
