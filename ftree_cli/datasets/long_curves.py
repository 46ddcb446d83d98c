"""Curves from a table with one row per id and time."""

import logging
import re

import numpy as np
from numpy.typing import NDArray

from ftree_cli.data import SECONDS_PER_DAY, Floats, Grid, Ints, Response
from ftree_cli.datasets.curves import Curves, read_times
from ftree_cli.datasets.ids import check_filled
from ftree_cli.errors import UsageError, setting
from ftree_cli.memory import require_memory
from ftree_cli.tables.column import Column
from ftree_cli.tables.limits import MAX_CELLS, MAX_POINTS_PER_RECORD
from ftree_cli.tables.table import Table
from ftree_cli.wording import counted, quoted

log = logging.getLogger(__name__)

SECOND = 1_000_000  # ages are counted in whole microseconds
DAY = SECONDS_PER_DAY * SECOND
UNITS = {"day": DAY, "hour": 3600 * SECOND, "minute": 60 * SECOND, "second": SECOND}
JITTER_RATIO = 20  # an exact step this much finer than the usual gap is noise
SERIAL_DATES = 10_000
SMALL_GRID_CELLS = 1_000_000


def parse_long(option: str) -> list[str]:
    names = [name.strip() for name in option.split(",")]
    if len(names) < 3 or not all(names) or len(set(names)) < len(names):
        raise UsageError(
            f"{setting('long')} {option}: name three or more different columns, as in ID,T,VALUE."
        )
    return names


def read_long(table: Table, names: list[str], calendar: bool) -> list[Curves]:
    """A response for each value column."""
    id_column, t_column, *value_columns = (
        table.column(table.require(name, setting("long"))) for name in names
    )
    check_filled(id_column)
    ids, owners = id_column.levels
    times = read_times(t_column)
    is_named_date = re.search(r"(?<!up)date", t_column.header, re.IGNORECASE)
    if is_named_date and t_column.kind == "number" and times.min() > SERIAL_DATES and not calendar:
        # Taken as numbers, 20240131 or a spreadsheet's 45322 would put each curve at its own stretch of t.
        t_column.refuse(
            0, f"is a number. Write dates as YYYY-MM-DD, or add {setting('calendar')} to keep the numbers."
        )

    order = np.lexsort((times, owners))
    if (repeats := np.flatnonzero((np.diff(owners[order]) == 0) & (np.diff(times[order]) == 0))).size:
        earlier, later = order[repeats[0] : repeats[0] + 2]
        place = f"{table.origin.row_word} {table.lines[earlier]}"
        t_column.refuse(later, f"is also on {place} for {quoted(ids[owners[later]].as_py())}. Keep one row.")

    first_dates = times[order[np.diff(owners[order], prepend=-1) > 0]] if t_column.kind == "date" else None
    if t_column.kind == "date" and not calendar:
        ages, step = _ages(times[order], owners[order])
        times = np.empty(len(times))
        times[order] = ages
        log.info("%s: t is the age since each id's first record, in steps of %s.", table.name, step)
    points = np.unique(times)
    _check_size(t_column, len(ids), len(points))
    grid = Grid("date" if t_column.kind == "date" and calendar else "number", points)
    places = np.searchsorted(points, times)

    def curves_of(name: str, column: Column) -> Curves:
        require_memory(8 * len(ids) * len(points), f"{column.title}, as curves,")
        values = np.full((len(ids), len(points)), np.nan)
        values[owners, places] = column.numbers()
        return Curves(table.name, ids.to_pylist(), Response(name, grid, values), first_dates)

    return list(map(curves_of, names[2:], value_columns))


def _check_size(t_column: Column, curve_count: int, point_count: int) -> None:
    cells = curve_count * point_count
    if cells > SMALL_GRID_CELLS:
        place = f"{t_column.title}, with {point_count:,} different times for {curve_count:,} ids,"
        MAX_POINTS_PER_RECORD.check(cells // len(t_column), place)
        MAX_CELLS.check(cells, place)


def _ages(seconds: Floats, owners: Ints) -> tuple[Ints, str]:
    """Steps since each id's first record, and the step in words. Records are sorted by id, then by time."""
    moments = np.round(seconds * SECOND).astype(np.int64)
    continues = np.diff(owners) == 0
    firsts = np.flatnonzero(np.r_[True, ~continues])
    if not continues.any():
        return np.zeros(len(moments), np.int64), "one record"

    def since_first(counts: Ints) -> Ints:
        return counts - counts[firsts][owners]

    def keeps_apart(counts: Ints) -> bool:
        return bool(np.diff(counts)[continues].all())

    elapsed = since_first(moments)
    usual_gap = float(np.median(np.diff(moments)[continues]))
    exact_step = int(np.gcd.reduce(elapsed))

    # Rounding to the nearest day absorbs the hour by which local midnight moves in summer.
    for shift in (DAY // 2, 0) if exact_step % DAY else (0,):
        dates = ((moments + shift) // DAY).astype("datetime64[D]")
        months = since_first(dates.astype("datetime64[M]").astype(np.int64))
        is_roughly_monthly = 27 * DAY < usual_gap < 32 * DAY and exact_step < 7 * DAY
        if keeps_apart(months) and (is_roughly_monthly or _on_one_day_of_month(dates, firsts, owners)):
            return _in_steps(months, "month")

    # Readings taken about once a day, or once an hour, are a step apart though never exactly so.
    is_jittered = usual_gap > JITTER_RATIO * exact_step
    for unit, length in UNITS.items():
        counts = (elapsed + length // 2) // length
        if exact_step % length == 0 or (is_jittered and usual_gap > 0.9 * length and keeps_apart(counts)):
            return _in_steps(counts, unit)
    return _in_steps(elapsed, "microsecond")


def _in_steps(counts: Ints, unit: str) -> tuple[Ints, str]:
    step = int(np.gcd.reduce(counts))
    return counts // step, counted(step, unit)


def _on_one_day_of_month(dates: NDArray[np.datetime64], firsts: Ints, owners: Ints) -> bool:
    """Whether each id keeps to one day of the month, or to the last day of the months that lack it."""
    day = (dates - dates.astype("datetime64[M]")).astype(np.int64)
    is_month_end = (dates + 1).astype("datetime64[M]") != dates.astype("datetime64[M]")
    return bool((is_month_end | (day == np.maximum.reduceat(day, firsts)[owners])).all())
