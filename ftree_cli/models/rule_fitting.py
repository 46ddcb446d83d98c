"""Fits a RuleFit model to a data set, and reports how well it validated."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from ftree_cli.data import Dataset, Schema
from ftree_cli.models.rule_families import check_settings, with_family
from ftree_cli.models.rules import RuleLearner, expected_values
from ftree_cli.rules.design import Fit
from ftree_cli.rules.lasso import FINE
from ftree_cli.rules.pool import Pool
from ftree_cli.rules.selection import BUDGETS, Trial, Validation, choose
from ftree_cli.rules.settings import MOST_TERMS, Family, RuleSettings
from ftree_cli.rules.targets import Targets, encode
from ftree_cli.rules.task import Task
from ftree_cli.trees.nodes import Forest

STAGES = 3  # candidates, the lasso, the other selectors


@dataclass(frozen=True)
class Validated:
    """How a model of some size did on held-out rows."""

    size: int
    selector: str
    scores: dict[str, float]


@dataclass(frozen=True)
class RuleFitting:
    model: RuleLearner
    chosen: Validated
    by_budget: list[Validated]  # what other values of --max-terms would give
    candidates: int
    folds: int
    held_out: int


def fit_rules(
    data: Dataset,
    settings: RuleSettings,
    family: Family | None = None,
    given_trees: Forest | None = None,
    jobs: int = 1,
    advance: Callable[[int], None] = lambda _: None,
) -> RuleFitting:
    """`advance` hears of each of the STAGES as it ends."""
    data, family = with_family(data, family)
    check_settings(data, family, settings)
    targets = encode(data.responses, family, keep_points=bool(settings.monotone))
    task = Task(data.predictors, targets.loss, settings, given_trees)
    validation = Validation(task, jobs)
    advance(1)
    trials = validation.trials(advance)
    chosen = choose(trials, settings.max_terms or MOST_TERMS)
    fit = validation.final.refined(chosen.recipe, FINE)
    selector = "skope" if settings.select == "skope" else chosen.recipe.selector
    recorded = asdict(settings) | {"selected_by": selector, "from_model": given_trees is not None}
    model = _in_user_units(fit, validation.final.pool, task, targets, data.schema, family, recorded)

    def validated(trial: Trial) -> Validated:
        size = fit.size if trial is chosen else trial.size
        name = "skope" if settings.select == "skope" else trial.recipe.selector
        return Validated(size, name, _scores(trial, validation, targets, data, family))

    by_budget = [validated(trial) for trial in _worthwhile(trials, chosen)]
    candidates, folds = len(validation.final.pool.design) - 1, len(validation.folds)
    return RuleFitting(model, validated(chosen), by_budget, candidates, folds, len(validation.held_out))


def _worthwhile(trials: Sequence[Trial], chosen: Trial) -> list[Trial]:
    """The choices under a range of budgets, each better than the smaller ones."""
    by_size = {trial.size: trial for trial in [*(choose(trials, budget) for budget in BUDGETS), chosen]}
    kept: list[Trial] = []
    for _, trial in sorted(by_size.items()):
        if not kept or trial is chosen or trial.error < kept[-1].error:
            kept.append(trial)
    return kept


def _scores(
    trial: Trial, validation: Validation, targets: Targets, data: Dataset, family: Family
) -> dict[str, float]:
    rows = validation.held_out
    if family in ("binomial", "multinomial"):
        predicted = expected_values(validation.held_scores(trial).T, family).argmax(axis=1)
        accuracy = data.responses[0].values[rows, predicted].mean()
        return {"log_loss": trial.error, "accuracy": float(accuracy)}
    loss, left_out = targets.loss.take(rows), targets.left_out[rows].mean()
    constant = np.broadcast_to(targets.loss.baseline()[:, None], loss.targets.shape)
    total = loss.errors(constant).mean() + left_out
    explained = 1 - (trial.error + left_out) / total if total > 0 else 0.0
    return {"r2" if family == "gaussian" else "deviance_explained": float(explained)}


def _in_user_units(
    fit: Fit,
    pool: Pool,
    task: Task,
    targets: Targets,
    schema: Schema,
    family: Family,
    settings: dict[str, Any],
) -> RuleLearner:
    design, first_rule = pool.design.take(fit.terms), len(pool.design.dense)
    linear, rules = fit.terms[1 : len(design.dense)] - 1, fit.terms[len(design.dense) :] - first_rule
    terms = [
        *(task.linear_terms[index] for index in linear),
        *(task.writer.rule(pool.candidates, index) for index in rules),
    ]
    _, centres, scales = task.standardised
    squares = design.squares()[1:]
    supports = squares[len(linear) :]
    effects = fit.weights.T @ targets.basis
    if family == "multinomial":  # adding one number to every class changes nothing
        effects -= effects.mean(axis=1, keepdims=True)
    slopes = effects[1 : len(design.dense)]
    slopes /= scales[linear, None]
    model = RuleLearner(
        schema=schema,
        family=family,
        terms=tuple(terms),
        intercept=targets.offset + effects[0] - centres[linear] @ slopes,
        effects=effects[1:],
        means=np.r_[centres[linear], supports],
        deviations=np.r_[
            np.sqrt(squares[: len(linear)]) * scales[linear], np.sqrt(supports * (1 - supports))
        ],
        scales=targets.scales,
        settings=settings,
    )
    order = np.argsort(-model.term_importance(), kind="stable")
    return replace(
        model,
        terms=tuple(terms[index] for index in order),
        effects=model.effects[order],
        means=model.means[order],
        deviations=model.deviations[order],
    )
