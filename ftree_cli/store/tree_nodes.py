"""Flat trees as nested JSON nodes, and a checksum of what those say."""

import math
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from ftree_cli.data import Predictor
from ftree_cli.splicing import Spans, Splicer
from ftree_cli.store.fields import Fields
from ftree_cli.trees.names import MAX_DEPTH
from ftree_cli.trees.nodes import LEAF, LEVELS, NODES, Forest, Nodes, Tree

SIDES = ("right", "left")
SPLIT_FIELDS = ("predictor", "threshold", "missing_left", "levels_start", "levels_stop")


def nest(tree: Tree, columns: Sequence[Predictor], rivals: Nodes | None) -> bytes:
    """In the order of the text, a node is seven spans. A split, its left leaf and its right leaf read:

    {"n":  3  ,"cost":  8.0  ,"predictor":"x","threshold":  0.5  ,"missing":"left","left":
    {"n":  2  ,"cost":  2.0  ,"indices":[                   4,7  ]},"right":
    {"n":  1  ,"cost":  0.0  ,"indices":[                   5    ]}}
    """
    order = np.argsort(tree.nodes["start"].astype(np.int64) * (MAX_DEPTH + 1) + tree.nodes["depth"])
    start, stop, depth, cost, predictor, missing_left = (
        tree.nodes[name][order] for name in ("start", "stop", "depth", "cost", "predictor", "missing_left")
    )
    splicer, table = Splicer(), Spans(*np.zeros((2, len(order), 7), np.int64))

    def fill(nodes: Any, *by_column: Spans, first: int = 4) -> None:
        for column, spans in enumerate(by_column, first):
            table.starts[nodes, column], table.stops[nodes, column] = spans

    words = splicer.add_texts([b'{"n":', b',"cost":', b',"indices":[', b',"left":'])
    sizes, costs = splicer.add_numbers(stop - start), splicer.add_numbers(cost)
    fill(slice(None), words.take(0), sizes, words.take(1), costs, first=0)

    # The node after a leaf is a right child. The leaf closes itself, and its ancestors down from that depth.
    leaves, members = np.flatnonzero(predictor == LEAF), splicer.add_numbers(tree.members)
    closed = np.append(depth[leaves[:-1]] - depth[leaves[:-1] + 1], depth.max() + 1)
    endings = [b"]}" + b"}" * count + b',"right":' for count in range(closed[-1])]
    endings.append(b"]}" + b"}" * int(depth[-1]))
    indices = Spans(members.starts[start[leaves]], members.stops[stop[leaves] - 1])
    fill(leaves, words.take(2), indices, splicer.add_texts(endings).take(closed))

    splits = np.flatnonzero(predictor != LEAF)
    used, places = np.unique(predictor[splits], return_inverse=True)
    is_plain = np.array([rivals is None and not columns[each].levels for each in used], bool)[places]
    plain, others = splits[is_plain], splits[~is_plain]
    names = [b',"predictor":%b,"threshold":' % orjson.dumps(columns[each].name) for each in used]
    sides = [b',"missing":"%b","left":' % side.encode() for side in SIDES]
    if len(plain):
        thresholds = splicer.add_numbers(tree.nodes["threshold"][order[plain]])
        by_side = splicer.add_texts(sides).take(missing_left[plain])
        fill(plain, splicer.add_texts(names).take(places[is_plain]), thresholds, by_side)
    fill(others, splicer.add_texts(_split_texts(tree, order[others], columns, rivals)), words.take(3))
    return splicer.joined(table)


def _split_texts(tree: Tree, indices: Any, columns: Sequence[Predictor], rivals: Nodes | None) -> list[bytes]:
    """The fields of splits that list levels or rivals, each set after a comma."""
    levels, texts = tree.levels.tolist(), []
    for index, split in zip(indices, tree.nodes[list(SPLIT_FIELDS)][indices].tolist(), strict=True):
        fields = _describe({}, columns, levels, *split)
        if rivals is not None:
            useful = rivals[index][rivals["gain"][index] > 0][["gain", *SPLIT_FIELDS]].tolist()
            fields["competing"] = [
                _describe({"gain": gain}, columns, levels, *rival) for gain, *rival in useful
            ]
        texts.append(b"," + orjson.dumps(fields)[1:-1])
    return texts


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
    parts = [forest.members, forest.starts[:, NODES], nodes["stop"], nodes["cost"] + 0.0, is_split]
    offsets = np.repeat(forest.starts[:-1, LEVELS], np.diff(forest.starts[:, NODES]))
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
