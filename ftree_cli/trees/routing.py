"""The leaf that each row reaches in each tree."""

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import kernel, subroutine
from ftree_cli.threads import blocks, run_all
from ftree_cli.trees.nodes import LEAF, ROW, Forest, Tree, goes_left, tree_at

ROUTED_TOGETHER = 256
IN_BAG = -1
NO_PLACES = np.empty(0, np.int64)


def find_leaves(forest: Forest, trees: slice, rows: Floats, jobs: int, places: Ints = NO_PLACES) -> Ints:
    """(trees, rows): the leaf that each row reaches.

    `places` gives each training row's place in `rows`, or -1. Those that a tree drew then get IN_BAG.
    """
    leaves = np.zeros((trees.stop - trees.start, len(rows)), np.int32)

    def route(batch: slice) -> None:
        _route(forest, trees.start + batch.start, rows, places, leaves[batch], np.empty(ROUTED_TOGETHER, ROW))

    run_all(route, blocks(len(leaves), max(1, 100_000 // max(len(rows), 1))), jobs)
    return leaves


@kernel()
def _route(forest: Forest, first: int, rows: Floats, places: Ints, leaves: Ints, moving: Ints) -> None:
    for index in range(len(leaves)):
        tree, reached = tree_at(forest, first + index), leaves[index]
        for k in range(len(tree.members) if len(places) else 0):
            if places[tree.members[k]] >= 0:
                reached[places[tree.members[k]]] = IN_BAG
        for start in range(0, len(rows), ROUTED_TOGETHER):
            _descend(
                tree, rows[start : start + ROUTED_TOGETHER], reached[start : start + ROUTED_TOGETHER], moving
            )


@subroutine()
def _descend(tree: Tree, rows: Floats, reached: Ints, moving: Ints) -> None:
    """Move all rows a level at a time. One row alone would leave the processor waiting on each step."""
    count = 0
    for row in range(len(rows)):
        moving[count] = row
        count += reached[row] != IN_BAG and tree.nodes[0]["predictor"] != LEAF
    while count:
        still = 0
        for k in range(count):
            row = moving[still] = moving[k]
            split = tree.nodes[ROW(reached[row])]
            child = split["left"] + 1 - goes_left(split, tree.levels, rows[row, ROW(split["predictor"])])
            reached[row] = child
            still += tree.nodes[ROW(child)]["predictor"] != LEAF
        count = still
