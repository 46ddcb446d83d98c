"""What a model's scores are judged by. Targets and scores have the shape (columns, rows)."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.rules.row_weights import normalised, weighted

IDENTITY, LOGIT, LOG = range(3)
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
    link: ClassVar[int] = IDENTITY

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

    def _positive_means(self, most: float = np.inf) -> Floats:
        """Kept just inside 0 and `most`, so that logarithms are finite when a fold lacks a class."""
        margin = 0.01 / self.targets.shape[1]
        means = self.mean(self.targets)
        return np.where(means > 0, np.minimum(means, most - margin), margin)


class Binomial(Loss):
    link = LOGIT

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
    link = LOGIT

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


class Poisson(Loss):
    """Half the deviance."""

    link = LOG

    def baseline(self) -> Floats:
        return np.log(self._positive_means())

    def errors(self, scores: Floats) -> Floats:
        logs = np.log(np.where(self.targets > 0, self.targets, 1))
        return (rate(scores) - self.targets + self.targets * (logs - scores))[0]

    def residuals(self, scores: Floats) -> Floats:
        return self.targets - rate(scores)

    def curvatures(self, scores: Floats) -> Floats:
        return rate(scores[0])
