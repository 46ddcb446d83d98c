"""What all folds of one fit share: the data, the settings and the linear terms."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ftree_cli.data import Floats, Ints, Predictors
from ftree_cli.rules.losses import Loss
from ftree_cli.rules.row_weights import spread
from ftree_cli.rules.settings import RuleSettings
from ftree_cli.rules.terms import Linear, TermWriter, term_values
from ftree_cli.sampling import Sampler
from ftree_cli.trees.nodes import Forest

# Rules are fitted to the rows that they are then weighed on, so linear terms get a head start over a typical
# rule's standard deviation of 0.4.
LINEAR_SPREAD = 0.6

# Takes some rows, and gives trees that have seen none of the table's other rows.
GivenTrees = Callable[[Ints], Forest]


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
    def linear_terms(self) -> list[Linear]:
        if self.settings.terms == "rules" or self.settings.select == "skope":
            return []
        return self.writer.linear_terms(self.settings.winsorize, self.settings.terms == "linear")

    @cached_property
    def directions(self) -> Ints:
        """1 or -1 for a monotone predictor, else 0."""
        signs = {"up": 1, "down": -1, None: 0}
        return np.array([signs[self.settings.monotone.get(name)] for name in self.predictors.names])

    @cached_property
    def standardised(self) -> tuple[Floats, Floats, Floats]:
        """The design's dense rows, with the centre and the scale that each linear term was given."""
        dense = np.ones((1 + len(self.linear_terms), len(self.predictors.values)))
        centres, scales = np.empty((2, len(self.linear_terms)))
        for index, term in enumerate(self.linear_terms):
            values = term_values(term, self.predictors.values.T)
            centres[index] = self.loss.mean(values)
            scales[index] = spread(values, self.loss.row_weights) / LINEAR_SPREAD
            dense[1 + index] = (values - centres[index]) / scales[index]
        return dense, centres, scales

    def columns(self, rows: Ints) -> Floats:
        return np.ascontiguousarray(self.predictors.values[rows].T)

    def dense(self, rows: Ints) -> Floats:
        return self.standardised[0].take(rows, axis=1)
