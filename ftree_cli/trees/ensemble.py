"""Grows trees on samples of the rows: one on all of them, or many on bootstrap samples."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ftree_cli.data import Dataset, Floats, Ints
from ftree_cli.handles import handle
from ftree_cli.kernels import kernel
from ftree_cli.sampling import Sampler
from ftree_cli.threads import blocks, map_in_order
from ftree_cli.trees.components import column_means, summarise
from ftree_cli.trees.cost import Cost, compiled
from ftree_cli.trees.criteria import error_values
from ftree_cli.trees.custom import CustomCost
from ftree_cli.trees.grower import grow
from ftree_cli.trees.node_costs import fill_costs
from ftree_cli.trees.nodes import ROW, Forest, Nodes, Tree
from ftree_cli.trees.squares import SquaresCost
from ftree_cli.trees.weights import or_ones, relative_weights, weights_within
from ftree_cli.trees.workspace import Limits, SortedPredictors, Workspace

# Fewer trees than this would not repay the projection of their curves.
FEWEST_PROJECTED_TREES = 16
# A bootstrap sample draws all but 0.4% of the rows at most this often.
MOST_USUAL_DRAWS = 4


class GrownTree(NamedTuple):
    tree: Tree
    tallies: NDArray[Any]  # see `Workspace`
    rivals: Nodes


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

    def bootstrap(number: int) -> tuple[Floats, int]:
        random = np.random.default_rng([setup.seed, number])
        return _draws(setup, sampler.bootstrap(random)), int(random.integers(1, 2**31))

    return _grow_on(setup, map(bootstrap, numbers))


def grow_single(setup: GrowthSetup, keep_rivals: bool = False) -> GrownTree:
    """A tree on every training row."""
    seed = 0 if setup.limits.mtry >= len(setup.predictors.columns) else setup.seed + 1
    return _grow_on(setup, [(_draws(setup, 1), seed)], keep_rivals)[0]


def _draws(setup: GrowthSetup, of_training: Ints | int) -> Floats:
    """How often each row of the whole table is drawn."""
    draws = np.zeros(setup.rows)
    draws[slice(None) if setup.training is None else setup.training] = of_training
    return draws


def _grow_on(
    setup: GrowthSetup, samples: Iterable[tuple[Floats, int]], keep_rivals: bool = False
) -> list[GrownTree]:
    """Grow a tree for each pair of draw counts and seed."""
    cost, grower = setup.cost.with_own_scratch(), grow
    if isinstance(cost, CustomCost):
        cost.min_bucket, grower = setup.limits.min_bucket, grow.py_func  # type: ignore[attr-defined]
    else:
        cost = compiled(cost, setup.predictors.has_categories)
    work = Workspace.of(setup.predictors, setup.limits, setup.profiles, keep_rivals, setup.sampler.groups)
    predictors, work = handle(setup.predictors), handle(work)
    ends, weights, grown = np.empty(setup.rows + 1, np.int64), or_ones(setup.weights, setup.rows), []
    for draws, seed in samples:
        count = grower(cost, predictors, draws * weights, setup.limits, seed, work)
        nodes = work.nodes[:count].view(np.uint8).copy().view(work.nodes.dtype)  # bytes copy faster
        tree = Tree(
            nodes,
            work.levels[: work.state["levels_used"]].copy(),
            np.empty(int(draws.sum()) + MOST_USUAL_DRAWS, ROW),
        )
        _repeat_draws(tree, work.order[-1], draws, ends)
        tree = tree._replace(members=tree.members[:-MOST_USUAL_DRAWS])
        grown.append(GrownTree(tree, work.tallies.copy(), work.rivals[:count].copy()))
    return grown


@kernel()
def _repeat_draws(tree: Tree, rows: Ints, draws: Floats, ends: Ints) -> None:
    """List each of the grower's `rows` as often as it was drawn, and point the nodes at that list.

    Every row is first written MOST_USUAL_DRAWS times, which avoids a branch. The list has room for that.
    """
    filled = ends[0] = 0
    for k in range(tree.nodes[0]["stop"]):
        row, count, places = rows[k], int(draws[rows[k]]), tree.members[filled:]
        for draw in range(MOST_USUAL_DRAWS):
            places[draw] = row
        for draw in range(MOST_USUAL_DRAWS, count):
            places[draw] = row
        ends[k + 1] = filled = filled + count
    for index in range(len(tree.nodes)):
        node = tree.nodes[index]
        node["start"], node["stop"] = ends[node["start"]], ends[node["stop"]]
