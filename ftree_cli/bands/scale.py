"""The usual size of a forecast's error at each point.

It is the product of four factors: the point's own size, a power of the forecast's level, an additive model
of the predictors, and a widening for rows outside the training data.
"""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from ftree_cli.bands.additive import Features, ridge
from ftree_cli.curves.ends import core_of, reach
from ftree_cli.data import Floats, Ints, Predictors
from ftree_cli.sampling import Fold

POOLED_ERRORS = 100  # a point of a curve with gaps shares its neighbours' errors, up to this many
# Beyond the well-observed stretch of t, the variance grows by this multiple per length of that stretch.
TREND_DOUBT = 6.0
MOST_STRETCHES = 24
MOST_POINTS = 48  # of a long curve, only so many are used to choose powers and quantiles
POWERS, FLOORS = (0.25, 0.5, 0.75, 1.0), (0.01, 0.1, 0.5)
LEAST_ROOT = 0.35  # the least square root of the predictors' factor
# Outside the training range, even a predictor that did nothing within it may begin to matter.
LEAST_SWAY = 0.25
STRAIGHT_REACH = 4.0  # standard deviations, beyond which a trend is taken to flatten


@dataclass(frozen=True)
class ErrorSample:
    """Held-out forecasts of one response, with their errors."""

    predictors: Predictors
    excess: Floats  # (rows, predictors): how far each row was outside the rows that forecast it
    forecasts: Floats  # (rows, points)
    errors: Floats  # actual minus forecast; NaN where unobserved
    is_curve: bool  # whether neighbouring points are alike
    periods: Ints | None = None  # of later rows: the forward fold of each

    @cached_property
    def steady_points(self) -> Ints:
        """Those with errors to go by: not the ends that few curves reach."""
        is_known = ~np.isnan(self.errors)
        core = core_of(reach(is_known)) if self.is_curve else slice(0, None)
        points = core.start + np.flatnonzero(is_known[:, core].any(axis=0))
        return points if len(points) else np.flatnonzero(is_known.any(axis=0))

    @property
    def weights(self) -> Floats:
        weights = self.predictors.weights
        return np.ones(len(self.errors)) if weights is None else weights / weights.mean()


@dataclass(frozen=True)
class Scale:
    sizes: Floats  # (points,)
    # A forecast's level is (forecast - origin) / unit, at each point. Where no outcome is negative the origin
    # is 0, and errors may grow as (level + floor) ** power.
    origins: Floats
    units: Floats
    floor: float
    power: float
    features: Features
    roots: Floats  # (1 + features, stretches): they add up to the root of the predictors' factor
    sways: Floats  # (predictors,): each one's effect per standard deviation, in typical errors

    def levels(self, forecasts: Floats) -> Floats:
        return (forecasts - self.origins) / self.units

    def at(self, rows: Floats, excess: Floats, forecasts: Floats) -> Floats:
        roots = self.roots[0] + self.features.at(rows) @ self.roots[1:]
        by_level = _by_level(self.levels(forecasts), self.floor, self.power)
        return self.sizes * by_level * _by_row(roots, excess, self.sways, len(self.sizes))

    @classmethod
    def fit(
        cls, sample: ErrorSample, used: Sequence[int], folds: Sequence[Fold], never_negative: bool
    ) -> tuple[Self, Ints, Floats]:
        """Also give a few points, and the sample's scales at those, each from a fit without its row."""
        weights, forecasts, width = sample.weights, sample.forecasts, sample.errors.shape[1]
        origins = np.zeros(width) if never_negative else _means(forecasts, weights)
        units = _means(np.abs(forecasts - origins), weights)
        units = np.where(units > 0, units, 1.0)
        levels, absolute = (forecasts - origins) / units, np.abs(sample.errors)
        points = spaced(sample.steady_points)
        floor, power = _power_law(absolute[:, points], levels[:, points], weights, never_negative)
        by_level = _by_level(levels, floor, power)
        absolute /= by_level
        sizes, counts = _point_sizes(absolute, sample, units if never_negative else np.ones(width))

        # The models of the predictors work on stretches of t, in units of each point's size.
        per_size = np.divide(1.0, sizes, out=np.zeros(width), where=sizes > 0)
        moves = _stretch_means(np.clip((forecasts - forecasts.mean(axis=0)) * per_size, -1e100, 1e100))
        relative = _stretch_means(np.where(sizes > 0, absolute * per_size, np.nan))
        overall = np.sqrt(np.nan_to_num(_means(relative.T, np.ones(relative.shape[1]))))[:, None]
        features = Features.of(sample.predictors, used, np.c_[moves.mean(axis=1), overall])
        design = features.at(sample.predictors.values)
        sways = _sways(features, design, moves, sample, used, folds)
        roots = np.sqrt(relative / _widening(sample.excess, sways))
        coefficients, held_out_roots = _fit_roots(design, roots, weights, folds)

        scale = cls(sizes, origins, units, floor, power, features, coefficients, sways)
        steady = sample.steady_points
        points = spaced(steady[sizes[steady] > 0] if sizes[steady].any() else steady)
        of_others = _without_own(sizes[points], absolute[:, points], weights[:, None] / counts[points])
        by_row = _by_row(held_out_roots, sample.excess, sways, width)
        return scale, points, of_others * by_level[:, points] * by_row[:, points]


def _point_sizes(absolute: Floats, sample: ErrorSample, levels: Floats) -> tuple[Floats, Floats]:
    """The mean absolute error at each point, and the weight behind it. `levels` are the usual forecasts."""
    steady, everywhere = sample.steady_points, np.arange(absolute.shape[1])
    is_known = ~np.isnan(absolute[:, steady])
    totals, counts = sample.weights @ np.where(is_known, absolute[:, steady], 0.0), sample.weights @ is_known
    if sample.is_curve and not is_known.all():
        ends = np.r_[0.0, np.cumsum(counts)]
        lacking = np.maximum(min(POOLED_ERRORS, len(absolute) / 2) - counts, 0.0) / 2
        starts, stops = np.maximum(ends[:-1] - lacking, 0.0), np.minimum(ends[1:] + lacking, ends[-1])
        running = np.r_[0.0, np.cumsum(totals)]
        pooled = np.interp(stops, ends, running) - np.interp(starts, ends, running)
        totals, counts = np.where(lacking > 0, [pooled, stops - starts], [totals, counts])
    sizes = np.interp(everywhere, steady, totals / counts)
    if sample.is_curve:
        # Errors shrink with a decline, but less than in proportion, as the trend itself is in doubt.
        nearest = np.clip(everywhere, steady[0], steady[-1])
        beyond = np.abs(everywhere - nearest) / (steady[-1] - steady[0] + 1)
        sizes *= np.sqrt((1 + TREND_DOUBT * beyond) * levels / levels[nearest])
    return sizes, np.interp(everywhere, steady, counts)


def spaced(points: Ints) -> Ints:
    return points[np.linspace(0, len(points) - 1, min(len(points), MOST_POINTS)).round().astype(np.int64)]


def interpolation(knots: Floats, count: int) -> Floats:
    """(knots, count): the weights that interpolate linearly from knots to the points 0, 1, 2 and so on."""
    return np.array([np.interp(np.arange(count), knots, unit) for unit in np.eye(len(knots))])


def _by_level(levels: Floats, floor: float, power: float) -> Floats:
    return (np.maximum(levels, 0.0) + floor) ** power


def _by_row(roots: Floats, excess: Floats, sways: Floats, width: int) -> Floats:
    edges = _stretch_edges(width)
    factors = np.maximum(roots, LEAST_ROOT) ** 2 * _widening(excess, sways)
    return factors @ interpolation((edges[:-1] + edges[1:] - 1) / 2, width)


def _widening(excess: Floats, sways: Floats) -> Floats:
    """A trend may or may not go on beyond the data, so its next step adds to the error's variance."""
    steps = STRAIGHT_REACH * np.arcsinh(excess / STRAIGHT_REACH)
    return np.sqrt(1 + np.square(steps * sways).sum(axis=1, keepdims=True))


def _power_law(
    absolute: Floats, levels: Floats, weights: Floats, never_negative: bool
) -> tuple[float, float]:
    """The floor and the power that are likeliest if errors follow Laplace's distribution."""
    counts = weights[:, None] * (~np.isnan(absolute) & (_means(absolute, weights) > 0))

    def deviance(law: tuple[float, float]) -> float:
        factors = _by_level(levels, *law)
        sizes = _means(absolute / factors, weights)
        return float((counts * np.log(np.where(sizes > 0, sizes, 1.0) * factors)).sum())

    return min([(1.0, 0.0), *(itertools.product(FLOORS, POWERS) if never_negative else ())], key=deviance)


def _sways(
    features: Features,
    design: Floats,
    moves: Floats,
    sample: ErrorSample,
    used: Sequence[int],
    folds: Sequence[Fold],
) -> Floats:
    """The standard deviation of each predictor's part in an additive imitation of the forecasts."""
    slopes = ridge(design, moves, sample.weights, folds).coefficients[1:]
    sways = np.zeros(sample.excess.shape[1])
    sways[list(used)] = LEAST_SWAY
    for predictor in np.unique(features.predictors):
        own = features.predictors == predictor
        sways[predictor] = max(np.sqrt((design[:, own] @ slopes[own]).var(axis=0).mean()), LEAST_SWAY)
    return sways


def _fit_roots(
    design: Floats, roots: Floats, weights: Floats, folds: Sequence[Fold]
) -> tuple[Floats, Floats]:
    """What all stretches share, plus each one's difference, under a penalty each.

    The root of an error's size is nearly normal, which suits least squares.
    """
    typical = _means(roots, weights)
    deviations = roots / np.where(typical > 0, typical, np.nan) - 1
    shared = _means(deviations.T, np.ones(roots.shape[1]))[:, None]
    common = ridge(design, 1 + shared, weights, folds)
    if roots.shape[1] == 1:
        return common
    own = ridge(design, np.nan_to_num(deviations - shared), weights, folds)
    return common.coefficients + own.coefficients, common.held_out + own.held_out


def _without_own(sizes: Floats, absolute: Floats, shares: Floats) -> Floats:
    """Each point's size from the other rows. An error that alone makes up the size counts as a huge one."""
    others = (sizes - shares * absolute) / np.maximum(1 - shares, 1e-9)
    return np.maximum(others, 1e-3 * sizes)


def _stretch_edges(width: int) -> Ints:
    return np.linspace(0, width, min(width, MOST_STRETCHES) + 1).round().astype(np.int64)


def _stretch_means(values: Floats) -> Floats:
    starts, is_known = _stretch_edges(values.shape[1])[:-1], ~np.isnan(values)
    totals = np.add.reduceat(np.where(is_known, values, 0.0), starts, axis=1)
    with np.errstate(invalid="ignore"):
        return totals / np.add.reduceat(is_known, starts, axis=1, dtype=np.int64)


def _means(values: Floats, weights: Floats) -> Floats:
    """Of each column's known values, and 0 where there are none."""
    is_known = ~np.isnan(values)
    return weights @ np.where(is_known, values, 0.0) / np.maximum(weights @ is_known, 1e-300)
