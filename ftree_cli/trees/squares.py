"""The sum of squared residuals of complete curves: `l2square`, and after a transform `sse` and `mahalanobis`.

With S the sum of the left side's residuals from the node's mean, a split gains |S|^2 W / (W_left W_right).
For the numbers 1 2 6 7, the residuals are -3 -2 2 3, S runs -3 -5 -3, and the cuts gain 12, 25 and 12.

Curves are measured from the node's first row, its anchor, so that a large common level cancels exactly.
"""

from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import VECTORISED, kernel, subroutine
from ftree_cli.trees.cost import EXACT, MOST_ENUMERATED_LEVELS, Search
from ftree_cli.trees.screen import Screen, open_screen, outranks_neighbours, screened_gains
from ftree_cli.trees.vectors import (
    Record,
    add_scaled,
    aligned_zeros,
    clear,
    dot,
    fetch_ahead,
    minus,
    record,
    whole_lanes,
)

# For a right side with less than this share of the weight, the left side's S is mostly rounding error.
LIGHT_SIDE = 1e-3


class SquaresCost(NamedTuple):
    values: Floats
    screen: Screen  # empty until `screened` is asked for
    node: Record  # the current node's anchor and weight
    offset: Floats  # its mean minus its anchor
    running: Floats
    level_sums: Floats  # (levels, points)
    subset_weights: Floats  # by mask
    overlaps: Floats  # by mask: what one more level adds to the subset's |S|^2

    @classmethod
    def of(cls, values: Floats, screen: Screen | None = None) -> Self:
        sums = aligned_zeros(2 + MOST_ENUMERATED_LEVELS, whole_lanes(values.shape[1]))
        by_mask = np.empty((2, 1 << MOST_ENUMERATED_LEVELS))
        node = record(anchor=np.int64, weight=float)
        return cls(values, screen or Screen.of(values[:0]), node, sums[0], sums[1], sums[2:], *by_mask)

    def screened(self, projects: bool, jobs: int) -> Self:
        return self.of(self.values, Screen.of(self.values, projects, jobs))

    def with_own_scratch(self) -> Self:
        return self.of(self.values, self.screen.with_own_scratch())

    @kernel(math=VECTORISED)
    def open_node(self, rows: Ints, weights: Floats, precision: int) -> float:
        self.node["anchor"] = rows[0]
        if precision != EXACT:
            self.node["weight"], bound = open_screen(self.screen, rows, weights, precision)
            return bound
        self.node["weight"], cost = _centre(self.values, rows, weights, self.offset)
        return cost

    @kernel(math=VECTORISED)
    def prefix_gains(self, order: Ints, search: Search, gains: Floats) -> tuple[float, float]:
        if search.precision != EXACT:
            return screened_gains(self.screen, order, search, gains)
        anchor, offset, running = self.values[self.node["anchor"]], self.offset, self.running
        clear(running)
        weights, weight, left = search.weights, self.node["weight"], 0.0
        for k in range(len(gains)):
            fetch_ahead(self.values, order, k)
            row_weight, curve = weights[order[k]], self.values[order[k]]
            square = 0.0
            for t in range(len(curve)):
                total = running[t] + row_weight * minus(minus(curve[t], anchor[t]), offset[t])
                running[t] = total
                square += total * total
            left += row_weight
            gains[k] = square * (weight / (left * (weight - left)))
        return 0.0, 0.0

    @kernel(math=VECTORISED)
    def is_clear_winner(self, cut: int, search: Search, gains: Floats) -> bool:
        return outranks_neighbours(self.screen, cut, search, gains)

    @kernel(math=VECTORISED)
    def subset_gains(self, order: Ints, bounds: Ints, weights: Floats, gains: Floats) -> None:
        count, weight, width = len(bounds) - 1, self.node["weight"], self.values.shape[1]
        anchor, whole, sums = self.values[self.node["anchor"]], self.running, self.level_sums
        lefts, overlaps = self.subset_weights, self.overlaps
        clear(whole)
        for level in range(count):
            total = sums[level]
            lefts[1 << level], _ = _sum_from(
                self.values, order[bounds[level] : bounds[level + 1]], weights, anchor, total
            )
            for t in range(width):
                whole[t] += total[t]
        # |S + s|^2 = |S|^2 + 2 S.s + |s|^2, so a subset costs O(1) once the levels' products are known.
        lefts[0] = gains[0] = 0.0
        for level in range(count):
            add_scaled(sums[level], -lefts[1 << level] / weight, whole)
        for level in range(count - 1):
            bit, total = 1 << level, sums[level]
            overlaps[0] = dot(total, total)
            for other in range(level):
                product = 2 * dot(total, sums[other])
                for earlier in range(1 << other):
                    overlaps[(1 << other) + earlier] = overlaps[earlier] + product
            for earlier in range(bit):
                gains[bit + earlier] = gains[earlier] + overlaps[earlier]
                lefts[bit + earlier] = lefts[earlier] + lefts[bit]
        for mask in range(1, len(gains)):
            if weight - lefts[mask] < LIGHT_SIDE * weight:
                clear(whole)
                for level in range(count):
                    add_scaled(whole, 1.0 - ((mask >> level) & 1), sums[level])
                gains[mask] = dot(whole, whole)
            gains[mask] *= weight / (lefts[mask] * (weight - lefts[mask]))


@subroutine(math=VECTORISED)
def _centre(values: Floats, rows: Ints, weights: Floats, offset: Floats) -> tuple[float, float]:
    """Set `offset` to the rows' mean minus their first member. Return their weight and cost."""
    weight, squares = _sum_from(values, rows, weights, values[rows[0]], offset)
    for t in range(values.shape[1]):
        offset[t] *= 1 / weight
    # Little cancels here: the anchor is the heaviest member, so it lies near the mean.
    return weight, max(squares - weight * dot(offset, offset), 0.0)


@subroutine(math=VECTORISED)
def _sum_from(
    values: Floats, rows: Ints, weights: Floats, anchor: Floats, total: Floats
) -> tuple[float, float]:
    """Add up the rows' weighted differences from `anchor` in `total`. Return their weight and squares."""
    clear(total)
    weight = squares = 0.0
    for k in range(len(rows)):
        fetch_ahead(values, rows, k)
        row_weight, curve, square = weights[rows[k]], values[rows[k]], 0.0
        for t in range(len(curve)):
            difference = minus(curve[t], anchor[t])
            total[t] += row_weight * difference
            square += difference * difference
        weight += row_weight
        squares += row_weight * square
    return weight, squares
