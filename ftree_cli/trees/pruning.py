"""Cost-complexity pruning (Breiman and others 1984), with the complexity chosen by cross-validation."""

import heapq
from dataclasses import dataclass

import numpy as np

from ftree_cli.data import Bools, Floats, Ints
from ftree_cli.sampling import Sampler
from ftree_cli.trees.averaging import Averager
from ftree_cli.trees.components import sum_of_squares
from ftree_cli.trees.nodes import LEAF, Forest, Tree
from ftree_cli.trees.routing import IN_BAG, find_leaves

MOST_CANDIDATES = 30


@dataclass(frozen=True)
class PruningTable:
    """From the root alone to the whole tree. Errors are squared errors, as a share of the mean curve's."""

    cp: Floats
    leaves: Ints
    error: Floats
    standard_error: Floats

    @property
    def best(self) -> int:
        return int(np.argmin(self.error))


def cross_validate(
    tree: Tree, folds: Forest, rows: Floats, targets: Floats, sampler: Sampler, weights: Floats | None
) -> PruningTable:
    """Score the prunings of `tree` on held-out rows. Every cost is scored on the same `targets`."""
    collapses = collapse_points(tree)
    steps = np.unique(collapses[collapses > 0])[::-1]
    # Between two collapse points the tree is the same, and their geometric mean stands for it best.
    cps = np.sqrt(np.r_[4 * steps[:1], steps] * np.r_[steps, 0.0]) if len(steps) else np.zeros(1)
    cps = cps[np.unique(np.geomspace(1, len(cps), MOST_CANDIDATES).round().astype(int) - 1)]
    errors = np.zeros((len(cps), len(rows)))
    averager = Averager(folds, targets, weights=weights)
    for index, fold in enumerate(folds.trees()):
        reached = find_leaves(folds, slice(index, index + 1), rows, 1, np.arange(len(rows)))[0]
        held_out = np.flatnonzero(reached != IN_BAG)
        nodes, actual = reached[held_out], targets[held_out]
        values, parents, fold_collapses = averager.node_values(fold), _parents(fold), collapse_points(fold)
        for candidate in range(len(cps) - 1, -1, -1):
            while (climbs := (nodes > 0) & (fold_collapses[parents[nodes]] <= cps[candidate])).any():
                nodes = np.where(climbs, parents[nodes], nodes)
            errors[candidate, held_out] = np.square(actual - values[nodes]).sum(axis=1)
    errors /= sum_of_squares(targets, weights) / len(rows) or 1.0
    leaves = np.array([1 + (collapses > cp).sum() for cp in cps])
    return PruningTable(cps, leaves, np.average(errors, 1, weights), sampler.standard_error(errors, weights))


def prune(tree: Tree, cp: float) -> tuple[Tree, Bools]:
    """Undo the splits that gain no more than `cp` of the root's cost per leaf that they add.

    Also say which nodes remain.
    """
    stays_split = collapse_points(tree) > cp
    is_kept: Bools = stays_split[_parents(tree)]
    is_kept[0] = True
    nodes = tree.nodes.copy()
    nodes["left"] = (np.cumsum(is_kept) - 1)[nodes["left"]]
    nodes["predictor"][~stays_split] = LEAF
    members = tree.members.copy()
    for leaf in nodes[is_kept & ~stays_split]:
        members[leaf["start"] : leaf["stop"]].sort()
    return Tree(nodes[is_kept], tree.levels, members), is_kept


def collapse_points(tree: Tree) -> Floats:
    """For each node, the cp at which weakest-link pruning makes it a leaf; 0 for leaves.

    A split that gains 0.1 of the root's cost, above one that gains 0.5, goes together with it at a cp of 0.3.
    Above one that gains 0.02 it stays until 0.1, and the lower one goes at 0.02.
    """
    lefts, is_split = tree.nodes["left"].tolist(), tree.nodes["predictor"] != LEAF
    gains = tree.gains() / (abs(tree.nodes["cost"][0]) or 1.0)
    points = np.zeros(len(lefts))
    # Per subtree, the groups of splits that go together, strongest first: (-gain per split, gain, splits).
    groups: dict[int, list[tuple[float, float, int]]] = {}
    for index in np.flatnonzero(is_split)[::-1].tolist():
        fewer, more = sorted((groups.pop(lefts[index] + side, []) for side in (0, 1)), key=len)
        for group in fewer:
            heapq.heappush(more, group)
        gain, splits = float(gains[index]), 1
        while more and -more[0][0] > gain / splits:  # a stronger group below holds this split up
            _, below_gain, below_splits = heapq.heappop(more)
            gain, splits = gain + below_gain, splits + below_splits
        heapq.heappush(more, (-gain / splits, gain, splits))
        groups[index], points[index] = more, gain / splits
    for index, parent in enumerate(_parents(tree)):
        points[index] = min(points[index], points[parent])
    return points


def _parents(tree: Tree) -> Ints:
    """The root counts as its own parent."""
    parents = np.zeros(len(tree.nodes), np.int64)
    splits = np.flatnonzero(tree.nodes["predictor"] != LEAF)
    parents[tree.nodes["left"][splits]] = parents[tree.nodes["left"][splits] + 1] = splits
    return parents
