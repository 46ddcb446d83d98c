"""What all folds of one fit share, and the rows of one fold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints, Predictors
from ftree_cli.rules.bins import Binning
from ftree_cli.rules.losses import Loss
from ftree_cli.rules.settings import RuleSettings
from ftree_cli.rules.terms import Linear, TermWriter
from ftree_cli.sampling import Sampler
from ftree_cli.trees.nodes import Forest

USUAL_TAIL = 0.025  # clipped from each end of a predictor's plainest linear term
# By default a rule holds, and fails, for this share of the rows and for this many.
USUAL_SUPPORT, FEWEST_RULE_ROWS = 0.01, 10
MOST_DEFAULT_SUPPORT = 0.2  # in a table so small that ten rows are more
RARE_CLASS_PART = 0.5  # a rule may be as small as this part of the rarest class

# Takes some rows, and gives trees that have seen none of the table's other rows.
GivenTrees = Callable[[Ints], Forest]


class Support(NamedTuple):
    """The least shares on either side of a rule. They differ only when rows have weights."""

    of_weight: float
    of_rows: float


@dataclass(frozen=True)
class TrainingSet:
    predictors: Predictors
    loss: Loss
    settings: RuleSettings
    given_trees: GivenTrees | None = None  # their nodes replace boosting's
    most_boosted_rows: int = 20_000

    def take(self, rows: Ints) -> Self:
        """Its linear terms are clipped to the range of these rows."""
        given = self.given_trees
        renumbered = None if given is None else lambda some: given(rows[some])
        predictors, loss = self.predictors.take(rows), self.loss.take(rows)
        return replace(self, predictors=predictors, loss=loss, given_trees=renumbered)

    @cached_property
    def sampler(self) -> Sampler:
        return Sampler.of(self.predictors)

    @cached_property
    def writer(self) -> TermWriter:
        return TermWriter(self.predictors)

    @cached_property
    def binnings(self) -> list[Binning]:
        return list(map(Binning.of, self.predictors.columns, self.writer.known, strict=True))

    @cached_property
    def linear_terms(self) -> dict[int, Linear]:
        """The plainest one of each predictor that has more than two values."""
        if self.settings.terms == "rules" or self.settings.select == "skope":
            return {}
        winsorize = self.settings.winsorize
        tail = USUAL_TAIL if winsorize is None else winsorize
        terms = {}
        for predictor, column in enumerate(self.predictors.columns):
            if column.kind in ("number", "date") and len(self.writer.known[predictor]):
                term = self.writer.linear_term(predictor, tail, 1 - tail)
                if winsorize is None and not self.writer.has_slope(term):
                    term = self.writer.linear_term(predictor, 0.0, 1.0)
                if self.writer.has_slope(term):
                    terms[predictor] = term.clipped(-np.inf, np.inf) if winsorize == 0 else term
        return terms

    @cached_property
    def directions(self) -> Ints:
        """1 or -1 for a monotone predictor, else 0."""
        signs = {"up": 1, "down": -1, None: 0}
        return np.array([signs[self.settings.monotone.get(name)] for name in self.predictors.names])

    @cached_property
    def least_support(self) -> Support:
        fewest, share = FEWEST_RULE_ROWS / self.sampler.rows, self.settings.min_support
        if share is None:
            counts = np.bincount(self.loss.strata())
            of_rarest = RARE_CLASS_PART * counts[counts > 0].min() / self.sampler.rows
            share = min(max(USUAL_SUPPORT, fewest), MOST_DEFAULT_SUPPORT, of_rarest)
        leeway = 1 - 1e-9  # exactly that share passes, whatever the rounding
        return Support(leeway * share, leeway * min(share, fewest))


@dataclass(frozen=True)
class Rows:
    """Some of a training set's rows."""

    training: TrainingSet
    numbers: Ints

    @cached_property
    def columns(self) -> Floats:
        """(predictors, rows)"""
        return np.ascontiguousarray(self.training.predictors.values[self.numbers].T)

    @cached_property
    def loss(self) -> Loss:
        return self.training.loss.take(self.numbers)
