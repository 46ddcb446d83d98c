"""A checksum of what a forest's nodes say."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from ftree_cli.data import Predictor
from ftree_cli.store.tree_writer import SPLIT_FIELDS
from ftree_cli.trees.nodes import LEAF, LEVELS, NODES, Forest, Nodes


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
