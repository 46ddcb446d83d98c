"""Dates as ages: the step between a file's records, and each record's number of steps since its start."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ftree_cli.data import Floats, Ints
from ftree_cli.datasets.readings import Readings
from ftree_cli.units import SECONDS_PER_DAY, Axis, named_axis

SECOND = 1_000_000  # moments are counted in whole microseconds
DAY = SECONDS_PER_DAY * SECOND
UNIT_MICROSECONDS = {
    "day": DAY,
    "hour": 3600 * SECOND,
    "minute": 60 * SECOND,
    "second": SECOND,
    "microsecond": 1,
}
JITTER_RATIO = 20  # times are inexact if the median gap is this many times the gaps' common divisor
STRAY_SHARE = 0.05  # of the gaps between records, that may be off the step without changing it
FEWEST_GAPS_WITH_STRAYS = 12
MONTHLY_SHARE = 0.8  # of the records, that must follow a monthly pattern for it to count


def own_axis(readings: Readings, starts: Floats | None = None) -> Axis:
    """The axis with the longest step that fits all but a few records, counted from `starts` if given."""
    continues, moments = readings.continues, _microseconds(readings.times)
    if not continues.any():
        return Axis("day", from_dates=True)
    gaps = np.diff(moments)[continues]
    median_gap, exact_step = float(np.median(gaps)), _common_step(gaps, len(readings.ids))
    origins = readings.first_times if starts is None else starts

    def steps_in(unit: str) -> Ints:
        return np.diff(ages(readings, origins, Axis(unit)))[continues].astype(np.int64)

    def axis_of(unit: str) -> Axis:
        steps = steps_in(unit)
        if starts is not None:
            steps = np.r_[
                steps, ages(readings, origins, Axis(unit))[np.r_[True, ~continues]].astype(np.int64)
            ]
        return Axis(unit, _common_step(steps, len(readings.ids)), from_dates=True)

    def separates_records(unit: str, is_usual_gap: bool) -> bool:
        """Whether successive records fall in different steps. A few need not, at their usual gap."""
        return bool((steps_in(unit) == 0).mean() <= (STRAY_SHARE / 5 if is_usual_gap else 0))

    is_roughly_monthly = 27 * DAY < median_gap < 32 * DAY and exact_step < 7 * DAY
    if _keeps_day_of_month(moments, continues) or (is_roughly_monthly and separates_records("month", True)):
        return axis_of("month")
    # Readings taken about once a day, or once an hour, are a step apart though never exactly so.
    is_jittered = median_gap > JITTER_RATIO * exact_step
    for unit, length in UNIT_MICROSECONDS.items():
        if exact_step % length == 0 and not (is_jittered and length == 1):
            return axis_of(unit)
        if is_jittered and median_gap > 0.9 * length:
            is_whole = length > 1 and separates_records(unit, median_gap < 1.1 * length)
            return axis_of(unit) if is_whole else Axis(unit, whole=False, from_dates=True)
    raise AssertionError("a microsecond divides every gap")


def requested_axis(readings: Readings, own: Axis, name: str) -> Axis:
    """The axis in the unit `name`. Ages are whole steps for regular records, and otherwise stay exact."""
    axis = named_axis(name)
    is_steady = own.whole and usual_gap(readings) < 1.5 * own.seconds
    fits = own.unit == axis.unit == "month" or (is_steady and own.seconds <= axis.seconds)
    return replace(axis, whole=fits, from_dates=True)


def usual_gap(readings: Readings) -> float:
    """The median time between successive records of an id. Infinite if no id has two."""
    gaps = np.diff(readings.times)[readings.continues]
    return float(np.median(gaps)) if len(gaps) else np.inf


def ages(readings: Readings, starts: Floats, axis: Axis) -> Floats:
    """Each record's t. `starts` has a date for each id that has records."""
    assert axis.unit
    moments, origins = _microseconds(readings.times), _microseconds(starts[readings.rows])
    if not axis.whole:
        return (moments - origins) / SECOND / axis.seconds
    gap = usual_gap(readings) * SECOND
    if axis.unit == "month":
        shift = DAY // 2 if gap > 2 * DAY and _are_local_month_starts(moments) else 0
        return ((_months(moments + shift) - _months(origins + shift)) // axis.count).astype(np.float64)
    # Round to the nearest step. Records closer than a step move by only half their gap, to keep their day.
    length = axis.count * UNIT_MICROSECONDS[axis.unit]
    return ((moments - origins + int(min(gap, length)) // 2) // length).astype(np.float64)


def _common_step(gaps: Ints, id_count: int) -> int:
    """The greatest common divisor of the gaps, ignoring the rarest sizes unless most ids have them."""
    sizes, counts = np.unique(np.abs(gaps[gaps != 0]), return_counts=True)
    allowed = max(STRAY_SHARE * len(gaps), 2) if len(gaps) >= FEWEST_GAPS_WITH_STRAYS else 0
    order = np.argsort(counts, kind="stable")
    is_stray = (np.cumsum(counts[order]) <= allowed) & (counts[order] < max(id_count / 2, 2))
    return max(int(np.gcd.reduce(sizes[order][~is_stray])), 1)


def _keeps_day_of_month(moments: Ints, continues: NDArray[np.bool_]) -> bool:
    """Whether most records are on the day of the month of the one before, or else on its last day."""
    # Rounding to the nearest day absorbs the hour by which local midnight moves in summer.
    for shifted in (moments, moments + DAY // 2) if (moments % DAY).any() else (moments,):
        months = _months(shifted)
        day = shifted // DAY - months.astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
        is_end, change = _months(shifted + DAY) > months, np.diff(day)
        is_same_day = (change == 0) | ((change < 0) & is_end[1:]) | ((change > 0) & is_end[:-1])
        if (is_same_day & (np.diff(months) > 0))[continues].mean() >= MONTHLY_SHARE:
            return True
    return False


def _are_local_month_starts(moments: Ints) -> bool:
    """Whether most are midnight on the first in some time zone, which in UTC may be the month before."""
    is_first = _months(moments + DAY // 2) > _months(moments - DAY // 2)
    return bool(np.count_nonzero(is_first & (moments % (900 * SECOND) == 0)) >= MONTHLY_SHARE * len(moments))


def _microseconds(seconds: Floats) -> Ints:
    return np.round(seconds * SECOND).astype(np.int64)


def _months(moments: Ints) -> Ints:
    return moments.astype("datetime64[us]").astype("datetime64[M]").astype(np.int64)
