"""The sum of squared residuals of one number per row: `SquaresCost` without its loops over t."""

from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.trees.cost import MOST_ENUMERATED_LEVELS
from ftree_cli.trees.vectors import minus, plus


class ScalarCost(NamedTuple):
    values: Floats
    node: Floats  # the current node's anchor, mean offset from it, and weight
    groups: Floats

    @classmethod
    def of(cls, values: Floats) -> Self:
        return cls(values, np.empty(3), np.empty((2, 1 << MOST_ENUMERATED_LEVELS)))

    def with_own_scratch(self) -> Self:
        return self.of(self.values)

    def open_node(self, rows: Ints, weights: Floats, exact: bool) -> float:
        # Measured from a member, equal values leave residuals of exactly zero.
        anchor = self.values[rows[0]]
        total = weight = squares = 0.0
        for k in range(len(rows)):
            row_weight, difference = weights[rows[k]], minus(self.values[rows[k]], anchor)
            total = plus(total, row_weight * difference)
            squares = plus(squares, row_weight * difference * difference)
            weight = plus(weight, row_weight)
        self.node[0], self.node[1], self.node[2] = anchor, total / weight, weight
        return max(squares - total * (total / weight), 0.0)

    def prefix_gains(self, order: Ints, weights: Floats, exact: bool, gains: Floats) -> float:
        anchor, offset, weight = self.node[0], self.node[1], self.node[2]
        total = left = 0.0
        for k in range(len(gains)):
            row = order[k]
            total += weights[row] * minus(minus(self.values[row], anchor), offset)
            left += weights[row]
            gains[k] = total * total * (weight / (left * (weight - left)))
        return 0.0

    def subset_gains(self, order: Ints, bounds: Ints, weights: Floats, gains: Floats) -> None:
        anchor, offset, weight = self.node[0], self.node[1], self.node[2]
        totals, lefts = self.groups[0], self.groups[1]
        totals[0] = lefts[0] = 0.0
        for group in range(len(bounds) - 2):
            total = left = 0.0
            for k in range(bounds[group], bounds[group + 1]):
                total += weights[order[k]] * minus(minus(self.values[order[k]], anchor), offset)
                left += weights[order[k]]
            for earlier in range(1 << group):
                mask = (1 << group) + earlier
                totals[mask], lefts[mask] = totals[earlier] + total, lefts[earlier] + left
                gains[mask] = totals[mask] ** 2 * (weight / (lefts[mask] * (weight - lefts[mask])))
