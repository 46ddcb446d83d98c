"""Chooses the selector and the number of terms by cross-validation, with the rules regrown in each fold."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.rules.folds import (
    BUDGETS,
    MOST_FORWARD_TERMS,
    MOST_SEARCHED_TERMS,
    FoldSolver,
    Hyperparameters,
    TermList,
    groups_per_stratum,
    validation_folds,
)
from ftree_cli.rules.proposals import at_most
from ftree_cli.rules.row_weights import weighted
from ftree_cli.rules.settings import MOST_TERMS
from ftree_cli.rules.training import TrainingSet
from ftree_cli.sampling import Fold
from ftree_cli.threads import map_in_order

PATH_STEP = 0.75  # the ratio of one penalty to the last
PATH_BATCH = 3  # steps between looks at the validation error
MOST_BATCHED_TERMS = 100  # beyond, each step takes longer than all before it
WEAKEST_PENALTY = 1e-4  # as a share of the strongest
PATIENCE = ((3, 10), (1, 30))  # so many steps without progress, if they bring so many terms
LEAST_PROGRESS = 0.005  # as a share of the error
NEGLIGIBLE = 1e-5  # of a constant's error
LINEAR_REACH = 1.5  # times the lasso's error
RELAXATION, SEARCH_RELAXATION = 0.5, 0.15  # of the penalty, for refits
MOST_RELAXED_TERMS = 60
USUAL_SEARCHED_TERMS = 28  # unless the user allows more
# By default a term must lower the error by this share of the geometric mean of the explained and the
# unexplained error, which suits weak signals and strong ones. A shorter list still wins if it is behind the
# best by less than so many standard errors of their difference.
LEAST_GAIN_PER_TERM, STANDARD_ERRORS = 0.00125, 0.5
DRAWN_TERM_COST = 1.25  # beside a searched term: rules from random trees are longer, and vary with the seed
# A large table is validated on few folds. To measure stability it gets this many, of at most so many rows.
FEWEST_COMPARED_FOLDS, MOST_SPARE_ROWS = 3, 6000
MOST_SWAPPED_TERMS = 20  # beyond, swaps gain little for their time


class Trial(NamedTuple):
    parameters: Hyperparameters
    size: int  # the terms of its model on all rows
    errors: Floats  # of every held-out row
    error: float  # their weighted mean


class Validation:
    """The folds and the final fit advance in step, side by side on threads."""

    def __init__(self, training: TrainingSet, jobs: int) -> None:
        self._training, self._settings, self._jobs = training, training.settings, jobs
        self._can_search = training.settings.terms != "linear" and training.given_trees is None
        seeds = np.random.SeedSequence(training.settings.seed)
        strata = training.loss.strata()
        # Rules for a lone group of one of two classes would memorise it, and no fold could tell.
        self._can_validate = strata.max() != 1 or groups_per_stratum(training.sampler, strata).min() > 1
        needed, self._spare_folds = validation_folds(training.sampler, strata, np.random.default_rng(seeds))
        folds = [None, *needed]
        starts = zip(folds, map(np.random.default_rng, seeds.spawn(len(folds))), strict=True)
        self.final, *self.folds = map_in_order(lambda start: FoldSolver(training, *start), starts, jobs)
        self.held_out = np.concatenate([fold.held_out for fold in self.folds])
        self.held_loss = training.loss.take(self.held_out)
        self._held_sampler = training.sampler.take(self.held_out)

    def held_scores(self, trial: Trial) -> Floats:
        return np.hstack([fold.held_scores(trial.parameters) for fold in self.folds])

    def lists_of_folds(self, trial: Trial) -> list[TermList]:
        """The terms that the trial's settings give in each fold."""

        def of_spare(number: int) -> TermList:
            rng, sampler = np.random.default_rng([self._settings.seed, number]), self._training.sampler
            rows = at_most(MOST_SPARE_ROWS, self._spare_folds[number].training, sampler, rng)
            return FoldSolver(self._training, Fold(rows, rows[:0]), rng).reach(trial.parameters)

        wanted = min(FEWEST_COMPARED_FOLDS - len(self.folds), len(self._spare_folds)) if trial.size else 0
        lists = [fold.lists[trial.parameters] for fold in self.folds]
        return [each.alone() for each in (*lists, *map_in_order(of_spare, range(wanted), self._jobs))]

    def trials(self, advance: Callable[[int], None]) -> list[Trial]:
        """Every model that the settings allow. The first has no terms."""
        select, limit = self._settings.select, self._settings.max_terms
        path = self._lasso_path()
        teachers: tuple[Trial, ...] = (_best(path),)
        if select in ("auto", "search") and self._settings.terms == "both":
            linear = self._linear_path(_best(path))
            path, teachers = path + linear, self._teachers(_best(path), linear)
        advance(1)
        trials = path if select in ("auto", "lasso", "skope") else path[:1]
        searches = select == "search" or (select == "auto" and self._can_search)
        grid = []
        if searches:
            grid += _search_grid(teachers, limit)
        if select == "relaxed" or (select == "auto" and not searches):
            grid += _relaxed_grid(path, limit or (MOST_RELAXED_TERMS if select == "auto" else MOST_TERMS))
        if select in ("auto", "forward"):
            searched = max((each.size for each in grid), default=0) if searches else 0
            grid += [each for each in _forward_grid(teachers, limit) if each.size > searched]
        trials = trials + self._attempt(grid)
        advance(1)
        return trials

    def _teachers(self, lasso: Trial, linear: list[Trial]) -> tuple[Trial, ...]:
        """The long models for short lists to imitate: the best lasso, the best linear one, or both."""
        if not linear:
            return (lasso,)
        pair, errors = (lasso, _best(linear)), []
        for fold in self.folds:
            mean_scores = np.mean([fold.held_scores(each.parameters) for each in pair], axis=0)
            errors.append(fold.held_errors(mean_scores))
        return pair if self.held_loss.mean(np.concatenate(errors)) < _best(pair).error else (_best(pair),)

    def choose(self, trials: Sequence[Trial], most_terms: int | None) -> Trial:
        """The best model within a limit. Without one, the shortest that cannot be told from the best."""
        best = self._best_within(trials, most_terms or MOST_TERMS)
        if most_terms or not best.size:
            return best

        def is_within_noise(trial: Trial) -> bool:
            noise = self._held_sampler.standard_error(trial.errors - best.errors, self.held_loss.row_weights)
            return trial.error <= best.error + STANDARD_ERRORS * float(noise)

        def charged_error(trial: Trial) -> float:
            cost = 1.0 if trial.parameters.selector in ("search", "linear") else DRAWN_TERM_COST
            return trial.error + charge * cost * trial.size

        charge = LEAST_GAIN_PER_TERM * math.sqrt(max(best.error, 0.0) * (trials[0].error - best.error))
        candidates = [trial for trial in trials if 0 < trial.size <= best.size]
        by_size = sorted(candidates, key=lambda trial: (trial.size, trial.error))
        cheapest = min(by_size, key=charged_error)
        return next(trial for trial in by_size if trial is cheapest or is_within_noise(trial))

    def _best_within(self, trials: Sequence[Trial], most_terms: int) -> Trial:
        """The best once its terms are charged for, if it clearly beats a constant."""
        constant, sampler, row_weights = trials[0], self._held_sampler, self.held_loss.row_weights
        shares = np.bincount(sampler.groups, weighted(np.ones(sampler.rows), row_weights)) / sampler.rows
        groups = 1 / float(shares @ shares)  # Kish's effective number
        # A share of the error. With few groups its least value is noisy, and a term can fit a single group.
        charge = min(max(0.3 / groups, 5e-5), 5e-4 * min(sampler.rows / sampler.group_count, 4))
        allowed, floor = [trial for trial in trials if trial.size <= most_terms], NEGLIGIBLE * constant.error
        best = min(allowed, key=lambda trial: (trial.error + floor) * (1 + charge * trial.size))
        standard_error = sampler.standard_error(constant.errors - best.errors, row_weights)
        return best if constant.error - best.error > standard_error else constant

    def _lasso_path(self) -> list[Trial]:
        """Weaken the penalty until the validation error has turned."""
        strongest = strength = self.final.strongest_penalty() if self._can_validate else 0.0
        path = self._attempt([Hyperparameters("lasso", np.inf)])
        limit = self._settings.max_terms or 0
        while strength > WEAKEST_PENALTY * strongest and path[-1].size < MOST_TERMS and not _has_turned(path):
            # Short steps let the lasso use all of a small budget.
            is_tight = path[-1].size <= limit and self._settings.select in ("lasso", "relaxed", "skope")
            steps = PATH_BATCH if path[-1].size < MOST_BATCHED_TERMS else 1
            strengths = strength * (PATH_STEP ** (0.25 if is_tight else 1)) ** np.arange(1, steps + 1)
            path += self._attempt([Hyperparameters("lasso", each) for each in strengths.tolist()])
            strength = path[-1].parameters.strength
        return path

    def _linear_path(self, rival: Trial) -> list[Trial]:
        """The lasso on linear terms and flags alone, if it comes close.

        Rules overfit the rows that they were grown on, so the lasso prefers them even to true linear effects.
        """
        if not rival.size:
            return []
        probe = self._attempt([Hyperparameters("linear", rival.parameters.strength)])
        if probe[0].error > LINEAR_REACH * rival.error:
            return []
        strengths = [rival.parameters.strength * 0.6**step for step in (-3, -2, -1, 1, 2, 3, 4)]
        return probe + self._attempt([Hyperparameters("linear", strength) for strength in strengths])

    def _attempt(self, grid: Sequence[Hyperparameters]) -> list[Trial]:
        def attempt_all(fold: FoldSolver) -> list[Floats]:
            return [fold.attempt(parameters) for parameters in grid]

        by_fold = list(map_in_order(attempt_all, [self.final, *self.folds], self._jobs))
        errors = [np.concatenate(parts) for parts in zip(*by_fold, strict=True)]
        sizes = [self.final.lists[parameters].fit.size for parameters in grid]
        means = [float(self.held_loss.mean(each)) for each in errors]
        return list(map(Trial, grid, sizes, errors, means, strict=True))


def _best(trials: Sequence[Trial]) -> Trial:
    return min(trials, key=lambda trial: trial.error)


def _has_turned(path: Sequence[Trial]) -> bool:
    """Whether the last steps brought more terms but no real gain."""

    def has_stalled(steps: int, terms: int) -> bool:
        last = path[-1].parameters.strength
        best = _best(
            [trial for trial in path if trial.parameters.strength * PATH_STEP ** (steps - 0.1) >= last]
        )
        at_stake = min(best.error, 4 * (path[0].error - best.error))  # a weak signal makes small steps count
        is_flat = best.error - _best(path).error <= LEAST_PROGRESS * at_stake
        return is_flat and path[-1].size >= best.size + terms

    return any(has_stalled(*patience) for patience in PATIENCE)


def _relaxed_grid(path: Sequence[Trial], most_terms: int) -> list[Hyperparameters]:
    """The lasso's terms at each size, refitted under a weaker penalty."""
    best = _best(path).parameters.strength
    by_size = {
        (trial.parameters.selector, trial.size): trial.parameters
        for trial in path
        if 0 < trial.size <= most_terms
    }
    return [
        Hyperparameters("relaxed", min(RELAXATION * source.strength, best), (source,))
        for source in by_size.values()
    ]


def _search_grid(teachers: Sequence[Trial], limit: int | None) -> list[Hyperparameters]:
    most = min(limit or USUAL_SEARCHED_TERMS, MOST_SEARCHED_TERMS, max(teacher.size for teacher in teachers))
    return [_imitating("search", teachers, size) for size in _sizes_up_to(most)]


def _forward_grid(teachers: Sequence[Trial], limit: int | None) -> list[Hyperparameters]:
    most = min(max(limit or 0, MOST_FORWARD_TERMS), max(teacher.size for teacher in teachers))
    return [
        _imitating("forward", teachers, size)._replace(swaps=size <= MOST_SWAPPED_TERMS or size == limit)
        for size in sorted({*_sizes_up_to(most), *_sizes_up_to(min(limit or most, most))})
    ]


def _sizes_up_to(most: int) -> list[int]:
    return [size for size in (*(size for size in BUDGETS if size < most), most) if size]


def _imitating(selector: str, teachers: Sequence[Trial], size: int) -> Hyperparameters:
    strength = (SEARCH_RELAXATION if selector == "search" else RELAXATION) * teachers[0].parameters.strength
    return Hyperparameters(selector, strength, tuple(teacher.parameters for teacher in teachers), size)
