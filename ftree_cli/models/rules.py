"""A RuleFit model: an intercept, and a weight or an effect curve for each of its terms."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ftree_cli.curves.forecast_smoothing import Smoother
from ftree_cli.data import Bools, Floats, Schema
from ftree_cli.models.survival import BaselineHazard
from ftree_cli.rules.losses import logistic, rate, softmax
from ftree_cli.rules.settings import Family, RuleSettings, variance_power
from ftree_cli.rules.terms import Term, term_values
from ftree_cli.threads import blocks, run_all

ROWS_PER_BLOCK = 8192
ADDITIVE_SCALES = {"gaussian": "", "binomial": "log odds", "multinomial": "score", "cox": "log hazard"}


@dataclass(frozen=True)
class RuleLearner:
    """A score is the sum of the terms at one point or for one class. Two classes have a single score.

    Scores lie side by side as the responses do. For two classes it is the second one's log odds.
    """

    schema: Schema
    family: Family
    terms: tuple[Term, ...]  # most important first
    intercept: Floats  # (scores,)
    effects: Floats  # (terms, scores)
    means: Floats  # of the terms over the weighted training rows: a rule's support
    deviations: Floats  # their standard deviations
    scales: Floats  # of each response, which make several comparable
    never_negative: Bools  # by response: whether its forecasts are raised to 0
    settings: dict[str, Any]
    # Observed over all training rows, and then inside each rule: (1 + terms, responses or class scores).
    outcomes: Floats | None = None  # this and the next are None in a model of format 1
    stabilities: Floats | None = None
    baseline_hazard: BaselineHazard | None = None  # for Cox

    kind = "rulefit"
    training = None

    @property
    def used_predictors(self) -> list[int]:
        return sorted({predictor for term in self.terms for predictor in term.predictors})

    def smoothed_by(self, smoothers: dict[str, Smoother]) -> Self:
        """Smoothing is linear, so it goes into the effect curves, which still add up to the forecast."""
        intercept, effects = self.intercept.copy(), self.effects.copy()
        for name, smoother in smoothers.items():
            span = self.schema.spans[name]
            intercept[span] = smoother.mean + smoother.of_differences(intercept[span] - smoother.mean)
            effects[:, span] = smoother.of_differences(effects[:, span])
        return replace(self, intercept=intercept, effects=effects).by_importance()

    def by_importance(self) -> Self:
        order = np.argsort(-self.term_importance(), kind="stable")
        return replace(
            self,
            terms=tuple(self.terms[index] for index in order),
            effects=self.effects[order],
            means=self.means[order],
            deviations=self.deviations[order],
            outcomes=None if self.outcomes is None else self.outcomes[np.r_[0, order + 1]],
            stabilities=None if self.stabilities is None else self.stabilities[order],
        )

    def condensed(self) -> Self:
        return self

    @property
    def additive_scale(self) -> str:
        return ADDITIVE_SCALES.get(self.family, "log")

    @property
    def variance_power(self) -> float | None:
        return variance_power(self.family, self.settings.get("power", RuleSettings.power))

    @property
    def floors(self) -> Floats:
        """The least forecast at each point."""
        widths = [len(grid) for grid in self.schema.grids.values()]
        return np.where(self.never_negative, 0.0, -np.inf).repeat(widths)[: len(self.intercept)]

    def predict(self, rows: Floats, jobs: int, is_later: Bools | None = None) -> Floats:
        scores = np.empty((len(rows), len(self.intercept)))

        def score(block: slice) -> None:
            scores[block] = self.intercept + self.term_values(rows[block]).T @ self.effects

        run_all(score, blocks(len(rows), ROWS_PER_BLOCK), jobs)
        return self.expected_values(scores)

    def expected_values(self, scores: Floats) -> Floats:
        """From (rows, scores): means, rates per exposure, relative hazards or each class's probability."""
        if self.family == "binomial":
            return logistic(np.hstack([-scores, scores]))
        if self.family == "multinomial":
            return softmax(scores, axis=1)
        return np.maximum(scores, self.floors, out=scores) if self.family == "gaussian" else rate(scores)

    def partial_dependence(self, background: Floats, of: Sequence[int], points: Floats, jobs: int) -> Floats:
        """A term is a product over predictors, so the background's factors average apart from the points'."""
        behind, at = np.ascontiguousarray(background.T), np.ascontiguousarray(points.T)
        values = np.empty((len(self.terms), len(points)))
        for term, row in zip(self.terms, values, strict=True):
            averaged = term_values(term, behind, [p for p in term.predictors if p not in of]).mean()
            row[:] = averaged * term_values(term, at, [p for p in term.predictors if p in of])
        scores = self.intercept + values.T @ self.effects
        return np.hstack([-scores, scores]) if self.family == "binomial" else scores

    def term_values(self, rows: Floats) -> Floats:
        """Of shape (terms, rows)."""
        columns = np.ascontiguousarray(rows.T)
        values = np.empty((len(self.terms), len(rows)))
        for term, row in zip(self.terms, values, strict=True):
            row[:] = term_values(term, columns)
        return values

    def magnitudes(self) -> Floats:
        """The root mean square of each term's effects. Several responses are first divided by `scales`."""
        if len(self.scales) == 1:
            return root_mean_squares(self.effects)
        parts = [root_mean_squares(self.effects[:, span]) for span in self.schema.spans.values()]
        return root_mean_squares(np.column_stack(parts) / self.scales)

    def term_importance(self) -> Floats:
        return self.magnitudes() * self.deviations

    def importance(self, rows: Floats | None) -> Floats:
        """Of each predictor: over the training rows, or as the mean of its local importance at `rows`."""
        if rows is None:
            return self.term_importance() @ self._shares()
        return np.sum([block.sum(axis=0) for block in self._local_blocks(rows)], axis=0) / len(rows)

    def local_importance(self, rows: Floats) -> Floats:
        """Of shape (rows, predictors)."""
        return np.vstack(list(self._local_blocks(rows)))

    def _local_blocks(self, rows: Floats) -> Iterator[Floats]:
        weighted_shares = self.magnitudes()[:, None] * self._shares()
        for block in blocks(len(rows), ROWS_PER_BLOCK):
            yield np.abs(self.term_values(rows[block]).T - self.means) @ weighted_shares

    def _shares(self) -> Floats:
        """Each term divided evenly among its predictors."""
        shares = np.zeros((len(self.terms), len(self.schema.columns)))
        for term, row in zip(self.terms, shares, strict=True):
            row[term.predictors] = 1 / len(term.predictors)
        return shares


def root_mean_squares(rows: Floats) -> Floats:
    return np.hypot.reduce(rows, axis=1, initial=0.0) / np.sqrt(rows.shape[1])
