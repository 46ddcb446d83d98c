"""Orders a category's many levels along the first principal direction of their mean curves."""

from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import kernel, subroutine

POWER_ITERATIONS = 30


class Profiles(NamedTuple):
    """A short, complete summary of each row's response, with room to average it by level."""

    values: Floats  # (rows, width)
    means: Floats  # (levels, width)
    weights: Floats  # by level, as are the scores along `direction`
    scores: Floats
    centre: Floats  # the mean of all rows
    scatter: Floats  # (width, width), of the levels' means
    direction: Floats
    product: Floats  # scatter @ direction
    groups: Ints  # each row's group in the sampler
    group_sums: Floats  # (rows, width), zero between uses

    @classmethod
    def of(cls, values: Floats, levels: int, groups: Ints | None) -> Self:
        width = values.shape[1]
        weights, scores = np.empty((2, levels + 1))
        means, scatter = np.empty((levels + 1, width)), np.empty((width, width))
        centre, direction, product = np.empty((3, width))
        groups = np.arange(len(values)) if groups is None else groups
        sums = np.zeros(values.shape)
        return cls(values, means, weights, scores, centre, scatter, direction, product, groups, sums)


@kernel()
def rank_levels(profiles: Profiles, order: Ints, bounds: Ints, weights: Floats, ranking: Ints) -> None:
    levels, width = len(bounds) - 1, profiles.values.shape[1]
    centred_means(profiles, order, bounds, weights)
    _find_direction(profiles, levels)
    direction, scores = profiles.direction, profiles.scores
    for level in range(levels):
        scores[level] = 0.0
        for t in range(width):
            scores[level] += profiles.means[level, t] * direction[t]
        ranking[level] = level
    # Shell sort: NumPy's sorts would allocate.
    gap = levels
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for position in range(gap, levels):
            level = ranking[position]
            while position >= gap and scores[ranking[position - gap]] > scores[level]:
                ranking[position] = ranking[position - gap]
                position -= gap
            ranking[position] = level


@subroutine()
def centred_means(profiles: Profiles, order: Ints, bounds: Ints, weights: Floats) -> None:
    """Find the `centre`, each level's weight, and its mean minus the centre."""
    levels, means = len(bounds) - 1, profiles.means
    centre, weight = profiles.centre, 0.0
    for t in range(len(centre)):
        centre[t] = 0.0
    for level in range(levels):
        profiles.weights[level] = 0.0
        for t in range(len(centre)):
            means[level, t] = 0.0
        for k in range(bounds[level], bounds[level + 1]):
            profiles.weights[level] += weights[order[k]]
            for t in range(len(centre)):
                means[level, t] += weights[order[k]] * profiles.values[order[k], t]
        weight += profiles.weights[level]
        for t in range(len(centre)):
            centre[t] += means[level, t]
    for t in range(len(centre)):
        centre[t] /= weight
    for level in range(levels):
        for t in range(len(centre)):
            means[level, t] = means[level, t] / profiles.weights[level] - centre[t]


@subroutine()
def _find_direction(profiles: Profiles, levels: int) -> None:
    """Power iteration on the weighted scatter of the levels' means, from its widest axis."""
    means, scatter, width = profiles.means, profiles.scatter, profiles.values.shape[1]
    widest = 0
    for s in range(width):
        for t in range(width):
            scatter[s, t] = 0.0
        for level in range(levels):
            for t in range(width):
                scatter[s, t] += profiles.weights[level] * means[level, s] * means[level, t]
        if scatter[s, s] > scatter[widest, widest]:
            widest = s
    direction, product = profiles.direction, profiles.product
    for t in range(width):
        direction[t] = 1.0 if t == widest else 0.0
    for _ in range(POWER_ITERATIONS):
        largest = 1e-300
        for s in range(width):
            product[s] = 0.0
            for t in range(width):
                product[s] += scatter[s, t] * direction[t]
            largest = max(largest, abs(product[s]))
        for t in range(width):
            direction[t] = product[t] / largest
