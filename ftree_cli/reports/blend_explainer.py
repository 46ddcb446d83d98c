"""Explains a blend by both of its parts, each counted by its share."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from ftree_cli.data import Floats, Ints, Predictors
from ftree_cli.errors import UsageError
from ftree_cli.models.blend import BlendLearner
from ftree_cli.models.learner import Importance
from ftree_cli.models.tree_importance import from_rises, point_weights, tree_importance
from ftree_cli.models.trees import TreeLearner
from ftree_cli.reports.explainers import NO_QUERY, Explainer, ImportanceOptions
from ftree_cli.reports.trees import neighbour_table
from ftree_cli.tables.writer import Columns
from ftree_cli.trees.neighbours import heaviest_neighbours

# Each part offers this many times the rows asked for, since a row can rank low in both yet high in their sum.
CANDIDATES = 5


@dataclass(frozen=True)
class BlendExplainer:
    blend: BlendLearner
    method = "a blend of a random forest and a Gaussian process"

    @property
    def trees(self) -> TreeLearner:
        return self.blend.forest

    def reasons(
        self, rows: Predictors, response: str | None, neighbours: int, jobs: int
    ) -> Iterable[Columns]:
        forest, names = self.blend.forest, list(self.blend.schema.grids)
        share = self.blend.shares[names.index(response)] if response else self.blend.shares.mean()

        def heaviest(values: Floats, count: int) -> tuple[Ints, Floats]:
            offered = CANDIDATES * count
            forest_rows, by_forest = heaviest_neighbours(forest.forest, values, offered, jobs, forest.weights)
            process_rows, by_process = self.blend.process.influences(values, offered, jobs)
            weights = np.hstack([(1 - share) * by_forest, share * by_process])
            return _largest_sums(np.hstack([forest_rows, process_rows]), weights, count)

        return neighbour_table(heaviest, forest.data.predictors.ids, rows, neighbours)

    def query(self) -> str:
        raise UsageError(NO_QUERY)

    def importance(self, options: ImportanceOptions, jobs: int) -> Importance:
        """Permutation importance blends both parts. Other methods, and stretches, use the forest alone."""
        forest, shares = self.blend.forest, self.blend.shares
        by_forest = tree_importance(
            forest, options.method, options.by_time, options.seed, jobs, options.bounds
        )
        if options.method not in (None, "permutation") or options.bounds is not None:
            return by_forest
        sets = list(forest.schema.inputs.values())
        rises = self.blend.process.permutation_rises(
            sets, forest.data.outcomes(), point_weights(forest), options.seed, jobs
        )
        by_process = from_rises(rises, forest, options.by_time)
        widths = [len(grid) for grid in forest.schema.grids.values()]
        share = shares.repeat(widths) if options.by_time else shares.mean()
        errors = None
        if by_forest.standard_error is not None and by_process.standard_error is not None:
            errors = (1 - share) * by_forest.standard_error + share * by_process.standard_error
        values = (1 - share) * by_forest.values + share * by_process.values
        return Importance("rise in held-out squared error", values, errors)


def _largest_sums(indices: Ints, weights: Floats, count: int) -> tuple[Ints, Floats]:
    """In each row, add up the weights of equal indices, and keep the largest sums above 0."""
    order = np.argsort(indices, axis=1, kind="stable")
    indices, weights = np.take_along_axis(indices, order, axis=1), np.take_along_axis(weights, order, axis=1)
    is_first = np.diff(indices, axis=1, prepend=-1) != 0
    sums = np.zeros(weights.shape)
    sums[is_first] = np.add.reduceat(weights.ravel(), np.flatnonzero(is_first))
    order = np.argsort(-sums, axis=1, kind="stable")[:, :count]
    return np.take_along_axis(indices, order, axis=1), np.take_along_axis(sums.clip(0), order, axis=1)


def explainer(learner: BlendLearner) -> Explainer:
    return BlendExplainer(learner)
