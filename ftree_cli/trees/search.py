"""The best split of one node, over the predictors drawn for it.

A screened search narrows the field at each precision, and stops once the error bounds leave one winner:

    predictor       x3          x7          x1
    COARSE       48 to 56    50 to 57    12 to 19     the floor is 50, so x1 is out
    FINE         52.1 ± 0.1  53.4 ± 0.1               x7 wins, and EXACT is not needed
"""

from ftree_cli.data import Floats
from ftree_cli.kernels import subroutine
from ftree_cli.trees.cost import COARSE, EXACT, FINE, MOST_ENUMERATED_LEVELS, Cost, Search
from ftree_cli.trees.nodes import Node
from ftree_cli.trees.splits import (
    NO_GAIN,
    best_ranked_subset,
    best_subset,
    best_threshold,
    find_level_bounds,
    may_tie,
    record_subset,
    single_level_gain,
    threshold_at,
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
    """Give a node its best split, if one gains more than `least_gain`."""
    node = work.nodes[index]
    rows = work.order[-1, node["start"] : node["stop"]]
    drawn = _draw_predictors(predictors, limits.mtry, node, work)
    first_level = work.state["levels_used"]
    precision = COARSE if limits.screen and len(rows) >= SMALLEST_SCREENED else EXACT
    floor = NO_GAIN
    while True:
        node["cost"] = cost.open_node(rows, weights, precision)
        search = Search(weights, limits.min_bucket, precision, TIE * abs(node["cost"]), floor)
        winner, best, omitted = -1, max(least_gain, 0.0), 0.0
        for k in range(drawn):
            predictor = work.shuffled[k]
            split, doubt = work.tried[predictor], work.doubts[predictor]
            if split["gain"] + doubt["error"] + doubt["omitted"] > floor:
                if precision != FINE or doubt["omitted"] > 0:
                    _search_predictor(cost, predictors, predictor, node, search, work)
                omitted += doubt["omitted"]
                if split["gain"] > best + search.tolerance:
                    winner, best = predictor, split["gain"]
        if precision == EXACT:
            break
        floor = max(floor, _least_winning_gain(winner, least_gain, search.tolerance, work))
        if _is_settled(winner, drawn, least_gain, floor, work):
            break
        precision = FINE if precision == COARSE and omitted > 0 else EXACT
    if winner >= 0:
        _adopt_split(predictors, index, winner, drawn, first_level, work)
    else:
        work.state["levels_used"] = first_level
    return winner >= 0


@subroutine(inline=True)
def _draw_predictors(predictors: SortedPredictors, mtry: int, node: Node, work: Workspace) -> int:
    """Shuffle until `mtry` predictors that vary in the node lead `work.shuffled`. Return how many it took."""
    shuffled, state, drawn, varying = work.shuffled, work.state, 0, 0
    while drawn < len(shuffled) and varying < mtry:
        state["random"] = state["random"] * 48271 % RANDOM_MODULUS  # Park and Miller's generator
        other = drawn + state["random"] % (len(shuffled) - drawn)
        predictor = shuffled[other]
        shuffled[other], shuffled[drawn] = shuffled[drawn], predictor
        first, last = work.order[predictor, node["start"]], work.order[predictor, node["stop"] - 1]
        varies = True
        if may_tie(predictors.tie_bits[predictor], first):
            lowest, highest = predictors.columns[predictor, first], predictors.columns[predictor, last]
            varies = lowest == lowest and lowest != highest
        work.tried[predictor]["gain"] = 0.0 if varies else NO_GAIN
        work.doubts[predictor]["error"] = work.doubts[predictor]["omitted"] = 0.0
        varying += varies
        drawn += 1
    return drawn


@subroutine(inline=True)
def _search_predictor(
    cost: Cost, predictors: SortedPredictors, predictor: int, node: Node, search: Search, work: Workspace
) -> None:
    column, order = predictors.columns[predictor], work.order[predictor, node["start"] : node["stop"]]
    split, doubt, scratch = work.tried[predictor], work.doubts[predictor], work.scratch
    tie_bits, split["predictor"] = predictors.tie_bits[predictor], predictor
    split["levels_start"] = split["levels_stop"] = work.state["levels_used"]
    doubt["runner_up"], doubt["error"], doubt["omitted"] = NO_GAIN, 0.0, 0.0
    if predictors.level_counts[predictor] == 0:
        best_threshold(cost, column, tie_bits, order, search, scratch, split, doubt, work.cuts[predictor])
        return
    levels = find_level_bounds(column, order, scratch.bounds)
    bounds = scratch.bounds[: levels + 1]
    if work.shows_no_effect[predictor]:
        level = work.many_levels.most_distinct_level(order, bounds, search.weights, search.min_bucket)
        split["gain"] = single_level_gain(cost, order, levels, level, search, scratch)
    elif levels <= MOST_ENUMERATED_LEVELS:
        split["gain"], doubt["runner_up"] = best_subset(cost, order, levels, search, scratch)
    else:
        work.many_levels.rank_levels(order, bounds, search.weights, scratch.ranking)
        split["gain"] = best_ranked_subset(cost, column, tie_bits, order, levels, search, scratch, doubt)
    record_subset(column, order, levels, search, scratch, split, work.levels)
    work.state["levels_used"] = split["levels_stop"]


@subroutine(inline=True)
def _least_winning_gain(winner: int, least_gain: float, tolerance: float, work: Workspace) -> float:
    """A split whose gain is surely below this cannot be taken, nor tie with the one that is."""
    if winner < 0:
        return least_gain - tolerance
    return work.tried[winner]["gain"] - work.doubts[winner]["error"] - 4 * tolerance


@subroutine(inline=True)
def _is_settled(winner: int, drawn: int, least_gain: float, floor: float, work: Workspace) -> bool:
    """Whether no split but the winner can reach the floor, and the winner surely gains enough."""
    for k in range(drawn):
        predictor = work.shuffled[k]
        doubt = work.doubts[predictor]
        gain = doubt["runner_up"] if predictor == winner else work.tried[predictor]["gain"]
        if gain + doubt["error"] + doubt["omitted"] > floor:
            return False
    return winner < 0 or floor > least_gain


@subroutine(inline=True)
def _adopt_split(
    predictors: SortedPredictors, index: int, winner: int, drawn: int, first_level: int, work: Workspace
) -> None:
    """Copy the winning split into its node, and note how every predictor did."""
    node, split = work.nodes[index], work.tried[winner]
    for k in range(drawn):
        predictor = work.shuffled[k]
        tally, tried = work.tallies[predictor], work.tried[predictor]
        tally["gain"] += max(tried["gain"], 0.0) / work.node_weights[index]
        tally["nodes"] += 1
        is_kept = predictor == winner or len(work.rivals) > 0
        if is_kept and predictors.level_counts[predictor] == 0:
            tried["threshold"] = threshold_at(predictors.columns[predictor], work.cuts[predictor])
    node["predictor"], node["gain"] = winner, split["gain"]
    work.left_counts[index] = work.cuts[winner]["left_count"]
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
        work.state["levels_used"] = first_level + listed
