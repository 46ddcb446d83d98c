"""The grid for a set of times, and records put on a grid."""

import math

import numpy as np

from ftree_cli.data import Bools, Floats, Grid, Records, Response
from ftree_cli.datasets.readings import Readings
from ftree_cli.memory import require_memory
from ftree_cli.tables.limits import MAX_CELLS, MAX_POINTS
from ftree_cli.units import NAMED_UNITS, UNIT_SECONDS

FEWEST_STEPS, MOST_STEPS = 20, 100  # of a grid that ftree chooses
SAME_POINT = 1e-4  # the tolerance for being on a point, as a share of a step
FEW_CURVES = 5
MANY_SKIPPED = 5  # points from one record of a curve to its next
SCHEDULED_SHARE = 0.75
TAIL_SHARE = 0.01
CROWDED_SHARE = 0.04  # a step is halved if this share of all gaps lie in it and are shorter than it
MOST_HALVINGS = 10


def share_a_grid(readings: Readings) -> bool:
    """Whether the times are the points of one grid, with or without gaps, and not each curve's own."""
    points, indices, counts = np.unique(readings.times, return_inverse=True, return_counts=True)
    if len(points) < 3 or (np.ptp(points) <= MOST_STEPS * np.diff(points).min() and _is_lattice(points)):
        return True
    continues = readings.continues
    skipped = np.median(np.diff(indices)[continues]) if continues.any() else len(points)
    sharing = np.median(counts[indices])  # how many curves share a typical record's time
    if skipped < MANY_SKIPPED:
        return bool(skipped < 2 or sharing > 1)
    return bool(len(points) <= MOST_STEPS and sharing >= FEW_CURVES)


def outlying_times(times: Floats) -> Bools:
    """Which times, such as a mistyped year, lie further from the bulk of the times than its own width."""
    ordered = np.sort(times)
    tail = math.ceil(TAIL_SHARE * len(times)) if len(times) >= 2 * FEW_CURVES else 0
    low, high = ordered[tail], ordered[-1 - tail]
    return (high > low) & ((times < low - (high - low)) | (times > high + (high - low)))


def chosen_points(readings: Readings) -> Floats:
    """The default grid: the schedule that most records keep, or round steps of half a short gap.

    Visits are closest where curves bend most, so linear interpolation at that step loses little.
    """
    times, counts = np.unique(readings.times, return_counts=True)
    if len(times) == 1:
        return times
    is_shared = counts >= max(FEW_CURVES, len(readings.ids) / 10)
    shared = times[is_shared]
    if len(shared) > 2 and counts[is_shared].sum() >= SCHEDULED_SHARE * counts.sum() and _is_lattice(shared):
        return even_points(readings, float(np.diff(shared).min()), shared[0])
    gaps, span = np.diff(readings.times)[readings.continues], float(np.ptp(times))
    wanted = min(np.quantile(gaps, 0.25) / 2 if len(gaps) else np.inf, span / FEWEST_STEPS)
    finest = span / MOST_STEPS
    steps = _round_steps(finest, readings.kind == "date")
    steps = steps[steps >= finest]
    return _refined(even_points(readings, float(steps[steps <= wanted].max(initial=steps[0]))), readings)


def _refined(points: Floats, readings: Readings) -> Floats:
    """Halve the steps that visits crowd into, as blood samples do in the first hours after a dose."""
    gaps = np.diff(readings.times)[readings.continues]
    middles = readings.times[1:][readings.continues] - gaps / 2
    for _ in range(MOST_HALVINGS):
        widths, steps = np.diff(points), points[1:-1].searchsorted(middles)
        counts = np.bincount(steps[gaps < widths[steps]], minlength=len(widths))
        if not (is_crowded := counts >= max(CROWDED_SHARE * len(gaps), 2 * FEW_CURVES)).any():
            break
        points = np.union1d(points, (points[:-1] + widths / 2)[is_crowded])
    return points


def even_points(readings: Readings, step: float, origin: float | None = None) -> Floats:
    """Points `step` apart that span the times.

    They count from `origin`. The default is the first time if all times are then on points, and otherwise 0.
    """
    first, last = float(readings.times.min()), float(readings.times.max())
    MAX_POINTS.check(int(min((last - first) / step, 1e18)), readings.source)
    if origin is None:
        origin = first if _are_whole((readings.times - first) / step).all() else 0.0
    low = math.floor((first - origin) / step + SAME_POINT / 2)
    high = math.ceil((last - origin) / step - SAME_POINT / 2)
    points = origin + step * (float(low) + np.arange(high - low + 1))
    return np.unique([float(f"{point:.15g}") for point in points])  # 0.3, and not 0.30000000000000004


def calendar_points(readings: Readings, name: str) -> Floats:
    """Dates a named step apart that span the times."""
    unit, count = NAMED_UNITS[name]
    if unit != "month":
        return even_points(readings, count * UNIT_SECONDS[unit])
    ends = np.array([readings.times.min(), np.ceil(readings.times.max()) - 1]).astype("datetime64[s]")
    first, last = ends.astype("datetime64[M]").astype(np.int64) // count
    months = (count * np.arange(first, last + 2)).astype("datetime64[M]")
    return months.astype("datetime64[s]").astype(np.float64)


def places_on(grid: Grid, times: Floats) -> Floats:
    """Each time as a fractional index into the grid, or NaN beyond its ends."""
    points = grid.points
    if len(points) == 1:
        return np.where(times == points[0], 0.0, np.nan)
    padded = np.r_[2 * points[0] - points[1], points, 2 * points[-1] - points[-2]]
    places = np.interp(times, padded, np.arange(-1.0, len(points) + 1))
    places = np.where(_are_whole(places), np.rint(places), places)
    return np.where((places >= 0) & (places <= len(points) - 1), places, np.nan)


def response_on(grid: Grid, readings: Readings, index: int, places: Floats) -> Response:
    """One of the readings' responses. Records whose place is NaN are left out."""
    name, shape = readings.names[index], (len(readings.ids), len(grid))
    MAX_POINTS.check(len(grid), readings.source)
    MAX_CELLS.check(math.prod(shape), f"{readings.source}, with {shape[1]:,} times for {shape[0]:,} ids,")
    kept = ~np.isnan(readings.values[index]) & ~np.isnan(places)
    records = Records(readings.rows[kept], places[kept], readings.values[index, kept])
    is_off_grid = bool((records.places % 1).any())
    require_memory((24 if is_off_grid else 8) * math.prod(shape), f"{readings.source}, as curves,")
    if is_off_grid:
        return Response(name, grid, records.on_grid(records.values, shape), records)
    values = np.full(shape, np.nan)
    values[records.rows, records.places.astype(np.int64)] = records.values
    return Response(name, grid, values)


def _round_steps(least: float, are_seconds: bool) -> Floats:
    """Steps of 1, 2 and 5 times a power of ten, ascending from below `least` to well above it."""
    unit = next((UNIT_SECONDS[each] for each in ("day", "hour", "minute") if least >= UNIT_SECONDS[each]), 1)
    unit = unit if are_seconds else 1
    power = math.floor(math.log10(max(least / unit, 1e-300)))
    return unit * np.array([float(f"{digit}e{power + up}") for up in range(3) for digit in (1, 2, 5)])


def _is_lattice(points: Floats) -> bool:
    """Whether every gap is a multiple of the smallest."""
    gaps = np.diff(points)
    return bool(_are_whole(gaps / gaps.min()).all())


def _are_whole(numbers: Floats) -> Bools:
    return np.abs(numbers - np.rint(numbers)) <= SAME_POINT
