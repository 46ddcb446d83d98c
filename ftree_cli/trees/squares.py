"""The sum of squared residuals of complete curves: `l2square`, and after a transform `sse` and `mahalanobis`.

With S the sum of the left side's residuals from the node's mean, a split gains |S|^2 W / (W_left W_right).
"""

from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import VECTORISED, kernel, subroutine
from ftree_cli.trees.cost import MOST_ENUMERATED_LEVELS
from ftree_cli.trees.nodes import LEAF, Tree
from ftree_cli.trees.screen import Screen, open_screen, screened_gains
from ftree_cli.trees.vectors import (
    LOOKAHEAD,
    add_scaled,
    aligned_zeros,
    clear,
    dot,
    fetch_ahead,
    minus,
    whole_vectors,
)

# A right side with less than this share of the weight is summed itself, as the left's products cancel.
LIGHT_SIDE = 1e-3


class SquaresCost(NamedTuple):
    values: Floats
    screen: Screen  # empty until `screened` is asked for
    node: Floats  # the current node's anchor row and weight
    sums: Floats  # the mean's offset from the anchor, a running sum, then a sum per group
    groups: Floats

    @classmethod
    def of(cls, values: Floats, screen: Screen | None = None) -> Self:
        sums = aligned_zeros(2 + MOST_ENUMERATED_LEVELS, whole_vectors(values.shape[1]))
        groups = np.empty((2, 1 << MOST_ENUMERATED_LEVELS))
        return cls(values, screen or Screen.of(values[:0]), np.empty(2), sums, groups)

    def screened(self) -> Self:
        return self.of(self.values, Screen.of(self.values))

    def with_own_scratch(self) -> Self:
        return self.of(self.values, self.screen.with_own_scratch())

    def open_node(self, rows: Ints, weights: Floats, exact: bool) -> float:
        self.node[0] = rows[0]
        if not exact:
            self.node[1], bound = open_screen(self.screen, rows, weights)
            return bound
        self.node[1], cost = _centre(self.values, rows, weights, self.sums[0])
        return cost

    def prefix_gains(self, order: Ints, weights: Floats, exact: bool, gains: Floats) -> float:
        if not exact:
            return screened_gains(self.screen, order, weights, gains)
        anchor, offset, running = self.values[int(self.node[0])], self.sums[0], self.sums[1]
        clear(running)
        weight, left = self.node[1], 0.0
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
        return 0.0

    def subset_gains(self, order: Ints, bounds: Ints, weights: Floats, gains: Floats) -> None:
        count, weight, width = len(bounds) - 1, self.node[1], self.values.shape[1]
        anchor, whole, sums = self.values[int(self.node[0])], self.sums[1], self.sums[2:]
        lefts, overlaps = self.groups[0], self.groups[1]
        clear(whole)
        for group in range(count):
            total = sums[group]
            lefts[1 << group], _ = _sum_from(
                self.values, order[bounds[group] : bounds[group + 1]], weights, anchor, total
            )
            for t in range(width):
                whole[t] += total[t]
        # |S + s|^2 = |S|^2 + 2 S.s + |s|^2, so a subset costs O(1) once the groups' products are known.
        lefts[0] = gains[0] = 0.0
        for group in range(count):
            add_scaled(sums[group], -lefts[1 << group] / weight, whole)
        for group in range(count - 1):
            bit, total = 1 << group, sums[group]
            overlaps[0] = dot(total, total)
            for other in range(group):
                product = 2 * dot(total, sums[other])
                for earlier in range(1 << other):
                    overlaps[(1 << other) + earlier] = overlaps[earlier] + product
            for earlier in range(bit):
                gains[bit + earlier] = gains[earlier] + overlaps[earlier]
                lefts[bit + earlier] = lefts[earlier] + lefts[bit]
        for mask in range(1, len(gains)):
            if weight - lefts[mask] < LIGHT_SIDE * weight:
                clear(whole)
                for group in range(count):
                    add_scaled(whole, 1.0 - ((mask >> group) & 1), sums[group])
                gains[mask] = dot(whole, whole)
            gains[mask] *= weight / (lefts[mask] * (weight - lefts[mask]))


def fill_costs(tree: Tree, values: Floats, weights: Floats) -> None:
    """Give a screened tree its float64 costs in one pass over the data, by merging children into parents."""
    slots = 2 * int(tree.nodes["depth"].max()) + 2
    offsets = np.empty((slots, values.shape[1]))
    _merge_costs(tree, values, weights, offsets, np.empty(slots), np.empty(slots, np.int64))


@kernel(math=VECTORISED)
def _merge_costs(
    tree: Tree, values: Floats, weights: Floats, offsets: Floats, totals: Floats, pending: Ints
) -> None:
    """At `2 * depth + is_left`, a finished node has its weight in `totals`, and its mean in `offsets`.

    The mean is measured from the node's first member.
    """
    nodes, members = tree.nodes, tree.members
    pending[0], top = 0, 0
    while top >= 0:
        children_done = pending[top] < 0
        index = ~pending[top] if children_done else pending[top]
        node = nodes[index]
        if node["predictor"] != LEAF and not children_done:
            pending[top], pending[top + 1], pending[top + 2] = ~index, node["left"] + 1, node["left"]
            top += 2
            continue
        top -= 1
        slot = 2 * node["depth"] + index % 2
        offset = offsets[slot]
        if node["predictor"] == LEAF:
            for k in range(node["stop"] - LOOKAHEAD, node["stop"]):  # into the next leaf
                fetch_ahead(values, members, k)
            totals[slot], node["cost"] = _centre(
                values, members[node["start"] : node["stop"]], weights, offset
            )
            continue
        left, right = nodes[node["left"]], nodes[node["left"] + 1]
        left_offset, right_offset = offsets[2 * left["depth"] + 1], offsets[2 * left["depth"]]
        left_anchor, right_anchor = values[members[left["start"]]], values[members[right["start"]]]
        left_weight, right_weight = totals[2 * left["depth"] + 1], totals[2 * left["depth"]]
        totals[slot] = left_weight + right_weight
        share = right_weight / totals[slot]
        square = 0.0
        for t in range(len(offset)):
            apart = minus(minus(right_anchor[t], left_anchor[t]), left_offset[t] - right_offset[t])
            offset[t] = left_offset[t] + share * apart
            square += apart * apart
        node["cost"] = left["cost"] + right["cost"] + square * share * left_weight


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
