"""Costs that follow from the distances within a node: `rdist`, `wss` and `l2norm`.

All three need only each member's sum of distances to one side. Moving a row to that side adds one row of
the node's matrix to those sums, so a scan is quadratic in the node's size. For points at 0, 1 and 5:

    left side    sums to it    sums to the right    rdist    wss
    none         0 0 0         6 5 9                5        20
    0            0 1 5         6 4 4                0 + 4    0 + 8
    0, 1         1 1 9         5 4 0                1 + 0    2 + 0

On each side, `rdist` is the least of its own members' sums, and `wss` is their total.
"""

from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import VECTORISED, from_bits, kernel, subroutine, to_bits
from ftree_cli.trees.cost import MOST_ENUMERATED_LEVELS, Search
from ftree_cli.trees.nodes import ROW
from ftree_cli.trees.vectors import Record, add_scaled, clear, dot, lowest_bit, record

RDIST, WSS, L2NORM = range(3)
FAR = 2**63 - 1  # above the bits of any distance


class PairCost(NamedTuple):
    kind: int
    # (parts, rows * rows), whose costs add up. For L2NORM, squared distances, with a part per response.
    matrices: Floats
    gathered: Floats  # the same for the current node
    position: Ints  # of each of the node's rows in `gathered`
    node: Record  # its cost
    totals: Floats  # (parts, rows): each member's sum of distances to the whole node
    sums: Floats  # the same sums for sides and levels
    sides: Floats  # the weight with which each member belongs to them
    side_costs: Floats

    @classmethod
    def of(cls, kind: int, matrices: Floats) -> Self:
        """`matrices` is (parts, rows, rows), or already flattened."""
        matrices = matrices.reshape(len(matrices), -1)
        rows = round(matrices.shape[1] ** 0.5)
        sums, sides = np.empty((2, 2 * MOST_ENUMERATED_LEVELS + 1, rows))
        totals, side_costs = np.empty((len(matrices), rows)), np.empty(1 << MOST_ENUMERATED_LEVELS)
        gathered, position = np.empty_like(matrices), np.empty(rows, ROW)
        return cls(kind, matrices, gathered, position, record(cost=float), totals, sums, sides, side_costs)

    def with_own_scratch(self) -> Self:
        return self.of(self.kind, self.matrices)

    @kernel(math=VECTORISED)
    def open_node(self, rows: Ints, weights: Floats, precision: int) -> float:
        size, everyone = len(rows), len(self.position)
        side, cost = self.sides[0, :size], 0.0
        for k in range(size):
            member = k if size < everyone else np.int64(rows[k])  # the whole matrix keeps its own order
            self.position[rows[k]], side[member] = member, weights[rows[k]]
        for part in range(len(self.matrices)):
            for k in range(size):
                place, distances = _member(self, part, rows[k], size)
                if size < everyone:
                    source = self.matrices[part, rows[k] * everyone :]
                    for j in range(size):
                        distances[j] = source[rows[j]]
                self.totals[part, place] = dot(distances, side)
            cost += _side_cost(self.kind, self.totals[part, :size], side)
        self.node["cost"] = cost
        return cost

    @kernel(math=VECTORISED)
    def prefix_gains(self, order: Ints, search: Search, gains: Floats) -> tuple[float, float]:
        weights = search.weights
        if self.kind == RDIST:
            _medoid_gains(self, order, weights, gains)
        elif self.kind == WSS:
            _crossing_gains(self, order, weights, gains)
        else:
            _norm_gains(self, order, weights, gains)
        return 0.0, 0.0

    @kernel(math=VECTORISED)
    def is_clear_winner(self, cut: int, search: Search, gains: Floats) -> bool:
        return False  # never asked, as nothing is omitted

    @kernel(math=VECTORISED)
    def subset_gains(self, order: Ints, bounds: Ints, weights: Floats, gains: Floats) -> None:
        size, levels = len(order), len(bounds) - 1
        sums, sides, side_costs = self.sums, self.sides, self.side_costs[: 1 << levels]
        clear(side_costs)
        for part in range(len(self.matrices)):
            for slot in range(levels + 1):
                clear(sums[levels + slot, :size])
                clear(sides[levels + slot, :size])
            for level in range(levels):
                slot = levels + 1 + level
                for k in range(bounds[level], bounds[level + 1]):
                    _join(self, part, order[k], weights, sums[slot, :size], sides[slot, :size])
            # Slot g holds the subset whose lowest level is g: that level plus the subset of the higher ones.
            for mask in range(1, len(side_costs) - 1):
                lowest = lowest_bit(mask)
                higher, slot = lowest_bit((mask & (mask - 1)) | (1 << levels)), levels + 1 + lowest
                for j in range(size):
                    sums[lowest, j] = sums[higher, j] + sums[slot, j]
                    sides[lowest, j] = sides[higher, j] + sides[slot, j]
                side_costs[mask] += _side_cost(self.kind, sums[lowest, :size], sides[lowest, :size])
        for mask in range(1, len(gains)):
            gains[mask] = self.node["cost"] - side_costs[mask] - side_costs[len(side_costs) - 1 - mask]


@subroutine(math=VECTORISED)
def _medoid_gains(cost: PairCost, order: Ints, weights: Floats, gains: Floats) -> None:
    """Each member keeps its sum to the left side; what remains of its total is its sum to the right."""
    size = len(order)
    sums, side, totals = cost.sums[0, :size], cost.sides[0, :size], cost.totals[0, :size]
    clear(sums)
    clear(side)
    for k in range(len(gains)):
        member, distances = _member(cost, 0, order[k], size)
        side[member] = row_weight = weights[order[k]]
        left = right = FAR
        for j in range(size):
            to_left = sums[j] = sums[j] + row_weight * distances[j]
            as_left, as_right = to_bits(to_left), to_bits(abs(totals[j] - to_left))
            left = min(left, as_left if side[j] > 0 else FAR)
            right = min(right, FAR if side[j] > 0 else as_right)
        gains[k] = cost.node["cost"] - from_bits(left) - from_bits(right)


@subroutine(math=VECTORISED)
def _crossing_gains(cost: PairCost, order: Ints, weights: Floats, gains: Floats) -> None:
    """A split saves the distances of the pairs that it parts, each counted twice."""
    side, crossing = cost.sides[0, : len(order)], 0.0
    clear(side)
    for k in range(len(gains)):
        member, distances = _member(cost, 0, order[k], len(order))
        crossing += weights[order[k]] * (cost.totals[0, member] - 2 * dot(distances, side))
        side[member], gains[k] = weights[order[k]], 2 * crossing


@subroutine()
def _norm_gains(cost: PairCost, order: Ints, weights: Floats, gains: Floats) -> None:
    """Sweep from each end. Subtracting squared distances from totals would lose them beside an outlier."""
    size = len(order)
    sums, side = cost.sums[0, :size], cost.sides[0, :size]
    for k in range(len(gains)):
        gains[k] = cost.node["cost"]
    for sweep in range(2 * len(cost.matrices)):
        is_backward = sweep % 2
        clear(sums)
        clear(side)
        for step in range(size - 1):
            k = size - 1 - step if is_backward else step
            _join(cost, sweep // 2, order[k], weights, sums, side)
            if k - is_backward < len(gains):
                gains[k - is_backward] -= _side_cost(cost.kind, sums, side)


@subroutine(math=VECTORISED)
def _side_cost(kind: int, sums: Floats, side: Floats) -> float:
    """The cost of the members with a weight in `side`, given everyone's `sums` of distances to them."""
    if kind == RDIST:
        least = FAR
        for j in range(len(sums)):
            least = min(least, to_bits(sums[j]) if side[j] > 0 else FAR)
        return from_bits(least)
    pairs = dot(sums, side)
    if kind == WSS:
        return pairs
    weight = norms = 0.0
    for j in range(len(side)):
        weight += side[j]
    # W |y - mean|^2 = sums - pairs / 2W. For a curve on the mean, the root would magnify rounding.
    spread = pairs / (2 * weight)
    for j in range(len(sums)):
        square = sums[j] - spread
        norms += side[j] * np.sqrt(square if square > 4e-15 * spread else 0.0)
    return norms / np.sqrt(weight)


@subroutine(inline=True)
def _join(cost: PairCost, part: int, row: int, weights: Floats, sums: Floats, side: Floats) -> None:
    member, distances = _member(cost, part, row, len(sums))
    add_scaled(sums, weights[row], distances)
    side[member] = weights[row]


@subroutine(inline=True)
def _member(cost: PairCost, part: int, row: int, size: int) -> tuple[int, Floats]:
    """A row's place in the current node, and its distances to the node. A node of all rows needs no copy."""
    member, matrices = cost.position[row], cost.matrices if size == len(cost.position) else cost.gathered
    return member, matrices[part, member * size : (member + 1) * size]
