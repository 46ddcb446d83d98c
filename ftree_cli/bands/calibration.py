"""Quantiles of one response's errors, calibrated on held-out forecasts.

A quantile is the forecast plus a multiple of its scale. The multiple is the sum of a part for the point and
a part for the forecast's level, because errors are skewed differently at each: near zero they can only be up.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from ftree_cli.bands.scale import ErrorSample, Scale, interpolation, spaced
from ftree_cli.data import Bools, Floats, Ints
from ftree_cli.sampling import Fold

_LOWER = np.array([0.0005, 0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.375])
PROBABILITIES = np.r_[_LOWER, 0.5, 1 - _LOWER[::-1]]
NORMAL_SCORES = np.array([NormalDist().inv_cdf(probability) for probability in PROBABILITIES])
# Of a quantile of n standard normal errors, times n.
NORMAL_VARIANCES = PROBABILITIES * (1 - PROBABILITIES) * 2 * np.pi * np.exp(NORMAL_SCORES**2)
ERRORS_PER_BIN = 120  # counted as independent errors
GROUPS_PER_BIN = 15
MOST_LEVEL_BINS, MOST_WINDOWS = 12, 16
LATER_BAND = (0.1, 0.5, 0.9)
MOST_LATER_FACTOR = 20.0
WILDEST_ERROR = 8.0  # in scales; a wilder one would dominate the errors' covariance


class _Bins(NamedTuple):
    centres: Floats
    multiples: Floats  # (probabilities, bins)


@dataclass(frozen=True)
class Calibration:
    scale: Scale
    window_centres: Floats  # counted in points
    by_window: Floats  # (probabilities, windows)
    level_centres: Floats
    by_level: Floats  # (probabilities, bins)
    later_factor: float = 1.0  # how much wider the bands of later rows are
    # The correlation of any two rows' errors, that of two later rows', and a group's share of what is left.
    common_share: float = 0.0
    later_share: float = 0.0
    group_share: float = 0.0

    @classmethod
    def fit(
        cls, sample: ErrorSample, used: Sequence[int], folds: Sequence[Fold], never_negative: bool
    ) -> Self:
        scale, points, scales = Scale.fit(sample, used, folds, never_negative)
        standard = sample.errors[:, points] / np.maximum(scales, 1e-300)
        rows, columns = np.nonzero(~np.isnan(standard))
        groups = (
            len(np.unique(sample.predictors.groups)) if sample.predictors.groups is not None else len(scales)
        )
        independent = groups * max(_independent_points(standard) * len(rows) / standard.size, 1.0)
        bins = int(independent // ERRORS_PER_BIN)

        errors, weights = standard[None, rows, columns], sample.weights[rows]
        levels, places = scale.levels(sample.forecasts)[rows, points[columns]], points[columns]
        by_window = _binned(errors, places, weights, min(bins, MOST_WINDOWS), independent, groups)
        errors = errors - (by_window.multiples @ interpolation(by_window.centres, len(scale.sizes))).take(
            places, axis=1
        )
        bins = min(bins, groups // GROUPS_PER_BIN, MOST_LEVEL_BINS)
        by_level = _binned(errors, levels, weights, bins, independent, 0)
        common = 1 / (groups + 1)  # all forecasts share the error of the training rows' mean
        of_group = _correlation(standard, sample.predictors.groups)
        return cls(
            scale, *by_window, *by_level, common_share=common, later_share=common, group_share=of_group
        )

    def widened_for(self, later: ErrorSample) -> Self:
        """Widen the bands of later rows until the 80% band holds 80% of these forward errors."""
        rows, is_later = later.predictors.values, np.zeros(len(later.errors), bool)
        points = spaced(np.flatnonzero(~np.isnan(later.errors).all(axis=0)))
        low, middle, high = self.offsets(rows, later.excess, later.forecasts, is_later, LATER_BAND)[
            ..., points
        ]
        errors = later.errors[:, points]
        factor = covering_factor(errors - middle, low - middle, high - middle, later.weights)
        standard = np.divide(errors, high - low, out=np.full(errors.shape, np.nan), where=high > low)
        share = max(_correlation(standard, later.periods, later.predictors.groups), self.common_share)
        return replace(self, later_factor=max(factor, 1.0), later_share=share)

    def offsets(
        self,
        rows: Floats,
        excess: Floats,
        forecasts: Floats,
        is_later: Bools | Floats,
        probabilities: Sequence[float],
    ) -> Floats:
        """(probabilities, rows, points): each quantile minus the forecast. Higher ones are never lower."""
        levels = self.scale.levels(forecasts)
        to_points = interpolation(self.window_centres, forecasts.shape[1])
        # (probabilities, bins, windows). Sorting undoes any crossing, and interpolating brings none back.
        table = np.sort(self.by_level[:, :, None] + self.by_window[:, None], axis=0)
        place = np.interp(levels, self.level_centres, np.arange(len(self.level_centres)))
        below = place.astype(np.int64)
        cells, above = below * forecasts.shape[1] + np.arange(forecasts.shape[1]), place - below

        def multiples(probability: float) -> Floats:
            at_probability = np.tensordot(_mix(probability), table, 1) @ to_points
            steps = np.diff(at_probability, axis=0, append=at_probability[-1:])
            return at_probability.take(cells) + above * steps.take(cells)

        offsets = np.array([multiples(probability) for probability in probabilities])
        if self.later_factor > 1 and is_later.any():
            offsets += (self.later_factor - 1) * is_later[:, None] * (offsets - multiples(0.5))
        offsets *= self.scale.at(rows, excess, forecasts)
        return offsets


def covering_factor(errors: Floats, low: Floats, high: Floats, weights: Floats) -> float:
    """The multiple of the band from `low` to `high` that holds 80% of the errors."""
    counted = np.nonzero(~np.isnan(errors) & (high > low))
    if not len(counted[0]):
        return 1.0
    sizes, room = np.abs(errors[counted]), np.where(errors > 0, high, -low)[counted]
    needed = sizes / np.maximum(room, sizes / MOST_LATER_FACTOR + 1e-300)
    return float(_quantiles(needed[None], weights[counted[0]], np.array([LATER_BAND[-1] - LATER_BAND[0]]))[0])


def _correlation(standard: Floats, sets: Ints | None, apart: Ints | None = None) -> float:
    """Of the errors of two rows in one of `sets`, unless they are in one of `apart` too."""
    if sets is None or np.isnan(standard).all():
        return 0.0
    is_known = ~np.isnan(standard)
    typical = np.abs(standard[is_known]).mean()
    errors = np.clip(np.nan_to_num(standard) / (typical or 1.0), -WILDEST_ERROR, WILDEST_ERROR)

    def squared_sums(keys: Ints) -> Floats:
        order = np.argsort(keys, kind="stable")
        firsts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        return np.array(
            [np.square(np.add.reduceat(part[order], firsts)).sum() for part in (errors, is_known * 1.0)]
        )

    inner = np.arange(len(sets)) if apart is None else apart * (sets.max() + 1) + sets
    products, pairs = squared_sums(sets) - squared_sums(inner)
    variance = np.square(errors).sum() / is_known.sum()
    return float(np.clip(products / pairs / variance, 0.0, 1.0)) if pairs > 0 and variance > 0 else 0.0


def _mix(probability: float) -> Floats:
    """The weights that interpolate between PROBABILITIES, in log odds, along which tails are straight."""
    log_odds = np.log(PROBABILITIES / (1 - PROBABILITIES))
    wanted = np.log(probability / (1 - probability))
    return np.array([np.interp(wanted, log_odds, unit) for unit in np.eye(len(log_odds))])


def _independent_points(standard: Floats) -> float:
    """How many independent errors a row is worth: 1 when its points all err alike."""
    signs = np.nan_to_num(np.sign(standard))
    products = signs.T @ signs
    sampling_noise = (len(products) - 1) * np.trace(products)
    squares = max(np.square(products).sum() - sampling_noise, np.square(products.diagonal()).sum())
    return float(np.trace(products) ** 2 / squares) if squares else 1.0


def _binned(
    errors: Floats, keys: Floats | Ints, weights: Floats, bins: int, independent: float, fewest: int
) -> _Bins:
    """Cut the errors into bins of about equal size by their keys. Give the bins' centres and quantiles.

    `errors` has one row, or one for each of PROBABILITIES. A bin counts as its share of the `independent`
    errors, and as no fewer than `fewest`.
    """
    order = np.argsort(keys, kind="stable")
    ordered = keys[order]
    cuts = np.unique(np.searchsorted(ordered, ordered[np.arange(max(bins, 1)) * len(keys) // max(bins, 1)]))
    members: list[Ints] = np.split(order, cuts[1:])
    quantiles = []
    for own in members:
        # Weibull's positions leave the stated share of new errors below, however few errors there are.
        count = max(independent * len(own) / len(keys), fewest, 1)
        shares = (PROBABILITIES * (count + 1) - 0.5) / count
        inside = errors.take(own, axis=1)
        empirical = _quantiles(inside, weights[own], shares)
        is_scarce = independent < 2 * ERRORS_PER_BIN
        quantiles.append(_steadied(empirical, inside, weights[own], count) if is_scarce else empirical)
    return _Bins(np.array([keys[own[len(own) // 2]] for own in members], np.float64), np.array(quantiles).T)


def _steadied(empirical: Floats, errors: Floats, weights: Floats, count: float) -> Floats:
    """Pull a few errors' quantiles toward the less noisy normal ones, as far as chance explains the gap."""
    errors = np.clip(errors, -1e100, 1e100)
    means = np.average(errors, 1, weights)
    variances = np.average(np.square(errors - means[:, None]), 1, weights)
    apart = empirical - (means + np.sqrt(variances * (count + 2) / count) * NORMAL_SCORES)
    by_chance = variances * NORMAL_VARIANCES / count
    return empirical - apart * by_chance / (by_chance + apart**2 + 1e-300)


def _quantiles(values: Floats, weights: Floats, shares: Floats) -> Floats:
    """The weighted quantile at each share: of the one row of `values`, or of that share's own row."""
    if (weights == weights[0]).all():
        places = np.clip(shares * len(weights) - 0.5, 0, len(weights) - 1)
        if len(values) == 1:
            return np.interp(places, np.arange(len(weights)), np.sort(values[0]))
        return np.array([_ranked(row, place) for row, place in zip(values, places, strict=True)])
    order = np.argsort(values, axis=1)
    ordered, parts = np.take_along_axis(values, order, axis=1), weights[order] / weights.sum()
    shape = len(shares), len(weights)
    positions, ordered = (
        np.broadcast_to(each, shape) for each in (parts.cumsum(axis=1) - parts / 2, ordered)
    )
    return np.array([np.interp(*each) for each in zip(shares, positions, ordered, strict=True)])


def _ranked(values: Floats, place: float) -> float:
    """The value at this fractional place in ascending order, found without sorting."""
    below = int(place)
    parted = np.partition(values, below)
    return np.interp(place - below, [0, 1], [parted[below], parted[min(below + 1, len(values) - 1) :].min()])
