"""Whether a category's many levels differ by more than chance.

Sorting many levels by their means finds a large gain in pure noise. So each tree first tests the category on
its own rows. With effects, the residuals of different rows of one level agree; without, their products have
a mean of 0. Rows of one group agree anyway, so only pairs from different groups count.

A level with the residuals 2, 1 and 3 has the products 2 * (2 + 6 + 3) = 22. That is the square of their sum,
36, less their squares, 14, so no pair has to be visited.
"""

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import kernel
from ftree_cli.trees.ranking import Profiles, centred_means
from ftree_cli.trees.vectors import clear, dot

# The products' sum must exceed this many standard errors,
STANDARD_ERRORS = 1.0
# and by more than this share of the sum of squares between the levels.
LEAST_SHARE = 0.1


@kernel()
def levels_differ(profiles: Profiles, order: Ints, bounds: Ints, weights: Floats) -> bool:
    """Level l holds the rows `order[bounds[l] : bounds[l + 1]]`."""
    centred_means(profiles, order, bounds, weights)
    centre = profiles.centre
    between = agreement = variance = 0.0
    for level in range(len(bounds) - 1):
        rows, weight = order[bounds[level] : bounds[level + 1]], profiles.weights[level]
        for row in rows:
            total = profiles.group_sums[profiles.groups[row]]
            for t in range(len(total)):
                total[t] += weights[row] * (profiles.values[row, t] - centre[t])
        squares = fourth_powers = 0.0
        for row in rows:
            total = profiles.group_sums[profiles.groups[row]]
            square = dot(total, total) / weight
            squares += square
            fourth_powers += square * square
            clear(total)  # the group's other rows then add nothing
        level_square = weight * dot(profiles.means[level], profiles.means[level])
        between += level_square
        agreement += level_square - squares
        variance += 2 * max(squares * squares - fourth_powers, 0.0)
    return bool(agreement - STANDARD_ERRORS * np.sqrt(variance) > LEAST_SHARE * between)


@kernel()
def most_distinct_level(
    profiles: Profiles, order: Ints, bounds: Ints, weights: Floats, least_rows: int
) -> int:
    """The level whose parting from the rest saves most squared error, or -1 if none leaves enough rows."""
    centred_means(profiles, order, bounds, weights)
    whole, best, chosen = 0.0, 0.0, -1
    for level in range(len(bounds) - 1):
        whole += profiles.weights[level]
    for level in range(len(bounds) - 1):
        weight, mean = profiles.weights[level], profiles.means[level]
        gain = dot(mean, mean) * weight / (whole - weight)
        if gain > best and least_rows <= bounds[level + 1] - bounds[level] <= len(order) - least_rows:
            best, chosen = gain, level
    return chosen
