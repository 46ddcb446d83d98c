"""The float64 costs of trees that were grown under a screen, which finds only their splits.

A leaf's cost comes from its members, and a parent's from its children:

    cost = cost_left + cost_right + |mean_left - mean_right|^2 W_left W_right / W

Costs add up over t, so all trees of a task take their turn on one strip of t while it is in the cache.
"""

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.kernels import kernel, subroutine
from ftree_cli.threads import blocks, run_all
from ftree_cli.trees.lanes import (
    LANES,
    add,
    add_product,
    broadcast,
    keep_rolled,
    load,
    multiply,
    store,
    subtract,
    total_of,
)
from ftree_cli.trees.nodes import LEAF, Forest, Tree, tree_at
from ftree_cli.trees.vectors import STRIP_WIDTH, aligned_zeros


def fill_costs(forest: Forest, values: Floats, weights: Floats, jobs: int) -> None:
    """Set the cost of each node to the weighted sum of squared residuals of its members' `values`."""
    forest.nodes["cost"] = 0.0

    def fill(trees: slice) -> None:
        strip = aligned_zeros(len(values), STRIP_WIDTH)
        offsets, node_weights = aligned_zeros(forest.most_nodes, STRIP_WIDTH), np.empty(forest.most_nodes)
        for points in blocks(values.shape[1], STRIP_WIDTH):
            width = points.stop - points.start
            strip[:, :width], strip[:, width:] = values[:, points], 0.0
            _add_strip(forest, trees.start, trees.stop, strip, weights, offsets, node_weights)

    run_all(fill, blocks(forest.size, -(-forest.size // jobs)), jobs)
    _add_children(forest)


@kernel()
def _add_strip(
    forest: Forest, first: int, stop: int, strip: Floats, weights: Floats, offsets: Floats, totals: Floats
) -> None:
    """Add to each leaf's cost, and to each parent's the term for its children's means.

    A node's row in `offsets` is its mean minus its first member, so that a common level cancels exactly.
    """
    for number in range(first, stop):
        tree = tree_at(forest, number)
        for index in range(len(tree.nodes) - 1, -1, -1):
            if tree.nodes[index]["predictor"] == LEAF:
                _add_leaf(tree, index, strip, weights, offsets[index], totals)
            else:
                _add_parent(tree, index, strip, offsets, totals)


@subroutine(inline=True)
def _add_leaf(tree: Tree, index: int, strip: Floats, weights: Floats, offset: Floats, totals: Floats) -> None:
    node = tree.nodes[index]
    members = tree.members[node["start"] : node["stop"]]
    low_anchor, high_anchor = load(strip[members[0]], 0), load(strip[members[0]], LANES)
    low_sum = high_sum = low_squares = high_squares = broadcast(0.0)
    weight = weights[members[0]]
    for k in range(1, len(members)):
        keep_rolled()
        curve, row_weight = strip[members[k]], broadcast(weights[members[k]])
        low, high = subtract(load(curve, 0), low_anchor), subtract(load(curve, LANES), high_anchor)
        weighted_low, weighted_high = multiply(row_weight, low), multiply(row_weight, high)
        low_sum, high_sum = add(low_sum, weighted_low), add(high_sum, weighted_high)
        low_squares = add_product(low_squares, weighted_low, low)
        high_squares = add_product(high_squares, weighted_high, high)
        weight += weights[members[k]]
    low, high = multiply(low_sum, broadcast(1 / weight)), multiply(high_sum, broadcast(1 / weight))
    store(offset, 0, low)
    store(offset, LANES, high)
    # Little cancels here: the anchor is the heaviest member, so it lies near the mean.
    explained = add_product(multiply(low, low_sum), high, high_sum)
    node["cost"] += max(total_of(subtract(add(low_squares, high_squares), explained)), 0.0)
    totals[index] = weight


@subroutine(inline=True)
def _add_parent(tree: Tree, index: int, strip: Floats, offsets: Floats, totals: Floats) -> None:
    left = tree.nodes[index]["left"]
    left_anchor = strip[tree.members[tree.nodes[left]["start"]]]
    right_anchor = strip[tree.members[tree.nodes[left + 1]["start"]]]
    totals[index] = totals[left] + totals[left + 1]
    share, squares = totals[left + 1] / totals[index], broadcast(0.0)
    for t in range(0, STRIP_WIDTH, LANES):
        left_offset, anchors = load(offsets[left], t), subtract(load(right_anchor, t), load(left_anchor, t))
        apart = subtract(anchors, subtract(left_offset, load(offsets[left + 1], t)))
        store(offsets[index], t, add_product(left_offset, broadcast(share), apart))
        squares = add_product(squares, apart, apart)
    tree.nodes[index]["cost"] += total_of(squares) * share * totals[left]


@kernel()
def _add_children(forest: Forest) -> None:
    for number in range(len(forest.starts) - 1):
        nodes = tree_at(forest, number).nodes
        for index in range(len(nodes) - 1, -1, -1):
            node = nodes[index]
            if node["predictor"] != LEAF:
                node["cost"] += nodes[node["left"]]["cost"] + nodes[node["left"] + 1]["cost"]
