"""One set of training rows with its own rules, and the models that each selector makes of them."""

from typing import NamedTuple

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.rules.design import Fit
from ftree_cli.rules.forward import ForwardSelection
from ftree_cli.rules.lasso import FINE, ROUGH, solve, strength_of_first_entry
from ftree_cli.rules.pool import Pool
from ftree_cli.rules.problems import Gram, problem_for
from ftree_cli.rules.proposals import at_most, proposed_pool
from ftree_cli.rules.sharp_cuts import sharpened
from ftree_cli.rules.short_lists import ShortLists
from ftree_cli.rules.training import Rows, TrainingSet
from ftree_cli.sampling import Fold, Sampler, enough_folds

FOLDS = 5
MOST_FORWARD_TERMS = 100  # unless the user allows more
MOST_SEARCHED_TERMS = 50
MOST_SEARCHED_ROWS = 8000
BUDGETS = (1, 2, 3, 5, 7, 10, 14, 20, 28, 40, 55, 75, 100, 150, 200, 300, 500, 1000)
# A large table needs only some of its folds.
ENOUGH_HELD_OUT = 4000  # groups, as is the next
ENOUGH_OF_A_CLASS = 500
# A searched list's weights are fitted to outcomes that have moved this far toward the long model's forecasts.
# That lowers their variance as a penalty would, without pulling them toward 0.
LONG_MODEL_SHARE = 0.5
WARM_START_STEP = 0.5  # the ratio of one penalty to the last


class Hyperparameters(NamedTuple):
    """How to make a model, in terms that mean the same in every fold."""

    selector: str  # lasso, linear (the lasso on the plainest terms), relaxed, forward or search
    strength: float  # of the penalty that the weights are fitted under
    # The lasso model that is relaxed, or those whose mean forward selection or the search imitates.
    sources: tuple[Hyperparameters, ...] = ()
    size: int = 0  # for forward selection and the search
    swaps: bool = False  # for forward selection


class TermList(NamedTuple):
    """A model: weights for some of a pool's terms."""

    pool: Pool
    fit: Fit

    def alone(self) -> TermList:
        """With a pool of just those terms."""
        return TermList(self.pool.take(self.fit.terms), Fit(np.arange(len(self.fit.terms)), self.fit.weights))


def groups_per_stratum(sampler: Sampler, strata: Ints) -> Ints:
    return np.bincount(np.unique(strata * sampler.group_count + sampler.groups) // sampler.group_count)


def validation_folds(
    sampler: Sampler, strata: Ints, rng: np.random.Generator
) -> tuple[list[Fold], list[Fold]]:
    """The folds that validation needs, and the spare ones."""
    rarest, folds = groups_per_stratum(sampler, strata).min(), sampler.folds(FOLDS, rng, strata)
    share = max(ENOUGH_HELD_OUT / sampler.group_count, ENOUGH_OF_A_CLASS / rarest)
    needed = enough_folds(folds, share * sampler.rows)
    return needed, folds[len(needed) :]


class FoldSolver:
    """Without a fold, this is the final fit, on all rows."""

    def __init__(self, training: TrainingSet, fold: Fold | None, rng: np.random.Generator) -> None:
        numbers, self.held_out = fold or Fold(np.arange(training.sampler.rows), np.empty(0, np.int64))
        self._rows, self._held_rows, self._rng = Rows(training, numbers), Rows(training, self.held_out), rng
        self.pool, self._is_open = proposed_pool(self._rows, rng)
        self.lists: dict[Hyperparameters, TermList] = {}
        self._held_design = self.pool.design_at(self._held_rows.columns)
        self._gram = Gram(self.pool.design)
        self._problem = problem_for(self._rows.loss, self._gram)
        self._constant = Fit.constant(self._rows.loss.baseline())
        self._latest = {"lasso": self._constant}
        self._most_terms = max(training.settings.max_terms or 0, MOST_FORWARD_TERMS)
        self._forward: ForwardSelection | None = None
        self._short_lists: ShortLists | None = None
        self._shrunk_loss = self._rows.loss

    def strongest_penalty(self) -> float:
        return strength_of_first_entry(self._problem, self._constant, self.pool.penalty)

    def attempt(self, parameters: Hyperparameters) -> Floats:
        """Make a model and return the held-out rows' losses. Ask for each selector's small models first."""
        make = self._searched if parameters.selector == "search" else self._selected
        self.lists[parameters] = self._anchored(make(parameters))
        return self.held_errors(self.held_scores(parameters))

    def reach(self, parameters: Hyperparameters) -> TermList:
        """Make one model, with no more of the lasso's path than it takes to converge."""
        for source in parameters.sources:
            self.reach(source)
        if parameters.selector == "search":
            for size in (size for size in BUDGETS if size < parameters.size):
                self._lists_imitating(parameters).search.grow_to(size)
        elif not parameters.sources:
            strength = self.strongest_penalty()
            while (strength := strength * WARM_START_STEP) > parameters.strength:
                self.attempt(parameters._replace(strength=strength))
        self.attempt(parameters)
        return self.lists[parameters]

    def held_scores(self, parameters: Hyperparameters) -> Floats:
        pool, fit = self.lists[parameters]
        design = self._held_design if pool is self.pool else pool.design_at(self._held_rows.columns)
        return design.scores(fit)

    def held_errors(self, scores: Floats) -> Floats:
        return self._held_rows.loss.errors(scores)

    def refined(self, parameters: Hyperparameters) -> TermList:
        """The same terms with more exact weights."""
        pool, fit = self.lists[parameters].alone()
        if not fit.size:
            return TermList(pool, self._constant)
        problem = problem_for(
            self._shrunk_loss if parameters.selector == "search" else self._rows.loss, Gram(pool.design)
        )
        fit = solve(problem, fit, pool.penalty.times(parameters.strength), FINE)
        return self._anchored(TermList(pool, fit)).alone()

    def _anchored(self, terms: TermList) -> TermList:
        """Where the loss leaves the intercept free, make the mean score 0, so that folds compare."""
        if self._rows.loss.sets_intercept:
            return terms
        (pool, fit), weights = terms, terms.fit.weights.copy()
        weights[:, 0] -= self._rows.loss.mean(pool.design.scores(fit))
        return TermList(pool, Fit(fit.terms, weights))

    def _selected(self, parameters: Hyperparameters) -> TermList:
        if parameters.strength == np.inf:
            return TermList(self.pool, self._constant)
        start = self._latest.get(parameters.selector, self._constant)
        among: Ints | None = None
        if parameters.selector == "linear":
            among = self._plainest_terms()
        elif parameters.selector == "relaxed":
            start = self.lists[parameters.sources[0]].fit
            among = start.terms
        elif parameters.selector == "forward":
            if self._forward is None:
                scores, signs = self._mean_scores(parameters), self.pool.penalty.signs
                self._forward = ForwardSelection(self._gram, scores, signs, self._most_terms)
            among = self._forward.grow_to(parameters.size, parameters.swaps)
            start = start.within(among)
        fit = solve(self._problem, start, self.pool.penalty.times(parameters.strength), ROUGH, among)
        self._latest[parameters.selector] = fit
        return TermList(self.pool, fit)

    def _plainest_terms(self) -> Ints:
        """The intercept, a linear term for each number, and a rule for each predictor with two values."""
        training, candidates = self._rows.training, self.pool.candidates
        flags = [
            predictor
            for predictor, column in enumerate(training.predictors.columns)
            if predictor not in training.linear_terms and len(column.levels) <= 2
        ]
        rules = len(self.pool.design.dense) + candidates.single_conditions(flags)
        return np.r_[np.arange(1 + len(training.linear_terms)), rules]

    def _searched(self, parameters: Hyperparameters) -> TermList:
        lists = self._lists_imitating(parameters)
        lists.search.grow_to(parameters.size)
        pool = lists.pool()
        problem = problem_for(self._shrunk_loss, Gram(pool.design))
        return TermList(pool, solve(problem, self._constant, pool.penalty.times(parameters.strength), FINE))

    def _lists_imitating(self, parameters: Hyperparameters) -> ShortLists:
        if self._short_lists is None:
            numbers, sampler = self._rows.numbers, self._rows.training.sampler
            sample = numbers.searchsorted(at_most(MOST_SEARCHED_ROWS, numbers, sampler, self._rng))
            scores = self._mean_scores(parameters)
            self._shrunk_loss = self._rows.loss.shrunk_toward(scores, LONG_MODEL_SHARE)
            binnings = sharpened(self._rows, *self.lists[parameters.sources[0]], scores)
            self._short_lists = ShortLists(
                self._rows, sample, scores, binnings, self._is_open, MOST_SEARCHED_TERMS
            )
        return self._short_lists

    def _mean_scores(self, parameters: Hyperparameters) -> Floats:
        """A long model's scores hold little noise, and are on the scale where terms add up."""
        return np.mean([self.pool.design.scores(self.lists[each].fit) for each in parameters.sources], axis=0)
