"""Grows a batch of trees in one kernel call. Python between the trees would run on a cold cache."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ftree_cli.data import Floats, Ints
from ftree_cli.handles import handle
from ftree_cli.kernels import kernel, subroutine
from ftree_cli.trees.cost import COST
from ftree_cli.trees.grower import Grower, append_tree
from ftree_cli.trees.nodes import LEVELS, MEMBERS, NODE, NODES, ROW, Forest, Nodes, Tree, tree_at
from ftree_cli.trees.workspace import TALLY, Limits, SortedPredictors, Workspace

# A bootstrap sample draws all but 0.4% of the rows at most this often.
MOST_USUAL_DRAWS = 4


class GrownTree(NamedTuple):
    tree: Tree
    tallies: NDArray[Any]  # see `Workspace`
    rivals: Nodes


class _Batch(NamedTuple):
    draws: Ints  # (trees, rows): how often each row is drawn
    seeds: Ints
    row_weights: Floats
    weights: Floats  # for the current tree
    ends: Ints  # for `_repeat_draws`
    forest: Forest
    tallies: NDArray[Any]  # (trees, predictors)


def grow_batch(
    grower: Grower, limits: Limits, draws: Ints, seeds: Sequence[int], weights: Floats
) -> list[GrownTree]:
    """A tree for each row of `draws`. The workspace keeps any rivals for the last tree alone."""
    work, (trees, rows) = grower.work, draws.shape
    starts = np.zeros((trees + 1, 3), np.int64)
    starts[1:, MEMBERS] = draws.sum(axis=1).cumsum()
    nodes, levels = np.empty(trees * len(work.nodes), NODE), np.empty(trees * len(work.levels), np.int32)
    forest = Forest(nodes, levels, np.empty(starts[-1, MEMBERS] + MOST_USUAL_DRAWS, ROW), starts)
    tallies, scratch = (
        np.empty((trees, len(work.tallies)), TALLY),
        (np.empty(rows), np.empty(rows + 1, np.int64)),
    )
    batch = _Batch(draws, np.array(seeds, np.int64), weights, *scratch, forest, tallies)
    if grower.is_compiled:
        _grow_trees(grower.bound(), handle(work), limits, handle(batch))
    else:
        _grow_trees.py_func(grower.bound(), work, limits, batch)  # type: ignore[attr-defined]
    nodes.resize(starts[-1, NODES], refcheck=False)  # in place, which frees the room that was not needed
    levels.resize(starts[-1, LEVELS], refcheck=False)
    return [
        GrownTree(tree, own, work.rivals[: len(tree.nodes)])
        for tree, own in zip(forest.trees(), tallies, strict=True)
    ]


def compile_growing() -> None:
    """Grow a screened tree of depth 0, which calls no cost, and so need not wait for one to compile."""
    predictors = SortedPredictors.of(np.zeros((1, 1)), np.zeros(1, np.int64))
    limits = Limits(mtry=1, min_split=2, min_bucket=1, max_depth=0, screen=True)
    grower = Grower(COST.bind(limits), predictors, Workspace.of(predictors, limits, np.zeros((1, 1))), True)  # type: ignore[arg-type]
    grow_batch(grower, limits, np.ones((1, 1), ROW), [0], np.ones(1))


@kernel()
def _grow_trees(grower: Any, work: Workspace, limits: Limits, batch: _Batch) -> None:
    for index in range(len(batch.seeds)):
        draws, weights = batch.draws[index], batch.weights
        for row in range(len(weights)):
            weights[row] = draws[row] * batch.row_weights[row]
        append_tree(work, grower.grow(weights, limits, batch.seeds[index]), index, batch.forest)
        for predictor in range(len(work.tallies)):
            batch.tallies[index, predictor] = work.tallies[predictor]
        nodes, first = tree_at(batch.forest, index).nodes, batch.forest.starts[index, MEMBERS]
        _repeat_draws(nodes, work.order[-1], draws, batch.forest.members[first:], batch.ends)


@subroutine()
def _repeat_draws(nodes: Nodes, rows: Ints, draws: Ints, members: Ints, ends: Ints) -> None:
    """List each of the grower's `rows` as often as it was drawn, and point the nodes at that list.

    Every row is first written MOST_USUAL_DRAWS times, which avoids a branch. `members` has room for that.
    """
    filled = ends[0] = 0
    for k in range(nodes[0]["stop"]):
        row, count, places = rows[k], int(draws[rows[k]]), members[filled:]
        for draw in range(MOST_USUAL_DRAWS):
            places[draw] = row
        for draw in range(MOST_USUAL_DRAWS, count):
            places[draw] = row
        ends[k + 1] = filled = filled + count
    for index in range(len(nodes)):
        node = nodes[index]
        node["start"], node["stop"] = ends[node["start"]], ends[node["stop"]]
