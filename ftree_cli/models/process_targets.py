"""What a Gaussian process predicts: principal component scores of the responses, and the way back."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ftree_cli.data import Dataset, Floats
from ftree_cli.trees.components import column_means, principal_scores, sum_of_squares
from ftree_cli.trees.weights import or_ones, relative_weights

MOST_COMPONENTS = 32
# A component with less than this share of the responses' deviation is rounding error.
NEGLIGIBLE = 1e-7
# The directions are found from this many rows.
SAMPLED_ROWS = 1000
# A compressed scale is linear up to about this share of the root mean square, and logarithmic beyond.
KNEE = 0.5


@dataclass(frozen=True)
class OutcomeScale:
    """By point, with all responses side by side. A compressed value y becomes asinh(y / knee)."""

    knees: Floats  # 0 where values stay as they are
    tops: Floats  # the greatest compressed value. Beyond it, the inverse is linear and not exponential
    gains: Floats  # smearing factors, which turn a back-transformed median into a mean
    never_negative: Floats  # 1 or 0

    @classmethod
    def of(cls, whole: Dataset, compressed: Collection[str]) -> Self:
        knees, tops, never_negative = np.zeros((3, whole.schema.width))
        for response, span in zip(whole.responses, whole.schema.spans.values(), strict=True):
            never_negative[span] = response.values.min() >= 0
            if response.name in compressed:
                most = response.values.max()
                knees[span] = KNEE * most * np.sqrt(np.square(response.values / most).mean())
                tops[span] = np.arcsinh(most / knees[span])
        return cls(knees, tops, np.ones(len(knees)), never_negative)

    def applied(self, outcomes: Floats) -> Floats:
        if not (is_compressed := self.knees > 0).any():
            return outcomes
        values = outcomes / np.where(is_compressed, self.knees, 1.0)
        return np.arcsinh(values, out=values, where=is_compressed)

    def undone(self, values: Floats) -> Floats:
        if (is_compressed := self.knees > 0).any():
            inside = np.clip(values, 0.0, self.tops)
            expanded = np.sinh(inside) + np.cosh(self.tops) * np.maximum(values - self.tops, 0.0)
            values = np.where(is_compressed, expanded * (self.knees * self.gains), values)
        return self.floored(values)

    def floored(self, values: Floats) -> Floats:
        """In place."""
        return np.maximum(values, np.where(self.never_negative, 0.0, -np.inf), out=values)

    def with_errors(self, errors: Floats, weights: Floats) -> Self:
        """Set `gains` from held-out errors. For symmetric e, E sinh(x + e) = sinh(x) E cosh(e)."""
        return replace(self, gains=column_means(np.cosh(np.clip(errors, -self.tops, self.tops)), weights))


@dataclass(frozen=True)
class Components:
    """Principal components, with responses scaled to equal variance and points weighted by their steps."""

    scale: OutcomeScale
    mean: Floats
    units: Floats  # by point
    directions: Floats  # (components, points), orthonormal once the points are divided by their units

    @classmethod
    def fit(cls, whole: Dataset, compressed: Collection[str]) -> Self:
        scale, units = OutcomeScale.of(whole, compressed), np.empty(whole.schema.width)
        values = scale.applied(whole.outcomes())
        weights = or_ones(relative_weights(whole.predictors.weights), len(values))
        for response, span in zip(whole.responses, whole.schema.spans.values(), strict=True):
            roots = np.sqrt(response.grid.quadrature() / response.grid.quadrature().sum())
            size = np.abs(values[:, span]).max() or 1.0  # keeps the squares finite
            spread = np.sqrt(sum_of_squares(values[:, span] * (roots / size), weights) / len(weights))
            units[span] = size * (spread if spread > 1e-14 else 1.0) / roots
        mean = column_means(values, weights)
        sample = np.random.default_rng(0).permutation(len(values))[:SAMPLED_ROWS]
        scores, directions, _ = principal_scores(
            (values[sample] - mean) / units, MOST_COMPONENTS, weights[sample]
        )
        return cls(
            scale, mean, units, directions[: max(np.count_nonzero(scores.std(axis=0) > NEGLIGIBLE), 1)]
        )

    def scores(self, outcomes: Floats) -> Floats:
        return (self.scale.applied(outcomes) - self.mean) @ (self.directions / self.units).T

    def outcomes(self, scores: Floats) -> Floats:
        return self.scale.undone(self.mean + self.deviations(scores))

    def deviations(self, scores: Floats) -> Floats:
        """From the mean, before the scale is undone."""
        return scores @ (self.directions * self.units)

    def centred_on(self, whole: Dataset) -> Self:
        weights = relative_weights(whole.predictors.weights)
        return replace(self, mean=column_means(self.scale.applied(whole.outcomes()), weights))
