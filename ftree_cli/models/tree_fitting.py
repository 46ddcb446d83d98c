"""From data and the user's wishes to a tree model: defaults, pilots, growth and pruning."""

import logging
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ftree_cli.data import Dataset
from ftree_cli.errors import setting
from ftree_cli.memory import require_memory
from ftree_cli.models.trees import Settings, TreeLearner
from ftree_cli.trees import importance
from ftree_cli.trees.components import summarise
from ftree_cli.trees.criteria import Criterion, build_cost, error_values, squared_cost
from ftree_cli.trees.ensemble import Executor, Plan, grow_ensemble, grow_folds, grow_single
from ftree_cli.trees.names import DEFAULT_TREES, MAX_DEPTH
from ftree_cli.trees.nodes import NODE, ROW, Forest
from ftree_cli.trees.pruning import PruningTable, cross_validate, prune
from ftree_cli.trees.tuning import Choice, tune
from ftree_cli.trees.workspace import Limits

log = logging.getLogger(__name__)

SINGLE_MIN_SPLIT = 20
SINGLE_CP = 0.005


@dataclass(frozen=True)
class Request:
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


def fit_single(data: Dataset, request: Request, jobs: int) -> tuple[TreeLearner, PruningTable | None]:
    plan = _plan(data, request, jobs)
    grown, table = grow_single(plan), None
    if request.cp == "auto" and plan.rows > 1:
        folds = grow_folds(plan, jobs)
        table = cross_validate(grown.tree, folds, data.predictors.values, error_values(data.responses))
        plan = replace(plan, limits=plan.limits._replace(cp=float(table.cp[table.best])))
        tree, is_kept = prune(grown.tree, plan.limits.cp)
        grown = grown._replace(tree=tree, rivals=grown.rivals[is_kept])
    sensitivity = importance.sensitivity(grown.tree, grown.rivals)
    settings = _settings(request, Choice(plan.limits))
    return TreeLearner(data, settings, Forest.of([grown.tree]), sensitivity, grown.rivals), table


def fit_ensemble(
    data: Dataset, request: Request, jobs: int, executor: Executor, advance: Callable[[int], None]
) -> TreeLearner:
    plan = _plan(data, request, jobs)
    choice = _choose(plan, data, request, jobs)
    most_nodes = min(1.3 * plan.rows / choice.limits.min_bucket, 2.0 ** (request.max_depth + 1))
    per_tree = most_nodes * NODE.itemsize + plan.rows * ROW().itemsize
    require_memory(
        int(2 * request.trees * per_tree), f"Growing {request.trees:,} trees on {plan.rows:,} rows"
    )
    trees, (gains, tried) = [], np.zeros((2, len(data.predictors.columns)))
    for grown in grow_ensemble(replace(plan, limits=choice.limits).screened(), request.trees, executor):
        trees.append(grown.tree)
        gains += grown.sensitivity[0]
        tried += grown.sensitivity[1]
        advance(1)
    # A predictor is drawn at a random share of the nodes, so its mean there estimates its mean at all.
    return TreeLearner(data, _settings(request, choice), Forest.of(trees), gains / np.maximum(tried, 1))


def _plan(data: Dataset, request: Request, jobs: int) -> Plan:
    is_single, width = request.type == "single", len(data.predictors.columns)
    min_split = request.min_split or (SINGLE_MIN_SPLIT if is_single else 2 * (request.min_bucket or 1))
    cp = (SINGLE_CP if is_single else 0.0) if request.cp is None else request.cp
    too_many = 2**31  # rows for any tree, and still an integer to a kernel
    limits = Limits(
        mtry=min(request.mtry, width) if isinstance(request.mtry, int) else width,
        min_split=min(min_split, too_many),
        min_bucket=min(request.min_bucket or max(round(min_split / 3), 1), too_many),
        max_depth=request.max_depth,
        cp=0.0 if cp == "auto" else float(cp),
    )
    cost = build_cost(request.criterion, data, jobs)
    return Plan.of(cost, data, limits, request.seed)


def _choose(plan: Plan, data: Dataset, request: Request, jobs: int) -> Choice:
    tunes_mtry = request.mtry == "auto" or (request.mtry is None and request.type == "randomforest")
    tunes_leaves = request.min_split is None and request.min_bucket is None
    if not (tunes_mtry or tunes_leaves):
        return Choice(plan.limits)
    targets = summarise(error_values(data.responses))
    # Whatever the cost, pilots grow on squared errors of a short summary, which is many times quicker.
    pilot = replace(plan, cost=squared_cost(targets)).screened()
    choice = tune(
        pilot, data.predictors.values, targets, request.trees, mtry=tunes_mtry, leaves=tunes_leaves, jobs=jobs
    )
    if any(response.grid.kind == "class" for response in data.responses):
        choice = choice._replace(stretch=1.0)  # probabilities must keep adding up to 1
    settings = _settings(request, choice)
    chosen = [f"{setting('mtry')} {settings.mtry}"] if tunes_mtry else []
    if tunes_leaves:
        chosen += [f"{setting('min_bucket')} {settings.min_bucket}"]
        chosen += [f"{setting('shrink')} {settings.shrink:g}"] if settings.shrink else []
        chosen += [f"{setting('stretch')} {settings.stretch:g}"] if settings.stretch != 1 else []
    log.info(f"Pilot forests chose {' '.join(chosen)}")
    return choice


def _settings(request: Request, choice: Choice) -> Settings:
    criterion, limits = request.criterion, choice.limits
    distance = criterion.distance if isinstance(criterion.distance, str) else None
    return Settings(
        cost=criterion.name,
        type=request.type,
        mtry=limits.mtry,
        min_split=limits.min_split,
        min_bucket=limits.min_bucket,
        max_depth=limits.max_depth,
        cp=limits.cp,
        seed=request.seed,
        shrink=choice.shrink if request.shrink is None else request.shrink,
        stretch=choice.stretch if request.stretch is None else request.stretch,
        arg_step=criterion.arg_step,
        components=criterion.components,
        distance=distance if criterion.name in ("rdist", "wss") else None,
        pruned=request.cp == "auto",
        from_file=distance is None or criterion.function is not None or criterion.sigma_inv is not None,
    )
