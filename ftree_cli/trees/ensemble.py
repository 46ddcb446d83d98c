"""Grows trees on samples of the rows: one on all of them, or many on bootstrap samples."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ftree_cli.data import Dataset, Floats, Ints
from ftree_cli.sampling import Sampler
from ftree_cli.threads import blocks, map_in_order
from ftree_cli.trees.batches import GrownTree, grow_batch
from ftree_cli.trees.components import column_means, summarise
from ftree_cli.trees.cost import Cost
from ftree_cli.trees.criteria import error_values
from ftree_cli.trees.custom import CustomCost
from ftree_cli.trees.grower import Grower
from ftree_cli.trees.node_costs import fill_costs
from ftree_cli.trees.nodes import ROW, Forest, Tree
from ftree_cli.trees.squares import SquaresCost
from ftree_cli.trees.weights import or_ones, relative_weights, weights_within
from ftree_cli.trees.workspace import Limits, SortedPredictors, Workspace

# Fewer trees than this would not repay the projection of their curves.
FEWEST_PROJECTED_TREES = 16


@dataclass(frozen=True)
class GrowthSetup:
    """All that a thread or a remote worker needs to grow any tree of an ensemble."""

    cost: Cost
    predictors: SortedPredictors
    profiles: Floats  # what a category's many levels are ranked by; empty when there is no such category
    limits: Limits
    seed: int
    sampler: Sampler
    weights: Floats | None  # from `relative_weights`
    training: Ints | None = None  # for a fold, the only rows that its trees may draw

    @classmethod
    def of(cls, cost: Cost, data: Dataset, limits: Limits, seed: int) -> Self:
        weights = relative_weights(data.predictors.weights)
        predictors = SortedPredictors.of(data.predictors.values, data.predictors.level_counts, weights)
        setup = cls(cost, predictors, np.empty((0, 1)), limits, seed, Sampler.of(data.predictors), weights)
        if predictors.has_many_levels:
            return setup.ranking_by(summarise(error_values(data.responses, weights), weights))
        return setup

    @property
    def rows(self) -> int:
        return self.predictors.columns.shape[1]

    def ranking_by(self, summary: Floats) -> Self:
        """Rank levels by this short summary of each row's response."""
        profiles = np.ascontiguousarray(summary - column_means(summary, self.fold_weights))
        return replace(self, profiles=profiles / (np.abs(profiles).max() or 1.0))

    @property
    def fold_weights(self) -> Floats | None:
        """The weights, with 0 outside the training rows."""
        if self.training is None:
            return self.weights
        return weights_within(self.training, None, self.rows) if self.weights is None else self.weights

    def within(self, training: Ints) -> Self:
        weights = None if self.weights is None else weights_within(training, self.weights, self.rows)
        return replace(self, training=training, weights=weights)

    def screened(self, trees: int = 1, jobs: int = 1) -> Self:
        """The same `trees` sooner, where the cost allows it, but without exact gains or any node costs."""
        if not isinstance(self.cost, SquaresCost) or self.limits.screen:
            return self
        cost = self.cost.screened(trees >= FEWEST_PROJECTED_TREES, jobs)
        return replace(self, cost=cost, limits=self.limits._replace(screen=True))

    def with_costs(self, trees: Sequence[Tree], jobs: int) -> Forest:
        """Join trees that this setup grew, and give their nodes the costs that a screen left out."""
        forest = Forest.of(trees, jobs)
        if isinstance(self.cost, SquaresCost) and self.limits.screen:
            fill_costs(forest, self.cost.values, or_ones(self.weights, self.rows), jobs)
        return forest


# Takes a setup and batches of tree numbers, and yields what `grow_bootstrapped` gives for each, in order.
Executor = Callable[[GrowthSetup, Sequence[range]], Iterable[list[GrownTree]]]


def on_threads(jobs: int) -> Executor:
    return lambda setup, batches: map_in_order(lambda batch: grow_bootstrapped(setup, batch), batches, jobs)


def grow_ensemble(setup: GrowthSetup, numbers: range, executor: Executor) -> Iterator[GrownTree]:
    # Batches are small, to keep every thread busy, but a few trees share the cost of a large workspace.
    size = min(len(numbers) // 4, 25, max(60_000 // setup.rows, min(len(numbers) // 32, 4)))
    for batch in executor(setup, [numbers[block] for block in blocks(len(numbers), max(size, 1))]):
        yield from batch


def grow_bootstrapped(setup: GrowthSetup, numbers: range) -> list[GrownTree]:
    """Each tree depends on the setup's seed and its own number alone."""
    sampler = setup.sampler if setup.training is None else setup.sampler.take(setup.training)
    randoms = [np.random.default_rng([setup.seed, number]) for number in numbers]
    samples = [sampler.bootstrap(random) for random in randoms]
    return _grow_on(setup, samples, [int(random.integers(1, 2**31)) for random in randoms])


def grow_single(setup: GrowthSetup, keep_rivals: bool = False) -> GrownTree:
    """A tree on every training row."""
    seed = 0 if setup.limits.mtry >= len(setup.predictors.columns) else setup.seed + 1
    return _grow_on(setup, 1, [seed], keep_rivals)[0]


def _grow_on(
    setup: GrowthSetup, samples: list[Ints] | int, seeds: list[int], keep_rivals: bool = False
) -> list[GrownTree]:
    """`samples` says how often each tree draws each training row."""
    draws = np.zeros((len(seeds), setup.rows), ROW)
    draws[:, slice(None) if setup.training is None else setup.training] = samples
    cost = setup.cost.with_own_scratch()
    if isinstance(cost, CustomCost):
        cost.min_bucket = setup.limits.min_bucket
    work = Workspace.of(setup.predictors, setup.limits, setup.profiles, keep_rivals, setup.sampler.groups)
    grower = Grower.of(cost, setup.predictors, work)
    return grow_batch(grower, setup.limits, draws, seeds, or_ones(setup.weights, setup.rows))
