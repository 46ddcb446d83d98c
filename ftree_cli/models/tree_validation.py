"""Forecasts for rows that a tree model has not seen: out of bag, or from trees grown on folds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ftree_cli.curves.description import Description
from ftree_cli.data import Dataset, Floats, Ints
from ftree_cli.models.learner import HeldOut
from ftree_cli.models.trees import TreeLearner
from ftree_cli.sampling import Fold, enough_folds
from ftree_cli.threads import map_in_order
from ftree_cli.trees.averaging import Averager
from ftree_cli.trees.components import summarise
from ftree_cli.trees.criteria import Criterion, build_cost, error_values, squared_cost
from ftree_cli.trees.ensemble import GrowthSetup, grow_ensemble, grow_single, on_threads
from ftree_cli.trees.nodes import Forest, Tree
from ftree_cli.trees.pruning import PruningTable, prune

FOLDS = 10
# Errors are measured on about this many rows. A single tree gets fewer, as it is refitted for each fold.
CROSS_VALIDATED_ROWS = 1000
OUT_OF_BAG_ROWS = 10_000
# A fold's forest has this share of the trees, and more where its rows are few.
FOLD_TREE_SHARE = 0.1
SMALL_TABLE_ROWS = 200
# A fold finds the directions of its summary from about this many of its rows.
SUMMARY_ROWS = 300


@dataclass(frozen=True)
class Refitter:
    """Grows trees on some of a table's rows. The other rows' responses have no say in them."""

    data: Dataset
    criterion: Criterion | None  # None for an ensemble whose cost came from a file that is now unknown
    setup: GrowthSetup

    @cached_property
    def folds(self) -> list[Fold]:
        return self.setup.sampler.folds(FOLDS, np.random.default_rng(self.setup.seed))

    def single_trees(self, folds: Sequence[Fold], jobs: int, needs_costs: bool) -> list[Tree]:
        whole = self._screened

        def grow_on(fold: Fold) -> Tree:
            setup = self._with_own_cost(whole.within(fold.training))
            if setup.predictors.has_many_levels:
                setup = setup.ranking_by(self._summary(setup))
            tree = grow_single(setup).tree
            return setup.with_costs([tree], 1).trees()[0] if needs_costs else tree

        return list(map_in_order(grow_on, folds, jobs))

    def forest(self, fold: Fold, trees: int, jobs: int) -> Forest:
        """A squared cost grows on a short summary, as pilots do. A `cp` is a share of the whole cost."""
        setup = self.setup.within(fold.training)
        summary = self._summary(setup)
        if self.criterion is None or (self.criterion.name in ("sse", "l2square") and not setup.limits.cp):
            setup = replace(setup, cost=squared_cost(summary)).screened()
        else:
            setup = self._with_own_cost(self._screened.within(fold.training))
        grown = grow_ensemble(setup.ranking_by(summary), range(trees), on_threads(jobs))
        return Forest.of([result.tree for result in grown])

    @cached_property
    def _screened(self) -> GrowthSetup:
        return self.setup.screened()

    def _with_own_cost(self, setup: GrowthSetup) -> GrowthSetup:
        if self.criterion is None or not self.criterion.learns_transform(self.data):
            return setup
        cost = build_cost(self.criterion, self.data, setup.fold_weights, 1, quietly=True)
        return replace(setup, cost=cost, limits=setup.limits._replace(screen=False)).screened()

    def _summary(self, setup: GrowthSetup) -> Floats:
        weights = setup.fold_weights
        assert weights is not None and setup.training is not None
        values, sampled = error_values(self.data.responses, weights), np.zeros(len(weights))
        rows = setup.training[:: len(setup.training) // SUMMARY_ROWS + 1]
        sampled[rows] = weights[rows]
        return summarise(values, sampled)


@dataclass(frozen=True)
class TreeFitting:
    """A fitted tree model, with what it takes to grow it again on folds."""

    learner: TreeLearner
    refitter: Refitter
    tuned: dict[str, float] = field(default_factory=dict)  # the settings that pilots chose
    pruning: PruningTable | None = None
    pruned_folds: Sequence[Tree] = ()  # the trees of the folds that chose the pruning

    @property
    def data(self) -> Dataset:
        return self.learner.data

    @property
    def descriptions(self) -> dict[str, Description]:
        return self.learner.descriptions

    def held_out(self, jobs: int, every_row: bool = False) -> HeldOut:
        """Out of bag, or for a single tree cross-validated. A large table gives only some of its rows."""
        if self.learner.is_single:
            return self._cross_validated(jobs, every_row)
        values = self.data.predictors.values
        rows: Ints = np.arange(len(values))
        if len(rows) > OUT_OF_BAG_ROWS and not every_row:
            random = np.random.default_rng(self.learner.settings.seed)
            rows = np.sort(random.choice(rows, OUT_OF_BAG_ROWS, replace=False))
        forecasts = self.learner.averager.predict_out_of_bag(values, jobs, rows)
        is_left_out = ~np.isnan(forecasts[:, 0])
        return HeldOut(rows[is_left_out], forecasts if is_left_out.all() else forecasts[is_left_out])

    def predict_folds(self, folds: Sequence[Fold], jobs: int) -> list[Floats]:
        if self.learner.is_single:
            forests = [Forest.of([tree]) for tree in self._single_trees(folds, jobs)]
        else:
            forests = [self.refitter.forest(fold, self._fold_forest_size(fold), jobs) for fold in folds]
        return [self._predict(forest, fold, jobs) for forest, fold in zip(forests, folds, strict=True)]

    def regrown(self, fold: Fold, jobs: int) -> Forest:
        """As many trees as the learner has, grown on the fold's training rows."""
        if self.learner.is_single:
            return Forest.of(self._single_trees([fold], jobs))
        return self.refitter.forest(fold, self.learner.forest.size, jobs)

    def trees_with_rows_left_out(self, jobs: int) -> Averager:
        """The ensemble itself. A single tree leaves out no row, so the trees of its folds stand in."""
        if not self.learner.is_single or not self.refitter.folds:
            return self.learner.averager
        trees = self.pruned_folds or self._single_trees(self.refitter.folds, jobs)
        return replace(self.learner.averager, forest=Forest.of(trees))

    def _cross_validated(self, jobs: int, every_row: bool) -> HeldOut:
        folds = self.refitter.folds
        if not folds:
            return HeldOut(np.empty(0, np.int64), np.empty((0, self.learner.schema.width)))
        folds = folds if every_row else enough_folds(folds, CROSS_VALIDATED_ROWS)
        trees = self.pruned_folds or self._single_trees(folds, jobs)
        rows = np.sort(np.concatenate([fold.held_out for fold in folds]))
        forecasts = np.empty((len(rows), self.learner.schema.width))
        for fold, tree in zip(folds, trees, strict=False):
            forecasts[np.searchsorted(rows, fold.held_out)] = self._predict(Forest.of([tree]), fold, jobs)
        return HeldOut(rows, forecasts)

    def _single_trees(self, folds: Sequence[Fold], jobs: int) -> list[Tree]:
        settings = self.learner.settings
        trees = self.refitter.single_trees(folds, jobs, needs_costs=settings.pruned)
        return [prune(tree, settings.cp)[0] for tree in trees] if settings.pruned else trees

    def _fold_forest_size(self, fold: Fold) -> int:
        share = FOLD_TREE_SHARE * (2 if len(fold.training) < SMALL_TABLE_ROWS else 1)
        trees = self.learner.forest.size
        return min(trees, max(round(share * trees), 20))

    def _predict(self, forest: Forest, fold: Fold, jobs: int) -> Floats:
        averager = self.learner.averager_within(forest, fold.training)
        return averager.predict(self.data.predictors.values[fold.held_out], jobs)
