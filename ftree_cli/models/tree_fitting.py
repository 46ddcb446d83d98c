"""From data and the user's wishes to a tree model: defaults, pilots, growth and pruning."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ftree_cli.data import Dataset
from ftree_cli.memory import require_memory
from ftree_cli.models import gaps
from ftree_cli.models.tree_validation import Refitter, TreeFitting
from ftree_cli.models.trees import TreeLearner, TreeSettings
from ftree_cli.trees import importance
from ftree_cli.trees.components import summarise
from ftree_cli.trees.criteria import Criterion, build_cost, error_values, squared_cost
from ftree_cli.trees.ensemble import Executor, GrowthSetup, grow_ensemble, grow_single, on_threads
from ftree_cli.trees.names import DEFAULT_TREES, MAX_DEPTH
from ftree_cli.trees.nodes import NODE, ROW, Forest
from ftree_cli.trees.pruning import cross_validate, prune
from ftree_cli.trees.tuning import Hyperparameters, tune
from ftree_cli.trees.weights import relative_weights
from ftree_cli.trees.workspace import Limits

SINGLE_MIN_SPLIT = 20
SINGLE_CP = 0.005


@dataclass(frozen=True)
class TreeOptions:
    """What the user asked for. None leaves a setting to its default, or to the pilots."""

    criterion: Criterion
    type: Literal["single", "bagging", "randomforest"] = "single"
    trees: int = DEFAULT_TREES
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
    learner = TreeLearner(
        data, _settings(options, Hyperparameters(limits)), Forest.of([tree]), sensitivity, rivals
    )
    return TreeFitting(learner, refitter, pruning=table, pruned_folds=fold_trees)


def _fit_ensemble(
    setup: GrowthSetup,
    data: Dataset,
    options: TreeOptions,
    jobs: int,
    executor: Executor,
    advance: Callable[[int], None],
) -> TreeFitting:
    choice, tuned = _run_pilots(setup, data, options, jobs)
    setup = replace(setup, limits=choice.limits)
    most_nodes = min(1.3 * setup.rows / choice.limits.min_bucket, 2.0 ** (options.max_depth + 1))
    per_tree = most_nodes * NODE.itemsize + setup.rows * ROW().itemsize
    require_memory(
        int(2 * options.trees * per_tree), f"Growing {options.trees:,} trees on {setup.rows:,} rows"
    )
    trees, (gains, tried) = [], np.zeros((2, len(data.predictors.columns)))
    for grown in grow_ensemble(setup.screened(), options.trees, executor):
        trees.append(grown.tree)
        gains += grown.sensitivity[0]
        tried += grown.sensitivity[1]
        advance(1)
    # A predictor is drawn at a random share of the nodes, so its mean there estimates its mean at all.
    learner = TreeLearner(data, _settings(options, choice), Forest.of(trees), gains / np.maximum(tried, 1))
    return TreeFitting(learner, Refitter(data, options.criterion, setup), tuned)


def _setup(data: Dataset, options: TreeOptions, jobs: int) -> GrowthSetup:
    is_single, width = options.type == "single", len(data.predictors.columns)
    min_split = options.min_split or (SINGLE_MIN_SPLIT if is_single else 2 * (options.min_bucket or 1))
    cp = (SINGLE_CP if is_single else 0.0) if options.cp is None else options.cp
    too_many = 2**31  # rows for any tree, and still an integer to a kernel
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
    setup: GrowthSetup, data: Dataset, options: TreeOptions, jobs: int
) -> tuple[Hyperparameters, dict[str, float]]:
    """Also name the settings that they chose, but for those left at a neutral value."""
    tunes_mtry = options.mtry == "auto" or (options.mtry is None and options.type == "randomforest")
    tunes_leaves = options.min_split is None and options.min_bucket is None
    if not (tunes_mtry or tunes_leaves):
        return Hyperparameters(setup.limits), {}
    targets = summarise(error_values(data.responses, setup.weights), setup.weights)
    # Whatever the cost, pilots grow on squared errors of a short summary, which is many times quicker.
    pilot = replace(setup, cost=squared_cost(targets)).screened()
    choice = tune(
        pilot, data.predictors.values, targets, options.trees, mtry=tunes_mtry, leaves=tunes_leaves, jobs=jobs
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


def _settings(options: TreeOptions, choice: Hyperparameters) -> TreeSettings:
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
