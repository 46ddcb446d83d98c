"""The one tree grower, shared by single trees, forests and RuleFit's boosting.

Predictors are sorted once. A node owns the same stretch of every sorted list, and a split partitions those
stretches stably (`partition.py`), so no node ever sorts.
"""

from functools import partial
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

import numba
import numpy as np

from ftree_cli.data import Floats
from ftree_cli.handles import Interface
from ftree_cli.kernels import kernel, subroutine
from ftree_cli.trees.cost import EXACT, FLOATS, MOST_ENUMERATED_LEVELS, Cost, compiled
from ftree_cli.trees.custom import CustomCost
from ftree_cli.trees.nodes import LEAF, LEVELS, NODES, Forest, Node, goes_left
from ftree_cli.trees.partition import partition
from ftree_cli.trees.search import search_node
from ftree_cli.trees.splits import find_level_bounds
from ftree_cli.trees.workspace import RANDOM_MODULUS, Limits, SortedPredictors, Workspace

_GROWER = Interface("Grower", grow=numba.int64(FLOATS, numba.typeof(Limits(1, 2, 1, 0)), numba.int64))


class Grower(NamedTuple):
    """One thread's."""

    cost: Cost
    predictors: SortedPredictors
    work: Workspace
    is_compiled: bool

    @classmethod
    def of(cls, cost: Cost, predictors: SortedPredictors, work: Workspace) -> Self:
        if isinstance(cost, CustomCost):
            return cls(cost, predictors, work, False)
        return cls(compiled(cost, predictors.has_categories), predictors, work, True)

    def bound(self) -> Any:
        """An object whose method is `grow`. Kernels can take it, unless the cost is the user's Python."""
        if self.is_compiled:
            return _GROWER.bind(self, grow)
        return SimpleNamespace(grow=partial(grow.py_func, self))  # type: ignore[attr-defined]


@kernel()
def grow(grower: Grower, weights: Floats, limits: Limits, seed: int) -> int:
    """Grow a tree into the workspace on the rows with a positive weight, and return its number of nodes.

    Seed 0 tries the predictors in their own order, so that the first of equally good ones wins.
    """
    cost, predictors, work = grower.cost, grower.predictors, grower.work
    nodes, open_leaves = work.nodes, work.open_leaves
    rows = _start_tree(predictors, weights, seed, work)
    _start_node(nodes[0], 0, rows, 0)
    if not limits.trusts_levels:
        _test_categories(predictors, weights, rows, work)
    least_gain = 0.0
    if limits.cp > 0:
        least_gain = limits.cp * cost.open_node(work.order[-1, :rows], weights, EXACT)
    searched = open_count = 0
    count = 1
    while True:
        is_full = _is_full(count, limits)
        for index in range(count - 1, searched - 1, -1):  # the left child ends on top
            node = nodes[index]
            if not is_full and _may_split(node, limits):
                if search_node(cost, predictors, weights, limits, least_gain, index, work):
                    open_leaves[open_count] = index
                    open_count += 1
            elif not limits.screen:
                members = work.order[-1, node["start"] : node["stop"]]
                node["cost"] = cost.open_node(members, weights, EXACT)
        searched = count
        if is_full or open_count == 0:
            break
        open_count -= 1
        if limits.max_leaves > 0:
            for k in range(open_count):
                if nodes[open_leaves[k]]["gain"] > nodes[open_leaves[open_count]]["gain"]:
                    open_leaves[k], open_leaves[open_count] = open_leaves[open_count], open_leaves[k]
        _split_node(predictors, weights, limits, open_leaves[open_count], count, work)
        count += 2
    for k in range(open_count):
        nodes[open_leaves[k]]["predictor"] = LEAF
    return count


@subroutine()
def append_tree(work: Workspace, count: int, index: int, forest: Forest) -> None:
    """Copy the `count` nodes that were just grown, and their levels, to tree `index` of a forest."""
    first_node, first_level = forest.starts[index, NODES], forest.starts[index, LEVELS]
    for node in range(count):
        forest.nodes[first_node + node] = work.nodes[node]
    for level in range(work.state["levels_used"]):
        forest.levels[first_level + level] = work.levels[level]
    forest.starts[index + 1, NODES] = first_node + count
    forest.starts[index + 1, LEVELS] = first_level + work.state["levels_used"]


@subroutine()
def _start_tree(predictors: SortedPredictors, weights: Floats, seed: int, work: Workspace) -> int:
    """Keep the drawn rows of every sorted list, and count them."""
    work.state["random"] = (seed % (RANDOM_MODULUS - 1) + 1) if seed else 0
    work.state["levels_used"] = 0
    for predictor in range(len(work.shuffled)):
        work.shuffled[predictor] = predictor
        work.tallies[predictor]["gain"] = work.tallies[predictor]["nodes"] = 0.0
    start: Any = np.int64(0)  # a literal would compile a second copy of `partition`
    drawn = start
    weight = 0.0
    for row in range(len(weights)):
        work.is_left[row] = weights[row] > 0
        drawn += weights[row] > 0
        weight += weights[row]
    work.node_weights[0] = weight
    partition(predictors.order, work.order, start, drawn, len(weights), work.is_left, work.spare)
    return int(drawn)


@subroutine()
def _test_categories(predictors: SortedPredictors, weights: Floats, rows: int, work: Workspace) -> None:
    for predictor in range(len(predictors.columns)):
        if predictors.level_counts[predictor] > MOST_ENUMERATED_LEVELS:
            order, bounds = work.order[predictor, :rows], work.scratch.bounds
            levels = find_level_bounds(predictors.columns[predictor], order, bounds)
            differ = work.many_levels.levels_differ(order, bounds[: levels + 1], weights)
            work.shows_no_effect[predictor] = not differ


@subroutine(inline=True)
def _start_node(node: Node, start: int, stop: int, depth: int) -> None:
    node["start"], node["stop"], node["depth"] = start, stop, depth
    node["predictor"] = LEAF
    node["left"] = node["missing_left"] = node["levels_start"] = node["levels_stop"] = 0
    node["threshold"] = node["gain"] = node["cost"] = 0.0


@subroutine(inline=True)
def _is_full(nodes: int, limits: Limits) -> bool:
    """A tree with L leaves has 2 L - 1 nodes."""
    return limits.max_leaves > 0 and nodes >= 2 * limits.max_leaves - 1


@subroutine(inline=True)
def _may_split(node: Node, limits: Limits) -> bool:
    size = node["stop"] - node["start"]
    return size >= limits.min_split and size >= 2 * limits.min_bucket and node["depth"] < limits.max_depth


@subroutine(inline=True)
def _split_node(
    predictors: SortedPredictors, weights: Floats, limits: Limits, index: int, left: int, work: Workspace
) -> None:
    """Create a node's children at `left` and `left + 1`, and hand each its rows."""
    node, is_left = work.nodes[index], work.is_left
    start, stop = node["start"] + 0, node["stop"] + 0  # widened to the int64 that `partition` takes
    column = predictors.columns[node["predictor"]]
    rows = work.order[node["predictor"], start:stop]
    # Positions in the sorted list tell the sides without a look at the values, which are seldom in the cache.
    left_rows_lead = node["threshold"] == node["threshold"] and node["missing_left"] != 1
    middle, left_count, left_weight, right_weight = start, work.left_counts[index], 0.0, 0.0
    for k in range(len(rows)):
        row = rows[k]
        side = k < left_count if left_rows_lead else goes_left(node, work.levels, column[row])
        is_left[row] = side
        if side:
            middle, left_weight = middle + 1, left_weight + weights[row]
        else:
            right_weight += weights[row]
    if node["missing_left"] < 0:  # none was seen, so they will follow the larger side
        node["missing_left"] = left_weight >= right_weight
    node["left"] = left
    work.node_weights[left], work.node_weights[left + 1] = left_weight, right_weight
    _start_node(work.nodes[left], start, middle, node["depth"] + 1)
    _start_node(work.nodes[left + 1], middle, stop, node["depth"] + 1)
    may_go_on = _may_split(work.nodes[left], limits) or _may_split(work.nodes[left + 1], limits)
    # Leaves need only the last list, which becomes their members.
    lists = work.order[0 if may_go_on and not _is_full(left + 2, limits) else -1 :]
    partition(lists, lists, start, middle, stop, is_left, work.spare)
