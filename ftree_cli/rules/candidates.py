"""Candidate rules: the nodes of trees, kept in arrays until a few of them are chosen."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ftree_cli.data import Bools, Floats, Ints, Predictor
from ftree_cli.rules.bitsets import ONE, Bits, counts, mark_left_rows, pack
from ftree_cli.trees.nodes import ABOVE_ALL, LEAF, NODE, Forest, Nodes

NO_STEP = -1


@dataclass(frozen=True)
class Candidates:
    splits: Nodes
    levels: Ints
    paths: Ints  # (rules, steps): 2 * split + side (0 left, 1 right), then NO_STEP. Short rules come first.
    trees: Ints  # the tree that each rule came from

    @classmethod
    def of(cls, forest: Forest, most_steps: int, most_rules: int | None = None) -> Self:
        """Every node but the roots, down to a depth. Past `most_rules`, the later trees' deep nodes go."""
        trees = np.arange(forest.size)
        nodes, paths = forest.starts[:-1, 0], np.full((forest.size, most_steps), NO_STEP)
        found_splits, found_paths, found_trees, count = [], [], [], 0
        for step in range(most_steps):
            inner = np.flatnonzero(forest.nodes["predictor"][nodes] != LEAF)
            inner = inner[: None if most_rules is None else most_rules // 2 - count]
            splits, starts = forest.nodes[nodes[inner]], forest.starts[trees[inner]]
            splits["levels_start"] += starts[:, 1]
            splits["levels_stop"] += starts[:, 1]
            # Of two complements the first is kept, and the side that missing values avoid reads shorter.
            sides = (splits["missing_left"][:, None] != 0) ^ np.arange(2)
            nodes = ((starts[:, 0] + splits["left"])[:, None] + sides).ravel()
            paths, trees = paths[inner].repeat(2, axis=0), trees[inner].repeat(2)
            paths[:, step] = (2 * (count + np.arange(len(splits)))[:, None] + sides).ravel()
            count += len(splits)
            found_splits.append(splits)
            found_paths.append(paths)
            found_trees.append(trees)
        splits = np.concatenate(found_splits, dtype=forest.nodes.dtype)
        return cls(splits, forest.levels, np.concatenate(found_paths), np.concatenate(found_trees))

    @classmethod
    def of_levels(cls, columns: Sequence[Predictor]) -> Self:
        """What stands in for a category's linear term: a rule per level, or per step up when ordered."""
        sizes = np.array([len(column.levels) for column in columns])
        each = np.arange(sizes.sum())
        levels = (each - (sizes.cumsum() - sizes).repeat(sizes)).astype(np.int32)
        is_ordered = np.repeat([column.kind == "ordered" for column in columns], sizes)
        splits = np.zeros(len(levels), NODE)
        splits["predictor"], splits["missing_left"] = np.arange(len(columns)).repeat(sizes), is_ordered
        splits["threshold"] = np.where(is_ordered, levels - 0.5, np.nan)
        splits["levels_start"], splits["levels_stop"] = each, each + 1
        return cls(splits, levels, (2 * each + is_ordered)[:, None], each)

    def __len__(self) -> int:
        return len(self.paths)

    @property
    def lengths(self) -> Floats:
        """Each rule's conditions, where a long list of levels counts as several."""
        listed = self.splits["levels_stop"] - self.splits["levels_start"]
        of_split = np.sqrt(np.clip(listed / 2, 1, 9))
        return np.append(of_split.repeat(2), 0.0)[self.paths].sum(axis=1)

    def take(self, rules: Ints | Bools) -> Self:
        return replace(self, paths=self.paths[rules], trees=self.trees[rules])

    def bits(self, columns: Floats) -> Bits:
        """Where each rule holds, given predictors of shape (predictors, rows)."""
        everywhere = pack(np.ones(columns.shape[1], bool))
        left = np.empty((len(self.splits), len(everywhere)), np.uint64)
        mark_left_rows(self.splits, self.levels, columns, left)
        sides = np.empty((2 * len(left) + 1, len(everywhere)), np.uint64)
        sides[:-1:2], sides[1::2], sides[NO_STEP] = left, left ^ everywhere, everywhere
        bits = sides[self.paths[:, 0]]
        for steps in self.paths.T[1:]:
            bits &= sides[steps]
        return bits

    def slants(self, directions: Ints) -> tuple[Bools, Bools]:
        """Whether each rule can switch on, and whether off, as predictors move in their `directions`."""
        of_right = np.where(self.splits["threshold"] < ABOVE_ALL, directions[self.splits["predictor"]], 0)
        steps = np.append(of_right[:, None] * [-1, 1], 0)[self.paths]
        return steps.max(axis=1) > 0, steps.min(axis=1) < 0


def distinct_rules(bits: Bits, rows: int) -> Ints:
    """The rules that are not constant, and neither repeat nor complement an earlier one."""
    without_first_row = bits ^ (bits[:, :1] & ONE) * pack(np.ones(rows, bool))
    _, firsts = np.unique(without_first_row.view(f"V{8 * bits.shape[1]}").ravel(), return_index=True)
    return np.sort(firsts[counts(without_first_row)[firsts] > 0])
