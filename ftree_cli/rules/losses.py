"""What a model's scores are judged by. Targets and scores have the shape (columns, rows)."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.rules.row_weights import normalised, weighted

LARGEST_EXPONENT = 700.0


def softmax(scores: Floats, axis: int) -> Floats:
    odds = np.exp(scores - scores.max(axis=axis, keepdims=True))
    return odds / odds.sum(axis=axis, keepdims=True)


def logistic(scores: Floats) -> Floats:
    return 1 / (1 + rate(-scores))


def rate(scores: Floats) -> Floats:
    return np.exp(np.minimum(scores, LARGEST_EXPONENT))


@dataclass(frozen=True)
class Loss:
    """Half the squared error. Subclasses give the other families."""

    targets: Floats
    row_weights: Floats | None = field(default=None, kw_only=True)
    is_quadratic: ClassVar[bool] = True
    sets_intercept: ClassVar[bool] = True  # false where only the differences between rows count

    def take(self, rows: Ints) -> Self:
        return replace(
            self, targets=self.targets.take(rows, axis=1), row_weights=normalised(self.row_weights, rows)
        )

    def mean(self, values: Floats) -> Floats:
        """Over the last axis, which has a value per row."""
        return weighted(values, self.row_weights).mean(axis=-1)

    def mean_error(self, scores: Floats) -> float:
        return float(self.mean(self.errors(scores)))

    def baseline(self) -> Floats:
        """The scores of a model with no terms."""
        return self.mean(self.targets)

    def constant_scores(self) -> Floats:
        return self.baseline()[:, None].repeat(self.targets.shape[1], axis=1)

    def errors(self, scores: Floats) -> Floats:
        """Each row's loss, before its weight."""
        return np.square(self.targets - scores).sum(axis=0) / 2

    def residuals(self, scores: Floats) -> Floats:
        """Minus the loss's derivative."""
        return self.targets - scores

    def curvatures(self, scores: Floats) -> Floats:
        """Each row's second derivative, or one number that stands for those of all its columns."""
        return np.ones(scores.shape[1])

    def strata(self) -> Ints:
        """Sets of rows that every fold should have its share of."""
        return np.zeros(self.targets.shape[1], np.int64)

    def _rare_events(self) -> Ints:
        """Marks the rows whose target is above 0, if they are few, and so hold most of the evidence."""
        events = (self.targets[0] > 0).astype(np.int64)
        return events if 2 * events.sum() < len(events) else np.zeros_like(events)

    def _positive_means(self, most: float = np.inf) -> Floats:
        """Kept just inside 0 and `most`, so that logarithms are finite when a fold lacks a class."""
        margin = 0.01 / self.targets.shape[1]
        means = self.mean(self.targets)
        return np.where(means > 0, np.minimum(means, most - margin), margin)


class Binomial(Loss):
    is_quadratic = False

    def baseline(self) -> Floats:
        share = self._positive_means(most=1)
        return np.log(share / (1 - share))

    def errors(self, scores: Floats) -> Floats:
        return (np.log1p(np.exp(-np.abs(scores))) + np.maximum(scores, 0) - self.targets * scores)[0]

    def residuals(self, scores: Floats) -> Floats:
        return self.targets - logistic(scores)

    def curvatures(self, scores: Floats) -> Floats:
        chances = logistic(scores[0])
        return chances * (1 - chances)

    def strata(self) -> Ints:
        return self.targets[0].astype(np.int64)


class Multinomial(Loss):
    is_quadratic = False

    def baseline(self) -> Floats:
        return np.log(self._positive_means())

    def errors(self, scores: Floats) -> Floats:
        below_top = scores - scores.max(axis=0)
        return np.log(np.exp(below_top).sum(axis=0)) - (self.targets * below_top).sum(axis=0)

    def residuals(self, scores: Floats) -> Floats:
        return self.targets - softmax(scores, axis=0)

    def curvatures(self, scores: Floats) -> Floats:
        chances = softmax(scores, axis=0)
        return 1.2 * (chances * (1 - chances)).max(axis=0)  # the largest eigenvalue is 1 to 2 times this

    def strata(self) -> Ints:
        return self.targets.argmax(axis=0)


@dataclass(frozen=True)
class Tweedie(Loss):
    """Half the deviance under a log link. The variance is a `power` of the mean: 1 is Poisson, 2 gamma."""

    power: float
    offsets: Floats  # the logarithm of each row's exposure
    is_quadratic = False

    def take(self, rows: Ints) -> Self:
        return replace(super().take(rows), offsets=self.offsets[rows])

    def baseline(self) -> Floats:
        observed, expected = (float(self.mean(part)) for part in self._parts(np.zeros((1, 1))))
        return np.log([(observed or 0.01 / len(self.offsets)) / expected])

    def errors(self, scores: Floats) -> Floats:
        return half_deviances(self.targets[0], scores[0] + self.offsets, self.power)

    def residuals(self, scores: Floats) -> Floats:
        observed, expected = self._parts(scores)
        return (observed - expected)[None]

    def curvatures(self, scores: Floats) -> Floats:
        observed, expected = self._parts(scores)
        return (self.power - 1) * observed + (2 - self.power) * expected

    def strata(self) -> Ints:
        return self._rare_events()

    def _parts(self, scores: Floats) -> tuple[Floats, Floats]:
        """The outcome and the mean, each times the mean to the power 1 - `power`."""
        logs = scores[0] + self.offsets
        return self.targets[0] * rate((1 - self.power) * logs), rate((2 - self.power) * logs)


def half_deviances(outcomes: Floats, log_means: Floats, power: float) -> Floats:
    """Of Tweedie's family, for a power from 1 to 2."""
    logs = np.log(np.where(outcomes > 0, outcomes, 1))
    if power == 1:
        return rate(log_means) - outcomes + outcomes * (logs - log_means)
    if power == 2:
        return rate(logs - log_means) - 1 + log_means - logs
    saturated = outcomes ** (2 - power) / ((1 - power) * (2 - power))
    return (
        saturated
        - outcomes * rate((1 - power) * log_means) / (1 - power)
        + rate((2 - power) * log_means) / (2 - power)
    )
