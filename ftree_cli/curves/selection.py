"""Chooses the rank and the smoothness of a description by the likelihood of held-out curves."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ftree_cli.curves.factors import Factors, Observed, Stiffness
from ftree_cli.data import Floats, Ints
from ftree_cli.sampling import Sampler, enough_folds
from ftree_cli.threads import map_in_order

FOLDS, ENOUGH_HELD_OUT = 3, 100
FEWEST_GROUPS = 9  # to hold any out
FIRST_ITERATIONS, ITERATIONS = 10, 5
RANKS = (1, 2, 3, 5, 8, 12)
MOST_PRODUCTS = 20_000_000  # rank squared times points
WIDTHS = (128.0, 64.0, 32.0, 16.0, 8.0, 4.0, 2.0, 1.0, 0.5, 0.05)  # in points
SHARES = (0.4, 0.2, 0.1, 0.05, 0.02, 0.0)  # of the curve's length
TENSION = 2.0  # times the extra width where few curves are observed


class Complexity(NamedTuple):
    """Indices into RANKS, WIDTHS and SHARES, which each run from simple to flexible."""

    rank: int
    mean: int
    loadings: int
    thinning: int  # extra smoothing as fewer curves reach a point
    ageing: int  # and toward the end, where declines and growth have settled


@dataclass(frozen=True)
class Ladders:
    """Turns a `Complexity` into the smoothing penalties for one set of curves."""

    thinness: Floats  # at each point
    reach: Ints
    is_smooth: bool  # False for a plain vector, whose neighbouring entries need not be alike
    relative: bool

    def stiffness(self, complexity: Complexity) -> Stiffness:
        count = len(self.thinness)
        extra = SHARES[complexity.thinning] * count * self.thinness
        tensions = TENSION * self.is_smooth * extra
        extra += SHARES[complexity.ageing] * np.arange(count)
        mean, loadings = (
            self.is_smooth * (WIDTHS[place] + extra) for place in (complexity.mean, complexity.loadings)
        )
        return Stiffness(mean, loadings, tensions, self.reach, self.relative)

    def first(self) -> Complexity:
        place = int(np.abs(np.log(np.array(WIDTHS) * 25 / len(self.thinness))).argmin())
        return Complexity(0, min(place + 1, len(WIDTHS) - 1), place, SHARES.index(0.1), len(SHARES) - 1)

    def rough_fit(self, observed: Observed) -> Factors:
        """Of rank 1, with no choice made."""
        stiffness = self.stiffness(self.first())
        factors = Factors.flat(observed, stiffness)
        if min(observed.mask.shape) < 2:
            return factors
        return factors.with_rank(1, observed).improved(observed, stiffness, FIRST_ITERATIONS)

    def allows(self, complexity: Complexity, rows: int) -> bool:
        lengths, count = (len(RANKS), len(WIDTHS), len(WIDTHS), len(SHARES), len(SHARES)), len(self.thinness)
        if not all(0 <= place < length for place, length in zip(complexity, lengths, strict=True)):
            return False
        rank, widest = RANKS[complexity.rank], WIDTHS[min(complexity.mean, complexity.loadings)]
        return rank < min(count, rows / 2) and rank**2 * count <= MOST_PRODUCTS and widest <= count


def chosen_factors(
    values: Floats, weights: Floats, sampler: Sampler, ladders: Ladders, jobs: int
) -> tuple[Factors, Stiffness]:
    """A coordinate search over `Complexity`. More flexibility must gain more than its standard error."""
    complexity = ladders.first()
    if sampler.group_count < FEWEST_GROUPS or values.shape[1] == 1:
        return ladders.rough_fit(Observed.of(values, weights)), ladders.stiffness(complexity)
    folds = enough_folds(sampler.folds(FOLDS, np.random.default_rng(0)), ENOUGH_HELD_OUT)
    parts = [[Observed.of(values[rows], weights[rows]) for rows in fold] for fold in folds]
    held_out = np.concatenate([fold.held_out for fold in folds])
    judges, judge_weights = sampler.take(held_out), weights[held_out]

    def attempt(candidate: Complexity, starts: list[Factors] | None) -> tuple[list[Factors], Floats]:
        stiffness, rank = ladders.stiffness(candidate), RANKS[candidate.rank]

        def fit(fold: int) -> tuple[Factors, Floats]:
            training, test = parts[fold]
            factors = ladders.rough_fit(training) if starts is None else starts[fold]
            if factors.rank < rank:
                factors = factors.with_rank(rank, training).improved(training, stiffness, ITERATIONS)
            factors = factors.improved(training, stiffness, ITERATIONS)
            return factors, factors.log_likelihoods(test)

        fits, likelihoods = zip(*map_in_order(fit, range(len(folds)), jobs), strict=True)
        return list(fits), np.concatenate(likelihoods)

    fits, best = attempt(complexity, None)
    smoothing = ("mean", "loadings", "thinning", "ageing") if ladders.is_smooth else ()
    for name in (*smoothing[:2], "rank", *smoothing, "rank"):
        for direction in (1,) if name == "rank" else (1, -1):
            before = complexity
            while ladders.allows(
                candidate := complexity._replace(**{name: getattr(complexity, name) + direction}), len(values)
            ):
                tried, likelihoods = attempt(candidate, fits)
                gains = likelihoods - best
                margin = judges.standard_error(gains, judge_weights) if direction > 0 else 0.0
                if not np.average(gains, weights=judge_weights) > margin:
                    break
                complexity, fits, best = candidate, tried, likelihoods
            if complexity != before:
                break
    return fits[0], ladders.stiffness(complexity)
