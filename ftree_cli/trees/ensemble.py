"""Grows trees on samples of the rows: one on all of them, many on bootstraps, or one per fold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Dataset, Floats, Ints
from ftree_cli.kernels import kernel
from ftree_cli.threads import blocks, map_in_order
from ftree_cli.trees.components import column_means, summarise
from ftree_cli.trees.cost import MOST_ENUMERATED_LEVELS, Cost
from ftree_cli.trees.criteria import error_values
from ftree_cli.trees.custom import CustomCost
from ftree_cli.trees.grower import grow
from ftree_cli.trees.nodes import ROW, Forest, Nodes, Tree
from ftree_cli.trees.squares import SquaresCost, fill_costs
from ftree_cli.trees.workspace import Limits, SortedPredictors, Workspace

FOLDS = 10


class Grown(NamedTuple):
    tree: Tree
    sensitivity: Floats  # see `Workspace`
    rivals: Nodes


@dataclass(frozen=True)
class Plan:
    """All that a thread or a remote worker needs to grow any tree of an ensemble."""

    cost: Cost
    predictors: SortedPredictors
    profiles: Floats
    limits: Limits
    seed: int

    @classmethod
    def of(cls, cost: Cost, data: Dataset, limits: Limits, seed: int) -> Self:
        predictors = SortedPredictors.of(data.predictors.values, data.predictors.level_counts)
        profiles = np.empty((0, 1))
        if predictors.level_counts.max() >= MOST_ENUMERATED_LEVELS:  # missing values can be one level more
            summary = summarise(error_values(data.responses))
            profiles = np.ascontiguousarray(np.nan_to_num(summary - column_means(summary)))
            profiles /= np.abs(profiles).max() or 1.0
        return cls(cost, predictors, profiles, limits, seed)

    @property
    def rows(self) -> int:
        return self.predictors.columns.shape[1]

    def screened(self) -> Self:
        """The same trees sooner, where the cost allows it, but without exact gains for rival splits."""
        if not isinstance(self.cost, SquaresCost):
            return self
        return replace(self, cost=self.cost.screened(), limits=self.limits._replace(screen=True))


# Takes a plan and batches of tree numbers, and yields what `grow_bootstrapped` gives for each, in order.
Executor = Callable[[Plan, Sequence[range]], Iterable[list[Grown]]]


def on_threads(jobs: int) -> Executor:
    return lambda plan, batches: map_in_order(lambda batch: grow_bootstrapped(plan, batch), batches, jobs)


def grow_ensemble(plan: Plan, trees: int, executor: Executor) -> Iterator[Grown]:
    batch_size = max(1, min(trees // 4, 25, 20_000 // plan.rows))  # small, to keep every thread busy
    for batch in executor(plan, [range(trees)[block] for block in blocks(trees, batch_size)]):
        yield from batch


def grow_bootstrapped(plan: Plan, numbers: range) -> list[Grown]:
    """Each tree depends on the plan's seed and its own number alone."""

    def bootstrap(number: int) -> tuple[Floats, int]:
        random = np.random.default_rng([plan.seed, number])
        counts = np.bincount(random.integers(plan.rows, size=plan.rows), minlength=plan.rows)
        return counts.astype(np.float64), int(random.integers(1, 2**31))

    return grow_on(plan, map(bootstrap, numbers))


def grow_single(plan: Plan) -> Grown:
    return grow_on(plan, [(np.ones(plan.rows), _single_seed(plan))], keep_rivals=True)[0]


def grow_folds(plan: Plan, jobs: int) -> Forest:
    """A tree per fold, grown on the other folds. Its out-of-bag predictions are cross-validated ones."""
    plan, count = plan.screened(), min(FOLDS, plan.rows)
    folds = np.random.default_rng(plan.seed).permutation(plan.rows) % count

    def grow_without(fold: int) -> Tree:
        return grow_on(plan, [((folds != fold).astype(np.float64), _single_seed(plan))])[0].tree

    return Forest.of(list(map_in_order(grow_without, range(count), jobs)))


def grow_on(plan: Plan, samples: Iterable[tuple[Floats, int]], keep_rivals: bool = False) -> list[Grown]:
    """Grow a tree for each pair of row weights and seed."""
    cost, grower = plan.cost.with_own_scratch(), grow
    if isinstance(cost, CustomCost):
        cost.min_bucket, grower = plan.limits.min_bucket, grow.py_func  # type: ignore[attr-defined]
    work = Workspace.of(plan.predictors, plan.limits, plan.profiles, keep_rivals)
    ends, grown = np.empty(plan.rows + 1, np.int64), []
    for weights, seed in samples:
        count = grower(cost, plan.predictors, weights, plan.limits, seed, work)
        nodes = work.nodes[:count].view(np.uint8).copy().view(work.nodes.dtype)  # bytes copy faster
        tree = Tree(nodes, work.levels[: work.state[1]].copy(), np.empty(int(weights.sum()), ROW))
        _list_draws(tree, work.order[-1], weights, ends)
        if isinstance(cost, SquaresCost) and plan.limits.screen:
            fill_costs(tree, cost.values)
        grown.append(Grown(tree, work.sensitivity.copy(), work.rivals[:count].copy()))
    return grown


def _single_seed(plan: Plan) -> int:
    return 0 if plan.limits.mtry >= len(plan.predictors.columns) else plan.seed + 1


@kernel()
def _list_draws(tree: Tree, rows: Ints, weights: Floats, ends: Ints) -> None:
    """List each of the grower's `rows` as often as it was drawn, and point the nodes at that list."""
    filled = ends[0] = 0
    for k in range(tree.nodes[0]["stop"]):
        for _ in range(int(weights[rows[k]])):
            tree.members[filled] = rows[k]
            filled += 1
        ends[k + 1] = filled
    for index in range(len(tree.nodes)):
        node = tree.nodes[index]
        node["start"], node["stop"] = ends[node["start"]], ends[node["stop"]]
