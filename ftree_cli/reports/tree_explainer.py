"""Explains trees and forests."""

from collections.abc import Iterable
from dataclasses import dataclass

from ftree_cli.data import Floats, Ints, Predictors
from ftree_cli.errors import UsageError
from ftree_cli.models.learner import Importance
from ftree_cli.models.tree_importance import tree_importance
from ftree_cli.models.trees import TreeLearner
from ftree_cli.reports.explainers import NO_QUERY, Explainer, ImportanceOptions
from ftree_cli.reports.trees import TreeView, neighbour_table
from ftree_cli.tables.writer import Columns
from ftree_cli.trees.neighbours import heaviest_neighbours


@dataclass(frozen=True)
class TreeExplainer:
    trees: TreeLearner

    @property
    def method(self) -> str:
        return (
            "one decision tree" if self.trees.is_single else f"a forest of {self.trees.forest.size:,} trees"
        )

    def reasons(
        self, rows: Predictors, response: str | None, neighbours: int, jobs: int
    ) -> Iterable[Columns]:
        if self.trees.is_single:
            return [TreeView(self.trees).leaf_table(rows, explained=True)]

        def heaviest(values: Floats, count: int) -> tuple[Ints, Floats]:
            return heaviest_neighbours(self.trees.forest, values, count, jobs, self.trees.weights)

        return neighbour_table(heaviest, self.trees.data.predictors.ids, rows, neighbours)

    def query(self) -> str:
        from ftree_cli.reports.sql.trees import tree_query

        if not self.trees.is_single:
            raise UsageError(NO_QUERY)
        return tree_query(self.trees)

    def importance(self, options: ImportanceOptions, jobs: int) -> Importance:
        return tree_importance(
            self.trees, options.method, options.by_time, options.seed, jobs, options.bounds
        )


def explainer(learner: TreeLearner) -> Explainer:
    return TreeExplainer(learner)
