"""Flat trees as nested JSON nodes.

A forest has up to millions of nodes, so a kernel joins their text from pieces, with floats as orjson spells
them. A split and its two leaves are these pieces:

    {"n":  3,  "cost":  8.0,  "predictor":"x","threshold":  0.5,  "missing":"left","left":
    {"n":  2,  "cost":  2.0,  "indices":[  4,  7  ]}  ,"right":
    {"n":  1,  "cost":  0.0,  "indices":[  5  ]}  }
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
import orjson

from ftree_cli.data import Floats, Ints, Predictor
from ftree_cli.handles import handle
from ftree_cli.kernels import kernel, subroutine
from ftree_cli.store.fields import Fields
from ftree_cli.threads import blocks, map_in_order
from ftree_cli.trees.lanes import LANES, keep_rolled, load, store
from ftree_cli.trees.names import MAX_DEPTH
from ftree_cli.trees.nodes import LEAF, LEVELS, MEMBERS, NODES, Forest, Nodes

SIDES = ("right", "left")
SPLIT_FIELDS = ("predictor", "threshold", "missing_left", "levels_start", "levels_stop")
NODES_AT_ONCE = 10_000
LONGEST_INTEGER = 11  # characters, with its comma
POWERS_OF_TEN = 10 ** np.arange(LONGEST_INTEGER)
ZERO, COMMA = b"0,"

WORDS = [b'{"n":', b'"cost":', b'"indices":[', b"]}", b',"left":', b',"right":', b"}", b",\n"]
WORDS += [b'"missing":"%b","left":' % side.encode() for side in SIDES]
SIZE, COST, INDICES, END_OF_LEAF, LEFT, RIGHT, END_OF_SPLIT, NEXT_TREE, MISSING = range(9)


class _Pieces(NamedTuple):
    """Piece k is `text[bounds[k] : bounds[k + 1]]`. LANES spare bytes follow the last."""

    text: Ints
    bounds: Ints

    @classmethod
    def of_texts(cls, texts: Sequence[bytes]) -> Self:
        return cls(np.frombuffer(b"".join(texts) + bytes(LANES), np.uint8), np.cumsum([0, *map(len, texts)]))

    @classmethod
    def of_numbers(cls, numbers: Floats) -> Self:
        """Each is followed by a comma."""
        padded = np.concatenate([numbers, np.zeros(LANES)])
        text = np.frombuffer(orjson.dumps(padded, option=orjson.OPT_SERIALIZE_NUMPY), np.uint8)
        return cls(text, np.concatenate([[0], np.flatnonzero(text == COMMA)[: len(numbers)]]) + 1)


class _Vocabulary(NamedTuple):
    """The pieces that all trees share."""

    words: _Pieces
    names: _Pieces  # by predictor: what comes before its threshold


class _Batch(NamedTuple):
    """Some whole trees, laid out as in a `Forest`, with their own pieces."""

    nodes: Nodes
    members: Ints
    starts: Ints
    costs: _Pieces  # by node
    thresholds: _Pieces  # of the plain splits
    described: _Pieces  # all fields of the other splits, which list levels or rivals
    places: Ints  # by node: its piece of `thresholds`, or the bitwise complement of its piece of `described`


def nested_trees(
    forest: Forest, columns: Sequence[Predictor], rivals: Nodes | None, jobs: int
) -> Iterator[memoryview]:
    """The texts of a few trees at a time, with a tree to a line. Only a single tree has `rivals`."""
    names = [b'"predictor":%b,"threshold":' % orjson.dumps(column.name) for column in columns]
    vocabulary = _Vocabulary(_Pieces.of_texts(WORDS), _Pieces.of_texts(names))
    shared, name_sizes = handle(vocabulary), np.diff(vocabulary.names.bounds)

    def text_of(trees: slice) -> memoryview:
        batch = _batch(forest, trees, columns, rivals)
        room = len(batch.nodes) * (len(vocabulary.words.text) + LONGEST_INTEGER)
        room += len(batch.members) * LONGEST_INTEGER + name_sizes[batch.nodes["predictor"]].sum()
        room += sum(len(pieces.text) for pieces in (batch.costs, batch.thresholds, batch.described))
        text, waiting = np.empty(room, np.uint8), np.empty(3 * MAX_DEPTH + 2, np.int64)
        return text[: _write(handle(batch), shared, waiting, text)].data

    return map_in_order(text_of, blocks(forest.size, NODES_AT_ONCE // forest.most_nodes + 1), jobs)


def _batch(forest: Forest, trees: slice, columns: Sequence[Predictor], rivals: Nodes | None) -> _Batch:
    starts = forest.starts[trees.start : trees.stop + 1]
    nodes = forest.nodes[starts[0, NODES] : starts[-1, NODES]]
    levels = forest.levels[starts[0, LEVELS] : starts[-1, LEVELS]].tolist()
    members, starts = forest.members[starts[0, MEMBERS] : starts[-1, MEMBERS]], starts - starts[0]
    splits = np.flatnonzero(nodes["predictor"] != LEAF)
    is_plain = np.array([rivals is None and not each.levels for each in columns])[nodes["predictor"][splits]]
    plain, others, places = splits[is_plain], splits[~is_plain], np.empty(len(nodes), np.int64)
    places[plain], places[others] = np.arange(len(plain)), ~np.arange(len(others))

    described, fields_by_split = [], nodes[list(SPLIT_FIELDS)][others].tolist()
    first_levels = starts[starts[:, NODES].searchsorted(others, "right") - 1, LEVELS].tolist()
    for index, first, (*split, start, stop) in zip(others, first_levels, fields_by_split, strict=True):
        fields = _describe(columns, levels[first + start : first + stop], *split)
        if rivals is not None:
            useful = rivals[index][rivals["gain"][index] > 0][["gain", *SPLIT_FIELDS]].tolist()
            fields["competing"] = [
                {"gain": gain} | _describe(columns, levels[start:stop], *rival)
                for gain, *rival, start, stop in useful
            ]
        described.append(orjson.dumps(fields)[1:-1])
    costs, thresholds = _Pieces.of_numbers(nodes["cost"]), _Pieces.of_numbers(nodes["threshold"][plain])
    return _Batch(nodes, members, starts, costs, thresholds, _Pieces.of_texts(described), places)


def _describe(
    columns: Sequence[Predictor], left_levels: list[int], predictor: int, threshold: float, missing_left: int
) -> Fields:
    column = columns[predictor]
    fields: Fields = {"predictor": column.name}
    if not column.levels:
        fields["threshold"] = threshold
    elif column.kind == "ordered":
        fields["left_categories"] = column.levels[: math.ceil(min(threshold, len(column.levels)))]
    else:
        fields["left_categories"] = [column.levels[level] for level in left_levels]
    if missing_left >= 0:  # a competing split in a node with no missing value has no side for them
        fields["missing"] = SIDES[missing_left]
    return fields


@kernel()
def _write(batch: _Batch, shared: _Vocabulary, waiting: Ints, text: Ints) -> int:
    """Return the length of the text. `waiting` is a stack of nodes, and of the complements of words."""
    words, end = shared.words, 0
    for tree in range(len(batch.starts) - 1):
        first_node, first_member = batch.starts[tree, NODES], batch.starts[tree, MEMBERS]
        waiting[0], waiting[1], height = first_node, ~NEXT_TREE, 2 if tree else 1
        while height:
            height -= 1
            index = waiting[height]
            if index < 0:
                end = _append(words, ~index, text, end)
                continue
            node, place = batch.nodes[index], batch.places[index]
            end = _append(words, SIZE, text, end)
            end = _append_integer(node["stop"] - node["start"], text, end)
            end = _append(batch.costs, index, text, _append(words, COST, text, end))
            if node["predictor"] == LEAF:
                end = _append(words, INDICES, text, end)
                for k in range(first_member + node["start"], first_member + node["stop"]):
                    end = _append_integer(batch.members[k], text, end)
                end = _append(words, END_OF_LEAF, text, end - 1)  # over the last comma
                continue
            if place >= 0:
                end = _append(shared.names, node["predictor"], text, end)
                end = _append(batch.thresholds, place, text, end)
                end = _append(words, MISSING + node["missing_left"], text, end)
            else:
                end = _append(words, LEFT, text, _append(batch.described, ~place, text, end))
            left = first_node + node["left"]
            waiting[height], waiting[height + 1] = ~END_OF_SPLIT, left + 1
            waiting[height + 2], waiting[height + 3] = ~RIGHT, left
            height += 4
    return end


@subroutine(inline=True)
def _append(pieces: _Pieces, index: int, text: Ints, end: int) -> int:
    """Copy a piece to `text[end:]`, and return the new end."""
    start = pieces.bounds[index]
    size = pieces.bounds[index + 1] - start
    for offset in range(0, size, LANES):
        keep_rolled()
        store(text, end + offset, load(pieces.text, start + offset))
    return int(end + size)


@subroutine(inline=True)
def _append_integer(number: int, text: Ints, end: int) -> int:
    """As `_append`, for a count and a comma."""
    rest, ten, digits = np.uint32(number), np.uint32(10), 1
    for power in range(1, LONGEST_INTEGER - 1):
        digits += rest >= POWERS_OF_TEN[power]
    for place in range(end + digits - 1, end - 1, -1):
        keep_rolled()
        rest, text[np.uint64(place)] = np.uint32(rest // ten), ZERO + rest % ten
    text[end + digits] = COMMA
    return end + digits + 1
