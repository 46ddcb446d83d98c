"""Fits a RuleFit model to a data set, and keeps its cross-validation for the summary and the bands."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

import numpy as np

from ftree_cli.curves.description import Description
from ftree_cli.data import Dataset, Floats, Predictor
from ftree_cli.models import gaps
from ftree_cli.models.learner import HeldOut
from ftree_cli.models.rule_families import check_settings, with_family
from ftree_cli.models.rule_units import in_user_units, observed_outcomes
from ftree_cli.models.rules import RuleLearner
from ftree_cli.models.survival import BaselineHazard
from ftree_cli.rules.cox import Cox
from ftree_cli.rules.folds import BUDGETS, FoldSolver
from ftree_cli.rules.proposals import at_most
from ftree_cli.rules.row_weights import normalised
from ftree_cli.rules.selection import Trial, Validation
from ftree_cli.rules.settings import Family, RuleSettings
from ftree_cli.rules.stability import stabilities
from ftree_cli.rules.targets import Targets, encode
from ftree_cli.rules.training import GivenTrees, TrainingSet
from ftree_cli.sampling import Fold
from ftree_cli.threads import map_in_order

STAGES = 3  # candidates, the lasso, the other selectors
# A refit only measures errors, which change little beyond these sizes.
MOST_REFITTED_ROWS = 40_000
MOST_REBOOSTED_ROWS = 2500


class Alternative(NamedTuple):
    """What another limit on the terms would give."""

    size: int
    selector: str
    is_chosen: bool
    held_out: HeldOut


@dataclass(frozen=True)
class RuleFitting:
    learner: RuleLearner
    data: Dataset
    descriptions: dict[str, Description]
    training: TrainingSet
    targets: Targets
    validation: Validation
    trials: list[Trial]
    chosen: Trial

    def held_out(self, jobs: int) -> HeldOut:
        return self._held_out(self.chosen)

    def alternatives(self) -> Iterator[Alternative]:
        """The choices under a range of limits, each better than the smaller ones, and the model itself."""
        choices = [*(self.validation.choose(self.trials, limit) for limit in BUDGETS), self.chosen]
        least_error = np.inf
        for size, trial in sorted({trial.size: trial for trial in choices}.items()):
            if (is_chosen := trial is self.chosen) or trial.error < least_error:
                least_error = trial.error
                size = len(self.learner.terms) if is_chosen else size  # refining can drop a term
                selector = _selector(trial, self.training.settings)
                yield Alternative(size, selector, is_chosen, self._held_out(trial))

    def predict_folds(self, folds: Sequence[Fold], jobs: int) -> list[Floats]:
        """Rules and linear terms are made anew in each fold. The selector and its penalty are kept."""

        def predict(number: int) -> Floats:
            rng, fold = np.random.default_rng([self.training.settings.seed, number]), folds[number]
            rows = at_most(MOST_REFITTED_ROWS, fold.training, self.training.sampler, rng)
            training = replace(self.training.take(rows), most_boosted_rows=MOST_REBOOSTED_ROWS)
            terms = FoldSolver(training, None, rng).reach(self.chosen.parameters).alone()
            learner = in_user_units(terms, training, self.targets, self.data, self.learner.family)
            rates = learner.predict(self.data.predictors.values[fold.held_out], 1)
            return self.data.predictors.exposed(rates, fold.held_out)

        return list(map_in_order(predict, range(len(folds)), jobs))

    def _held_out(self, trial: Trial) -> HeldOut:
        order = np.argsort(self.validation.held_out)
        scores = self.validation.held_scores(trial).T[order] @ self.targets.basis + self.targets.offset
        rows = self.validation.held_out[order]
        return HeldOut(rows, self.data.predictors.exposed(self.learner.expected_values(scores), rows))


def fit_rules(
    data: Dataset,
    settings: RuleSettings,
    family: Family | None = None,
    given_trees: GivenTrees | None = None,
    jobs: int = 1,
    advance: Callable[[int], None] = lambda _: None,
) -> RuleFitting:
    """`advance(1)` is called as each of the STAGES ends."""
    data, family = with_family(data, family, settings.positive)
    check_settings(data, family, settings)
    descriptions = gaps.described(data, jobs)
    whole = gaps.completed(data, descriptions, jobs)
    targets = encode(whole, family, settings, normalised(data.predictors.weights))
    training = TrainingSet(data.predictors, targets.loss, settings, given_trees)
    validation = Validation(training, jobs)
    advance(1)
    trials = validation.trials(advance)
    chosen = validation.choose(trials, settings.max_terms)
    terms = validation.final.refined(chosen.parameters)
    learner = in_user_units(terms, training, targets, data, family)
    origin = {"selected_by": _selector(chosen, settings), "from_model": given_trees is not None}
    learner = replace(
        learner,
        settings=asdict(settings) | origin,
        outcomes=observed_outcomes(learner, whole),
        stabilities=stabilities(terms, validation.lists_of_folds(chosen), data.predictors.values),
    )
    if isinstance(targets.loss, Cox):
        steps = targets.loss.cumulative_hazard(terms.pool.design.scores(terms.fit))
        learner = replace(learner, baseline_hazard=BaselineHazard.thinned(*steps))
    learner = _without_unused_levels(learner.by_importance())
    return RuleFitting(learner, data, descriptions, training, targets, validation, trials, chosen)


def _selector(trial: Trial, settings: RuleSettings) -> str:
    return "skope" if settings.select == "skope" else trial.parameters.selector


def _without_unused_levels(learner: RuleLearner) -> RuleLearner:
    """Drop the levels of unused predictors, which can be private, such as names of people or places."""
    used = set(learner.used_predictors)
    columns = tuple(
        column if index in used or not column.levels else Predictor(column.name, "category", ())
        for index, column in enumerate(learner.schema.columns)
    )
    return replace(learner, schema=replace(learner.schema, columns=columns))
