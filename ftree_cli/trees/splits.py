"""The best split of one node on one predictor, for any cost."""

from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import subroutine
from ftree_cli.trees.cost import MOST_ENUMERATED_LEVELS, Cost
from ftree_cli.trees.nodes import ABOVE_ALL, ROW, Node

NO_GAIN = -1e308


class Search(NamedTuple):
    """What every search in one node shares."""

    weights: Floats
    min_bucket: int
    exact: bool
    tolerance: float  # gains this close are tied, and the first one found stands


class SplitScratch(NamedTuple):
    gains: Floats
    arranged: Ints  # the node's rows in an order other than the predictor's
    bounds: Ints  # where each level's rows begin
    sizes: Ints  # rows in each subset of levels
    ranking: Ints
    sides: Ints

    @classmethod
    def of(cls, rows: int, levels: int) -> Self:
        subsets = 1 << MOST_ENUMERATED_LEVELS
        bounds, ranking, sides = np.empty((3, levels + 2), np.int64)
        gains = np.empty(max(rows, subsets))
        return cls(gains, np.empty(rows, ROW), bounds, np.empty(subsets, np.int64), ranking, sides)


@subroutine(inline=True)
def best_threshold(
    cost: Cost, column: Floats, order: Ints, search: Search, scratch: SplitScratch, split: Node
) -> tuple[float, float]:
    """Fill in the best `split` of rows in `order` (ascending, missing last).

    Return a gain that no other cut exceeds, and a bound on the error of both.
    """
    count = known = len(order)
    while column[order[known - 1]] != column[order[known - 1]]:
        known -= 1
    best = runner_up = NO_GAIN
    slack = 0.0
    for missing_left in range(1 + (known < count)):
        arranged, first = order, search.min_bucket - 1
        if missing_left:
            arranged, first = scratch.arranged[:count], max(first, count - known)
            for k in range(count):
                arranged[k] = order[k + known - count]  # negative positions fetch the missing rows
        gains = scratch.gains[: count - search.min_bucket]
        slack = max(slack, cost.prefix_gains(arranged, search.weights, search.exact, gains))
        stop = len(gains) if missing_left else min(len(gains), known)
        margin = 2 * slack + 8 * search.tolerance
        runner_up = max(runner_up, _sampled_gain(column, arranged, gains[:stop], first) - margin)
        cut, best, runner_up = _best_cut(column, arranged, gains[:stop], first, search, best, runner_up)
        if cut >= 0:
            split["threshold"] = _between(column[arranged[cut]], column[arranged[cut + 1]])
            split["missing_left"] = missing_left if known < count else -1
    split["gain"] = best
    return runner_up, slack


@subroutine(inline=True)
def _sampled_gain(column: Floats, order: Ints, gains: Floats, first: int) -> float:
    """A gain that some cut reaches. Knowing it spares the full pass its many early records."""
    best = NO_GAIN
    for k in range(max(first, 0), len(gains), max(len(gains) // 16, 4)):
        best = max(best, gains[k] if column[order[k]] != column[order[k + 1]] else NO_GAIN)
    return best


@subroutine(inline=True)
def _best_cut(
    column: Floats, order: Ints, gains: Floats, first: int, search: Search, best: float, runner_up: float
) -> tuple[int, float, float]:
    """The position between two different values whose gain beats `best`, or -1."""
    cut = -1
    for k in range(max(first, 0), len(gains)):
        gain = gains[k]
        if gain > runner_up and column[order[k]] != column[order[k + 1]]:
            if gain > best + search.tolerance:
                cut, best, runner_up = k, gain, best
            else:
                runner_up = gain
    return cut, best, runner_up


@subroutine(inline=True)
def _between(low: float, high: float) -> float:
    if high != high:
        return ABOVE_ALL
    middle = low / 2 + high / 2
    return middle if middle > low else high  # adjacent floats have nothing between them


@subroutine()
def group_levels(column: Floats, order: Ints, bounds: Ints) -> int:
    """Mark where each level's rows begin in `order`, and count the levels. Missing values make the last."""
    groups, previous = 0, -1.0
    for k in range(len(order)):
        if column[order[k]] != previous:
            previous, bounds[groups] = column[order[k]], k
            groups += 1
            if previous != previous:
                break
    bounds[groups] = len(order)
    return groups


@subroutine()
def best_subset(
    cost: Cost, order: Ints, groups: int, search: Search, scratch: SplitScratch
) -> tuple[float, float, float]:
    """Try every subset of a few levels. Mark the best in `scratch.sides`; return its gain and the next."""
    bounds, sizes, gains = scratch.bounds[: groups + 1], scratch.sizes, scratch.gains[: 1 << (groups - 1)]
    cost.subset_gains(order, bounds, search.weights, gains)
    best = runner_up = NO_GAIN
    chosen = sizes[0] = 0
    for group in range(groups - 1):
        for earlier in range(1 << group):
            mask = (1 << group) + earlier
            size = sizes[mask] = sizes[earlier] + bounds[group + 1] - bounds[group]
            if gains[mask] > runner_up and search.min_bucket <= size <= len(order) - search.min_bucket:
                if gains[mask] > best + search.tolerance:
                    chosen, best, runner_up = mask, gains[mask], best
                else:
                    runner_up = gains[mask]
    for group in range(groups):
        scratch.sides[group] = (chosen >> group) & 1
    return best, runner_up, 0.0


@subroutine()
def best_ranked_subset(
    cost: Cost, column: Floats, order: Ints, groups: int, search: Search, scratch: SplitScratch
) -> tuple[float, float, float]:
    """Try cutting many levels between neighbours in `scratch.ranking`. Mark the best in `scratch.sides`."""
    bounds, arranged, filled = scratch.bounds, scratch.arranged[: len(order)], 0
    for rank in range(groups):
        for k in range(bounds[scratch.ranking[rank]], bounds[scratch.ranking[rank] + 1]):
            arranged[filled] = order[k]
            filled += 1
    gains = scratch.gains[: len(order) - search.min_bucket]
    slack = cost.prefix_gains(arranged, search.weights, search.exact, gains)
    for k in range(len(gains)):
        if column[arranged[k]] != column[arranged[k]] and column[arranged[k + 1]] != column[arranged[k + 1]]:
            gains[k] = NO_GAIN  # missing values differ from each other, but are one level
    cut, best, runner_up = _best_cut(column, arranged, gains, search.min_bucket - 1, search, NO_GAIN, NO_GAIN)
    filled = 0
    for rank in range(groups):
        group = scratch.ranking[rank]
        scratch.sides[group] = filled <= cut
        filled += bounds[group + 1] - bounds[group]
    return best, runner_up, slack


@subroutine()
def single_level_gain(
    cost: Cost, order: Ints, groups: int, level: int, search: Search, scratch: SplitScratch
) -> float:
    """The exact gain of parting one level, unless it is -1, from the rest. Mark it in `scratch.sides`."""
    for group in range(groups):
        scratch.sides[group] = group == level
    if level < 0:
        return NO_GAIN
    start, stop = scratch.bounds[level], scratch.bounds[level + 1]
    arranged, halves = scratch.arranged[: len(order)], scratch.ranking[:3]
    for k in range(len(order)):
        arranged[k] = order[k + start - len(order)]  # negative positions wrap round, so the level leads
    halves[0], halves[1], halves[2] = 0, stop - start, len(order)
    cost.subset_gains(arranged, halves, search.weights, scratch.gains[:2])
    return float(scratch.gains[1])


@subroutine()
def record_subset(
    column: Floats, order: Ints, groups: int, search: Search, scratch: SplitScratch, split: Node, levels: Ints
) -> None:
    """Write the subset in `scratch.sides` to `split`, listing its levels from `split["levels_start"]`.

    The lighter side goes left, so that levels which this node never saw follow the majority.
    """
    bounds, balance = scratch.bounds, 0.0
    for group in range(groups):
        for k in range(bounds[group], bounds[group + 1]):
            balance += search.weights[order[k]] * (2 * scratch.sides[group] - 1)
    stop = split["levels_start"]
    split["threshold"], split["missing_left"] = np.nan, 0
    for group in range(groups):
        if scratch.sides[group] == (balance <= 0):
            level = column[order[bounds[group]]]
            if level == level:
                levels[stop] = int(level)
                stop += 1
            else:
                split["missing_left"] = 1
    split["levels_stop"] = stop
