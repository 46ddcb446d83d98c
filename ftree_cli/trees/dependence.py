"""Partial dependence from the trees' structure, equal to the brute-force average.

A leaf is a box. A point joined with a background row lands in it when the point meets the box on the chosen
predictors and the row meets it on the others. So each side is routed once, taking both branches wherever a
split belongs to the other. For a tree that splits on a, and then on b, with four background rows:

    leaf                        a < 1, b < 5    a < 1, b >= 5    a >= 1
    rows that could reach it    3               1                4
    the point a = 0 reaches     yes             yes              no        its shares are 3/4, 1/4, 0
"""

from collections.abc import Sequence

import numpy as np

from ftree_cli.data import Bools, Floats, Ints
from ftree_cli.kernels import kernel, subroutine
from ftree_cli.threads import blocks, map_in_order
from ftree_cli.trees.averaging import TREES_PER_TASK, Averager
from ftree_cli.trees.nodes import LEAF, Tree, goes_left
from ftree_cli.trees.vectors import add_scaled, clear


def partial_dependence(
    averager: Averager, background: Floats, of: Sequence[int], points: Floats, jobs: int
) -> Floats:
    trees, width = averager.forest.trees(), averager.values.shape[1]
    is_chosen, most_nodes = np.isin(np.arange(background.shape[1]), of), averager.forest.most_nodes

    def add_up(batch: slice) -> Floats:
        totals = np.zeros((len(points), width))
        counts, (pending, leaves) = np.empty(most_nodes), np.empty((2, most_nodes), np.int64)
        for tree, values in zip(trees[batch], averager.each_node_values(trees[batch]), strict=True):
            _add_tree(
                tree, values, background, is_chosen, ~is_chosen, points, counts, pending, leaves, totals
            )
        return totals

    totals = sum(map_in_order(add_up, blocks(len(trees), TREES_PER_TASK), jobs), np.zeros(1))
    return totals / (len(trees) * len(background))


@kernel()
def _add_tree(
    tree: Tree,
    values: Floats,
    background: Floats,
    is_chosen: Bools,
    is_other: Bools,
    points: Floats,
    counts: Floats,
    pending: Ints,
    leaves: Ints,
    totals: Floats,
) -> None:
    clear(counts)
    for row in range(len(background)):
        for k in range(_reach(tree, background[row], is_chosen, pending, leaves)):
            counts[leaves[k]] += 1
    for point in range(len(points)):
        for k in range(_reach(tree, points[point], is_other, pending, leaves)):
            if counts[leaves[k]] > 0:
                add_scaled(totals[point], counts[leaves[k]], values[leaves[k]])


@subroutine()
def _reach(tree: Tree, row: Floats, is_free: Bools, pending: Ints, leaves: Ints) -> int:
    """List the leaves that the row could reach if its free predictors took any value, and count them."""
    pending[0], waiting, found = 0, 1, 0
    while waiting:
        waiting -= 1
        index = pending[waiting]
        while tree.nodes[index]["predictor"] != LEAF:
            node = tree.nodes[index]
            free = is_free[node["predictor"]]
            pending[waiting] = node["left"] + 1  # kept only if free; this way there is no branch
            waiting += free
            index = node["left"] + 1 - (free | goes_left(node, tree.levels, row[node["predictor"]]))
        leaves[found] = index
        found += 1
    return found
