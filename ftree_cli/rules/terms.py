"""The terms of a finished model, in the user's units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ftree_cli.conditions import Condition, merge, name_text, roundest, rule_text, value_text
from ftree_cli.data import SECONDS_PER_DAY, Floats, Predictor, Predictors
from ftree_cli.rules.candidates import NO_STEP, Candidates
from ftree_cli.rules.row_weights import normalised
from ftree_cli.trees.nodes import Tree
from ftree_cli.trees.paths import split_conditions

# A clipping bound may move out by this share of the range, to reach a rounder number.
BOUND_LEEWAY = 0.01


@dataclass(frozen=True)
class Rule:
    """1 where all conditions hold, else 0."""

    conditions: tuple[Condition, ...]  # one per predictor
    kind = "rule"

    @property
    def predictors(self) -> list[int]:
        return [condition.predictor for condition in self.conditions]

    def factor(self, predictor: int, column: Floats) -> Floats:
        """A term is the product of one factor per predictor."""
        return self.conditions[self.predictors.index(predictor)].holds(column).astype(np.float64)

    def text(self, columns: Sequence[Predictor]) -> str:
        return rule_text(self.conditions, columns)


@dataclass(frozen=True)
class Linear:
    """A predictor clipped to a range."""

    predictor: int
    low: float
    high: float
    fill: float  # stands in for a missing value
    had_missing: bool
    unit: float = 1.0  # a date counts in days
    kind = "linear"

    @property
    def predictors(self) -> list[int]:
        return [self.predictor]

    def factor(self, predictor: int, column: Floats) -> Floats:
        return np.where(np.isnan(column), self.fill, np.clip(column, self.low, self.high)) / self.unit

    def text(self, columns: Sequence[Predictor]) -> str:
        column = columns[self.predictor]
        text, is_clipped = name_text(column), math.isfinite(self.low)
        if is_clipped:
            text = f"clip({text}, {value_text(self.low, column)}, {value_text(self.high, column)})"
        if column.kind == "date":
            text = f"days_since_1970({text})"
        elif not is_clipped:
            text = f"linear({text})"
        return f"{text} ({value_text(self.fill, column)} if missing)" if self.had_missing else text


Term = Rule | Linear


def term_values(term: Term, columns: Floats, predictors: Sequence[int] | None = None) -> Floats:
    """A term at each row of `columns` (predictors, rows), or only its factors for some predictors."""
    values = np.ones(columns.shape[1])
    for predictor in term.predictors if predictors is None else predictors:
        values *= term.factor(predictor, columns[predictor])
    return values


def unit_of(column: Predictor) -> float:
    return float(SECONDS_PER_DAY) if column.kind == "date" else 1.0


class TermWriter:
    """Makes terms whose numbers are as round as the training rows allow."""

    def __init__(self, predictors: Predictors) -> None:
        self._predictors = predictors
        self._has_missing = np.isnan(predictors.values.min(axis=0)).tolist()

    def linear_terms(self, winsorize: float, with_two_values: bool) -> list[Linear]:
        """One for each number or date that still varies after clipping."""
        terms = []
        for index, column in enumerate(self._predictors.columns):
            known = self._known[index]
            if column.kind not in ("number", "date") or not len(known):
                continue
            low, middle, high = self._quantiles(index, winsorize)
            if low == high or not (with_two_values or ((known > low) & (known < high)).any()):
                continue
            leeway = BOUND_LEEWAY * high - BOUND_LEEWAY * low
            fill = roundest(max(middle - leeway, low), middle, column)
            low, high = roundest(low - leeway, low, column), -roundest(-high - leeway, -high, column) + 0.0
            bounds = (low, high) if winsorize else (-math.inf, math.inf)
            terms.append(Linear(index, *bounds, fill, self._has_missing[index], unit_of(column)))
        return terms

    def rule(self, candidates: Candidates, index: int) -> Rule:
        """A candidate as conditions that hold for the same training rows."""
        tree, conditions = Tree(candidates.splits, candidates.levels, candidates.levels[:0]), []
        for step in candidates.paths[index].tolist():
            if step != NO_STEP:
                split = candidates.splits[step // 2]
                column = self._predictors.columns[split["predictor"]]
                conditions.append(split_conditions(tree, split, column)[step % 2])
        tidied = [self._tidied(condition) for condition in merge(conditions)]
        return Rule(tuple(sorted(tidied, key=lambda condition: condition.predictor)))

    def _quantiles(self, predictor: int, tail: float) -> list[float]:
        """The known values that cut off a tail at each end, and between them the median."""
        column, known = self._predictors.values[:, predictor], self._known[predictor]
        rows = np.flatnonzero(~np.isnan(column))
        weights = normalised(self._predictors.weights, rows)
        if weights is None:
            outside = int(tail * (len(known) - 1))
            return known[[outside, len(known) // 2, -1 - outside]].tolist()
        return np.quantile(
            column[rows], [tail, 0.5, 1 - tail], method="inverted_cdf", weights=weights
        ).tolist()

    def _tidied(self, condition: Condition) -> Condition:
        index = condition.predictor
        low, high = self._rounded(condition.low, index), self._rounded(condition.high, index)
        return replace(condition, low=low, high=high, missing=condition.missing and self._has_missing[index])

    def _rounded(self, threshold: float, predictor: int) -> float:
        known, column = self._known[predictor], self._predictors.columns[predictor]
        above = int(known.searchsorted(threshold))
        if column.kind == "ordered" or above in (0, len(known)):
            return threshold
        return roundest(float(known[above - 1]), float(known[above]), column)

    @cached_property
    def _known(self) -> list[Floats]:
        return [np.sort(column[~np.isnan(column)]) for column in self._predictors.values.T]
