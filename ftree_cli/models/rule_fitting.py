"""Fits a RuleFit model to a data set, and reports how well it validated."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from ftree_cli.curves.description import Description
from ftree_cli.data import Dataset, Floats, Predictor, Schema
from ftree_cli.models import gaps
from ftree_cli.models.learner import HeldOut
from ftree_cli.models.rule_families import check_settings, with_family
from ftree_cli.models.rules import RuleLearner, expected_values
from ftree_cli.rules.design import Fit
from ftree_cli.rules.folds import FoldSolver, Hyperparameters
from ftree_cli.rules.lasso import FINE
from ftree_cli.rules.pool import Pool, at_most
from ftree_cli.rules.row_weights import normalised
from ftree_cli.rules.selection import BUDGETS, Trial, Validation
from ftree_cli.rules.settings import MOST_TERMS, Family, RuleSettings
from ftree_cli.rules.targets import Targets, encode
from ftree_cli.rules.training import GivenTrees, TrainingSet
from ftree_cli.sampling import Fold
from ftree_cli.threads import map_in_order

STAGES = 3  # candidates, the lasso, the other selectors
# A refit only measures errors, which change little beyond these sizes.
MOST_REFITTED_ROWS = 40_000
MOST_REBOOSTED_ROWS = 2500


@dataclass(frozen=True)
class Validated:
    """How a model of some size did on held-out rows."""

    size: int
    selector: str
    scores: dict[str, float]


@dataclass(frozen=True)
class RuleFitting:
    learner: RuleLearner
    data: Dataset
    descriptions: dict[str, Description]
    chosen: Validated
    by_budget: list[Validated]  # what other limits on the terms would give
    candidates: int
    cross_validated: HeldOut
    training: TrainingSet
    targets: Targets
    parameters: Hyperparameters

    def held_out(self, jobs: int) -> HeldOut:
        return self.cross_validated

    def predict_folds(self, folds: Sequence[Fold], jobs: int) -> list[Floats]:
        """Rules and linear terms are made anew in each fold. The selector and its penalty are kept."""

        def predict(number: int) -> Floats:
            rng, fold = np.random.default_rng([self.training.settings.seed, number]), folds[number]
            rows = at_most(MOST_REFITTED_ROWS, fold.training, self.training.sampler, rng)
            training = replace(self.training.take(rows), most_boosted_rows=MOST_REBOOSTED_ROWS)
            solver = FoldSolver(training, None, rng)
            fit, family = solver.reach(self.parameters), self.learner.family
            learner = _in_user_units(fit, solver.pool, training, self.targets, self.data.schema, family, {})
            return learner.predict(self.data.predictors.values[fold.held_out], 1)

        return list(map_in_order(predict, range(len(folds)), jobs))


def fit_rules(
    data: Dataset,
    settings: RuleSettings,
    family: Family | None = None,
    given_trees: GivenTrees | None = None,
    jobs: int = 1,
    advance: Callable[[int], None] = lambda _: None,
) -> RuleFitting:
    """`advance` hears of each of the STAGES as it ends."""
    data, family = with_family(data, family)
    check_settings(data, family, settings)
    descriptions = gaps.described(data, jobs)
    whole = gaps.completed(data, descriptions, jobs)
    targets = encode(whole, family, bool(settings.monotone), normalised(data.predictors.weights))
    training = TrainingSet(data.predictors, targets.loss, settings, given_trees)
    validation = Validation(training, jobs)
    advance(1)
    trials = validation.trials(advance)
    chosen = validation.choose(trials, settings.max_terms or MOST_TERMS)
    fit = validation.final.refined(chosen.parameters, FINE)
    selector = "skope" if settings.select == "skope" else chosen.parameters.selector
    recorded = asdict(settings) | {"selected_by": selector, "from_model": given_trees is not None}
    learner = _in_user_units(fit, validation.final.pool, training, targets, data.schema, family, recorded)

    def validated(trial: Trial) -> Validated:
        size = fit.size if trial is chosen else trial.size
        name = "skope" if settings.select == "skope" else trial.parameters.selector
        return Validated(size, name, _scores(trial, validation, targets, data, family))

    order = np.argsort(validation.held_out)
    scores = validation.held_scores(chosen).T[order] @ targets.basis + targets.offset
    return RuleFitting(
        learner=_without_unused_levels(learner),
        data=data,
        descriptions=descriptions,
        chosen=validated(chosen),
        by_budget=[validated(trial) for trial in _worthwhile(validation, trials, chosen)],
        candidates=len(validation.final.pool.design) - 1,
        cross_validated=HeldOut(validation.held_out[order], expected_values(scores, family)),
        training=training,
        targets=targets,
        parameters=chosen.parameters,
    )


def _without_unused_levels(learner: RuleLearner) -> RuleLearner:
    """Levels can be names of people or places, which a shared model should not hold for nothing."""
    used = set(learner.used_predictors)
    columns = tuple(
        column if index in used or not column.levels else Predictor(column.name, "category", ())
        for index, column in enumerate(learner.schema.columns)
    )
    return replace(learner, schema=replace(learner.schema, columns=columns))


def _worthwhile(validation: Validation, trials: Sequence[Trial], chosen: Trial) -> list[Trial]:
    """The choices under a range of budgets, each better than the smaller ones."""
    choices = [*(validation.choose(trials, budget) for budget in BUDGETS), chosen]
    by_size = {trial.size: trial for trial in choices}
    kept: list[Trial] = []
    for _, trial in sorted(by_size.items()):
        if not kept or trial is chosen or trial.error < kept[-1].error:
            kept.append(trial)
    return kept


def _scores(
    trial: Trial, validation: Validation, targets: Targets, data: Dataset, family: Family
) -> dict[str, float]:
    rows, loss = validation.held_out, validation.held_loss
    if family in ("binomial", "multinomial"):
        predicted = expected_values(validation.held_scores(trial).T, family).argmax(axis=1)
        accuracy = loss.mean(data.responses[0].values[rows, predicted])
        return {"log_loss": trial.error, "accuracy": float(accuracy)}
    left_out = float(loss.mean(targets.left_out[rows]))
    constant = np.broadcast_to(targets.loss.baseline()[:, None], loss.targets.shape)
    total = loss.mean_error(constant) + left_out
    explained = 1 - (trial.error + left_out) / total if total > 0 else 0.0
    return {"r2" if family == "gaussian" else "deviance_explained": float(explained)}


def _in_user_units(
    fit: Fit,
    pool: Pool,
    training: TrainingSet,
    targets: Targets,
    schema: Schema,
    family: Family,
    settings: dict[str, Any],
) -> RuleLearner:
    design, first_rule = pool.design.take(fit.terms), len(pool.design.dense)
    linear, rules = fit.terms[1 : len(design.dense)] - 1, fit.terms[len(design.dense) :] - first_rule
    terms = [
        *(training.linear_terms[index] for index in linear),
        *(training.writer.rule(pool.candidates, index) for index in rules),
    ]
    _, centres, scales = training.standardised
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
    return model.by_importance()
