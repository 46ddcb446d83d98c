"""From data and the user's wishes to a tree model: defaults, pilots, growth and pruning."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np

from ftree_cli.data import Dataset, Floats
from ftree_cli.memory import require_memory
from ftree_cli.models import gaps
from ftree_cli.models.tree_validation import Refitter, TreeFitting
from ftree_cli.models.trees import TreeLearner, TreeSettings
from ftree_cli.trees import importance
from ftree_cli.trees.batches import GrownTree
from ftree_cli.trees.components import summarise
from ftree_cli.trees.criteria import Criterion, build_cost, error_values, squared_cost
from ftree_cli.trees.ensemble import Executor, GrowthSetup, grow_ensemble, grow_single, on_threads
from ftree_cli.trees.names import MAX_DEPTH, MOST_DEFAULT_TREES
from ftree_cli.trees.nodes import NODE, ROW, Forest
from ftree_cli.trees.pruning import cross_validate, prune
from ftree_cli.trees.sizing import fewest_trees, useful_trees
from ftree_cli.trees.tuning import Tuning, tune
from ftree_cli.trees.weights import relative_weights
from ftree_cli.trees.workspace import Limits

SINGLE_MIN_SPLIT = 20
SINGLE_CP = 0.005


@dataclass(frozen=True)
class TreeOptions:
    """What the user asked for. None leaves a setting to its default, or to the pilots."""

    criterion: Criterion
    type: Literal["single", "bagging", "randomforest"] = "single"
    trees: int | None = None
    mtry: int | Literal["auto"] | None = None
    min_split: int | None = None
    min_bucket: int | None = None
    max_depth: int = MAX_DEPTH
    cp: float | Literal["auto"] | None = None
    shrink: float | None = None
    stretch: float | None = None
    seed: int = 1


def fit_trees(
    data: Dataset,
    options: TreeOptions,
    jobs: int,
    executor: Executor | None = None,
    advance: Callable[[int], None] = lambda trees: None,
) -> TreeFitting:
    """An ensemble grows on `executor`, by default on threads, and tells `advance` of each tree."""
    descriptions = gaps.described(data, jobs)
    whole = gaps.completed(data, descriptions, jobs)
    setup = _setup(whole, options, jobs)
    if options.type == "single":
        fitting = _fit_single(setup, whole, options, jobs)
    else:
        fitting = _fit_ensemble(setup, whole, options, jobs, executor or on_threads(jobs), advance)
    return replace(
        fitting, learner=replace(fitting.learner, data=data, descriptions=descriptions, filled=whole)
    )


def refitting(learner: TreeLearner, jobs: int) -> TreeFitting | None:
    """For a learner from a file. None for a single tree whose cost needs a file that the model lacks."""
    data, settings = learner.whole_curves(), learner.settings
    criterion = settings.criterion()
    if criterion is None and learner.is_single:
        return None
    cost = build_cost(criterion or Criterion("sse"), data, learner.weights, jobs, quietly=True)
    setup = GrowthSetup.of(cost, data, settings.limits(), settings.seed)
    return TreeFitting(learner, Refitter(data, criterion, setup))


def _fit_single(setup: GrowthSetup, data: Dataset, options: TreeOptions, jobs: int) -> TreeFitting:
    tree, _, rivals = grow_single(setup, keep_rivals=True)
    refitter, limits, table, fold_trees = Refitter(data, options.criterion, setup), setup.limits, None, []
    if options.cp == "auto" and refitter.folds:
        fold_trees = refitter.single_trees(refitter.folds, jobs, needs_costs=True)
        targets = error_values(data.responses, setup.weights)
        table = cross_validate(
            tree, Forest.of(fold_trees), data.predictors.values, targets, setup.sampler, setup.weights
        )
        limits = limits._replace(cp=float(table.cp[table.best]))
        tree, is_kept = prune(tree, limits.cp)
        rivals, fold_trees = rivals[is_kept], [prune(fold_tree, limits.cp)[0] for fold_tree in fold_trees]
    sensitivity = importance.sensitivity(tree, rivals, setup.weights)
    learner = TreeLearner(data, _settings(options, Tuning(limits)), Forest.of([tree]), sensitivity, rivals)
    return TreeFitting(learner, refitter, pruning=table, pruned_folds=fold_trees)


def _fit_ensemble(
    setup: GrowthSetup,
    data: Dataset,
    options: TreeOptions,
    jobs: int,
    executor: Executor,
    advance: Callable[[int], None],
) -> TreeFitting:
    summary = cache(lambda: summarise(error_values(data.responses, setup.weights), setup.weights))
    choice, tuned = _run_pilots(setup, data, options, summary, jobs)
    setup, settings = replace(setup, limits=choice.limits), _settings(options, choice)
    count = options.trees or fewest_trees(setup.rows)
    screened, grown = setup.screened(count, jobs), list[GrownTree]()

    def grow_to(count: int) -> None:
        _require_room(setup, count)
        for each in grow_ensemble(screened, range(len(grown), count), executor):
            grown.append(each)
            advance(1)

    grow_to(count)
    if options.trees is None and count < MOST_DEFAULT_TREES:
        first = [each.tree for each in grown]
        grow_to(useful_trees(first, data.predictors.values, summary(), settings.shrink, setup.weights, jobs))
        advance(MOST_DEFAULT_TREES - len(grown))
    # A predictor is drawn at a random share of the nodes, so its mean there estimates its mean at all.
    gains, nodes = (sum(each.tallies[field] for each in grown) for field in ("gain", "nodes"))
    forest = screened.with_costs([each.tree for each in grown], jobs)
    learner = TreeLearner(data, settings, forest, gains / np.maximum(nodes, 1))
    return TreeFitting(learner, Refitter(data, options.criterion, setup), tuned)


def _require_room(setup: GrowthSetup, trees: int) -> None:
    """The trees are held twice while they are joined. A bootstrap sample holds 63% of the rows."""
    most_nodes = min(2 * 0.65 * setup.rows / setup.limits.min_bucket, 2.0 ** (setup.limits.max_depth + 1))
    per_tree = most_nodes * NODE.itemsize + setup.rows * ROW().itemsize
    require_memory(int(2 * trees * per_tree), f"Growing {trees:,} trees on {setup.rows:,} rows")


def _setup(data: Dataset, options: TreeOptions, jobs: int) -> GrowthSetup:
    is_single, width = options.type == "single", len(data.predictors.columns)
    min_split = options.min_split or (SINGLE_MIN_SPLIT if is_single else 2 * (options.min_bucket or 1))
    cp = (SINGLE_CP if is_single else 0.0) if options.cp is None else options.cp
    too_many = 2**31  # more rows than any tree has, and small enough for a kernel's integers
    limits = Limits(
        mtry=min(options.mtry, width) if isinstance(options.mtry, int) else width,
        min_split=min(min_split, too_many),
        min_bucket=min(options.min_bucket or max(round(min_split / 3), 1), too_many),
        max_depth=options.max_depth,
        cp=0.0 if cp == "auto" else float(cp),
    )
    cost = build_cost(options.criterion, data, relative_weights(data.predictors.weights), jobs)
    return GrowthSetup.of(cost, data, limits, options.seed)


def _run_pilots(
    setup: GrowthSetup, data: Dataset, options: TreeOptions, summary: Callable[[], Floats], jobs: int
) -> tuple[Tuning, dict[str, float]]:
    """Return the pilots' choice, and by name the settings in it that are tuned and not neutral."""
    tunes_mtry = options.mtry == "auto" or (options.mtry is None and options.type == "randomforest")
    tunes_leaves = options.min_split is None and options.min_bucket is None
    if not (tunes_mtry or tunes_leaves):
        return Tuning(setup.limits), {}
    targets, trees = summary(), options.trees or MOST_DEFAULT_TREES
    # Whatever the cost, pilots grow on squared errors of a short summary, which is many times quicker.
    pilot = replace(setup, cost=squared_cost(targets)).screened()
    choice = tune(
        pilot, data.predictors.values, targets, trees, mtry=tunes_mtry, leaves=tunes_leaves, jobs=jobs
    )
    choice = choice._replace(limits=choice.limits._replace(screen=False))  # that was the pilots' own cost
    if any(response.grid.kind == "class" for response in data.responses):
        choice = choice._replace(stretch=1.0)  # probabilities must keep adding up to 1
    tuned: dict[str, float] = {"mtry": choice.limits.mtry} if tunes_mtry else {}
    if tunes_leaves:
        tuned["min_bucket"] = choice.limits.min_bucket
    if options.shrink is None and choice.shrink:
        tuned["shrink"] = choice.shrink
    if options.stretch is None and choice.stretch != 1:
        tuned["stretch"] = choice.stretch
    return choice, tuned


def _settings(options: TreeOptions, choice: Tuning) -> TreeSettings:
    criterion, limits = options.criterion, choice.limits
    distance = criterion.distance if isinstance(criterion.distance, str) else None
    return TreeSettings(
        cost=criterion.name,
        type=options.type,
        mtry=limits.mtry,
        min_split=limits.min_split,
        min_bucket=limits.min_bucket,
        max_depth=limits.max_depth,
        cp=limits.cp,
        seed=options.seed,
        shrink=choice.shrink if options.shrink is None else options.shrink,
        stretch=choice.stretch if options.stretch is None else options.stretch,
        arg_step=criterion.arg_step,
        components=criterion.components,
        distance=distance if criterion.name in ("rdist", "wss") else None,
        pruned=options.cp == "auto",
        from_file=distance is None or criterion.function is not None or criterion.sigma_inv is not None,
    )
