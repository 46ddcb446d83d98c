"""Small additive models of the predictors: ridge regression on piecewise linear ramps and on levels."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ftree_cli.bands.domain import rounded, standard_deviations
from ftree_cli.data import Floats, Ints, Predictors
from ftree_cli.sampling import Fold

KNOT_SHARES = (0.03, 0.25, 0.5, 0.75, 0.97)
MOST_LEVELS = 24  # the commonest get a feature each
FEWEST_ROWS = 5  # behind a level's feature
MOST_FEATURES = 160
PENALTIES = (np.inf, 1000.0, 300.0, 100.0, 30.0, 10.0, 3.0, 1.0)  # in rows


@dataclass(frozen=True)
class Features:
    """Feature j rises from 0 to 1 as its predictor goes from `starts[j]` to `stops[j]`.

    Where those are equal it is 1 at that level, and where they are NaN it is 1 for a missing value.
    """

    predictors: Ints
    starts: Floats
    stops: Floats

    @classmethod
    def of(cls, rows: Predictors, used: Sequence[int], targets: Floats) -> Self:
        """A wide table keeps the features that correlate best with one of the `targets`."""
        listed = [(index, *ends) for index in used for ends in _ends(rows, index)]
        predictors, starts, stops = np.array(listed, np.float64).reshape(-1, 3).T
        everything = cls(predictors.astype(np.int64), starts, stops)
        if len(listed) <= MOST_FEATURES:
            return everything
        parts = np.array_split(np.arange(len(listed)), len(listed) // MOST_FEATURES)
        targets = _standardised(targets)
        correlations = [_standardised(everything.take(part).at(rows.values)).T @ targets for part in parts]
        strongest = np.argsort(-np.abs(np.vstack(correlations)).max(axis=1), kind="stable")
        return everything.take(np.sort(strongest[:MOST_FEATURES]))

    def take(self, features: Ints) -> Self:
        return type(self)(self.predictors[features], self.starts[features], self.stops[features])

    def at(self, rows: Floats) -> Floats:
        """(rows, features)"""
        values = rows[:, self.predictors]
        with np.errstate(all="ignore"):
            ramps = np.clip((values / 2 - self.starts / 2) / (self.stops / 2 - self.starts / 2), 0.0, 1.0)
        features = np.where(self.starts < self.stops, np.nan_to_num(ramps, nan=0.5), values == self.starts)
        return np.where(np.isnan(self.starts), np.isnan(values), features)


class Ridge(NamedTuple):
    coefficients: Floats  # (1 + features, targets), the intercept first
    held_out: Floats  # (rows, targets): each row's fit from the other folds


def ridge(features: Floats, targets: Floats, weights: Floats, folds: Sequence[Fold]) -> Ridge:
    """Under the penalty that cross-validates best, which may leave only the intercept."""
    feature_means, target_means = weights @ features / weights.sum(), weights @ targets / weights.sum()
    centred, roots = features - feature_means, np.sqrt(weights / weights.mean())[:, None]
    design, outcomes = centred * roots, (targets - target_means) * roots
    gram, products = design.T @ design, design.T @ outcomes
    fits = np.zeros((len(PENALTIES), *targets.shape))
    for fold in folds:
        own = design[fold.held_out]
        paths = _solutions(gram - own.T @ own, products - own.T @ outcomes[fold.held_out])
        fits[:, fold.held_out] = centred[fold.held_out] @ paths
    best = int(np.square(outcomes - fits * roots).sum(axis=(1, 2)).argmin())
    slopes = _solutions(gram, products)[best]
    return Ridge(np.vstack([target_means - feature_means @ slopes, slopes]), target_means + fits[best])


def _solutions(gram: Floats, products: Floats) -> Floats:
    """(penalties, features, targets)"""
    eigenvalues, vectors = np.linalg.eigh(gram)
    return vectors @ ((vectors.T @ products) / (eigenvalues[:, None] + np.array(PENALTIES)[:, None, None]))


def _ends(rows: Predictors, predictor: int) -> list[tuple[float, float]]:
    values = rows.values[:, predictor]
    known = np.sort(values[~np.isnan(values)])
    ends = [(np.nan, np.nan)] if FEWEST_ROWS <= len(values) - len(known) < len(values) else []
    if rows.columns[predictor].kind == "category":
        counts = np.bincount(known.astype(np.int64))
        common = np.argsort(-counts, kind="stable")[:MOST_LEVELS]
        return ends + [(level, level) for level in common[counts[common] >= FEWEST_ROWS].tolist()]
    if not len(known):
        return ends
    quantiles = known[(np.array(KNOT_SHARES) * len(known)).astype(np.int64)]
    knots = np.unique(rounded(quantiles, standard_deviations(quantiles[:, None]), np.rint)).tolist()
    return ends + list(itertools.pairwise(knots))


def _standardised(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
