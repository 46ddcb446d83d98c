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
FLAG_CUT = 0.5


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

    @property
    def half_range(self) -> float:
        return self.high / 2 - self.low / 2

    def clipped(self, low: float, high: float) -> Linear:
        return replace(self, low=low, high=high, fill=min(max(self.fill, low), high))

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
        self._linear_terms: dict[tuple[int, float, float], Linear] = {}

    @cached_property
    def known(self) -> list[Floats]:
        """Each predictor's values, in ascending order."""
        return [np.sort(column[~np.isnan(column)]) for column in self._predictors.values.T]

    def linear_term(self, predictor: int, lower: float, upper: float) -> Linear:
        """Clipped at about these quantiles."""
        if (key := (predictor, lower, upper)) not in self._linear_terms:
            column = self._predictors.columns[predictor]
            low, middle, high = self._quantiles(predictor, [lower, 0.5, upper])
            leeway = BOUND_LEEWAY * high - BOUND_LEEWAY * low
            # Outliers can stretch the range, and must not move the value that stands in for missing ones.
            near = np.diff(self._quantiles(predictor, [0.25, 0.75])).item() * 2 * BOUND_LEEWAY
            fill = roundest(middle - near, middle, column)
            low, high = roundest(low - leeway, low, column), -roundest(-high - leeway, -high, column) + 0.0
            term = Linear(predictor, low, high, fill, self._has_missing[predictor], unit_of(column))
            self._linear_terms[key] = term.clipped(low, high)
        return self._linear_terms[key]

    def has_slope(self, term: Linear) -> bool:
        """Whether it takes more than two values. With two, a rule says the same more plainly."""
        known = self.known[term.predictor]
        first, stop = known.searchsorted(term.low, side="right"), known.searchsorted(term.high)
        inner = known[np.array([first, (first + stop) // 2, stop - 1])] if first < stop else known[:0]
        return len({*inner, max(known[0], term.low), min(known[-1], term.high)}) > 2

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

    def _quantiles(self, predictor: int, levels: list[float]) -> list[float]:
        known = self.known[predictor]
        if self._predictors.weights is None:
            return known[np.round(np.array(levels) * (len(known) - 1)).astype(np.int64)].tolist()
        running = self._running_weights[predictor]
        return known[running.searchsorted(np.array(levels) * running[-1])].tolist()

    @cached_property
    def _running_weights(self) -> list[Floats]:
        """Along each predictor's `known` values."""
        weights = normalised(self._predictors.weights)
        weights = np.ones(len(self._predictors.values)) if weights is None else weights
        columns = zip(self._predictors.values.T, self.known, strict=True)
        return [np.cumsum(weights[np.argsort(column)[: len(known)]]) for column, known in columns]

    def _tidied(self, condition: Condition) -> Condition:
        index = condition.predictor
        low, high = self.rounded(condition.low, index), self.rounded(condition.high, index)
        if is_flag := self._is_flag(index) and (low, high) in ((1, math.inf), (-math.inf, 1)):
            low, high = (FLAG_CUT, math.inf) if low == 1 else (-math.inf, FLAG_CUT)
        missing = condition.missing and self._has_missing[index]
        return replace(condition, low=low, high=high, missing=missing, is_flag=is_flag)

    def _is_flag(self, predictor: int) -> bool:
        known = self.known[predictor]
        if self._predictors.columns[predictor].kind != "number" or not len(known):
            return False
        return bool(known[0] == 0 and known[-1] == 1 == known[known.searchsorted(0, side="right")])

    def rounded(self, threshold: float, predictor: int) -> float:
        """The roundest threshold that parts the training values in the same way."""
        known, column = self.known[predictor], self._predictors.columns[predictor]
        above = int(known.searchsorted(threshold))
        if column.kind == "ordered" or above in (0, len(known)):
            return threshold
        return roundest(float(known[above - 1]), float(known[above]), column)
