"""The training observations that a forest's forecast leans on."""

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import kernel
from ftree_cli.threads import blocks, run_all
from ftree_cli.trees.nodes import Forest, tree_at
from ftree_cli.trees.routing import find_leaves
from ftree_cli.trees.weights import or_ones


def heaviest_neighbours(
    forest: Forest, rows: Floats, count: int, jobs: int, training_weights: Floats | None = None
) -> tuple[Ints, Floats]:
    """For each row, the `count` training rows with most weight in its leaves, and their weights.

    Over all training rows the weights add up to 1. Where fewer than `count` have any, the rest are 0.
    """
    training_rows = int(forest.members.max()) + 1
    own_weights = or_ones(training_weights, training_rows)
    neighbours, weights = np.zeros((len(rows), count), np.int64), np.zeros((len(rows), count))

    def weigh(block: slice) -> None:
        leaves = find_leaves(forest, slice(0, forest.size), rows[block], 1)
        scratch = np.zeros(training_rows), np.empty(training_rows, np.int64)
        _keep_heaviest(forest, leaves, own_weights, *scratch, neighbours[block], weights[block])

    run_all(weigh, blocks(len(rows), 1000), jobs)
    return neighbours, weights / forest.size


@kernel()
def _keep_heaviest(
    forest: Forest,
    leaves: Ints,
    own_weights: Floats,
    totals: Floats,
    touched: Ints,
    neighbours: Ints,
    weights: Floats,
) -> None:
    """Add up each row's weights in `totals`, then insert them into its list, which stays in falling order.

    `touched` lists the training rows with a total, so that only those are visited and set back to 0.
    """
    for row in range(leaves.shape[1]):
        found = 0
        for index in range(len(leaves)):
            tree = tree_at(forest, index)
            leaf = tree.nodes[leaves[index, row]]
            leaf_weight = 0.0
            for k in range(leaf["start"], leaf["stop"]):
                leaf_weight += own_weights[tree.members[k]]
            for k in range(leaf["start"], leaf["stop"]):
                member = tree.members[k]
                if totals[member] == 0:
                    touched[found] = member
                    found += 1
                totals[member] += own_weights[member] / leaf_weight
        for k in range(found):
            weight, place = totals[touched[k]], weights.shape[1]
            totals[touched[k]] = 0.0
            while place > 0 and weights[row, place - 1] < weight:
                place -= 1
                if place + 1 < weights.shape[1]:
                    weights[row, place + 1] = weights[row, place]
                    neighbours[row, place + 1] = neighbours[row, place]
            if place < weights.shape[1]:
                weights[row, place], neighbours[row, place] = weight, touched[k]
