"""The one tree grower, shared by single trees, forests and RuleFit's boosting.

Predictors are sorted once. A node owns the same stretch of every sorted list, and a split partitions those
stretches stably, so no node ever sorts.
"""

from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import kernel, subroutine
from ftree_cli.trees.cost import MOST_ENUMERATED_LEVELS, Cost
from ftree_cli.trees.nodes import LEAF, NODE, ROW, Node, Nodes, goes_left
from ftree_cli.trees.ranking import Profiles, rank_levels
from ftree_cli.trees.splits import (
    NO_GAIN,
    Search,
    SplitScratch,
    best_ranked_subset,
    best_subset,
    best_threshold,
    group_levels,
    record_subset,
)

# Gains closer than this share of the node's cost differ only by float64 rounding.
TIE = 1e-13
# Nodes this small mostly hold ties between predictors, which a screen cannot settle.
SMALLEST_SCREENED = 5
RANDOM_MODULUS = 2**31 - 1


class SortedPredictors(NamedTuple):
    columns: Floats  # (predictors, rows)
    order: Ints  # (predictors + 1, rows): rows by each predictor, missing last; then rows by number
    level_counts: Ints  # 0 for a predictor that splits on a threshold

    @classmethod
    def of(cls, values: Floats, level_counts: Ints) -> Self:
        columns = np.ascontiguousarray(values.T)
        order = np.empty((len(columns) + 1, len(values)), ROW)
        for index, column in enumerate(columns):
            order[index] = np.argsort(column)
        order[-1] = np.arange(len(values))
        return cls(columns, order, level_counts)


class Limits(NamedTuple):
    """When to stop splitting. Sizes count distinct rows."""

    mtry: int
    min_split: int
    min_bucket: int
    max_depth: int
    cp: float = 0.0
    max_leaves: int = 0  # when set, the best split of all open leaves is taken first
    screen: bool = False  # look in float32 first; costs are then left to `fill_costs`


class Workspace(NamedTuple):
    """One thread's memory. After `grow` it holds the tree."""

    nodes: Nodes  # `start` and `stop` point into `order[-1]`
    levels: Ints
    rivals: Nodes  # (nodes, predictors): each predictor's best split, when asked for
    sensitivity: Floats  # (2, predictors): the sum of best gain per draw, and the nodes that were tried
    order: Ints
    is_left: Ints
    spare: Ints
    open_leaves: Ints
    shuffled: Ints
    tried: Nodes
    uncertainty: Floats  # (predictors, 2): the runner-up's gain and the error bound
    state: Ints  # the random state, and the levels in use
    scratch: SplitScratch
    profiles: Profiles

    @classmethod
    def of(
        cls, predictors: SortedPredictors, limits: Limits, profiles: Floats, keep_rivals: bool = False
    ) -> Self:
        """`profiles` is what many levels are ranked by: see `Profiles`."""
        width, rows = predictors.columns.shape
        leaves = min(limits.max_leaves or rows, rows // limits.min_bucket + 1)
        nodes = np.empty(2 * leaves + 1, NODE)
        listed = np.minimum(predictors.level_counts * len(nodes), rows * (limits.max_depth + 1))
        level_room = (listed.sum() if keep_rivals else listed.max()) + predictors.level_counts.sum()
        most_levels = int(predictors.level_counts.max())
        return cls(
            nodes=nodes,
            levels=np.empty(level_room, np.int32),
            rivals=np.empty((len(nodes) if keep_rivals else 0, width), NODE),
            sensitivity=np.empty((2, width)),
            order=np.empty((width + 1, rows + 1), ROW),
            is_left=np.empty(rows, np.uint8),
            spare=np.empty(rows, ROW),
            open_leaves=np.empty(len(nodes), np.int64),
            shuffled=np.empty(width, np.int64),
            tried=np.zeros(width, NODE),
            uncertainty=np.empty((width, 2)),
            state=np.empty(2, np.int64),
            scratch=SplitScratch.of(rows, most_levels),
            profiles=Profiles.of(profiles, most_levels),
        )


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
    least_gain = 0.0
    if limits.cp > 0:
        least_gain = limits.cp * cost.open_node(work.order[-1, :rows], weights, limits.cp > 0)
    searched = open_count = 0
    count = 1
    while True:
        is_full = limits.max_leaves > 0 and count >= 2 * limits.max_leaves - 1
        for index in range(count - 1, searched - 1, -1):  # the left child ends on top
            node = nodes[index]
            if not is_full and _may_split(node, limits):
                if _search_node(cost, predictors, weights, limits, least_gain, index, work):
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
def _search_node(
    cost: Cost,
    predictors: SortedPredictors,
    weights: Floats,
    limits: Limits,
    least_gain: float,
    index: int,
    work: Workspace,
) -> bool:
    """Give a node its best split, if one gains enough.

    A screened search stands only when its error bounds leave a single winner. Otherwise the predictors that
    could still win are searched again in float64.
    """
    node, tried = work.nodes[index], work.tried
    rows = work.order[-1, node["start"] : node["stop"]]
    drawn = _draw_predictors(predictors, limits.mtry, node, work)
    first_level = work.state[1]
    exact = not limits.screen or len(rows) < SMALLEST_SCREENED
    contender_gain = NO_GAIN
    while True:
        node["cost"] = cost.open_node(rows, weights, exact)
        search = Search(weights, limits.min_bucket, exact, TIE * abs(node["cost"]))
        winner, best = -1, max(least_gain, 0.0)
        work.state[1] = first_level
        for k in range(drawn):
            predictor = work.shuffled[k]
            split = tried[predictor]
            if split["gain"] + work.uncertainty[predictor, 1] > contender_gain:
                _search_predictor(cost, predictors, predictor, node, search, work)
                if split["gain"] > best + search.tolerance:
                    winner, best = predictor, split["gain"]
        if exact:
            break
        contender_gain = _least_winning_gain(winner, least_gain, search.tolerance, work)
        if _is_settled(winner, drawn, least_gain, contender_gain, work):
            break
        exact = True
    if winner >= 0:
        _adopt_split(index, winner, drawn, first_level, weights, work)
    else:
        work.state[1] = first_level
    return winner >= 0


@subroutine(inline=True)
def _draw_predictors(predictors: SortedPredictors, mtry: int, node: Node, work: Workspace) -> int:
    """Shuffle until `mtry` predictors that vary in the node lead `work.shuffled`. Return how many it took."""
    shuffled, drawn, varying = work.shuffled, 0, 0
    while drawn < len(shuffled) and varying < mtry:
        work.state[0] = work.state[0] * 48271 % RANDOM_MODULUS  # Park and Miller's generator
        other = drawn + work.state[0] % (len(shuffled) - drawn)
        predictor = shuffled[other]
        shuffled[other], shuffled[drawn] = shuffled[drawn], predictor
        lowest = predictors.columns[predictor, work.order[predictor, node["start"]]]
        highest = predictors.columns[predictor, work.order[predictor, node["stop"] - 1]]
        varies = lowest == lowest and lowest != highest
        work.tried[predictor]["gain"] = 0.0 if varies else NO_GAIN
        work.uncertainty[predictor, 1] = 0.0
        varying += varies
        drawn += 1
    return drawn


@subroutine(inline=True)
def _search_predictor(
    cost: Cost, predictors: SortedPredictors, predictor: int, node: Node, search: Search, work: Workspace
) -> None:
    column, order = predictors.columns[predictor], work.order[predictor, node["start"] : node["stop"]]
    split, scratch = work.tried[predictor], work.scratch
    split["predictor"] = predictor
    split["levels_start"] = split["levels_stop"] = work.state[1]
    if predictors.level_counts[predictor] == 0:
        runner_up, slack = best_threshold(cost, column, order, search, scratch, split)
    else:
        groups = group_levels(column, order, scratch.bounds)
        if groups <= MOST_ENUMERATED_LEVELS:
            split["gain"], runner_up, slack = best_subset(cost, order, groups, search, scratch)
        else:
            rank_levels(work.profiles, order, scratch.bounds[: groups + 1], search.weights, scratch.ranking)
            split["gain"], runner_up, slack = best_ranked_subset(cost, column, order, groups, search, scratch)
        record_subset(column, order, groups, search, scratch, split, work.levels)
        work.state[1] = split["levels_stop"]
    work.uncertainty[predictor, 0], work.uncertainty[predictor, 1] = runner_up, slack


@subroutine(inline=True)
def _least_winning_gain(winner: int, least_gain: float, tolerance: float, work: Workspace) -> float:
    """A split whose gain is surely below this cannot be taken, nor tie with the one that is."""
    if winner < 0:
        return least_gain - tolerance
    return work.tried[winner]["gain"] - work.uncertainty[winner, 1] - 4 * tolerance


@subroutine(inline=True)
def _is_settled(winner: int, drawn: int, least_gain: float, contender_gain: float, work: Workspace) -> bool:
    for k in range(drawn):
        predictor = work.shuffled[k]
        gain = work.uncertainty[predictor, 0] if predictor == winner else work.tried[predictor]["gain"]
        if gain + work.uncertainty[predictor, 1] > contender_gain:
            return False
    return winner < 0 or contender_gain > least_gain


@subroutine(inline=True)
def _adopt_split(
    index: int, winner: int, drawn: int, first_level: int, weights: Floats, work: Workspace
) -> None:
    """Copy the winning split into its node, and note how every predictor did."""
    node, split = work.nodes[index], work.tried[winner]
    weight = 0.0
    for k in range(node["start"], node["stop"]):
        weight += weights[work.order[-1, k]]
    for k in range(drawn):
        predictor = work.shuffled[k]
        work.sensitivity[0, predictor] += max(work.tried[predictor]["gain"], 0.0) / weight
        work.sensitivity[1, predictor] += 1
    node["predictor"], node["gain"] = winner, split["gain"]
    node["threshold"], node["missing_left"] = split["threshold"], split["missing_left"]
    node["levels_start"], node["levels_stop"] = split["levels_start"], split["levels_stop"]
    if len(work.rivals):
        for predictor in range(len(work.tried)):
            work.rivals[index, predictor] = work.tried[predictor]
    else:  # only the winner's levels are kept
        listed = split["levels_stop"] - split["levels_start"]
        for k in range(listed):
            work.levels[first_level + k] = work.levels[split["levels_start"] + k]
        node["levels_start"], node["levels_stop"] = first_level, first_level + listed
        work.state[1] = first_level + listed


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
