"""Nested JSON nodes to flat trees. No index gets through that a kernel could not follow."""

import itertools
import math
from collections.abc import Sequence
from typing import Annotated, Literal

import msgspec
import numpy as np

from ftree_cli.data import Ints, Predictor
from ftree_cli.store.fields import Index, require
from ftree_cli.store.tree_writer import SIDES
from ftree_cli.trees.names import MAX_DEPTH
from ftree_cli.trees.nodes import LEAF, NODE, ROW, Nodes, Tree

MISSING_LEFT = {None: -1} | {side: code for code, side in enumerate(SIDES)}


class _Split(msgspec.Struct, kw_only=True, gc=False):
    predictor: str = ""
    threshold: float = math.nan
    left_categories: tuple[str, ...] | None = None
    missing: Literal["left", "right"] | None = None


class _Rival(_Split, kw_only=True):
    gain: float


class _Node(_Split, kw_only=True):
    n: Annotated[int, msgspec.Meta(gt=0, lt=2**31)]
    cost: float
    indices: tuple[Index, ...] | None = None
    left: _Node | None = None
    right: _Node | None = None
    competing: tuple[_Rival, ...] = ()


class TreeReader:
    """A forest has up to a million nodes, so each field is read for all of a tree's nodes at once."""

    def __init__(self, columns: Sequence[Predictor], rows: int) -> None:
        self._rows, self._columns = rows, columns
        self._decoder = msgspec.json.Decoder(_Node)
        self._places = {column.name: index for index, column in enumerate(columns)}
        self._codes = [{level: code for code, level in enumerate(column.levels)} for column in columns]
        self._has_levels = np.array([bool(column.levels) for column in columns])

    def read(self, text: msgspec.Raw, with_rivals: bool) -> tuple[Tree, Nodes | None]:
        stored, preorder = _laid_out(self._decoder.decode(text))
        sizes = np.array([node.n for node in stored])
        listed = [stored[index].indices for index in preorder]
        draws = np.array([len(indices or ()) for indices in listed])
        visited, is_split = np.array(preorder), np.array([indices is None for indices in listed])
        splits, leaves = visited[is_split], visited[~is_split]
        # The kth split that the walk meets has its children at 2k + 1 and 2k + 2.
        adds_up = (sizes[splits] == sizes[1::2] + sizes[2::2]).all()
        require(
            adds_up and (sizes[leaves] == draws[~is_split]).all(),
            "a node's n is not the number of its indices",
        )

        levels: list[int] = []
        nodes, split_nodes = np.zeros(len(stored), NODE), [stored[index] for index in splits.tolist()]
        self._fill_splits(nodes, splits, split_nodes, levels)
        require((nodes["missing_left"] >= 0).all(), "a split has no side for missing values")
        starts = np.cumsum(draws) - draws
        stops = starts + sizes[visited]
        nodes["predictor"][leaves], nodes["left"][splits] = LEAF, np.arange(1, len(nodes), 2)
        nodes["start"][visited], nodes["stop"][visited] = starts, stops
        # The nodes met before one are its ancestors, and those whose draws end before its own begin.
        nodes["depth"][visited] = np.arange(len(nodes)) - np.searchsorted(np.sort(stops), starts, "right")
        nodes["cost"] = [node.cost for node in stored]
        require(nodes["depth"].max() <= MAX_DEPTH, f"a tree is deeper than {MAX_DEPTH}")

        members = np.fromiter(itertools.chain.from_iterable(filter(None, listed)), ROW, sizes[0])
        require(members.max() < self._rows, "a leaf's index is past the last training row")
        rivals = self._rivals(len(nodes), splits, split_nodes, levels) if with_rivals else None
        return Tree(nodes, np.array(levels, np.int32), members), rivals

    def _rivals(self, count: int, splits: Ints, stored: Sequence[_Node], levels: list[int]) -> Nodes:
        """(nodes, predictors)"""
        width = len(self._columns)
        table = np.zeros(count * width, NODE)
        table["predictor"] = LEAF
        rivals = [rival for node in stored for rival in node.competing]
        owners = np.repeat(splits, [len(node.competing) for node in stored])
        places = owners * width + np.array([self._places[rival.predictor] for rival in rivals], np.int64)
        self._fill_splits(table, places, rivals, levels)
        table["gain"][places] = [rival.gain for rival in rivals]
        return table.reshape(count, width)

    def _fill_splits(self, nodes: Nodes, places: Ints, splits: Sequence[_Split], levels: list[int]) -> None:
        """Write `splits` to these places of `nodes`, and add their left categories to `levels`."""
        predictors = np.array([self._places[split.predictor] for split in splits], np.int64)
        thresholds = np.array([split.threshold for split in splits]) + 0.0
        has_levels = self._has_levels[predictors]
        require(not np.isnan(thresholds[~has_levels]).any(), "a split has no threshold")
        bounds = np.zeros((2, len(splits)), np.int32)
        for k, predictor in zip(
            np.flatnonzero(has_levels).tolist(), predictors[has_levels].tolist(), strict=True
        ):
            if (names := splits[k].left_categories) is None:
                raise ValueError("a split has no left categories")
            left = sorted({self._codes[predictor][name] for name in names})
            if self._columns[predictor].kind == "ordered":
                require(left == list(range(len(left))), "ordered levels are split out of order")
                thresholds[k] = len(left)
            else:
                thresholds[k], bounds[0, k], bounds[1, k] = math.nan, len(levels), len(levels) + len(left)
                levels += left
        nodes["predictor"][places], nodes["threshold"][places] = predictors, thresholds
        nodes["levels_start"][places], nodes["levels_stop"][places] = bounds
        nodes["missing_left"][places] = [MISSING_LEFT[split.missing] for split in splits]


def _laid_out(root: _Node) -> tuple[list[_Node], list[int]]:
    """The nodes in the grower's order, and their places as a depth-first walk meets them, left side first.

            0
          /   \\
         1     2        is walked as 0, 1, 3, 4, 2, 5, 6
        / \\   / \\
       3   4 5   6
    """
    nodes, preorder, waiting = [root], [], [0]
    while waiting:
        preorder.append(index := waiting.pop())
        node = nodes[index]
        if node.indices is None:
            if node.left is None or node.right is None:
                raise ValueError("a node has neither indices nor two children")
            waiting += len(nodes) + 1, len(nodes)
            nodes += node.left, node.right
    return nodes, preorder
