"""The best split of one node, over the predictors drawn for it.

These steps are inlined, because passing the workspace would cost more than searching a small node.
"""

from ftree_cli.data import Floats
from ftree_cli.kernels import subroutine
from ftree_cli.trees.cost import MOST_ENUMERATED_LEVELS, Cost
from ftree_cli.trees.evidence import most_distinct_level
from ftree_cli.trees.nodes import Node
from ftree_cli.trees.ranking import rank_levels
from ftree_cli.trees.splits import (
    NO_GAIN,
    Search,
    best_ranked_subset,
    best_subset,
    best_threshold,
    group_levels,
    record_subset,
    single_level_gain,
)
from ftree_cli.trees.workspace import RANDOM_MODULUS, Limits, SortedPredictors, Workspace

# Gains closer than this share of the node's cost differ only by float64 rounding.
TIE = 1e-13
# Nodes this small mostly hold ties between predictors, which a screen cannot settle.
SMALLEST_SCREENED = 5


@subroutine(inline=True)
def search_node(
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
        if work.is_doubted[predictor]:
            bounds = scratch.bounds[: groups + 1]
            level = most_distinct_level(work.profiles, order, bounds, search.weights, search.min_bucket)
            split["gain"] = single_level_gain(cost, order, groups, level, search, scratch)
            runner_up, slack = NO_GAIN, 0.0
        elif groups <= MOST_ENUMERATED_LEVELS:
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
