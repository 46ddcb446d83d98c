"""Functional principal component analysis of curves with gaps, and the complete curves that it implies."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ftree_cli.curves import ends
from ftree_cli.curves.factors import Factors, Observed
from ftree_cli.curves.selection import PenaltyGrid, chosen_factors
from ftree_cli.curves.smoothing import thinness
from ftree_cli.data import Floats, Ints, Response
from ftree_cli.sampling import Sampler
from ftree_cli.threads import blocks, run_all

# The smoothness is chosen on a sample of the first size, and the final fit uses the second.
CHOOSING_CELLS, FITTING_CELLS = 100_000, 1_500_000
FEWEST_SAMPLED, MOST_SAMPLED = 200, 20_000
FITTING_ITERATIONS = 5
BLOCK_CELLS = 200_000
LOWEST_RELATIVE_MEAN = 1e-3  # A mean that falls below this share of its peak is not smoothed in logarithms.
# Filled values ignore the predictors and so dilute their effects. Only nearly certain ones get much weight.
CERTAINTY_POWER = 8
LEAST_CERTAINTY = 1e-3


class Completion(NamedTuple):
    filled: Floats  # the observed values, with the expected ones in the gaps
    certainty: NDArray[np.float32]  # 1 where observed; else it grows with the share of the variance explained


@dataclass(frozen=True)
class Description:
    """A factor model of a set of curves. It describes (values - origin) / unit."""

    factors: Factors
    origin: float
    unit: float
    relative: bool  # whether the curves are positive, and differ in proportion to their mean
    core: Ints  # start and stop of the points that enough curves reach; see `ends.core_of`

    @classmethod
    def fit(cls, response: Response, sampler: Sampler, weights: Floats | None = None, jobs: int = 1) -> Self:
        values, is_smooth = response.values, response.grid.is_curve
        is_known = ~np.isnan(values)
        reached = ends.reach(is_known) if is_smooth else np.full(values.shape[1], len(values))
        core, is_thin = ends.core_of(reached), ends.thin_points(reached)
        least, most = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
        counts = is_known[:, core].sum(axis=0)
        means = values[:, core].sum(axis=0, where=is_known[:, core])[counts > 0] / counts[counts > 0]
        relative = bool(is_smooth and least >= 0 and means.min() > LOWEST_RELATIVE_MEAN * means.max())
        relative = relative and bool(least < 0.99 * most)  # ratios this near 1 would lose precision
        origin = 0.0 if relative else float(np.median(means))
        unit = float(max(most - origin, origin - least)) or 1.0
        weights = np.ones(len(values)) if weights is None else weights
        order = _by_priority(is_known[:, core], is_thin[core])

        def sample(cells: int, first_fit: Factors | None) -> tuple[Ints, Floats]:
            """The sampled rows, and their scaled values in the core. `first_fit` aligns and clips them."""
            rows = np.sort(order[: int(np.clip(cells // values.shape[1], FEWEST_SAMPLED, MOST_SAMPLED))])
            part = response.take(rows)
            if first_fit is None:
                return rows, (part.values[:, core] - origin) / unit
            scaled = _aligned(
                part, ends.extended(first_fit, response.grid.points, core, relative), origin, unit
            )
            ends.clip_outliers(scaled[:, core], first_fit, is_thin[core])
            return rows, scaled[:, core]

        penalty_grid = PenaltyGrid(thinness(counts), reached[core], is_smooth, relative)
        rows, scaled = sample(CHOOSING_CELLS, None)
        if response.records is not None or is_thin[core].any():
            rows, scaled = sample(CHOOSING_CELLS, penalty_grid.rough_fit(Observed.of(scaled, weights[rows])))
        factors, penalties = chosen_factors(scaled, weights[rows], sampler.take(rows), penalty_grid, jobs)
        rows, scaled = sample(FITTING_CELLS, factors)
        factors = factors.improved(Observed.of(scaled, weights[rows]), penalties, FITTING_ITERATIONS)
        whole = ends.extended(factors, response.grid.points, core, relative)
        return cls(whole, origin, unit, relative, np.array([core.start, core.stop]))

    def completed(self, response: Response, jobs: int = 1) -> Completion:
        """Fill the training curves. Values outside the core are replaced, and outliers are clipped."""
        factors, core = self.factors, slice(*self.core)
        filled = _aligned(response, factors, self.origin, self.unit)
        if response.grid.is_curve:
            is_thin = ends.thin_points(ends.reach(~np.isnan(filled)))
            filled[:, : core.start] = filled[:, core.stop :] = np.nan
            is_thin[: core.start] = is_thin[core.stop :] = False
            ends.clip_outliers(filled, factors, is_thin)
        certainty = np.empty(filled.shape, np.float32)
        variances = np.square(factors.loadings).sum(axis=0) + factors.noise + 1e-300
        floor = 0.0 if response.never_negative else -np.inf

        def complete(rows: slice) -> None:
            observed = Observed.of(filled[rows])
            scores, covariances, _ = factors.posterior(observed)
            whole = np.where(observed.mask > 0, observed.values, factors.curves(scores))
            given = response.values[rows]
            is_as_given = whole == (given - self.origin) / self.unit  # avoids rounding by the scaling
            filled[rows] = np.where(is_as_given, given, np.maximum(self.origin + self.unit * whole, floor))
            unexplained = covariances.reshape(len(scores), -1) @ factors.products + factors.noise
            certainty[rows] = np.maximum(
                (1 - unexplained * (1 - observed.mask) / variances) ** CERTAINTY_POWER, LEAST_CERTAINTY
            )

        run_all(complete, blocks(len(filled), BLOCK_CELLS // (filled.shape[1] + factors.rank**2) + 1), jobs)
        return Completion(filled, certainty)

    def expected(self, response: Response) -> Floats:
        """Each curve with its gaps filled from all of its own values, none of them clipped or left out."""
        return self.expected_and_fitted(response)[0]

    def expected_and_fitted(self, response: Response) -> tuple[Floats, Floats]:
        """As `expected`, and also each curve's fit by the factors, without noise."""
        observed = Observed.of(_aligned(response, self.factors, self.origin, self.unit))
        fitted = self.factors.curves(self.factors.posterior(observed).scores)
        whole = np.where(observed.mask > 0, observed.values, fitted)
        return self.origin + self.unit * whole, self.origin + self.unit * fitted

    def simulated(self, values: Floats, random: np.random.Generator) -> Floats:
        """The same curves, with their gaps drawn at random given their observed points."""
        factors, observed = self.factors, Observed.of((values - self.origin) / self.unit)
        scores, covariances, _ = factors.posterior(observed)
        roots = np.linalg.cholesky(covariances + 1e-12 * np.eye(factors.rank))
        scores = scores + np.einsum("ijk,ik->ij", roots, random.normal(size=scores.shape))
        drawn = factors.curves(scores) + np.sqrt(factors.noise) * random.normal(size=values.shape)
        return np.where(observed.mask > 0, values, self.origin + self.unit * drawn)


def _aligned(response: Response, factors: Factors, origin: float, unit: float) -> Floats:
    """Scaled values on the grid. A record moves to its nearest point along the slope of the mean."""
    if (records := response.records) is None:
        return (response.values - origin) / unit
    means = np.interp(records.places, np.arange(len(factors.mean)), factors.mean)
    return factors.mean + records.on_grid((records.values - origin) / unit - means, response.values.shape)


def _by_priority(is_known: NDArray[np.bool_], is_thin: NDArray[np.bool_]) -> Ints:
    """The rows that have an observation, shuffled, with the few that reach a thin point first."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(is_known.any(axis=1)))
    return rows[np.argsort(~is_known[:, is_thin][rows].any(axis=1), kind="stable")]
