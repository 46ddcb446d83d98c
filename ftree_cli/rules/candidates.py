"""Candidate rules: the nodes of trees, kept in arrays until a few of them are chosen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ftree_cli.conditions import Condition
from ftree_cli.data import Bools, Floats, Ints
from ftree_cli.rules.bitsets import ONE, Bits, counts, mark_left_rows, pack
from ftree_cli.trees.nodes import ABOVE_ALL, LEAF, LEVELS, NODE, NODES, Forest, Nodes

NO_STEP = -1


def condition_length(levels: int) -> float:
    """A long list of levels counts as up to three conditions."""
    return math.sqrt(min(max(levels / 2, 1), 9))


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
        nodes, paths = forest.starts[:-1, NODES], np.full((forest.size, most_steps), NO_STEP)
        found_splits, found_paths, found_trees, count = [], [], [], 0
        for step in range(most_steps):
            inner = np.flatnonzero(forest.nodes["predictor"][nodes] != LEAF)
            inner = inner[: None if most_rules is None else most_rules // 2 - count]
            splits, starts = forest.nodes[nodes[inner]], forest.starts[trees[inner]]
            splits["levels_start"] += starts[:, LEVELS]
            splits["levels_stop"] += starts[:, LEVELS]
            # Of two complements the first is kept, and the side that missing values avoid reads shorter.
            sides = (splits["missing_left"][:, None] != 0) ^ np.arange(2)
            nodes = ((starts[:, NODES] + splits["left"])[:, None] + sides).ravel()
            paths, trees = paths[inner].repeat(2, axis=0), trees[inner].repeat(2)
            paths[:, step] = (2 * (count + np.arange(len(splits)))[:, None] + sides).ravel()
            count += len(splits)
            found_splits.append(splits)
            found_paths.append(paths)
            found_trees.append(trees)
        splits = np.concatenate(found_splits, dtype=forest.nodes.dtype)
        return cls(splits, forest.levels, np.concatenate(found_paths), np.concatenate(found_trees))

    @classmethod
    def of_conditions(cls, rules: Sequence[Sequence[Condition]]) -> Self:
        """Each condition lists levels, or has one bound."""
        splits, levels = np.zeros(sum(map(len, rules)), NODE), list[int]()
        paths, index = np.full((len(rules), max(map(len, rules), default=1)), NO_STEP), 0
        for path, rule in zip(paths, rules, strict=True):
            for step, condition in enumerate(rule):
                split, is_right = splits[index], condition.low > -np.inf
                split["predictor"], split["missing_left"] = condition.predictor, condition.missing != is_right
                split["threshold"] = min(condition.low if is_right else condition.high, ABOVE_ALL)
                if condition.levels is not None:
                    split["threshold"], split["levels_start"] = np.nan, len(levels)
                    levels += sorted(condition.levels)
                    split["levels_stop"] = len(levels)
                path[step], index = 2 * index + is_right, index + 1
        return cls(splits, np.array(levels, np.int32), paths, np.arange(len(rules)))

    def __len__(self) -> int:
        return len(self.paths)

    @property
    def lengths(self) -> Floats:
        """Of each rule, in conditions."""
        listed = self.splits["levels_stop"] - self.splits["levels_start"]
        of_split = np.array([condition_length(count) for count in range(listed.max(initial=0) + 1)])[listed]
        return np.append(of_split.repeat(2), 0.0)[self.paths].sum(axis=1)

    def take(self, rules: Ints | Bools) -> Self:
        return replace(self, paths=self.paths[rules], trees=self.trees[rules])

    def predictors(self) -> list[set[int]]:
        return [set(self.splits["predictor"][path[path != NO_STEP] // 2].tolist()) for path in self.paths]

    def single_conditions(self, predictors: Sequence[int]) -> Ints:
        """The rules that have one condition, on one of these predictors."""
        is_single = (self.paths[:, 1:] == NO_STEP).all(axis=1)
        return np.flatnonzero(
            is_single & np.isin(self.splits["predictor"][self.paths[:, 0] // 2], predictors)
        )

    def of_minorities(self, bits: Bits, supports: Floats, rows: int) -> tuple[Self, Bits, Floats]:
        """Negate each single condition that most rows meet, so that the intercept is the usual case."""
        is_negated = (supports > 0.5) & (self.paths[:, 1:] == NO_STEP).all(axis=1)
        paths = self.paths.copy()
        paths[is_negated, 0] ^= 1
        bits[is_negated] ^= pack(np.ones(rows, bool))
        return replace(self, paths=paths), bits, np.where(is_negated, 1 - supports, supports)

    def bits(self, columns: Floats) -> Bits:
        """Where each rule holds, given predictors of shape (predictors, rows)."""
        everywhere = pack(np.ones(columns.shape[1], bool))
        used = np.unique(self.paths[self.paths != NO_STEP] // 2)
        paths = np.where(
            self.paths == NO_STEP, NO_STEP, 2 * used.searchsorted(self.paths // 2) + self.paths % 2
        )
        left = np.empty((len(used), len(everywhere)), np.uint64)
        mark_left_rows(self.splits[used], self.levels, columns, left)
        sides = np.empty((2 * len(left) + 1, len(everywhere)), np.uint64)
        sides[:-1:2], sides[1::2], sides[NO_STEP] = left, left ^ everywhere, everywhere
        bits = sides[paths[:, 0]]
        for steps in paths.T[1:]:
            bits &= sides[steps]
        return bits

    def switches(self, directions: Ints) -> tuple[Bools, Bools]:
        """Whether each rule can switch on, and whether off, as predictors move in their `directions`."""
        of_right = np.where(self.splits["threshold"] < ABOVE_ALL, directions[self.splits["predictor"]], 0)
        steps = np.append(of_right[:, None] * [-1, 1], 0)[self.paths]
        return steps.max(axis=1) > 0, steps.min(axis=1) < 0


def distinct_rules(bits: Bits, rows: int) -> Ints:
    """The rules that are not constant, and neither repeat nor complement an earlier one."""
    without_first_row = bits ^ (bits[:, :1] & ONE) * pack(np.ones(rows, bool))
    _, firsts = np.unique(without_first_row.view(f"V{8 * bits.shape[1]}").ravel(), return_index=True)
    return np.sort(firsts[counts(without_first_row)[firsts] > 0])
