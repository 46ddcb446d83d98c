"""What each node of a tree predicts, worked out from the training curves that its leaves drew.

With `shrink`, the step from a parent of weight N to its child counts only N / (N + shrink), which is the
hierarchical shrinkage of Agarwal and others (2022).
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import kernel, subroutine
from ftree_cli.trees.components import column_means
from ftree_cli.trees.lanes import LANES, add_product, broadcast, load, store
from ftree_cli.trees.nodes import LEAF, ROW, Nodes, Tree
from ftree_cli.trees.vectors import STRIP_WIDTH, add_scaled, aligned_zeros
from ftree_cli.trees.weights import or_ones

# Row `source` of one table is to be added `count` times to row `target` of another. A tree's draws are
# such terms, from training rows to leaves. Listed by row, they read the curves in order.
TERM = np.dtype([("source", ROW), ("target", ROW), ("count", ROW)])


class Strip(NamedTuple):
    """Some points of the training curves."""

    # (rows, points). With gaps or weights: each value times its weight, and then as many columns of those
    # weights, with zeros in the gaps.
    addends: Floats
    overall: Floats  # for a tree that drew no curve observed at a point
    shrink: float
    lightest_row: float = 1.0

    @classmethod
    def of(
        cls, values: Floats, weights: Floats | None, certainties: NDArray[Any] | None, shrink: float
    ) -> Self:
        addends = aligned_zeros(*values.shape)
        addends[:] = values
        is_gap = np.isnan(addends)
        if weights is None and certainties is None and not is_gap.any():
            return cls(addends, np.zeros(values.shape[1]), shrink)
        lightest = 1.0 if weights is None else float(weights[weights > 0].min())
        counts = or_ones(weights, len(values))[:, None] * ~is_gap
        if certainties is not None:
            counts *= certainties
        with_counts = aligned_zeros(len(values), 2 * values.shape[1])
        np.concatenate([np.where(is_gap, 0.0, addends) * counts, counts], axis=1, out=with_counts)
        return cls(with_counts, column_means(addends, weights), shrink, lightest)

    def scratch(self, nodes: int) -> tuple[Floats, Floats]:
        """Room for the sums and the values of `fill_values`."""
        return aligned_zeros(nodes, self.addends.shape[1]), aligned_zeros(nodes, len(self.overall))


def node_values(tree: Tree, strip: Strip, sums: Floats, values: Floats) -> None:
    """`fill_values`, for a tree whose draws are not listed yet."""
    _list_and_fill(
        tree, np.empty(len(strip.addends), TERM), np.empty(len(tree.nodes), ROW), strip, sums, values
    )


@kernel()
def _list_and_fill(
    tree: Tree, draws: NDArray[Any], order: Ints, strip: Strip, sums: Floats, values: Floats
) -> None:
    fill_values(tree.nodes, draws[: list_draws(tree, draws, order)], order, strip, sums, values)


@subroutine()
def list_draws(tree: Tree, draws: NDArray[Any], order: Ints) -> int:
    """Fill `draws`, which has room for every training row, and return their number.

    `order` gets the tree's splits, parents first, and then its leaves.
    """
    for row in range(len(draws)):
        draws[row]["count"] = 0
    splits, leaves = 0, len(tree.nodes) // 2
    for index in range(len(tree.nodes)):
        node = tree.nodes[index]
        if node["predictor"] != LEAF:
            order[splits] = index
            splits += 1
            continue
        order[leaves] = index
        leaves += 1
        for k in range(node["start"], node["stop"]):
            draw = draws[tree.members[k]]
            draw["target"], draw["count"] = index, draw["count"] + 1
    listed = 0
    for row in range(len(draws)):  # a branch on the count would be mispredicted for every third row
        draw, kept = draws[row], draws[listed]
        kept["source"], kept["target"], kept["count"] = row, draw["target"], draw["count"]
        listed += draw["count"] > 0
    return listed


@subroutine()
def fill_leaf_values(
    nodes: Nodes, draws: NDArray[Any], order: Ints, strip: Strip, sums: Floats, values: Floats
) -> None:
    """As `fill_values`, for the leaves at least. Without shrinkage, weights or gaps they need no others."""
    if strip.shrink > 0 or sums.shape[1] > values.shape[1]:
        fill_values(nodes, draws, order, strip, sums, values)
        return
    leaves = order[len(nodes) // 2 : len(nodes)]
    _sum_leaves(draws, leaves, strip.addends, values)
    for k in range(len(leaves)):
        node, value = nodes[leaves[k]], values[leaves[k]]
        _divide(value, node["stop"] - node["start"])


@subroutine()
def fill_values(
    nodes: Nodes, draws: NDArray[Any], order: Ints, strip: Strip, sums: Floats, values: Floats
) -> None:
    """Sum the draws from the leaves up, then work out each node's value from the root down.

    The second pass turns `sums` into means. With a `shrink` of 10, a root of 40 draws with the mean 5 and
    its child with the mean 8 get the values 5 and 5 + (8 - 5) * 40 / 50 = 7.4.
    """
    splits, width = len(nodes) // 2, len(strip.overall)
    _sum_leaves(draws, order[splits : len(nodes)], strip.addends, sums)
    for k in range(splits - 1, -1, -1):
        child = nodes[order[k]]["left"]
        total, left, right = sums[order[k]], sums[child], sums[child + 1]
        for t in range(len(total)):
            total[t] = left[t] + right[t]
    has_counts = sums.shape[1] > width
    for t in range(width):
        count = sums[0, width + t] if has_counts else nodes[0]["stop"]
        values[0, t] = sums[0, t] = sums[0, t] / count if count > 0 else strip.overall[t]
    for k in range(splits):
        node, above, mean_above = nodes[order[k]], values[order[k]], sums[order[k]]
        for child in range(node["left"], node["left"] + 2):
            value, mean = values[child], sums[child]
            if has_counts:
                _step_down_by_counts(above, mean_above, value, mean, strip)
                continue
            step = 1 / (1 + strip.shrink / (node["stop"] - node["start"]))
            count = float(nodes[child]["stop"] - nodes[child]["start"])
            for t in range(width):
                mean[t] /= count
                value[t] = (above[t] - step * mean_above[t]) + step * mean[t]


@subroutine(inline=True)
def _step_down_by_counts(
    above: Floats, mean_above: Floats, value: Floats, mean: Floats, strip: Strip
) -> None:
    """Where the child's values count for less than one observation, its parent makes up the rest."""
    counts, counts_above = mean[len(value) :], mean_above[len(value) :]
    for t in range(len(value)):
        step = 1 / (1 + strip.shrink / max(counts_above[t], strip.lightest_row))
        count = max(counts[t], strip.lightest_row)
        mean[t] = (mean[t] + (count - counts[t]) * mean_above[t]) / count
        value[t] = (above[t] - step * mean_above[t]) + step * mean[t]


@subroutine()
def _sum_leaves(draws: NDArray[Any], leaves: Ints, addends: Floats, sums: Floats) -> None:
    for k in range(len(leaves)):
        total = sums[leaves[k]]
        for t in range(len(total)):
            total[t] = 0.0
    add_terms(draws, addends, sums)


@subroutine(inline=True)
def _divide(total: Floats, count: float) -> None:
    for t in range(len(total)):
        total[t] /= count


@subroutine()
def add_terms(terms: NDArray[Any], sources: Floats, targets: Floats) -> None:
    width = sources.shape[1]
    if width == STRIP_WIDTH:  # LLVM's own vector loop takes longer to start than this takes
        for k in range(len(terms)):
            source, target = STRIP_WIDTH * terms[k]["source"], STRIP_WIDTH * terms[k]["target"]
            count = broadcast(float(terms[k]["count"]))
            for t in range(0, STRIP_WIDTH, LANES):
                total = add_product(load(targets, target + t), count, load(sources, source + t))
                store(targets, target + t, total)
        return
    for k in range(len(terms)):
        add_scaled(targets[terms[k]["target"]], float(terms[k]["count"]), sources[terms[k]["source"]])
