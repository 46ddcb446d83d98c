"""Where the training rows lie, and how far another row is outside them."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ftree_cli.data import Bools, Floats, Ints, Predictors
from ftree_cli.sampling import Fold

LARGEST = float(np.finfo(np.float64).max)
# A predictor that was missing this often in training is ordinary when missing.
USUALLY_MISSING = 0.1
MOST_ROTATED = 40
MOST_DEVIATIONS = 1e6
# A value is far out beyond this share of the training range. Time moves on, so dates get much more.
FAR_SHARE, FAR_LATER_SHARE = 0.5, 3.0
FAR_RATIO = 10.0
# A training value is a stray when it lies this many spans beyond all but this share of its column.
STRAY_SPANS, STRAY_SHARE = 20.0, 0.01


@dataclass(frozen=True)
class Domain:
    """A box around the training rows, and another along their principal axes for unusual combinations.

    Bounds are rounded outward, so that none is a training value. All but the last three fields have an
    entry for each of `predictors`.
    """

    predictors: Ints
    low: Floats
    high: Floats
    deviation: Floats  # 0 for a category or a constant, which have no range to leave
    missing_share: Floats
    far_low: Floats
    far_high: Floats
    rotated: Ints  # the entries that the axes combine
    axes: Floats  # (rotated, axes), orthonormal
    axis_bounds: Floats  # (2, axes)

    @classmethod
    def of(cls, training: Predictors, used: list[int]) -> Self:
        values = training.values[:, used]
        is_measured = np.array([training.columns[index].kind in ("number", "date") for index in used], bool)
        ordered = _without_strays(np.sort(np.where(is_measured, values, np.nan), axis=0))
        deviation = standard_deviations(ordered)
        low = rounded(np.where(deviation > 0, np.fmin.reduce(ordered), 0.0), deviation, np.floor)
        high = rounded(np.where(deviation > 0, np.fmax.reduce(ordered), 0.0), deviation, np.ceil)
        is_date = np.array([training.columns[index].kind == "date" for index in used], bool)
        far = _far_bounds(low, high, ordered, is_date | _rise_with(values, training.dates))
        far_low, far_high = np.where(deviation > 0, far, [[-LARGEST], [LARGEST]])
        rotated = np.flatnonzero(deviation)[:MOST_ROTATED]
        inside = _inside(values[:, rotated], low[rotated], high[rotated], deviation[rotated])
        centred = inside - inside.mean(axis=0)
        axes = np.linalg.eigh(centred.T @ centred)[1]
        scores = inside @ axes
        bounds = np.array([np.floor(10 * scores.min(axis=0)), np.ceil(10 * scores.max(axis=0))]) / 10
        ranges = low, high, deviation, np.isnan(values).mean(axis=0), far_low, far_high
        return cls(np.array(used, np.int64), *ranges, rotated, axes, bounds)

    def excess(self, rows: Floats) -> Floats:
        """(rows, predictors): how many standard deviations each value lies outside the training rows.

        A missing value counts as one, as it could be anything, unless training had many of those.
        """
        values, rotated = rows[:, self.predictors], self.rotated
        with np.errstate(over="ignore"):
            beyond = np.abs(values - np.clip(values, self.low, self.high))
            excess = np.divide(beyond, self.deviation, out=np.zeros(values.shape), where=self.deviation > 0)
        inside = _inside(values[:, rotated], self.low[rotated], self.high[rotated], self.deviation[rotated])
        scores = inside @ self.axes
        excess[:, rotated] += np.abs((scores - np.clip(scores, *self.axis_bounds)) @ self.axes.T)
        if_missing = np.maximum(1 - self.missing_share / USUALLY_MISSING, 0.0)
        whole = np.zeros(rows.shape)
        whole[:, self.predictors] = np.where(np.isnan(values), if_missing, excess.clip(0, MOST_DEVIATIONS))
        return whole

    def is_far(self, rows: Floats) -> Bools:
        """(rows, entries)"""
        values = rows[:, self.predictors]
        return (values < self.far_low) | (values > self.far_high)


def held_out_excess(predictors: Predictors, used: list[int], fold: Fold) -> Floats:
    """The excess of a fold's held-out rows over its training rows. Levels that those lack are missing."""
    rows = predictors.values[fold.held_out]
    for predictor in np.flatnonzero(predictors.level_counts):
        is_unseen = ~np.isin(rows[:, predictor], predictors.values[fold.training, predictor])
        rows[is_unseen, predictor] = np.nan
    return Domain.of(predictors.take(fold.training), used).excess(rows)


def standard_deviations(columns: Floats) -> Floats:
    """Of each column's known values, without overflow."""
    is_known = ~np.isnan(columns)
    counts = np.maximum(is_known.sum(axis=0), 1)
    apart = np.where(is_known, columns / 2 - np.fmin.reduce(columns) / 2, 0.0)
    units = np.maximum(apart.max(axis=0), 1e-300)
    apart /= units
    squares = np.square(apart - apart.sum(axis=0) / counts).sum(axis=0, where=is_known)
    return 2 * np.sqrt(squares / counts) * units


def rounded(values: Floats, deviations: Floats, direction: np.ufunc) -> Floats:
    """To two digits of each value or of its standard deviation, whichever is finer."""
    sizes = np.minimum(np.abs(values), deviations)
    is_roundable = (sizes > 1e-300) & (np.abs(values) < 1e300)
    steps = 10.0 ** (np.floor(np.log10(np.where(is_roundable, sizes, 10.0))) - 1)
    return np.where(is_roundable, direction(values / steps) * steps, values)


def _without_strays(ordered: Floats) -> Floats:
    """Blank the few wild values at the ends of sorted columns. One typo must not make any value familiar."""
    counts = (~np.isnan(ordered)).sum(axis=0)
    few = (counts * STRAY_SHARE + 0.5).astype(np.int64)
    low, high = np.take_along_axis(ordered, np.array([few, counts - 1 - few]), axis=0)
    with np.errstate(over="ignore"):
        reach = np.where(high > low, STRAY_SPANS * (high - low), np.inf)
        return np.where((ordered < low - reach) | (ordered > high + reach), np.nan, ordered)


def _inside(values: Floats, low: Floats, high: Floats, deviation: Floats) -> Floats:
    """The nearest point of the box, in standard deviations from its centre, where missing values go."""
    return np.nan_to_num(np.clip(values, low, high) / deviation - (low / 2 + high / 2) / deviation)


def _rise_with(values: Floats, dates: Floats | None) -> Bools:
    """Which columns are years, day counts or the like, and never fall from one date to the next."""
    if dates is None:
        return np.zeros(values.shape[1], bool)
    order = np.argsort(dates, kind="stable")[: np.count_nonzero(~np.isnan(dates))]
    highest_yet = np.fmax.accumulate(values[order])
    starts = np.searchsorted(dates[order], dates[order])  # the first row of each row's date
    return (values[order] < highest_yet[starts - 1])[starts > 0].sum(axis=0) == 0


def _far_bounds(low: Floats, high: Floats, ordered: Floats, is_time: Bools) -> Floats:
    """The bounds lie at least two steps out, so that 5 stages after 1 to 4 are not far."""
    with np.errstate(all="ignore"):
        span = high - low
        step = span / np.maximum((ordered[1:] > ordered[:-1]).sum(axis=0), 1)
        far_low = low - np.maximum(FAR_SHARE * span, 2 * step)
        far_high = high + np.maximum(np.where(is_time, FAR_LATER_SHARE, FAR_SHARE) * span, 2 * step)
        # Tonnes typed for pounds lie barely below the range, but are a small fraction of any training value.
        avoids_zero = low > np.maximum(span / 100, 2 * step)
        far_low = np.where(avoids_zero, np.maximum(far_low, low / np.maximum(FAR_RATIO, high / low)), far_low)
    return np.clip([far_low, far_high], -LARGEST, LARGEST)
