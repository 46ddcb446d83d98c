"""Partial dependence from the trees' structure, equal to the brute-force average.

A leaf is a box. A point joined with a background row lands in it when the point meets the box on the chosen
predictors and the row meets it on the others. So the points and the rows go down a tree together. A split
parts one of the two sets, and hands the other on whole. With a chosen, two points and four rows:

    node                   points    rows
    root                   p q       1 2 3 4
      a < 1                p         1 2 3 4
        b < 5, a leaf      p         1 2 4      p gets 3/4 of this leaf's value
        b >= 5, a leaf     p         3          and 1/4 of this one's
      a >= 1, a leaf       q         1 2 3 4
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Bools, Floats, Ints
from ftree_cli.kernels import kernel, subroutine
from ftree_cli.threads import blocks, map_in_order
from ftree_cli.trees.averaging import TREES_PER_TASK, Averager
from ftree_cli.trees.nodes import LEAF, ROW, Node, Nodes, Tree, goes_left
from ftree_cli.trees.vectors import add_scaled

# A node that is yet to be visited, and the stretch of each set's `order` that reaches it.
VISIT = np.dtype(
    [(name, np.int64) for name in ("node", "row_start", "row_stop", "point_start", "point_stop")]
)


class _Routed(NamedTuple):
    columns: Floats  # (predictors, members)
    order: Ints  # the members, rearranged as they are parted

    @classmethod
    def of(cls, columns: Floats) -> Self:
        return cls(columns, np.arange(columns.shape[1], dtype=ROW))


def partial_dependence(
    averager: Averager, background: Floats, of: Sequence[int], points: Floats, jobs: int
) -> Floats:
    trees, width = averager.forest.trees(), averager.values.shape[1]
    is_chosen, most_nodes = np.isin(np.arange(background.shape[1]), of), averager.forest.most_nodes
    columns = np.ascontiguousarray(background.T), np.ascontiguousarray(points.T)

    def add_up(batch: slice) -> Floats:
        totals, pending = np.zeros((len(points), width)), np.empty(most_nodes, VISIT)
        routed_rows, routed_points = map(_Routed.of, columns)
        for tree, values in zip(trees[batch], averager.each_node_values(trees[batch]), strict=True):
            _add_tree(tree, values, is_chosen, routed_rows, routed_points, pending, totals)
        return totals

    totals = sum(map_in_order(add_up, blocks(len(trees), TREES_PER_TASK), jobs), np.zeros(1))
    return totals / (len(trees) * len(background))


@kernel()
def _add_tree(
    tree: Tree,
    values: Floats,
    is_chosen: Bools,
    rows: _Routed,
    points: _Routed,
    pending: Nodes,
    totals: Floats,
) -> None:
    """Add to each point's total the value of every leaf that it reaches, times the rows that do."""
    root, waiting = pending[0], 1
    root["node"] = root["row_start"] = root["point_start"] = 0
    root["row_stop"], root["point_stop"] = len(rows.order), len(points.order)
    while waiting:
        left, node = pending[waiting - 1], tree.nodes[pending[waiting - 1]["node"]]
        own_rows = rows.order[left["row_start"] : left["row_stop"]]
        own_points = points.order[left["point_start"] : left["point_stop"]]
        if not len(own_rows) or not len(own_points):
            waiting -= 1
        elif node["predictor"] == LEAF:
            for k in range(len(own_points)):
                add_scaled(totals[own_points[k]], float(len(own_rows)), values[left["node"]])
            waiting -= 1
        else:  # the visit becomes that of the left child, and a copy that of the right one
            pending[waiting] = left
            right, predictor = pending[waiting], node["predictor"]
            left["node"], right["node"] = node["left"], node["left"] + 1
            if is_chosen[predictor]:
                count = _move_left_first(node, tree.levels, points.columns[predictor], own_points)
                left["point_stop"] = right["point_start"] = left["point_start"] + count
            else:
                count = _move_left_first(node, tree.levels, rows.columns[predictor], own_rows)
                left["row_stop"] = right["row_start"] = left["row_start"] + count
            waiting += 1


@subroutine()
def _move_left_first(split: Node, levels: Ints, column: Floats, members: Ints) -> int:
    """Return how many go left. Every member is swapped, so that there is no branch to mispredict."""
    count = np.uint64(0)
    for k in range(len(members)):
        member = members[k]
        members[k], members[count] = members[count], member
        count += np.uint64(goes_left(split, levels, column[member]))
    return int(np.int64(count))
