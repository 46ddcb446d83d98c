"""Trees as flat arrays, and how a row finds its way through one."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import subroutine
from ftree_cli.threads import blocks, run_all

Nodes = NDArray[Any]
Node = Any  # one record of a `Nodes` array

NODE = np.dtype(
    [
        ("threshold", np.float64),  # smaller values go left; NaN for a split on categories
        ("predictor", np.int32),  # LEAF when there is no split
        ("left", np.int32),  # the right child is the next node
        ("missing_left", np.int32),
        ("levels_start", np.int32),  # the categories that go left, ascending, in the tree's `levels`
        ("levels_stop", np.int32),
        ("start", np.int32),  # the node's draws, in the tree's `members`
        ("stop", np.int32),
        ("depth", np.int32),
        ("cost", np.float64),
        ("gain", np.float64),  # as the search found it; a model file keeps it only for rivals
    ],
    align=True,
)
LEAF = -1
# The threshold that parts every known value from the missing ones. JSON has no infinity.
ABOVE_ALL = float(np.finfo(np.float64).max)
# Unsigned, so that kernels index with no check for negative positions.
ROW = np.uint32
NODES, LEVELS, MEMBERS = range(3)  # the columns of `Forest.starts`


class Tree(NamedTuple):
    """One tree. Children come after their parent, and positions count from the tree's own start."""

    nodes: Nodes
    levels: Ints
    members: Ints  # training rows from the leftmost leaf to the rightmost, once per draw

    def members_of(self, node: int) -> Ints:
        return self.members[self.nodes["start"][node] : self.nodes["stop"][node]]

    def gains(self) -> Floats:
        """What each node's split saves; 0 for leaves."""
        cost, left, is_split = self.nodes["cost"], self.nodes["left"], self.nodes["predictor"] != LEAF
        gains = np.zeros(len(cost))
        gains[is_split] = cost[is_split] - cost[left[is_split]] - cost[left[is_split] + 1]
        return gains

    def levels_of(self, split: Node) -> Ints:
        return self.levels[split["levels_start"] : split["levels_stop"]]


class Forest(NamedTuple):
    """Trees laid end to end, so that one kernel call can visit them all."""

    nodes: Nodes
    levels: Ints
    members: Ints
    starts: Ints  # (trees + 1, 3): where each tree begins in the three arrays above

    @classmethod
    def of(cls, trees: Sequence[Tree], jobs: int = 1) -> Forest:
        starts = np.cumsum([(0, 0, 0), *([len(array) for array in tree] for tree in trees)], axis=0)
        nodes, levels, members = (
            np.empty(size, part.dtype) for size, part in zip(starts[-1], trees[0], strict=True)
        )

        def copy(share: slice) -> None:
            (first, last), own = starts[[share.start, share.stop]], trees[share]
            as_bytes = nodes[first[NODES] : last[NODES]].view(np.uint8)  # they copy faster than records
            np.concatenate([tree.nodes.view(np.uint8) for tree in own], out=as_bytes)
            np.concatenate([tree.levels for tree in own], out=levels[first[LEVELS] : last[LEVELS]])
            np.concatenate([tree.members for tree in own], out=members[first[MEMBERS] : last[MEMBERS]])

        run_all(copy, blocks(len(trees), -(-len(trees) // jobs)), jobs)
        return cls(nodes, levels, members, starts)

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    @property
    def most_nodes(self) -> int:
        return int(np.diff(self.starts[:, NODES]).max())

    def trees(self) -> list[Tree]:
        return [tree_at(self, index) for index in range(self.size)]


@subroutine(inline=True)
def tree_at(forest: Forest, index: int) -> Tree:
    start, stop = forest.starts[index], forest.starts[index + 1]
    return Tree(
        forest.nodes[start[NODES] : stop[NODES]],
        forest.levels[start[LEVELS] : stop[LEVELS]],
        forest.members[start[MEMBERS] : stop[MEMBERS]],
    )


@subroutine(inline=True)
def is_below(value: float, threshold: float, missing_left: bool) -> bool:
    """`goes_left` at a threshold, in a form that vectorises."""
    return (value < threshold) | (missing_left & (value != value))


@subroutine(inline=True)
def goes_left(split: Node, levels: Ints, value: float) -> bool:
    threshold = split["threshold"]
    if threshold == threshold or value != value:
        return is_below(value, threshold, split["missing_left"] != 0)
    low, high = split["levels_start"], split["levels_stop"]
    while low < high:
        middle = (low + high) // 2
        if levels[middle] < value:
            low = middle + 1
        else:
            high = middle
    return low < split["levels_stop"] and levels[low] == value


@subroutine(inline=True)
def leaf_below(tree: Tree, node: int, row: Floats) -> int:
    """The leaf that a row of predictors reaches from `node`."""
    while tree.nodes[node]["predictor"] != LEAF:
        split = tree.nodes[node]
        node = split["left"] + 1 - goes_left(split, tree.levels, row[split["predictor"]])
    return node
