"""The best split of one node on one predictor, for any cost."""

from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import from_bits, subroutine, to_bits
from ftree_cli.trees.cost import MOST_ENUMERATED_LEVELS, Cost, Search
from ftree_cli.trees.nodes import ABOVE_ALL, ROW, Node
from ftree_cli.trees.vectors import Record

NO_GAIN = -1e308
# What is unsure about a predictor's best split. No other split of it is given more than `runner_up`, and the
# other two are those of `Cost.prefix_gains`.
DOUBT = np.dtype([("runner_up", np.float64), ("error", np.float64), ("omitted", np.float64)])
POSITION_BITS = (1 << 24) - 1


class SplitScratch(NamedTuple):
    gains: Floats
    arranged: Ints  # the node's rows in an order other than the predictor's
    bounds: Ints  # where each level's rows begin
    sizes: Ints  # rows in each subset of levels
    ranking: Ints  # the levels in the order that `rank_levels` gives
    sides: Ints  # by level: whether it is in the best subset

    @classmethod
    def of(cls, rows: int, levels: int) -> Self:
        subsets = 1 << MOST_ENUMERATED_LEVELS
        bounds, ranking, sides = np.empty((3, levels + 2), np.int64)
        gains = np.empty(max(rows, subsets))
        return cls(gains, np.empty(rows, ROW), bounds, np.empty(subsets, np.int64), ranking, sides)


@subroutine(inline=True)
def best_threshold(
    cost: Cost, column: Floats, order: Ints, search: Search, scratch: SplitScratch, split: Node, doubt: Record
) -> None:
    """Fill in the best `split` of the rows in `order`, which ascend with the missing ones last.

    A second scan sends those left: the values 1 2 5 NaN are scanned as they stand, and then as NaN 1 2 5.
    """
    count = known = len(order)
    while column[order[known - 1]] != column[order[known - 1]]:
        known -= 1
    split["gain"] = NO_GAIN
    for missing_left in range(1 + (known < count)):
        arranged, first = order, search.min_bucket - 1
        if missing_left:
            arranged, first = scratch.arranged[:count], max(first, count - known)
            for k in range(count):
                arranged[k] = order[k + known - count]  # negative positions fetch the missing rows
        gains = scratch.gains[: count - search.min_bucket]
        error, omitted = cost.prefix_gains(arranged, search, gains)
        doubt["error"], doubt["omitted"] = max(doubt["error"], error), max(doubt["omitted"], omitted)
        stop = len(gains) if missing_left else min(len(gains), known)
        margin = 2 * error + omitted + 8 * search.tolerance
        cut, best, runner_up = _best_cut(
            column, arranged[first:], gains[first:stop], search.tolerance, margin
        )
        if cut >= 0 and best > split["gain"] + search.tolerance:
            is_close = omitted > 0 and runner_up > best - 2 * error - omitted - 4 * search.tolerance
            if is_close and cost.is_clear_winner(first + cut, search, gains):
                runner_up = NO_GAIN
            doubt["runner_up"], split["gain"] = max(runner_up, split["gain"]), best
            split["threshold"] = _between(column[arranged[first + cut]], column[arranged[first + cut + 1]])
            split["stop"] = first + cut + 1  # the number of rows that go left
            split["missing_left"] = missing_left if known < count else -1
        else:
            doubt["runner_up"] = max(doubt["runner_up"], best)


@subroutine()
def _best_cut(
    column: Floats, order: Ints, gains: Floats, tolerance: float, margin: float
) -> tuple[int, float, float]:
    """The best position between two different values, or -1; its gain; and a gain that no other one exceeds.

    The last is the second-best gain, if that is within `margin` of the best.
    """
    if not len(gains):
        return -1, NO_GAIN, NO_GAIN
    cut, best, runner_up = _two_highest(gains)
    if column[order[cut]] == column[order[cut + 1]]:
        best = _sampled_gain(column, order, gains)
    elif best > runner_up + 2 * tolerance:
        return cut, best, runner_up
    # Starting just below a gain that some cut reaches spares this pass its many early records.
    cut, best, runner_up = -1, NO_GAIN, max(best - margin - 1e-15 * abs(best) - 1e-300, NO_GAIN)
    for k in range(len(gains)):
        gain = gains[k]
        if gain > runner_up and column[order[k]] != column[order[k + 1]]:
            if gain > best + tolerance:
                cut, best, runner_up = k, gain, max(best, runner_up)
            else:
                runner_up = gain
    return cut, best, runner_up


@subroutine(inline=True)
def _two_highest(gains: Floats) -> tuple[int, float, float]:
    """The position of a gain that is all but the highest, that gain, and the highest of the others or 0.

    Both passes vectorise, because the first carries each position in the lowest bits of its gain. With two
    such bits, the gains 0b1011, 0b1110 and 0b0111 become 0b1000, 0b1101 and 0b0110: the highest ends in 01.
    """
    highest = second = 0
    for k in range(len(gains)):
        highest = max(highest, (to_bits(gains[k]) & ~POSITION_BITS) | (k & POSITION_BITS))
    position = highest & POSITION_BITS
    for k in range(len(gains)):
        second = max(second, to_bits(gains[k]) if k != position else 0)
    return position, gains[position], from_bits(second)


@subroutine(inline=True)
def _sampled_gain(column: Floats, order: Ints, gains: Floats) -> float:
    """The best gain among a few of the cuts."""
    best = NO_GAIN
    for k in range(0, len(gains), max(len(gains) // 16, 4)):
        best = max(best, gains[k] if column[order[k]] != column[order[k + 1]] else NO_GAIN)
    return best


@subroutine(inline=True)
def _between(low: float, high: float) -> float:
    if high != high:
        return ABOVE_ALL
    middle = low / 2 + high / 2
    return middle if middle > low else high  # adjacent floats have nothing between them


@subroutine()
def find_level_bounds(column: Floats, order: Ints, bounds: Ints) -> int:
    """Mark where each level's rows begin in `order`, and count the levels. Missing values make the last."""
    levels, previous = 0, -1.0
    for k in range(len(order)):
        if column[order[k]] != previous:
            previous, bounds[levels] = column[order[k]], k
            levels += 1
            if previous != previous:
                break
    bounds[levels] = len(order)
    return levels


@subroutine()
def best_subset(
    cost: Cost, order: Ints, levels: int, search: Search, scratch: SplitScratch
) -> tuple[float, float]:
    """Try every subset of a few levels. Mark the best in `scratch.sides`; return its gain and the next."""
    bounds, sizes, gains = scratch.bounds[: levels + 1], scratch.sizes, scratch.gains[: 1 << (levels - 1)]
    cost.subset_gains(order, bounds, search.weights, gains)
    best = runner_up = NO_GAIN
    chosen = sizes[0] = 0
    for level in range(levels - 1):
        for earlier in range(1 << level):
            mask = (1 << level) + earlier
            size = sizes[mask] = sizes[earlier] + bounds[level + 1] - bounds[level]
            if gains[mask] > runner_up and search.min_bucket <= size <= len(order) - search.min_bucket:
                if gains[mask] > best + search.tolerance:
                    chosen, best, runner_up = mask, gains[mask], best
                else:
                    runner_up = gains[mask]
    for level in range(levels):
        scratch.sides[level] = (chosen >> level) & 1
    return best, runner_up


@subroutine()
def best_ranked_subset(
    cost: Cost, column: Floats, order: Ints, levels: int, search: Search, scratch: SplitScratch, doubt: Record
) -> float:
    """Try cutting many levels between neighbours in `scratch.ranking`. Mark the best in `scratch.sides`."""
    bounds, arranged, filled = scratch.bounds, scratch.arranged[: len(order)], 0
    for rank in range(levels):
        for k in range(bounds[scratch.ranking[rank]], bounds[scratch.ranking[rank] + 1]):
            arranged[filled] = order[k]
            filled += 1
    gains = scratch.gains[: len(order) - search.min_bucket]
    doubt["error"], doubt["omitted"] = cost.prefix_gains(arranged, search, gains)
    for k in range(len(gains)):
        if column[arranged[k]] != column[arranged[k]] and column[arranged[k + 1]] != column[arranged[k + 1]]:
            gains[k] = NO_GAIN  # missing values differ from each other, but are one level
    first = search.min_bucket - 1
    cut, best, doubt["runner_up"] = _best_cut(
        column, arranged[first:], gains[first:], search.tolerance, np.inf
    )
    filled = 0
    for rank in range(levels):
        level = scratch.ranking[rank]
        scratch.sides[level] = cut >= 0 and filled <= first + cut
        filled += bounds[level + 1] - bounds[level]
    return best


@subroutine()
def single_level_gain(
    cost: Cost, order: Ints, levels: int, single: int, search: Search, scratch: SplitScratch
) -> float:
    """The exact gain of parting a `single` level (-1 for none) from the rest, marked in `scratch.sides`."""
    for level in range(levels):
        scratch.sides[level] = level == single
    if single < 0:
        return NO_GAIN
    start, stop = scratch.bounds[single], scratch.bounds[single + 1]
    arranged, halves = scratch.arranged[: len(order)], scratch.ranking[:3]
    for k in range(len(order)):
        arranged[k] = order[k + start - len(order)]  # negative positions wrap round, so the level leads
    halves[0], halves[1], halves[2] = 0, stop - start, len(order)
    cost.subset_gains(arranged, halves, search.weights, scratch.gains[:2])
    return float(scratch.gains[1])


@subroutine()
def record_subset(
    column: Floats, order: Ints, levels: int, search: Search, scratch: SplitScratch, split: Node, listed: Ints
) -> None:
    """Write the subset in `scratch.sides` to `split`, and append its levels to `listed`.

    The lighter side goes left, so that levels which this node never saw follow the majority.
    """
    bounds, balance = scratch.bounds, 0.0
    for level in range(levels):
        for k in range(bounds[level], bounds[level + 1]):
            balance += search.weights[order[k]] * (2 * scratch.sides[level] - 1)
    stop = split["levels_start"]
    split["threshold"], split["missing_left"] = np.nan, 0
    for level in range(levels):
        if scratch.sides[level] == (balance <= 0):
            code = column[order[bounds[level]]]
            if code == code:
                listed[stop] = int(code)
                stop += 1
            else:
                split["missing_left"] = 1
    split["levels_stop"] = stop
