"""What a Gaussian process predicts: principal component scores of the responses, and the way back."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ftree_cli.data import Dataset, Floats
from ftree_cli.trees.components import column_means, principal_scores, sum_of_squares
from ftree_cli.trees.weights import relative_weights

MOST_COMPONENTS = 32
# A component with less than this share of the first one's deviation is rounding error.
NEGLIGIBLE = 1e-7
# The directions are found from about this many rows.
SAMPLED_ROWS = 1000


@dataclass(frozen=True)
class Components:
    """All responses side by side. Each has an equal say, and a point of a curve counts by its share of t."""

    mean: Floats
    units: Floats  # by point
    directions: Floats  # (components, points), orthonormal once the points are divided by their units
    floors: Floats  # 1 at the points of a response that is never negative, and 0 elsewhere

    @classmethod
    def fit(cls, whole: Dataset, weights: Floats) -> Self:
        units, floors = [], []
        for response in whole.responses:
            roots = np.sqrt(response.grid.quadrature() / response.grid.quadrature().sum())
            span = np.ptp(response.values) or 1.0  # keeps the squares finite
            spread = np.sqrt(sum_of_squares(response.values * (roots / span), weights) / len(weights))
            units.append(span * (spread if spread > 1e-12 else 1.0) / roots)
            floors.append(np.full(len(roots), float(response.values.min() >= 0)))
        unit, outcomes = np.concatenate(units), whole.outcomes()
        mean = weights @ outcomes / weights.sum()
        sample = slice(None, None, len(weights) // SAMPLED_ROWS + 1)
        scores, directions, _ = principal_scores(
            (outcomes[sample] - mean) / unit, MOST_COMPONENTS, weights[sample]
        )
        count = max(np.count_nonzero(scores.std(axis=0) > NEGLIGIBLE), 1)
        return cls(mean, unit, directions[:count], np.concatenate(floors))

    def scores(self, outcomes: Floats) -> Floats:
        return (outcomes - self.mean) @ (self.directions / self.units).T

    def outcomes(self, scores: Floats) -> Floats:
        values = scores @ (self.directions * self.units)
        values += self.mean
        return self.floored(values)

    def floored(self, values: Floats) -> Floats:
        """In place."""
        return np.maximum(values, np.where(self.floors, 0.0, -np.inf), out=values)

    def centred_on(self, whole: Dataset) -> Self:
        return replace(self, mean=column_means(whole.outcomes(), relative_weights(whole.predictors.weights)))
