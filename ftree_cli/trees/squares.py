"""The sum of squared residuals of complete curves: `l2square`, and after a transform `sse` and `mahalanobis`.

With S the sum of the left side's residuals from the node's mean, a split gains |S|^2 W / (W_left W_right).
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import VECTORISED, kernel, subroutine
from ftree_cli.trees.cost import MOST_ENUMERATED_LEVELS
from ftree_cli.trees.nodes import LEAF, Tree
from ftree_cli.trees.vectors import aligned_zeros, clear, dot, fetch_ahead, minus

FLOAT32_ROUNDING = 2.0**-24
# Screened values are scaled to below 2^20: squared sums cannot overflow, and what underflows is below this.
UNDERFLOW = 2.0**-60
VECTOR_LANES = 16
# In longer scans a float32 sum drifts too far to tell neighbouring thresholds apart.
LONGEST_FLOAT32_SUM = 2500


class ScalarCost(NamedTuple):
    """One number per row."""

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
        total = weight = cost = 0.0
        for k in range(len(rows)):
            total += weights[rows[k]] * minus(self.values[rows[k]], anchor)
            weight += weights[rows[k]]
        offset = total / weight
        for k in range(len(rows)):
            cost += weights[rows[k]] * minus(minus(self.values[rows[k]], anchor), offset) ** 2
        self.node[0], self.node[1], self.node[2] = anchor, offset, weight
        return cost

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


class SquaresCost(NamedTuple):
    """A vector per row, with a float32 copy that screens splits at twice the speed."""

    values: Floats
    rounded: NDArray[np.float32]  # `values * scale`, padded with zeros to whole vectors
    lengths: Floats  # of the rows of `rounded`
    scale: float
    node: Floats  # the current node's anchor row, weight and mean length
    sums: Floats  # the mean's offset from the anchor, a running sum, then a sum per group
    rounded_sums: NDArray[np.float32]  # the mean and a running sum
    groups: Floats

    @classmethod
    def of(cls, values: Floats, screened: bool = False) -> Self:
        width = -(-values.shape[1] // VECTOR_LANES) * VECTOR_LANES
        rounded = aligned_zeros(len(values) if screened else 0, width, np.float32)
        scale = 1.0
        if screened:
            scale = 2.0 ** min(20 - int(np.frexp(max(values.max(), -values.min()))[1]), 500)
            np.multiply(values, scale, out=rounded[:, : values.shape[1]], casting="same_kind")
        lengths = np.sqrt(np.einsum("ij,ij->i", rounded, rounded, dtype=np.float64)) + UNDERFLOW * 2**24
        return cls(values, rounded, lengths, scale, *_squares_scratch(width))

    def with_own_scratch(self) -> Self:
        return type(self)(*self[:4], *_squares_scratch(self.rounded.shape[1]))

    def open_node(self, rows: Ints, weights: Floats, exact: bool) -> float:
        if exact:
            self.node[0] = rows[0]
            self.node[1], cost = _centre(self.values, rows, weights, self.sums[0])
            return cost
        total = self.sums[1]
        clear(total)
        weight = length = energy = 0.0
        for k in range(len(rows)):
            fetch_ahead(self.rounded, rows, k)
            row = rows[k]
            drawn, curve = weights[row], self.rounded[row]
            for t in range(len(curve)):
                total[t] += drawn * curve[t]
            weight += drawn
            length += drawn * self.lengths[row]
            energy += drawn * self.lengths[row] ** 2
        mean = self.rounded_sums[0]
        for t in range(len(total)):
            mean[t] = total[t] * (1 / weight)
        self.node[1], self.node[2] = weight, length / weight
        return energy / self.scale**2

    def prefix_gains(self, order: Ints, weights: Floats, exact: bool, gains: Floats) -> float:
        if not exact and len(order) > LONGEST_FLOAT32_SUM:
            return _screened_gains(self, order, weights, self.sums[1], gains)
        if not exact:
            return _screened_gains(self, order, weights, self.rounded_sums[1], gains)
        anchor, offset, running = self.values[int(self.node[0])], self.sums[0], self.sums[1]
        clear(running)
        weight, left = self.node[1], 0.0
        for k in range(len(gains)):
            fetch_ahead(self.values, order, k)
            drawn, curve = weights[order[k]], self.values[order[k]]
            square = 0.0
            for t in range(len(curve)):
                total = running[t] + drawn * minus(minus(curve[t], anchor[t]), offset[t])
                running[t] = total
                square += total * total
            left += drawn
            gains[k] = square * (weight / (left * (weight - left)))
        return 0.0

    def subset_gains(self, order: Ints, bounds: Ints, weights: Floats, gains: Floats) -> None:
        count, weight, width = len(bounds) - 1, self.node[1], self.values.shape[1]
        anchor, whole, sums = self.values[order[0]], self.sums[1], self.sums[2:]
        lefts, overlaps = self.groups[0], self.groups[1]
        clear(whole)
        for group in range(count):
            total = sums[group]
            lefts[1 << group] = _sum_from(
                self.values, order[bounds[group] : bounds[group + 1]], weights, anchor, total
            )
            for t in range(width):
                whole[t] += total[t]
        # |S + s|^2 = |S|^2 + 2 S.s + |s|^2, so a subset costs O(1) once the groups' products are known.
        lefts[0] = gains[0] = 0.0
        for group in range(count - 1):
            bit, total = 1 << group, sums[group]
            for t in range(width):
                total[t] -= whole[t] * (lefts[bit] / weight)
            overlaps[0] = dot(total, total)
            for other in range(group):
                product = 2 * dot(total, sums[other])
                for earlier in range(1 << other):
                    overlaps[(1 << other) + earlier] = overlaps[earlier] + product
            for earlier in range(bit):
                gains[bit + earlier] = gains[earlier] + overlaps[earlier]
                lefts[bit + earlier] = lefts[earlier] + lefts[bit]
        for mask in range(1, len(gains)):
            gains[mask] *= weight / (lefts[mask] * (weight - lefts[mask]))


@subroutine(math=VECTORISED)
def _screened_gains(cost: SquaresCost, order: Ints, weights: Floats, running: Any, gains: Floats) -> float:
    """Prefix gains from float32 rows, with a running bound on what rounding can have done to them.

    Each step rounds the row, the mean, their difference, its product and the sum S, each by at most one
    rounding unit of its length. If S is off by e at most, |S|^2 is off by 2 |S| e + e^2, and by a unit per
    term for its own summation.
    """
    mean = cost.rounded_sums[0]
    clear(running)
    zero, unit = running[0], FLOAT32_ROUNDING if running.itemsize == 4 else FLOAT32_ROUNDING**2
    for k in range(len(gains)):
        fetch_ahead(cost.rounded, order, k)
        drawn, curve = np.float32(weights[order[k]]), cost.rounded[order[k]]
        square = zero
        for t in range(len(curve)):
            total = running[t] + drawn * (curve[t] - mean[t])
            running[t] = total
            square += total * total
        gains[k] = square
    weight, mean_length, unscale = cost.node[1], cost.node[2], 1 / cost.scale**2
    summation = (len(mean) + 2) * unit
    left = drift = slack = 0.0
    for k in range(len(gains)):
        row, length = order[k], np.sqrt(gains[k])
        left += weights[row]
        drift += (
            FLOAT32_ROUNDING * weights[row] * (4 * cost.lengths[row] + 5 * mean_length) + 1.1 * unit * length
        )
        factor = weight / (left * (weight - left))
        slack = max(slack, factor * (drift * (2 * length + drift) + summation * gains[k]))
        gains[k] *= factor * unscale
    return slack * unscale


def fill_costs(tree: Tree, values: Floats) -> None:
    """Give a screened tree its float64 costs in one pass over the data, by merging children into parents."""
    slots = 2 * int(tree.nodes["depth"].max()) + 2
    _merge_costs(
        tree, values, np.ones(len(values)), np.empty((slots, values.shape[1])), np.empty(slots, np.int64)
    )


@kernel(math=VECTORISED)
def _merge_costs(tree: Tree, values: Floats, ones: Floats, offsets: Floats, pending: Ints) -> None:
    """`offsets[2 * depth + is_left]` holds a finished node's mean, measured from its first member."""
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
        offset = offsets[2 * node["depth"] + index % 2]
        if node["predictor"] == LEAF:
            node["cost"] = _centre(values, members[node["start"] : node["stop"]], ones, offset)[1]
            continue
        left, right = nodes[node["left"]], nodes[node["left"] + 1]
        left_offset, right_offset = offsets[2 * left["depth"] + 1], offsets[2 * left["depth"]]
        left_anchor, right_anchor = values[members[left["start"]]], values[members[right["start"]]]
        share = (right["stop"] - right["start"]) / (node["stop"] - node["start"])
        square = 0.0
        for t in range(len(offset)):
            apart = minus(minus(right_anchor[t], left_anchor[t]), left_offset[t] - right_offset[t])
            offset[t] = left_offset[t] + share * apart
            square += apart * apart
        node["cost"] = left["cost"] + right["cost"] + square * share * (left["stop"] - left["start"])


@subroutine(math=VECTORISED)
def _centre(values: Floats, rows: Ints, weights: Floats, offset: Floats) -> tuple[float, float]:
    """Set `offset` to the rows' mean minus their first member. Return their weight and cost."""
    anchor = values[rows[0]]
    weight = _sum_from(values, rows, weights, anchor, offset)
    for t in range(len(anchor)):
        offset[t] *= 1 / weight
    cost = 0.0
    for k in range(len(rows)):
        curve, square = values[rows[k]], 0.0
        for t in range(len(curve)):
            square += minus(minus(curve[t], anchor[t]), offset[t]) ** 2
        cost += weights[rows[k]] * square
    return weight, cost


@subroutine(math=VECTORISED)
def _sum_from(values: Floats, rows: Ints, weights: Floats, anchor: Floats, total: Floats) -> float:
    """Set `total` to the weighted sum of the rows' differences from `anchor`. Return their weight."""
    clear(total)
    weight = 0.0
    for k in range(len(rows)):
        fetch_ahead(values, rows, k)
        drawn, curve = weights[rows[k]], values[rows[k]]
        for t in range(len(curve)):
            total[t] += drawn * minus(curve[t], anchor[t])
        weight += drawn
    return weight


def _squares_scratch(width: int) -> tuple[Floats, Floats, NDArray[np.float32], Floats]:
    return (
        np.empty(3),
        aligned_zeros(2 + MOST_ENUMERATED_LEVELS, width, np.float64),
        aligned_zeros(2, width, np.float32),
        np.empty((2, 1 << MOST_ENUMERATED_LEVELS)),
    )
