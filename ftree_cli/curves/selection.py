"""Chooses the rank and the smoothness of a description by the likelihood of held-out curves."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ftree_cli.curves.factors import Factors, Observed, Penalties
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
    """Indices into lists that each run from simple to flexible."""

    rank: int  # into RANKS
    mean: int  # into WIDTHS, as is the next
    loadings: int
    thinning: int  # into SHARES: extra smoothing where fewer curves are observed
    ageing: int  # into SHARES: extra smoothing toward the end, where declines and growth have settled


@dataclass(frozen=True)
class PenaltyGrid:
    """Turns a `Complexity` into the smoothing penalties for one set of curves."""

    thinness: Floats  # at each point
    reach: Ints
    is_smooth: bool  # False for a plain vector, whose neighbouring entries need not be alike
    relative: bool

    def penalties(self, complexity: Complexity) -> Penalties:
        count = len(self.thinness)
        extra = SHARES[complexity.thinning] * count * self.thinness
        tensions = TENSION * self.is_smooth * extra
        extra += SHARES[complexity.ageing] * np.arange(count)
        mean, loadings = (
            self.is_smooth * (WIDTHS[place] + extra) for place in (complexity.mean, complexity.loadings)
        )
        return Penalties(mean, loadings, tensions, self.reach, self.relative)

    def first(self) -> Complexity:
        place = int(np.abs(np.log(np.array(WIDTHS) * 25 / len(self.thinness))).argmin())
        return Complexity(0, min(place + 1, len(WIDTHS) - 1), place, SHARES.index(0.1), len(SHARES) - 1)

    def rough_fit(self, observed: Observed) -> Factors:
        """A fit of rank 1 under the starting penalties."""
        penalties = self.penalties(self.first())
        factors = Factors.flat(observed, penalties)
        if min(observed.mask.shape) < 2:
            return factors
        return factors.with_rank(1, observed).improved(observed, penalties, FIRST_ITERATIONS)

    def allows(self, complexity: Complexity, rows: int) -> bool:
        lengths, count = (len(RANKS), len(WIDTHS), len(WIDTHS), len(SHARES), len(SHARES)), len(self.thinness)
        if not all(0 <= place < length for place, length in zip(complexity, lengths, strict=True)):
            return False
        rank, widest = RANKS[complexity.rank], WIDTHS[min(complexity.mean, complexity.loadings)]
        return rank < min(count, rows / 2) and rank**2 * count <= MOST_PRODUCTS and widest <= count


def chosen_factors(
    values: Floats, weights: Floats, sampler: Sampler, grid: PenaltyGrid, jobs: int
) -> tuple[Factors, Penalties]:
    """A coordinate search over `Complexity`. More flexibility must gain more than its standard error."""
    complexity = grid.first()
    if sampler.group_count < FEWEST_GROUPS or values.shape[1] == 1:
        return grid.rough_fit(Observed.of(values, weights)), grid.penalties(complexity)
    folds = enough_folds(sampler.folds(FOLDS, np.random.default_rng(0)), ENOUGH_HELD_OUT)
    parts = [[Observed.of(values[rows], weights[rows]) for rows in fold] for fold in folds]
    held_out = np.concatenate([fold.held_out for fold in folds])
    held_out_sampler, held_out_weights = sampler.take(held_out), weights[held_out]

    def attempt(candidate: Complexity, starts: list[Factors] | None) -> tuple[list[Factors], Floats]:
        penalties, rank = grid.penalties(candidate), RANKS[candidate.rank]

        def fit(fold: int) -> tuple[Factors, Floats]:
            training, test = parts[fold]
            factors = grid.rough_fit(training) if starts is None else starts[fold]
            if factors.rank < rank:
                factors = factors.with_rank(rank, training).improved(training, penalties, ITERATIONS)
            factors = factors.improved(training, penalties, ITERATIONS)
            return factors, factors.log_likelihoods(test)

        fits, likelihoods = zip(*map_in_order(fit, range(len(folds)), jobs), strict=True)
        return list(fits), np.concatenate(likelihoods)

    fits, best = attempt(complexity, None)
    smoothing = ("mean", "loadings", "thinning", "ageing") if grid.is_smooth else ()
    for name in (*smoothing[:2], "rank", *smoothing, "rank"):
        for direction in (1,) if name == "rank" else (1, -1):
            previous = complexity
            while grid.allows(
                candidate := complexity._replace(**{name: getattr(complexity, name) + direction}), len(values)
            ):
                tried, likelihoods = attempt(candidate, fits)
                gains = likelihoods - best
                margin = held_out_sampler.standard_error(gains, held_out_weights) if direction > 0 else 0.0
                if not np.average(gains, weights=held_out_weights) > margin:
                    break
                complexity, fits, best = candidate, tried, likelihoods
            if complexity != previous:
                break
    return fits[0], grid.penalties(complexity)
