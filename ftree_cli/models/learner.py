"""What every kind of learner offers, once fitted and while it is being fitted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ftree_cli.curves.description import Description
from ftree_cli.curves.forecast_smoothing import Smoother
from ftree_cli.data import Bools, Dataset, Floats, Ints, Schema
from ftree_cli.sampling import Fold


class Learner(Protocol):
    @property
    def kind(self) -> str:
        """The key of its codec and its explainer."""

    @property
    def schema(self) -> Schema: ...

    @property
    def training(self) -> Dataset | None:
        """The training rows, if the learner needs them to predict."""

    @property
    def additive_scale(self) -> str:
        """The name of the scale of `partial_dependence`, when it is not the response's own."""

    @property
    def variance_power(self) -> float | None:
        """The power of the Tweedie deviance that the learner minimises, if it does."""

    def predict(self, rows: Floats, jobs: int, is_later: Bools | None = None) -> Floats:
        """All responses side by side, per unit of any exposure. Classes give their probabilities.

        `is_later` marks the rows that come after the training rows, for a learner that treats those apart.
        """

    def partial_dependence(self, background: Floats, of: Sequence[int], points: Floats, jobs: int) -> Floats:
        """For each row of `points`, the mean over `background` with the predictors `of` taken from that row.

        RuleFit answers on the scale where its terms add up: log odds for classes, log rate for counts.
        """

    def smoothed_by(self, smoothers: dict[str, Smoother]) -> Learner:
        """The same learner, with these responses' forecasts smoothed along t."""

    def condensed(self) -> Learner:
        """An approximation with fewer points per curve, on which interactions are quick to measure."""


class HeldOut(NamedTuple):
    """Forecasts for some training rows, made without their groups."""

    rows: Ints  # ascending; none when nothing could be held out
    forecasts: Floats  # (rows, points), as `Learner.predict` gives them, times any exposures


class Fitting(Protocol):
    """A fitted learner, with the means to predict rows that it has not seen."""

    @property
    def learner(self) -> Learner: ...

    @property
    def data(self) -> Dataset:
        """The training rows, with the responses that the learner predicts."""

    @property
    def descriptions(self) -> dict[str, Description]:
        """Of the responses whose gaps were filled in for the fit."""

    def held_out(self, jobs: int) -> HeldOut:
        """Out of bag or cross-validated. On a large table, enough of the rows to measure errors on."""

    def predict_folds(self, folds: Sequence[Fold], jobs: int) -> list[Floats]:
        """For each fold, fit again with the same settings on its training rows, and predict the others.

        This may be a cheaper fit, such as fewer trees, as long as its errors are about the same.
        """


@dataclass(frozen=True)
class Importance:
    measure: str  # what the numbers are, for an axis
    values: Floats  # a curve counts as one predictor: (predictors,), or (predictors, points) by time
    standard_error: Floats | None = None

    def ranking(self, schema: Schema) -> Ints:
        """The predictors, most important first. By time, each response is scaled to count equally."""
        overall = self.values
        if overall.ndim == 2:
            totals = [self.values[:, span].sum(axis=1) for span in schema.spans.values()]
            overall = np.sum([total / (np.abs(total).max() or 1.0) for total in totals], axis=0)
        return np.argsort(-overall, kind="stable")
