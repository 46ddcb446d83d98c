"""The sum of squared residuals of one number per row: `SquaresCost` without its loops over t."""

from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import VECTORISED, kernel
from ftree_cli.trees.cost import MOST_ENUMERATED_LEVELS, Search
from ftree_cli.trees.vectors import Record, minus, plus, record


class ScalarCost(NamedTuple):
    values: Floats
    node: Record  # the current node's anchor, its mean minus that, and its weight
    totals: Floats  # of the left side's residuals, by mask
    lefts: Floats  # the left side's weight, by cut or by mask

    @classmethod
    def of(cls, values: Floats) -> Self:
        subsets, node = 1 << MOST_ENUMERATED_LEVELS, record(anchor=float, offset=float, weight=float)
        return cls(values, node, np.empty(subsets), np.empty(max(len(values), subsets)))

    def with_own_scratch(self) -> Self:
        return self.of(self.values)

    @kernel(math=VECTORISED)
    def open_node(self, rows: Ints, weights: Floats, precision: int) -> float:
        # Measured from a member, equal values leave residuals of exactly zero.
        anchor = self.values[rows[0]]
        total = weight = squares = 0.0
        for k in range(len(rows)):
            row_weight, difference = weights[rows[k]], minus(self.values[rows[k]], anchor)
            total = plus(total, row_weight * difference)
            squares = plus(squares, row_weight * difference * difference)
            weight = plus(weight, row_weight)
        self.node["anchor"], self.node["offset"], self.node["weight"] = anchor, total / weight, weight
        return max(squares - total * (total / weight), 0.0)

    @kernel(math=VECTORISED)
    def prefix_gains(self, order: Ints, search: Search, gains: Floats) -> tuple[float, float]:
        anchor, offset, weight = self.node["anchor"], self.node["offset"], self.node["weight"]
        weights, lefts, total, left = search.weights, self.lefts, 0.0, 0.0
        for k in range(len(gains)):
            row = order[k]
            gains[k] = total = plus(total, weights[row] * minus(minus(self.values[row], anchor), offset))
            lefts[k] = left = plus(left, weights[row])
        for k in range(len(gains)):  # on their own, the divisions vectorise
            gains[k] *= gains[k] * (weight / (lefts[k] * (weight - lefts[k])))
        return 0.0, 0.0

    @kernel(math=VECTORISED)
    def is_clear_winner(self, cut: int, search: Search, gains: Floats) -> bool:
        return False  # never asked, as nothing is omitted

    @kernel(math=VECTORISED)
    def subset_gains(self, order: Ints, bounds: Ints, weights: Floats, gains: Floats) -> None:
        anchor, offset, weight = self.node["anchor"], self.node["offset"], self.node["weight"]
        totals, lefts = self.totals, self.lefts
        totals[0] = lefts[0] = 0.0
        for level in range(len(bounds) - 2):
            total = left = 0.0
            for k in range(bounds[level], bounds[level + 1]):
                total += weights[order[k]] * minus(minus(self.values[order[k]], anchor), offset)
                left += weights[order[k]]
            for earlier in range(1 << level):
                mask = (1 << level) + earlier
                totals[mask], lefts[mask] = totals[earlier] + total, lefts[earlier] + left
                gains[mask] = totals[mask] ** 2 * (weight / (lefts[mask] * (weight - lefts[mask])))
