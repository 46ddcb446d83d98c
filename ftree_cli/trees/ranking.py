"""Orders a category's many levels along the first principal direction of their mean curves."""

from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import subroutine

POWER_ITERATIONS = 30


class Profiles(NamedTuple):
    """A short, complete summary of each row's response, with room to average it by level."""

    values: Floats  # (rows, width)
    means: Floats  # (levels, width)
    weights: Floats
    scores: Floats
    scatter: Floats  # (width + 2, width): the means' scatter matrix, their direction, and a spare row
    groups: Ints  # each row's group in the sampler
    group_sums: Floats  # (rows, width), zero between uses

    @classmethod
    def of(cls, values: Floats, levels: int, groups: Ints | None) -> Self:
        width = values.shape[1]
        weights, scores = np.empty((2, levels + 1))
        means, scatter = np.empty((levels + 1, width)), np.empty((width + 2, width))
        groups = np.arange(len(values)) if groups is None else groups
        return cls(values, means, weights, scores, scatter, groups, np.zeros(values.shape))


@subroutine()
def rank_levels(profiles: Profiles, order: Ints, bounds: Ints, weights: Floats, ranking: Ints) -> None:
    groups, width = len(bounds) - 1, profiles.values.shape[1]
    centred_means(profiles, order, bounds, weights)
    _find_direction(profiles, groups)
    direction, scores = profiles.scatter[width], profiles.scores
    for group in range(groups):
        scores[group] = 0.0
        for t in range(width):
            scores[group] += profiles.means[group, t] * direction[t]
        ranking[group] = group
    # Shell sort: NumPy's sorts would allocate.
    gap = groups
    while gap > 1:
        gap = max(gap * 5 // 11, 1)
        for position in range(gap, groups):
            group = ranking[position]
            while position >= gap and scores[ranking[position - gap]] > scores[group]:
                ranking[position] = ranking[position - gap]
                position -= gap
            ranking[position] = group


@subroutine()
def centred_means(profiles: Profiles, order: Ints, bounds: Ints, weights: Floats) -> None:
    """Find each level's weight, and its mean minus that of all. The latter is left in the spare row."""
    groups, means = len(bounds) - 1, profiles.means
    centre, weight = profiles.scatter[-1], 0.0
    for t in range(len(centre)):
        centre[t] = 0.0
    for group in range(groups):
        profiles.weights[group] = 0.0
        for t in range(len(centre)):
            means[group, t] = 0.0
        for k in range(bounds[group], bounds[group + 1]):
            profiles.weights[group] += weights[order[k]]
            for t in range(len(centre)):
                means[group, t] += weights[order[k]] * profiles.values[order[k], t]
        weight += profiles.weights[group]
        for t in range(len(centre)):
            centre[t] += means[group, t]
    for t in range(len(centre)):
        centre[t] /= weight
    for group in range(groups):
        for t in range(len(centre)):
            means[group, t] = means[group, t] / profiles.weights[group] - centre[t]


@subroutine()
def _find_direction(profiles: Profiles, groups: int) -> None:
    """Power iteration on the weighted scatter of the levels' means, from its widest axis."""
    means, scatter, width = profiles.means, profiles.scatter, profiles.values.shape[1]
    widest = 0
    for s in range(width):
        for t in range(width):
            scatter[s, t] = 0.0
        for group in range(groups):
            for t in range(width):
                scatter[s, t] += profiles.weights[group] * means[group, s] * means[group, t]
        if scatter[s, s] > scatter[widest, widest]:
            widest = s
    direction, product = scatter[width], scatter[width + 1]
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
