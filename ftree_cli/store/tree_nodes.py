"""Flat trees as nested JSON nodes, and a checksum of what those say."""

import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from ftree_cli.data import Predictor
from ftree_cli.store.fields import Fields
from ftree_cli.trees.nodes import LEAF, Forest, Nodes, Tree

SIDES = ("right", "left")
SPLIT_FIELDS = ("predictor", "threshold", "missing_left", "levels_start", "levels_stop")


def nest(tree: Tree, columns: Sequence[Predictor], rivals: Nodes | None) -> Fields:
    members, levels = tree.members.tolist(), tree.levels.tolist()
    fields = [tree.nodes[name][::-1].tolist() for name in ("start", "stop", "cost", "left", *SPLIT_FIELDS)]
    nested: list[Any] = [None] * len(tree.nodes)
    index = len(nested)
    for start, stop, cost, left, *split in zip(*fields, strict=True):  # children before their parents
        index -= 1
        if split[0] == LEAF:
            nested[index] = {"n": stop - start, "cost": cost, "indices": members[start:stop]}
            continue
        node = nested[index] = _describe({"n": stop - start, "cost": cost}, columns, levels, *split)
        if rivals is not None:
            useful = rivals[index][rivals["gain"][index] > 0][["gain", *SPLIT_FIELDS]].tolist()
            node["competing"] = [
                _describe({"gain": gain}, columns, levels, *rival) for gain, *rival in useful
            ]
        node["left"], node["right"] = nested[left], nested[left + 1]
    return nested[0]


def _describe(
    node: Fields,
    columns: Sequence[Predictor],
    levels: list[int],
    predictor: int,
    threshold: float,
    missing_left: int,
    levels_start: int,
    levels_stop: int,
) -> Fields:
    column = columns[predictor]
    node["predictor"] = column.name
    if not column.levels:
        node["threshold"] = threshold
    elif column.kind == "ordered":
        node["left_categories"] = column.levels[: math.ceil(min(threshold, len(column.levels)))]
    else:
        node["left_categories"] = [column.levels[level] for level in levels[levels_start:levels_stop]]
    if missing_left >= 0:  # a competing split in a node with no missing value has no side for them
        node["missing"] = SIDES[missing_left]
    return node


def forest_checksum(forest: Forest, rivals: Nodes | None, columns: Sequence[Predictor]) -> int:
    """A CRC of what the nodes say, so that it survives any reformatting of the JSON."""
    nodes = forest.nodes
    is_split = nodes["predictor"] != LEAF
    parts = [forest.members, forest.starts[:, 0], nodes["stop"], nodes["cost"] + 0.0, is_split]
    offsets = np.repeat(forest.starts[:-1, 1], np.diff(forest.starts[:, 0]))
    parts += _split_parts(nodes, np.flatnonzero(is_split), offsets, forest, columns)
    if rivals is not None:
        useful = np.flatnonzero(
            (rivals["gain"] > 0) & is_split[:, None],
        )
        flat = rivals.reshape(-1)
        parts += [useful, flat["gain"][useful]]
        parts += _split_parts(flat, useful, np.zeros(len(flat), int), forest, columns)
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(np.ascontiguousarray(part).data, checksum)
    return checksum


def _split_parts(
    nodes: Nodes, chosen: Any, offsets: Any, forest: Forest, columns: Sequence[Predictor]
) -> list[Any]:
    predictor, threshold, missing_left, start, stop = (nodes[name][chosen] for name in SPLIT_FIELDS)
    ordered_levels = np.array([len(c.levels) if c.kind == "ordered" else 0 for c in columns])[predictor]
    threshold = np.where(ordered_levels, np.minimum(np.ceil(threshold), ordered_levels), threshold)
    counts = stop - start
    listed = np.repeat(start + offsets[chosen] - (np.cumsum(counts) - counts), counts) + np.arange(
        counts.sum()
    )
    return [predictor, np.nan_to_num(threshold) + 0.0, missing_left, counts, forest.levels[listed]]
