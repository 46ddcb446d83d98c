"""How much each predictor matters to trees and forests."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import VECTORISED, kernel, subroutine
from ftree_cli.threads import blocks, map_in_order
from ftree_cli.trees.averaging import TREES_PER_TASK, Averager
from ftree_cli.trees.components import column_means
from ftree_cli.trees.nodes import LEAF, Forest, Nodes, Tree, goes_left, leaf_below
from ftree_cli.trees.vectors import clear, minus
from ftree_cli.trees.weights import or_ones


def gain(forest: Forest, predictors: int) -> Floats:
    """The gains of the splits on each predictor, per tree."""
    totals = np.zeros(predictors)
    for tree in forest.trees():
        is_split = tree.nodes["predictor"] != LEAF
        totals += np.bincount(tree.nodes["predictor"][is_split], tree.gains()[is_split], predictors)
    return totals / forest.size


def sensitivity(tree: Tree, rivals: Nodes, weights: Floats | None) -> Floats:
    """The mean over the split nodes of each predictor's best gain per unit of weight, chosen or not."""
    is_split = tree.nodes["predictor"] != LEAF
    before = np.r_[0.0, np.cumsum(or_ones(weights, len(tree.members))[tree.members])]
    sizes = (before[tree.nodes["stop"]] - before[tree.nodes["start"]])[is_split, None]
    return (np.maximum(rivals["gain"][is_split], 0.0) / sizes).sum(axis=0) / max(len(sizes), 1)


def gain_by_time(forest: Forest, rows: Floats, values: Floats, weights: Floats | None, jobs: int) -> Floats:
    """(predictors, points): the fall in squared error at each point, per tree."""
    averager = Averager(forest, values, weights=weights)

    def gains_of(tree: Tree) -> Floats:
        means, counts = averager.node_means(tree)
        totals = np.zeros((rows.shape[1], values.shape[1]))
        _add_point_gains(tree, means, counts, totals)
        return totals

    return sum(map_in_order(gains_of, forest.trees(), jobs), np.zeros(1)) / forest.size


def sensitivity_by_time(
    tree: Tree, rivals: Nodes, rows: Floats, values: Floats, weights: Floats | None
) -> Floats:
    """(predictors, points): sensitivity, with each gain measured in squared error at a point."""
    totals = np.zeros((rows.shape[1], values.shape[1]))
    weights = or_ones(weights, len(rows))
    splits = np.flatnonzero(tree.nodes["predictor"] != LEAF)
    for index in splits.tolist():
        members = tree.members_of(index)
        usable = np.flatnonzero(rivals["gain"][index] > 0)
        is_left = np.empty((len(usable), len(members)))
        _take_sides(rivals[index, usable], tree.levels, rows[members], is_left)
        observed = ~np.isnan(values[members]) * weights[members, None]
        residuals = np.nan_to_num(values[members] - column_means(values[members], weights[members]))
        whole, left = observed.sum(axis=0), is_left @ observed
        both_sides = left * (whole - left)
        gains = (is_left @ (residuals * observed)) ** 2 * whole / np.where(both_sides > 0, both_sides, np.inf)
        totals[usable] += gains / weights[members].sum()
    return totals / max(len(splits), 1)


@dataclass(frozen=True)
class PermutationRise:
    """The rise in a tree's squared out-of-bag error when a predictor is shuffled."""

    by_point: Floats  # (predictors, points)
    rows: Ints  # those left out at least once
    by_row: Floats  # (predictors, those rows), weighted over the points


class _Shuffling(NamedTuple):
    """What all trees share."""

    rows: Floats
    bounds: Ints  # predictor p has the columns from `bounds[p]` to `bounds[p + 1]`
    owners: Ints  # the predictor of each column
    actual: Floats
    point_weights: Floats
    weights: Floats


class _Scratch(NamedTuple):
    turns: Ints  # by predictor: see `_trace_turns`
    usual: Floats  # a row's squared error at each point, with nothing shuffled
    altered: Floats  # the row, with one predictor from its donor


def permutation(
    averager: Averager,
    rows: Floats,
    bounds: Ints,
    actual: Floats,
    point_weights: Floats,
    seed: int,
    jobs: int,
) -> PermutationRise:
    """A predictor is the columns from one of `bounds` to the next, which are shuffled together."""
    trees, count, width = averager.forest.trees(), len(rows), len(bounds) - 1
    owners, weights = np.repeat(np.arange(width), np.diff(bounds)), or_ones(averager.weights, count)
    shuffling = _Shuffling(rows, bounds, owners, actual, point_weights, weights)

    def zeros() -> tuple[Floats, Floats, Floats]:
        return np.zeros((width, actual.shape[1])), np.zeros((count, width)), np.zeros(count)

    def shuffle_in(batch: slice) -> tuple[Floats, Floats, Floats]:
        by_point, by_row, votes = zeros()
        scratch = _Scratch(np.empty(width, np.int64), np.empty(actual.shape[1]), np.empty(rows.shape[1]))
        for number, values in enumerate(averager.each_node_values(trees[batch]), batch.start):
            tree = trees[number]
            left_out = np.flatnonzero(np.bincount(tree.members, minlength=count) == 0)
            donors = np.random.default_rng([seed, number]).permutation(left_out)
            votes[left_out] += 1
            _add_rises(tree, values, shuffling, left_out, donors, scratch, by_point, by_row)
        return by_point, by_row, votes

    by_point, by_row, votes = zeros()
    for parts in map_in_order(shuffle_in, blocks(len(trees), TREES_PER_TASK), jobs):
        for total, part in zip((by_point, by_row, votes), parts, strict=True):
            total += part
    observed = (votes * weights) @ ~np.isnan(actual)
    by_point /= np.where(observed > 0, observed, 1.0)
    return PermutationRise(by_point, np.flatnonzero(votes), (by_row[votes > 0] / votes[votes > 0, None]).T)


@kernel(math=VECTORISED)
def _add_rises(
    tree: Tree,
    values: Floats,
    shuffling: _Shuffling,
    left_out: Ints,
    donors: Ints,
    scratch: _Scratch,
    by_point: Floats,
    by_row: Floats,
) -> None:
    """Give each left-out row one predictor at a time from its donor.

    Only a predictor that turns the row off its path matters, and only from the first node where it does.
    Take a row with a = 1 and b = 1 on the path `a < 5`, `b < 3`, `a < 2`, and a donor with a = 4 and b = 2.
    The donor's b changes nothing, and its a sends the row right at the third node.
    """
    rows, bounds, owners, actual, point_weights, weights = shuffling
    turns, usual, altered = scratch
    for k in range(len(left_out)):
        row, donor, curve = rows[left_out[k]], rows[donors[k]], actual[left_out[k]]
        leaf, weight = _trace_turns(tree, row, donor, owners, turns), weights[left_out[k]]
        for t in range(len(curve)):
            usual[t] = minus(curve[t], values[leaf, t]) ** 2
        for column in range(len(row)):
            altered[column] = row[column]
        for predictor in range(len(turns)):
            if turns[predictor] == 0:
                continue
            for column in range(bounds[predictor], bounds[predictor + 1]):
                altered[column] = donor[column]
            other, points = values[leaf_below(tree, turns[predictor], altered)], by_point[predictor]
            for column in range(bounds[predictor], bounds[predictor + 1]):
                altered[column] = row[column]
            total = 0.0
            for t in range(len(curve)):
                rise = minus(minus(curve[t], other[t]) ** 2, usual[t])
                rise = rise if rise == rise else 0.0
                points[t] += weight * rise
                total += point_weights[t] * rise
            by_row[left_out[k], predictor] += total


@subroutine()
def _trace_turns(tree: Tree, row: Floats, donor: Floats, owners: Ints, turns: Ints) -> int:
    """Return the row's leaf. Set `turns[p]` to the first node off its path that the donor's p leads to."""
    clear(turns)
    index = 0
    while tree.nodes[index]["predictor"] != LEAF:
        node = tree.nodes[index]
        column = node["predictor"]
        index = node["left"] + 1 - goes_left(node, tree.levels, row[column])
        other = node["left"] + 1 - goes_left(node, tree.levels, donor[column])
        if other != index and turns[owners[column]] == 0:
            turns[owners[column]] = other
    return index


@kernel()
def _add_point_gains(tree: Tree, means: Floats, counts: Floats, totals: Floats) -> None:
    for index in range(len(tree.nodes)):
        node = tree.nodes[index]
        if node["predictor"] != LEAF:
            left, total = node["left"], totals[node["predictor"]]
            for t in range(len(total)):
                balance = counts[left, t] * counts[left + 1, t] / (counts[index, t] or 1.0)
                total[t] += balance * (means[left, t] - means[left + 1, t]) ** 2


@kernel()
def _take_sides(splits: Nodes, levels: Ints, rows: Floats, is_left: Floats) -> None:
    for index in range(len(splits)):
        for row in range(len(rows)):
            is_left[index, row] = goes_left(splits[index], levels, rows[row, splits[index]["predictor"]])
