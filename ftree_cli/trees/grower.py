"""The one tree grower, shared by single trees, forests and RuleFit's boosting.

Predictors are sorted once. A node owns the same stretch of every sorted list, and a split partitions those
stretches stably, so no node ever sorts.
"""

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import kernel, subroutine
from ftree_cli.trees.cost import MOST_ENUMERATED_LEVELS, Cost
from ftree_cli.trees.evidence import levels_differ
from ftree_cli.trees.nodes import LEAF, ROW, Node, goes_left
from ftree_cli.trees.search import search_node
from ftree_cli.trees.splits import group_levels
from ftree_cli.trees.workspace import RANDOM_MODULUS, Limits, SortedPredictors, Workspace


@kernel()
def grow(
    cost: Cost, predictors: SortedPredictors, weights: Floats, limits: Limits, seed: int, work: Workspace
) -> int:
    """Grow a tree into `work` on the rows with a positive weight, and return its number of nodes.

    Seed 0 tries the predictors in their own order, so that the first of equally good ones wins.
    """
    nodes, open_leaves = work.nodes, work.open_leaves
    rows = _start_tree(predictors, weights, seed, work)
    _start_node(nodes[0], 0, rows, 0)
    if not limits.trusts_levels:
        _test_categories(predictors, weights, rows, work)
    least_gain = 0.0
    if limits.cp > 0:
        exact = bool(limits.cp)  # a literal would compile a second copy of the cost
        least_gain = limits.cp * cost.open_node(work.order[-1, :rows], weights, exact)
    searched = open_count = 0
    count = 1
    while True:
        is_full = limits.max_leaves > 0 and count >= 2 * limits.max_leaves - 1
        for index in range(count - 1, searched - 1, -1):  # the left child ends on top
            node = nodes[index]
            if not is_full and _may_split(node, limits):
                if search_node(cost, predictors, weights, limits, least_gain, index, work):
                    open_leaves[open_count] = index
                    open_count += 1
            elif not limits.screen:
                members = work.order[-1, node["start"] : node["stop"]]
                node["cost"] = cost.open_node(members, weights, not limits.screen)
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
def _start_tree(predictors: SortedPredictors, weights: Floats, seed: int, work: Workspace) -> int:
    """Keep the drawn rows of every sorted list, and count them."""
    work.state[0], work.state[1] = (seed % (RANDOM_MODULUS - 1) + 1) if seed else 0, 0
    for predictor in range(len(work.shuffled)):
        work.shuffled[predictor] = predictor
        work.sensitivity[0, predictor] = work.sensitivity[1, predictor] = 0.0
    is_drawn, kept = work.is_left, ROW(0)
    for row in range(len(weights)):
        is_drawn[row] = weights[row] > 0
    for index in range(len(predictors.order)):
        source, target, kept = predictors.order[index], work.order[index], ROW(0)
        for k in range(len(source)):
            row = target[kept] = source[k]
            kept += is_drawn[row]
    return int(np.int64(kept))


@subroutine()
def _test_categories(predictors: SortedPredictors, weights: Floats, rows: int, work: Workspace) -> None:
    for predictor in range(len(predictors.columns)):
        if predictors.level_counts[predictor] > MOST_ENUMERATED_LEVELS:
            order, bounds = work.order[predictor, :rows], work.scratch.bounds
            levels = group_levels(predictors.columns[predictor], order, bounds)
            work.is_doubted[predictor] = not levels_differ(
                work.profiles, order, bounds[: levels + 1], weights
            )


@subroutine(inline=True)
def _start_node(node: Node, start: int, stop: int, depth: int) -> None:
    node["start"], node["stop"], node["depth"] = start, stop, depth
    node["predictor"] = LEAF
    node["left"] = node["missing_left"] = node["levels_start"] = node["levels_stop"] = 0
    node["threshold"] = node["gain"] = node["cost"] = 0.0


@subroutine(inline=True)
def _may_split(node: Node, limits: Limits) -> bool:
    size = node["stop"] - node["start"]
    return size >= limits.min_split and size >= 2 * limits.min_bucket and node["depth"] < limits.max_depth


@subroutine(inline=True)
def _split_node(
    predictors: SortedPredictors, weights: Floats, limits: Limits, index: int, left: int, work: Workspace
) -> None:
    """Create a node's children at `left` and `left + 1`, and hand each its rows."""
    node = work.nodes[index]
    start, stop, column = node["start"], node["stop"], predictors.columns[node["predictor"]]
    rows = work.order[-1, start:stop]
    middle, balance = start + 0, 0.0
    for k in range(len(rows)):
        is_left = goes_left(node, work.levels, column[rows[k]])
        work.is_left[rows[k]] = is_left
        middle += is_left
        balance += weights[rows[k]] * (2 * is_left - 1)
    if node["missing_left"] < 0:  # none was seen, so they will follow the larger side
        node["missing_left"] = balance >= 0
    node["left"] = left
    _start_node(work.nodes[left], start, middle, node["depth"] + 1)
    _start_node(work.nodes[left + 1], middle, stop, node["depth"] + 1)
    goes_on = _may_split(work.nodes[left], limits) or _may_split(work.nodes[left + 1], limits)
    goes_on = goes_on and left + 3 != 2 * limits.max_leaves
    for sorted_list in range(0 if goes_on else len(work.order) - 1, len(work.order)):
        _partition(work.order[sorted_list, start:stop], work.is_left, work.spare)


@subroutine(inline=True)
def _partition(rows: Ints, is_left: Ints, spare: Ints) -> None:
    """Move the left rows to the front, keeping each side's order. It has no branch to mispredict."""
    lefts = rights = ROW(0)
    for k in range(len(rows)):
        row = rows[k]
        side = is_left[row]
        rows[lefts] = spare[rights] = row
        lefts += side
        rights += ROW(1) - side
    moved = rows[lefts:]
    for k in range(len(moved)):
        moved[k] = spare[k]
