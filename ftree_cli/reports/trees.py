"""One tree of a model, as tables of nodes, members and leaves."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ftree_cli.conditions import Condition, rule_text
from ftree_cli.data import Floats, Ints, Predictors
from ftree_cli.errors import UsageError, setting
from ftree_cli.models.trees import TreeLearner
from ftree_cli.tables.writer import Cells, Coded, Columns
from ftree_cli.threads import blocks
from ftree_cli.trees.nodes import LEAF, Tree
from ftree_cli.trees.paths import last_conditions, node_paths, node_rules
from ftree_cli.trees.routing import find_leaves


@dataclass(frozen=True)
class TreeView:
    model: TreeLearner
    number: int = 0

    @cached_property
    def tree(self) -> Tree:
        return self.model.forest.trees()[self.number]

    @cached_property
    def paths(self) -> dict[int, str]:
        return node_paths(self.tree)

    @cached_property
    def values(self) -> Floats:
        return self.model.averager.node_values(self.tree)

    @cached_property
    def sizes(self) -> list[int]:
        return (self.tree.nodes["stop"] - self.tree.nodes["start"]).tolist()

    @cached_property
    def conditions(self) -> dict[int, Condition]:
        """Each node's last step, without the binary noise of a midpoint (0.30000000000000004)."""
        return self._rounded_conditions(14)

    @cached_property
    def _drawn_conditions(self) -> dict[int, Condition]:
        return self._rounded_conditions(6)

    def _rounded_conditions(self, digits: int) -> dict[int, Condition]:
        """Rounded as far as each split's members allow. They mention gaps only if training had any."""
        rows, exact = self.model.data.predictors.values, last_conditions(self.tree, self.model.schema.columns)
        gappy, rounded = set(np.flatnonzero(np.isnan(rows).any(axis=0))), {}
        for parent in self.paths:
            for node in self.children(parent):
                step = exact[node]
                values = rows[self.tree.members_of(parent), step.predictor]
                low, high = (_rounded(bound, values, digits) for bound in (step.low, step.high))
                rounded[node] = replace(
                    step, low=low, high=high, missing=step.missing and step.predictor in gappy
                )
        return rounded

    @cached_property
    def rules(self) -> list[str]:
        return [rule_text(rule, self.model.schema.columns) for rule in node_rules(self.tree, self.conditions)]

    def children(self, node: int) -> tuple[int, ...]:
        left = int(self.tree.nodes["left"][node])
        return () if self.tree.nodes["predictor"][node] == LEAF else (left, left + 1)

    def step_text(self, node: int) -> str:
        return rule_text([self._drawn_conditions[node]], self.model.schema.columns) if node else "all"

    def find(self, path: str) -> int:
        for node, known in self.paths.items():
            if known == path.lower():
                return node
        raise UsageError(
            f"{setting('node')} {path}: this tree has no such node. A path is 0, then l or r per step."
        )

    def largest_splits(self, leaves: int, through: int = 0) -> set[int]:
        """The splits to draw when only `leaves` leaves fit, plus those on the path to the node `through`."""
        splits = sorted(
            (node for node in self.paths if self.children(node)), key=lambda node: -self.sizes[node]
        )
        on_the_way = {node for node in splits if self.paths[through].startswith(self.paths[node])}
        return set(splits[: leaves - 1]) | on_the_way

    def node_table(self) -> Columns:
        order, columns = list(self.paths), self.model.schema.columns
        nodes = self.tree.nodes[order]
        predictors, thresholds, categories = [], np.full(len(order), np.nan), []
        for row, node in enumerate(nodes):
            column = None if node["predictor"] == LEAF else columns[node["predictor"]]
            predictors.append(column and column.name)
            left = []
            if column and column.levels:
                passes = self.conditions[node["left"]].holds(np.arange(len(column.levels), dtype=np.float64))
                left = [column.levels[level] for level in np.flatnonzero(passes)]
            elif column:
                thresholds[row] = node["threshold"]
            categories.append("|".join(left) or None)
        return {
            "path": list(self.paths.values()),
            "n": nodes["stop"] - nodes["start"],
            "cost": nodes["cost"],
            "predictor": predictors,
            "threshold": thresholds,
            "left_categories": categories,
            "rule": [self.rules[node] or None for node in order],
        }

    def member_table(self, node: int) -> Columns:
        """A leaf's members have no side."""
        rows, ids = np.unique(self.tree.members_of(node)), self.model.data.predictors.ids
        sides = np.full(len(rows), 2)
        for side, child in enumerate(self.children(node)):
            sides[np.isin(rows, self.tree.members_of(child))] = side
        return {"id": [ids[row] for row in rows], "side": Coded(sides, ["left", "right", None])}

    def leaf_table(self, predictors: Predictors, explained: bool = False) -> Columns:
        trees = slice(self.number, self.number + 1)
        leaves = find_leaves(self.model.forest, trees, predictors.values, 1)[0]
        table: dict[str, Cells] = {
            "id": predictors.ids,
            "leaf": Coded(leaves, [self.paths[node] for node in range(len(self.paths))]),
        }
        return (
            table | {"n": np.array(self.sizes)[leaves], "rule": Coded(leaves, self.rules)}
            if explained
            else table
        )


def neighbour_table(
    heaviest: Callable[[Floats, int], tuple[Ints, Floats]],
    training_ids: Sequence[str],
    predictors: Predictors,
    count: int,
) -> Iterator[Columns]:
    """`heaviest(rows, count)` gives each row's `count` nearest training rows, and their weights."""
    count = min(count, len(training_ids))
    for block in blocks(len(predictors.ids), 200_000 // count + 1):
        neighbours, weights = heaviest(predictors.values[block], count)
        rows, ranks = np.nonzero(weights)
        yield {
            "id": Coded(rows, predictors.ids[block]),
            "rank": ranks + 1,
            "neighbour": Coded(neighbours[rows, ranks], training_ids),
            "weight": weights[rows, ranks],
        }


def _rounded(threshold: float, values: Floats, digits: int) -> float:
    short = float(f"{threshold:.{digits}g}")
    is_same = short == threshold or ((values < short) == (values < threshold)).all()
    return short if is_same else _rounded(threshold, values, digits + 1)
