"""The ends of the grid, which few curves reach."""

import math

import numpy as np

from ftree_cli.curves.factors import Factors, Observed
from ftree_cli.data import Bools, Floats, Ints

# The core is the points that this many curves reach, or this share of a small set. Outside it, the mean is
# extrapolated.
FEWEST_CURVES, FEWEST_SHARE = 10, 0.2
# A point is thin if fewer curves reach it than both this number and this share.
FEW_CURVES, FEW_SHARE = 60, 0.5
# At a thin point, residuals are clipped to this multiple of this quantile of their sizes.
OUTLIER_QUANTILE, OUTLIER_MULTIPLE = 0.8, 2.5


def reach(is_known: Bools) -> Ints:
    """How many curves reach each point: the lesser of the number begun and the number not yet ended."""
    is_known, width = is_known[is_known.any(axis=1)], is_known.shape[1]
    begun = np.bincount(is_known.argmax(axis=1), minlength=width).cumsum()
    unended = np.bincount(is_known[:, ::-1].argmax(axis=1), minlength=width).cumsum()[::-1]
    return np.minimum(begun, unended)


def core_of(reached: Ints) -> slice:
    points = np.flatnonzero(reached >= min(FEWEST_CURVES, math.ceil(FEWEST_SHARE * reached.max())))
    return slice(int(points[0]), int(points[-1]) + 1)


def thin_points(reached: Ints) -> Bools:
    return reached < min(FEW_CURVES, FEW_SHARE * reached.max())


def clip_outliers(values: Floats, factors: Factors, is_thin: Bools) -> None:
    """Where few curves reach, clip each residual from a curve's own fit to a multiple of the usual one.

    A well that was fractured again would otherwise lift every tail.
    """
    rows = np.flatnonzero(~np.isnan(values[:, is_thin]).all(axis=1))
    if not len(rows):
        return
    cells, scales = np.ix_(rows, np.flatnonzero(is_thin)), np.sqrt(factors.noise[is_thin])
    scores = factors.posterior(Observed.of(np.where(is_thin, np.nan, values[rows]))).scores
    fitted = factors.curves(scores)[:, is_thin]
    apart = np.abs(values[cells] - fitted) / scales
    counts = (~np.isnan(apart)).sum(axis=0)
    usual = np.sort(apart, axis=0)[(OUTLIER_QUANTILE * (counts - 1)).astype(np.int64), np.arange(len(counts))]
    limits = OUTLIER_MULTIPLE * np.fmax(usual, 1.0) * scales
    values[cells] = np.clip(values[cells], fitted - limits, fitted + limits)


def extended(factors: Factors, positions: Floats, core: slice, relative: bool) -> Factors:
    """Extrapolate factors that were fitted on the core to the whole grid."""
    inside = positions[core]
    before = _trend(-inside[::-1], factors.mean[::-1], -positions[: core.start], relative)
    mean = np.r_[before, factors.mean, _trend(inside, factors.mean, positions[core.stop :], relative)]
    nearest = np.clip(np.arange(len(positions)) - core.start, 0, len(inside) - 1)
    scales = mean / factors.mean[nearest] if relative else 1.0
    return Factors(mean, factors.loadings[:, nearest] * scales, factors.noise[nearest] * np.square(scales))


def _trend(positions: Floats, mean: Floats, beyond: Floats, relative: bool) -> Floats:
    """A straight line in the logarithm of age, so that it flattens as declines and growth do.

    A positive curve that falls does so by a power law, and never reaches 0.
    """
    if len(beyond) == 0 or len(positions) < 2:
        return np.full(len(beyond), mean[-1])
    span = positions[-1] - positions[0]
    window = np.clip(beyond.max() - positions[-1], span / 4, span / 2)
    recent = slice(min(int(np.searchsorted(positions, positions[-1] - window)), len(positions) - 2), None)
    ages, ages_beyond = (np.log((each - positions[0]) / span + 0.1) for each in (positions[recent], beyond))
    centred, onward = ages - ages.mean(), ages_beyond - ages[-1]
    slope = centred @ mean[recent] / (centred @ centred)
    if relative and slope < 0:
        return mean[-1] * np.exp(min(centred @ np.log(mean[recent]) / (centred @ centred), 0.0) * onward)
    return mean[-1] + slope * onward
