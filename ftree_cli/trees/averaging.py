"""What nodes predict, and the mean of that over a forest.

A model stores no curve per node, so node means are recomputed here from the leaves' members. That is done
for a narrow strip of t at a time, which stays in the cache across all trees.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import kernel, subroutine
from ftree_cli.threads import blocks, run_all
from ftree_cli.trees.components import column_means
from ftree_cli.trees.lanes import LANES, add, broadcast, keep_rolled, load, store
from ftree_cli.trees.mixing import POINTS_PER_ROW, training_shares
from ftree_cli.trees.nodes import LEAF, ROW, Forest, Tree, goes_left, tree_at
from ftree_cli.trees.vectors import STRIP_WIDTH, aligned_zeros
from ftree_cli.trees.weights import or_ones

MOST_ROUTED_AT_ONCE = 8_000_000
ROUTED_TOGETHER = 256
TREES_PER_TASK = 10  # fixed, so that sums over trees do not depend on the number of threads
IN_BAG = -1
NO_PLACES = np.empty(0, np.int64)


class Strip(NamedTuple):
    """Some points of the training curves."""

    # (rows, points). With gaps or weights: each value times its weight, and then as many columns of those
    # weights, with zeros in the gaps.
    addends: Floats
    overall: Floats  # for a tree that drew no curve observed at a point
    shrink: float
    lightest_row: float = 1.0

    @classmethod
    def of(cls, averager: "Averager", points: slice) -> Self:
        values, weights, shrink = averager.values[:, points], averager.weights, averager.shrink
        is_gap = np.isnan(values)
        if weights is None and averager.certainties is None and not is_gap.any():
            addends = aligned_zeros(*values.shape)
            addends[:] = values
            return cls(addends, np.zeros(values.shape[1]), shrink)
        lightest = 1.0 if weights is None else float(weights[weights > 0].min())
        counts = or_ones(weights, len(values))[:, None] * ~is_gap
        if averager.certainties is not None:
            counts *= averager.certainties[:, points]
        addends = aligned_zeros(len(values), 2 * values.shape[1])
        addends[:] = np.hstack([np.where(is_gap, 0.0, values) * counts, counts])
        return cls(addends, column_means(values, weights), shrink, lightest)

    def scratch(self, nodes: int) -> tuple[Floats, Floats]:
        """Room for the sums and the values of `fill_values`."""
        return aligned_zeros(nodes, self.addends.shape[1]), aligned_zeros(nodes, len(self.overall))


@dataclass(frozen=True)
class Averager:
    """A forest with the values that its leaves average.

    With `shrink`, the step from a parent of weight N to its child counts only N / (N + shrink), which is the
    hierarchical shrinkage of Agarwal and others (2022).
    """

    forest: Forest
    values: Floats
    shrink: float = 0.0
    weights: Floats | None = None  # with a mean of 1, so that `shrink` counts rows
    certainties: NDArray[np.float32] | None = None  # weigh each value, where gaps were filled in

    def predict(self, rows: Floats, jobs: int) -> Floats:
        are_few = self.forest.size > 1 and len(rows) * POINTS_PER_ROW < self.values.shape[1]
        if not are_few or self.certainties is not None or np.isnan(self.values).any():
            return self._average(rows, jobs)
        leaves = find_leaves(self.forest, slice(0, self.forest.size), rows, jobs)
        weights = or_ones(self.weights, len(self.values))
        return training_shares(self.forest, leaves, weights, self.shrink) @ self.values

    def predict_out_of_bag(self, training_rows: Floats, jobs: int, chosen: Ints | None = None) -> Floats:
        """Each training row's mean, or each `chosen` one's, over the trees that did not draw it, or NaN."""
        chosen = np.arange(len(training_rows)) if chosen is None else chosen
        places = np.full(len(training_rows), -1)
        places[chosen] = np.arange(len(chosen))
        return self._average(training_rows[chosen], jobs, places)

    def predict_per_tree(self, rows: Floats, jobs: int) -> Floats:
        """(rows, trees, points)"""
        return self._average(rows, jobs, per_tree=True).reshape(len(rows), self.forest.size, -1)

    def node_values(self, tree: Tree) -> Floats:
        """(nodes, points): what each node of a tree would predict as a leaf."""
        return next(self.each_node_values([tree]))

    def each_node_values(self, trees: Sequence[Tree]) -> Iterator[Floats]:
        """`node_values` for one tree after another, in the same memory."""
        sums, values = self.whole_strip.scratch(max(len(tree.nodes) for tree in trees))
        for tree in trees:
            fill_values(tree, self.whole_strip, sums, values)
            yield values[: len(tree.nodes)]

    def node_means(self, tree: Tree) -> tuple[Floats, Floats]:
        """Each node's mean, and the weight behind it, at each point."""
        sums, values = self.whole_strip.scratch(len(tree.nodes))
        fill_values(tree, self.whole_strip, sums, values)
        means, counts = np.hsplit(sums, [values.shape[1]])
        draws = (tree.nodes["stop"] - tree.nodes["start"]).astype(np.float64)
        return means, counts if counts.size else np.broadcast_to(draws[:, None], means.shape)

    @cached_property
    def whole_strip(self) -> Strip:
        return Strip.of(self, slice(None))

    def _average(self, rows: Floats, jobs: int, places: Ints = NO_PLACES, per_tree: bool = False) -> Floats:
        forest, width = self.forest, self.values.shape[1]
        totals = np.zeros((len(rows) * (forest.size if per_tree else 1), width))
        votes = np.zeros(len(rows))
        for trees in blocks(forest.size, max(1, MOST_ROUTED_AT_ONCE // max(len(rows), 1))):
            leaves = find_leaves(forest, trees, rows, jobs, places)
            votes += (leaves != IN_BAG).sum(axis=0)

            def add_strip(points: slice, first: int = trees.start, leaves: Ints = leaves) -> None:
                strip = Strip.of(self, points)
                added = aligned_zeros(len(totals), len(strip.overall))
                scratch = *strip.scratch(forest.most_nodes), np.empty(len(rows) + 1, ROW)
                _add_trees(forest, first, leaves, strip, *scratch, added)
                totals[:, points] += added

            run_all(add_strip, blocks(width, STRIP_WIDTH), jobs)
        if not per_tree:
            totals /= np.where(votes > 0, votes, np.nan)[:, None]
        return totals


def find_leaves(forest: Forest, trees: slice, rows: Floats, jobs: int, places: Ints = NO_PLACES) -> Ints:
    """(trees, rows): the leaf that each row reaches.

    `places` gives each training row's place in `rows`, or -1. Those that a tree drew then get IN_BAG.
    """
    leaves = np.zeros((trees.stop - trees.start, len(rows)), np.int32)

    def route(batch: slice) -> None:
        _route(forest, trees.start + batch.start, rows, places, leaves[batch], np.empty(ROUTED_TOGETHER, ROW))

    run_all(route, blocks(len(leaves), max(1, 100_000 // max(len(rows), 1))), jobs)
    return leaves


@kernel()
def _route(forest: Forest, first: int, rows: Floats, places: Ints, leaves: Ints, moving: Ints) -> None:
    for index in range(len(leaves)):
        tree, reached = tree_at(forest, first + index), leaves[index]
        for k in range(len(tree.members) if len(places) else 0):
            if places[tree.members[k]] >= 0:
                reached[places[tree.members[k]]] = IN_BAG
        for start in range(0, len(rows), ROUTED_TOGETHER):
            _descend(
                tree, rows[start : start + ROUTED_TOGETHER], reached[start : start + ROUTED_TOGETHER], moving
            )


@subroutine()
def _descend(tree: Tree, rows: Floats, reached: Ints, moving: Ints) -> None:
    """Move all rows a level at a time. One row alone would leave the processor waiting on each step."""
    count = 0
    for row in range(len(rows)):
        moving[count] = row
        count += reached[row] != IN_BAG and tree.nodes[0]["predictor"] != LEAF
    while count:
        still = 0
        for k in range(count):
            row = moving[still] = moving[k]
            split = tree.nodes[ROW(reached[row])]
            child = split["left"] + 1 - goes_left(split, tree.levels, rows[row, ROW(split["predictor"])])
            reached[row] = child
            still += tree.nodes[ROW(child)]["predictor"] != LEAF
        count = still


@kernel()
def _add_trees(
    forest: Forest,
    first: int,
    leaves: Ints,
    strip: Strip,
    sums: Floats,
    values: Floats,
    routed: Ints,
    totals: Floats,
) -> None:
    """Add each row's leaf values to `totals`, which has a row per row, or per row and tree."""
    slots = len(totals) // max(leaves.shape[1], 1)
    for index in range(len(leaves)):
        tree, reached, slot = tree_at(forest, first + index), leaves[index], (first + index) % max(slots, 1)
        if strip.shrink == 0 and sums.shape[1] == values.shape[1]:
            _fill_leaf_means(tree, strip, values)
        else:
            fill_values(tree, strip, sums, values)
        count = 0
        for row in range(len(reached)):  # a branch on IN_BAG would be mispredicted for every third row
            routed[count] = row
            count += reached[row] != IN_BAG
        for k in range(count):
            _add(totals[ROW(routed[k] * slots + slot)], values[ROW(reached[routed[k]])])


@subroutine(inline=True)
def _fill_leaf_means(tree: Tree, strip: Strip, values: Floats) -> None:
    """With no shrinkage, weights or gaps, a leaf's value owes nothing to its ancestors."""
    for index in range(len(tree.nodes)):
        node, value = tree.nodes[index], values[index]
        if node["predictor"] == LEAF:
            _sum_rows(strip.addends, tree.members[node["start"] : node["stop"]], value)
            for t in range(len(value)):
                value[t] /= node["stop"] - node["start"]


@kernel()
def fill_values(tree: Tree, strip: Strip, sums: Floats, values: Floats) -> None:
    """Sum the members from the leaves up, then work out each node's value from the root down.

    The second pass turns `sums` into means. With a `shrink` of 10, a root of 40 draws with the mean 5 and
    its child with the mean 8 get the values 5 and 5 + (8 - 5) * 40 / 50 = 7.4.
    """
    nodes, width = tree.nodes, len(strip.overall)
    for index in range(len(nodes) - 1, -1, -1):
        node, total = nodes[index], sums[index]
        if node["predictor"] == LEAF:
            _sum_rows(strip.addends, tree.members[node["start"] : node["stop"]], total)
        else:
            left, right = sums[node["left"]], sums[node["left"] + 1]
            for t in range(len(total)):
                total[t] = left[t] + right[t]
    has_counts = sums.shape[1] > width
    for t in range(width):
        count = sums[0, width + t] if has_counts else nodes[0]["stop"]
        values[0, t] = sums[0, t] = sums[0, t] / count if count > 0 else strip.overall[t]
    for index in range(len(nodes)):
        node = nodes[index]
        if node["predictor"] == LEAF:
            continue
        above, mean_above = values[index], sums[index]
        for child in range(node["left"], node["left"] + 2):
            value, mean = values[child], sums[child]
            if has_counts:
                _step_down_by_counts(above, mean_above, value, mean, strip)
                continue
            step = 1 / (1 + strip.shrink / (node["stop"] - node["start"]))
            count = float(nodes[child]["stop"] - nodes[child]["start"])
            for t in range(width):
                mean[t] /= count
                value[t] = (above[t] - step * mean_above[t]) + step * mean[t]


@subroutine(inline=True)
def _step_down_by_counts(
    above: Floats, mean_above: Floats, value: Floats, mean: Floats, strip: Strip
) -> None:
    """Where the child's values count for less than one observation, its parent makes up the rest."""
    counts, counts_above = mean[len(value) :], mean_above[len(value) :]
    for t in range(len(value)):
        step = 1 / (1 + strip.shrink / max(counts_above[t], strip.lightest_row))
        count = max(counts[t], strip.lightest_row)
        mean[t] = (mean[t] + (count - counts[t]) * mean_above[t]) / count
        value[t] = (above[t] - step * mean_above[t]) + step * mean[t]


@subroutine(inline=True)
def _sum_rows(addends: Floats, rows: Ints, total: Floats) -> None:
    """Set `total` to the sum of these rows, which stays in registers for a strip's width at a time."""
    whole = len(total) // STRIP_WIDTH * STRIP_WIDTH
    for t in range(0, whole, STRIP_WIDTH):
        low = high = broadcast(0.0)
        for k in range(len(rows)):
            keep_rolled()
            low, high = add(low, load(addends[rows[k]], t)), add(high, load(addends[rows[k]], t + LANES))
        store(total, t, low)
        store(total, t + LANES, high)
    for t in range(whole, len(total)):
        column = 0.0
        for k in range(len(rows)):
            keep_rolled()
            column += addends[rows[k], t]
        total[t] = column


@subroutine(inline=True)
def _add(total: Floats, addend: Floats) -> None:
    if len(total) == STRIP_WIDTH:
        for t in range(0, STRIP_WIDTH, LANES):
            store(total, t, add(load(total, t), load(addend, t)))
    else:
        for t in range(len(total)):
            total[t] += addend[t]
