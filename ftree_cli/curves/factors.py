"""Factor analysis of curves with gaps, by penalised expectation-maximisation.

A curve is mean + scores @ loadings + noise, with standard normal scores. Each curve has its own scores, so
the mean is not biased by which curves are observed at a point.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ftree_cli.curves.smoothing import pooling_half_width, smoothed, window_sums
from ftree_cli.data import Floats, Ints

LEAST_NOISE = 1e-4  # as a share of a point's variance
NOISE_PRIOR_ROWS = 8.0  # the neighbouring points' noise is a prior worth this many curves
TAIL_DEGREES = 6.0  # degrees of freedom of the t distribution that scores held-out curves
POWER_ITERATIONS = 4
CURVES_PER_FACTOR = 3  # factor j fades out as the curves that reach a point fall from 2j to j times this


@dataclass(frozen=True)
class Observed:
    values: Floats  # (rows, points), 0 in the gaps
    mask: Floats  # 1 where observed, else 0
    weights: Floats  # of the rows, with a mean of 1

    @classmethod
    def of(cls, values: Floats, weights: Floats | None = None) -> Self:
        is_known = ~np.isnan(values)
        weights = np.ones(len(values)) if weights is None else weights / weights.mean()
        return cls(np.where(is_known, values, 0.0), is_known.astype(np.float64), weights)

    @cached_property
    def counts(self) -> Floats:
        return self.weights @ self.mask


class ScorePosterior(NamedTuple):
    """Of each curve's scores, given its observed points."""

    scores: Floats  # (rows, rank)
    covariances: Floats  # (rows, rank, rank)
    residuals: Floats  # (rows, points): from the mean, and 0 in the gaps


class Penalties(NamedTuple):
    """The smoothing penalties at each point."""

    mean: Floats  # the smoother's width
    loadings: Floats
    tensions: Floats  # first-difference penalties, which level the loadings off where curves are few
    reach: Ints  # how many curves reach it; see `ends.reach`
    relative: bool  # smooth the mean's logarithm, and the rest as shares of the mean


@dataclass(frozen=True)
class Factors:
    mean: Floats  # (points,)
    loadings: Floats  # (rank, points)
    noise: Floats  # (points,): its variance

    @classmethod
    def flat(cls, observed: Observed, penalties: Penalties) -> Self:
        """Of rank 0: the mean and the variance at each point."""
        overall, width = observed.values.sum() / max(observed.mask.sum(), 1), observed.mask.shape[1]
        mean = np.full(width, overall if overall > 0 or not penalties.relative else 1.0)
        return cls(mean, np.zeros((0, width)), np.ones(width)).improved(observed, penalties, 6)

    @property
    def rank(self) -> int:
        return len(self.loadings)

    @cached_property
    def products(self) -> Floats:
        """(rank * rank, points): each point's loadings times each other."""
        return (self.loadings[:, None] * self.loadings).reshape(self.rank**2, len(self.mean))

    def posterior(self, observed: Observed) -> ScorePosterior:
        residuals = observed.values - self.mean
        residuals *= observed.mask
        information = observed.mask @ (self.products / self.noise).T
        covariances: Any = np.linalg.inv(
            information.reshape(len(residuals), self.rank, self.rank) + np.eye(self.rank)
        )
        pulls = residuals @ (self.loadings / self.noise).T
        return ScorePosterior(np.einsum("ijk,ik->ij", covariances, pulls), covariances, residuals)

    def curves(self, scores: Floats) -> Floats:
        return self.mean + scores @ self.loadings

    def log_likelihoods(self, observed: Observed) -> Floats:
        """Of each curve, up to a constant. Heavy tails keep one wild curve from deciding a comparison."""
        scores, covariances, residuals = self.posterior(observed)
        distances = np.square(residuals - observed.mask * (scores @ self.loadings)) @ (1 / self.noise)
        distances += np.square(scores).sum(axis=1)
        volumes = observed.mask @ np.log(self.noise) - np.linalg.slogdet(covariances)[1]
        return (
            -(volumes + (TAIL_DEGREES + observed.mask.sum(axis=1)) * np.log1p(distances / TAIL_DEGREES)) / 2
        )

    def improved(self, observed: Observed, penalties: Penalties, iterations: int) -> Self:
        factors = self
        for _ in range(iterations):
            factors = factors._step(observed, penalties)
        return factors

    def with_rank(self, rank: int, observed: Observed) -> Self:
        """Add factors, which start along the leading principal directions of the residuals."""
        scores, _, residuals = self.posterior(observed)
        left = (residuals - observed.mask * (scores @ self.loadings)) / np.sqrt(self.noise)
        directions = np.cos(np.outer(np.linspace(0, np.pi, left.shape[1]), np.arange(self.rank, rank)))
        for _ in range(POWER_ITERATIONS):
            directions = np.linalg.qr(left.T @ (left @ directions))[0]
        sizes = np.linalg.norm(left @ directions, axis=0) / np.sqrt(
            len(left) * max(observed.mask.mean(), 1e-9)
        )
        added = (directions * sizes).T * np.sqrt(self.noise) / 2
        return type(self)(self.mean, np.vstack([self.loadings, added]), self.noise)

    def _step(self, observed: Observed, penalties: Penalties) -> Self:
        """One EM step: regress each point on the scores, smoothing one coefficient at a time along t."""
        scores, covariances, residuals = self.posterior(observed)
        terms = np.c_[np.ones(len(scores)), scores]
        moments = terms[:, :, None] * terms[:, None]
        moments[:, 1:, 1:] += covariances
        moments *= observed.weights[:, None, None]
        grams = (moments.reshape(len(terms), -1).T @ observed.mask).reshape(*moments.shape[1:], -1)
        targets = (terms.T * observed.weights) @ residuals
        units = self.mean if penalties.relative else np.ones(len(self.mean))
        coefficients = np.vstack([np.zeros(len(units)), self.loadings])  # the first is the mean's change
        for term, own in enumerate(coefficients):
            gram = grams[term, term]
            steps = (targets[term] - (grams[term] * coefficients).sum(axis=0)) / (gram + 1e-12) / units
            if term:
                own[:] = units * smoothed(own / units + steps, gram, penalties.loadings, penalties.tensions)
                if term > 1:  # a few curves would fit many factors exactly, and extrapolate wildly
                    own *= np.clip(penalties.reach / (CURVES_PER_FACTOR * term) - 1, 0.0, 1.0)
            elif penalties.relative:
                logs = smoothed(np.log(units) + np.log1p(np.maximum(steps, -0.9)), gram, penalties.mean)
                own[:] = units * np.expm1(np.clip(logs - np.log(units), -2, 2))
            else:
                own[:] = smoothed(self.mean + steps, gram, penalties.mean) - self.mean
        squares = observed.weights @ np.square(residuals)
        left = squares + (coefficients * (np.einsum("ijt,jt->it", grams, coefficients) - 2 * targets)).sum(
            axis=0
        )
        noise = _noise(np.maximum(left, LEAST_NOISE * squares), observed.counts, units, penalties)

        # Parameter expansion: absorb the scores' mean and covariance into the model, to converge faster.
        # Then rotate the factors so that the largest comes first.
        overall = moments.sum(axis=0) / observed.weights.sum()
        centre, mean = overall[0, 1:], self.mean + coefficients[0]
        root = np.linalg.cholesky(overall[1:, 1:] - np.outer(centre, centre) + 1e-9 * np.eye(self.rank))
        moved = mean + centre @ coefficients[1:]
        loadings = root.T @ coefficients[1:]
        axes = np.linalg.eigh((loadings / units * observed.counts) @ (loadings / units).T)[1][:, ::-1]
        return type(self)(
            np.clip(moved, np.maximum(mean / 2, 1e-9), 1e3) if penalties.relative else moved,
            axes.T @ loadings,
            noise,
        )


def _noise(squares: Floats, counts: Floats, units: Floats, penalties: Penalties) -> Floats:
    """Each point's mean squared residual, shrunk toward that of its neighbours."""
    relative, half_width = squares / units**2, pooling_half_width(counts) if penalties.mean.any() else 0
    overall = max(relative.sum() / max(counts.sum(), 1e-300), 1e-18)
    around = (window_sums(relative, half_width) + 1e-3 * overall) / (window_sums(counts, half_width) + 1e-3)
    return units**2 * (relative + NOISE_PRIOR_ROWS * around) / (counts + NOISE_PRIOR_ROWS)
