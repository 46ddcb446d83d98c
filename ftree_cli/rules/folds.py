"""One set of training rows with its own rules, and the models that each selector makes of them."""

import math
from typing import NamedTuple

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.rules.design import Fit
from ftree_cli.rules.forward import ForwardSelection
from ftree_cli.rules.lasso import ROUGH, Effort, solve, strength_of_first_entry
from ftree_cli.rules.pool import Pool
from ftree_cli.rules.problems import Gram, problem_for
from ftree_cli.rules.task import Task

FOLDS = 5
MOST_FORWARD_TERMS = 100  # unless the user allows more
# A large table needs only some of its folds.
ENOUGH_HELD_OUT = 4000
ENOUGH_OF_A_CLASS = 500


class Recipe(NamedTuple):
    """How to make a model, in terms that mean the same in every fold."""

    selector: str  # lasso, linear (the lasso without rules), relaxed or forward
    strength: float  # of the penalty that the weights are fitted under
    source: "Recipe | None" = None  # the lasso model that is relaxed, or that forward selection imitates
    size: int = 0  # this and the next are for forward selection
    swaps: bool = False


def held_out_sets(strata: Ints, rng: np.random.Generator) -> list[Ints]:
    shuffled = rng.permutation(len(strata))
    shuffled = shuffled[np.argsort(strata[shuffled], kind="stable")]
    share = max(ENOUGH_HELD_OUT / len(strata), ENOUGH_OF_A_CLASS / np.bincount(strata).min())
    return [np.sort(shuffled[fold::FOLDS]) for fold in range(math.ceil(FOLDS * min(share, 1)))]


class Fold:
    """With no rows held out, this is the final fit."""

    def __init__(self, task: Task, held_out: Ints, rng: np.random.Generator) -> None:
        training = np.delete(np.arange(len(task.predictors.values)), held_out)
        self.held_out, self.pool = held_out, Pool.of(task, training, rng)
        self.fits: dict[Recipe, Fit] = {}
        self._loss, self._held_loss = task.loss.take(training), task.loss.take(held_out)
        self._held_design = self.pool.design_at(task, held_out)
        self._gram = Gram(self.pool.design)
        self._problem = problem_for(self._loss, self._gram)
        self._constant = Fit.constant(self._loss.baseline())
        self._latest = {"lasso": self._constant}
        self._most_terms = max(task.settings.max_terms or 0, MOST_FORWARD_TERMS)
        self._forward: ForwardSelection | None = None

    def strongest_penalty(self) -> float:
        return strength_of_first_entry(self._problem, self._constant, self.pool.penalty)

    def attempt(self, recipe: Recipe) -> Floats:
        """Make a model and return the held-out rows' losses. Ask for each selector's small models first."""
        start = self._latest.get(recipe.selector, self._constant)
        among: Ints | None = None
        if recipe.selector == "linear":
            among = np.arange(len(self.pool.design.dense))
        elif recipe.source is not None:
            among = self._terms_for(recipe, self.fits[recipe.source])
            start = self.fits[recipe.source] if recipe.selector == "relaxed" else start.within(among)
        fit = self._constant if recipe.strength == np.inf else self._solve(recipe, start, ROUGH, among)
        self.fits[recipe] = self._latest[recipe.selector] = fit
        return self._held_loss.errors(self.held_scores(recipe))

    def held_scores(self, recipe: Recipe) -> Floats:
        return self._held_design.scores(self.fits[recipe])

    def refined(self, recipe: Recipe, effort: Effort) -> Fit:
        """The same terms with more exact weights."""
        fit = self.fits[recipe]
        return self._solve(recipe, fit, effort, fit.terms) if fit.size else self._constant

    def _solve(self, recipe: Recipe, start: Fit, effort: Effort, among: Ints | None) -> Fit:
        return solve(self._problem, start, self.pool.penalty.times(recipe.strength), effort, among)

    def _terms_for(self, recipe: Recipe, source: Fit) -> Ints:
        if recipe.selector == "relaxed":
            return source.terms
        if self._forward is None:
            # A large model's scores hold little noise, and are on the scale where terms add up.
            scores, signs = self.pool.design.scores(source), self.pool.penalty.signs
            self._forward = ForwardSelection(self._gram, scores, signs, self._most_terms)
        return self._forward.grow_to(recipe.size, recipe.swaps)
