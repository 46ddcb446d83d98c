"""One set of training rows with its own rules, and the models that each selector makes of them."""

from typing import NamedTuple

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.rules.design import Fit
from ftree_cli.rules.forward import ForwardSelection
from ftree_cli.rules.lasso import ROUGH, Convergence, solve, strength_of_first_entry
from ftree_cli.rules.pool import Pool
from ftree_cli.rules.problems import Gram, problem_for
from ftree_cli.rules.training import TrainingSet
from ftree_cli.sampling import Fold, Sampler, enough_folds

FOLDS = 5
MOST_FORWARD_TERMS = 100  # unless the user allows more
# A large table needs only some of its folds.
ENOUGH_HELD_OUT = 4000  # groups, as is the next
ENOUGH_OF_A_CLASS = 500
WARM_START_STEP = 0.5  # the ratio of one penalty to the last


class Hyperparameters(NamedTuple):
    """How to make a model, in terms that mean the same in every fold."""

    selector: str  # lasso, linear (the lasso without rules), relaxed or forward
    strength: float  # of the penalty that the weights are fitted under
    source: "Hyperparameters | None" = (
        None  # the lasso model that is relaxed, or that forward selection imitates
    )
    size: int = 0  # this and the next are for forward selection
    swaps: bool = False


def groups_per_stratum(sampler: Sampler, strata: Ints) -> Ints:
    return np.bincount(np.unique(strata * sampler.group_count + sampler.groups) // sampler.group_count)


def validation_folds(sampler: Sampler, strata: Ints, rng: np.random.Generator) -> list[Fold]:
    rarest = groups_per_stratum(sampler, strata).min()
    share = max(ENOUGH_HELD_OUT / sampler.group_count, ENOUGH_OF_A_CLASS / rarest)
    return enough_folds(sampler.folds(FOLDS, rng, strata), share * sampler.rows)


class FoldSolver:
    """Without a fold, this is the final fit, on all rows."""

    def __init__(self, training: TrainingSet, fold: Fold | None, rng: np.random.Generator) -> None:
        rows, self.held_out = fold or Fold(np.arange(training.sampler.rows), np.empty(0, np.int64))
        self.pool = Pool.of(training, rows, rng)
        self.fits: dict[Hyperparameters, Fit] = {}
        self._loss, self._held_loss = training.loss.take(rows), training.loss.take(self.held_out)
        self._held_design = self.pool.design_at(training, self.held_out)
        self._gram = Gram(self.pool.design)
        self._problem = problem_for(self._loss, self._gram)
        self._constant = Fit.constant(self._loss.baseline())
        self._latest = {"lasso": self._constant}
        self._most_terms = max(training.settings.max_terms or 0, MOST_FORWARD_TERMS)
        self._forward: ForwardSelection | None = None

    def strongest_penalty(self) -> float:
        return strength_of_first_entry(self._problem, self._constant, self.pool.penalty)

    def attempt(self, parameters: Hyperparameters) -> Floats:
        """Make a model and return the held-out rows' losses. Ask for each selector's small models first."""
        start = self._latest.get(parameters.selector, self._constant)
        among: Ints | None = None
        if parameters.selector == "linear":
            among = np.arange(len(self.pool.design.dense))
        elif parameters.source is not None:
            among = self._terms_for(parameters, self.fits[parameters.source])
            start = self.fits[parameters.source] if parameters.selector == "relaxed" else start.within(among)
        fit = (
            self._constant if parameters.strength == np.inf else self._solve(parameters, start, ROUGH, among)
        )
        self.fits[parameters] = self._latest[parameters.selector] = fit
        return self._held_loss.errors(self.held_scores(parameters))

    def reach(self, parameters: Hyperparameters) -> Fit:
        """Make one model, with no more of the lasso's path than it takes to converge."""
        if parameters.source is not None:
            self.reach(parameters.source)
        else:
            strength = self.strongest_penalty()
            while (strength := strength * WARM_START_STEP) > parameters.strength:
                self.attempt(parameters._replace(strength=strength))
        self.attempt(parameters)
        return self.fits[parameters]

    def held_scores(self, parameters: Hyperparameters) -> Floats:
        return self._held_design.scores(self.fits[parameters])

    def refined(self, parameters: Hyperparameters, convergence: Convergence) -> Fit:
        """The same terms with more exact weights."""
        fit = self.fits[parameters]
        return self._solve(parameters, fit, convergence, fit.terms) if fit.size else self._constant

    def _solve(
        self, parameters: Hyperparameters, start: Fit, convergence: Convergence, among: Ints | None
    ) -> Fit:
        return solve(self._problem, start, self.pool.penalty.times(parameters.strength), convergence, among)

    def _terms_for(self, parameters: Hyperparameters, source: Fit) -> Ints:
        if parameters.selector == "relaxed":
            return source.terms
        if self._forward is None:
            # A large model's scores hold little noise, and are on the scale where terms add up.
            scores, signs = self.pool.design.scores(source), self.pool.penalty.signs
            self._forward = ForwardSelection(self._gram, scores, signs, self._most_terms)
        return self._forward.grow_to(parameters.size, parameters.swaps)
