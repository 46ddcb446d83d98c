"""Give curves their axis: what t counts, from when, and on which grid."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Grid, Response
from ftree_cli.datasets import grids
from ftree_cli.datasets.ages import ages, own_axis, requested_axis
from ftree_cli.datasets.curves import Curves
from ftree_cli.datasets.ids import items_where
from ftree_cli.datasets.readings import COMBINE, Readings
from ftree_cli.errors import FtreeError, setting
from ftree_cli.row_roles import RowRoles
from ftree_cli.tables.dialect import Dialects
from ftree_cli.units import NAMED_UNITS, SECONDS_PER_DAY, Axis, named_axis
from ftree_cli.wording import counted, listed, quoted

log = logging.getLogger(__name__)

CurveFile = Curves | Readings
FEWEST_BEFORE_JUMP = 5  # early points whose gaps never count as jumps, as in a schedule of days 1, 7 and 30


class PlacedCurves(NamedTuple):
    """Curves that have their axis and grid."""

    responses: tuple[Response, ...]
    starts: Floats | None  # each row's start date, where the files have dates


@dataclass(frozen=True)
class Layout:
    """The user's settings for where a file's curves are, and how their times are read."""

    long: str | None = None
    calendar: bool = False
    step: str | None = None  # a number, or the name of a unit
    repeats: Literal["sum", "mean"] | None = None
    curve: Sequence[str] | None = None  # ranges of columns, each FIRST:LAST
    period: Literal["day", "week", "year"] | None = None
    by_position: bool = False
    dialects: Dialects = field(default_factory=dict)
    is_from_model: bool = False  # a model's layout is ignored for a file that it does not fit

    @property
    def locates_curves(self) -> bool:
        """Whether it says where the curves are in a table that also has predictors."""
        return bool(self.long or self.curve or self.period)

    def as_fitted(self, fitted: RowRoles) -> Self:
        """The layout of a model's training file, with the user's `step` and `repeats` if given."""
        own = replace(self, step=self.step or fitted.step, repeats=self.repeats or fitted.repeats)
        return replace(own, long=fitted.long, curve=fitted.curves, period=fitted.period, is_from_model=True)

    def recalling(self, fitted: RowRoles) -> Self:
        """The layout of a model's training file, unless the user gives another."""
        is_given = self.long or self.curve or self.period not in (None, fitted.period)
        return self if is_given else self.as_fitted(fitted)

    @property
    def unit_name(self) -> str | None:
        return self.step if self.step in NAMED_UNITS else None


def with_own_axes(files: Sequence[CurveFile], layout: Layout, starts: Floats | None) -> PlacedCurves:
    """Infer each file's axis and grid. Ages count from `starts`, or else from each row's first value."""
    if starts is not None:
        files = [Readings.of(f) if isinstance(f, Curves) and f.kind == "date" else f for f in files]
    files = [in_named_unit(file, layout) for file in files]
    origins = first_dates(files) if starts is None else starts
    responses: list[Response] = []
    for file in files:
        if isinstance(file, Curves):
            responses += _wide_responses(file, layout)
        elif file.kind == "date" and not layout.calendar:
            assert origins is not None
            responses += _aged_responses(file, layout, origins, starts is not None)
        else:
            responses += _responses(file, _numeric_axis(file, layout), layout)
    return PlacedCurves(tuple(responses), origins)


def in_named_unit(file: CurveFile, layout: Layout) -> CurveFile:
    """Convert times of a known unit to that of `layout.step`. `layout.repeats` combines those of a step."""
    if not (file.unit and layout.unit_name):
        return file
    readings = Readings.of(file) if isinstance(file, Curves) else file
    times = np.round(readings.times * named_axis(file.unit).seconds / named_axis(layout.unit_name).seconds, 9)
    readings = replace(readings, times=np.floor(times) if layout.repeats else times, unit=layout.unit_name)
    return readings.combined(layout.repeats)


def first_dates(files: Sequence[CurveFile]) -> Floats | None:
    """The date of each row's first value in any long table. None if no such table has dates."""
    dated = [file for file in files if isinstance(file, Readings) and file.kind == "date"]
    return np.fmin.reduce([file.where(file.has_value).first_times for file in dated]) if dated else None


def as_ages(readings: Readings, starts: Floats, axis: Axis, repeats: str | None) -> Readings:
    """Convert dates to ages. Records before their start are left out, and those of one step combined."""
    readings = readings.where(readings.has_value)
    if lacking := items_where(readings.ids, np.isnan(starts) & ~np.isnan(readings.first_times)):
        raise FtreeError(
            f"{readings.source}: age counts from a start date, and there is none for {listed(lacking)}. "
            f"Fill in the column of {setting('start')}, or remove their records."
        )
    times = ages(readings, starts, axis)
    if (is_early := times < 0).any():
        count, early = counted(int(is_early.sum()), "record"), readings.describe(int(is_early.argmax()))
        log.warning("%s: left out %s from before the id's start, such as %s.", readings.source, count, early)
        readings, times = readings.where(~is_early), times[~is_early]
    if not len(times):
        raise FtreeError(
            f"{readings.source} has no value from any id's start on. Check its dates and values."
        )
    aged = replace(readings, kind="number", times=times)
    if not len(repeated := aged.repeated_records()):
        _report_strays(readings, starts, axis)
        return aged
    if repeats is None:
        first = int(repeated[0])
        others = f", and so do {len(repeated) - 1:,} more records" if len(repeated) > 1 else ""
        raise FtreeError(
            f"{readings.source}: t counts {axis.counts}, and {readings.describe(first + 1)} shares one with "
            f"its record of {readings.time_text(first)}{others}. Correct the date, or combine them. {COMBINE}"
        )
    return aged.combined(repeats)


def _report_strays(readings: Readings, starts: Floats, axis: Axis) -> None:
    """Name the records that are between two steps, such as a Tuesday among Mondays."""
    if not axis.whole or axis.count <= 1:
        return
    if (is_off := ages(readings, starts, Axis(axis.unit)) % axis.count > 0).any():
        log.warning(
            "%s: t counts whole %s, which moves %s, such as %s.",
            readings.source,
            axis.counts,
            counted(int(is_off.sum()), "record"),
            readings.describe(int(is_off.argmax())),
        )


def _report_jump(aged: Readings) -> None:
    """Warn if one id alone has records after a gap that doubles the age, as a mistyped year causes."""
    points = np.unique(aged.times)
    jumps = np.flatnonzero(np.diff(points)[FEWEST_BEFORE_JUMP:] > points[FEWEST_BEFORE_JUMP:-1])
    if len(jumps):
        beyond = np.flatnonzero(aged.times > points[FEWEST_BEFORE_JUMP + jumps[0]])
        if np.ptp(aged.rows[beyond]) == 0 and len(aged.ids) > 1:
            message = "%s: %s is far older than any other record. Check that id's dates."
            log.warning(message, aged.source, aged.describe(int(beyond[0])))


def _aged_responses(
    readings: Readings, layout: Layout, starts: Floats, has_start_column: bool
) -> list[Response]:
    started = readings.where(~np.isnan(starts)[readings.rows])
    axis = own_axis(started, starts if has_start_column else None)
    if layout.unit_name:
        axis = requested_axis(started, axis, layout.unit_name)
    aged = as_ages(readings, starts, axis, layout.repeats)
    origin = "start date" if has_start_column else "first value"
    log.info("%s: t is the age since each id's %s, in %s.", readings.source, origin, axis.counts)
    if layout.unit_name and not (axis.whole and grids.share_a_grid(aged)):
        layout = replace(layout, step="1")
    responses = _responses(aged, axis, layout)
    if not responses[0].grid.is_resampled:
        _report_jump(aged)
    return responses


def _wide_responses(curves: Curves, layout: Layout) -> list[Response]:
    response, grid = curves.response, curves.response.grid
    if grid.kind == "label":
        if layout.step:
            raise FtreeError(
                f"{curves.source} has labels for t, such as {quoted(grid.labels[0])}. "
                f"Leave {setting('step')} out, or write t as numbers or dates."
            )
        return [response]
    axis = _numeric_axis(curves, layout)
    # Only a table that is at least half empty can hold curves that each have their own times.
    is_sparse = 2 * np.count_nonzero(np.isnan(response.values)) >= response.values.size
    if is_sparse or _sets_grid(curves, layout):
        readings = Readings.of(curves)
        if len(readings.times) and (_sets_grid(curves, layout) or not grids.share_a_grid(readings)):
            return _responses(readings, axis, layout)
    return [replace(response, grid=replace(grid, axis=axis))]


def _numeric_axis(file: CurveFile, layout: Layout) -> Axis:
    unit = file.unit or layout.unit_name
    return named_axis(unit) if unit and file.kind == "number" else Axis()


def _sets_grid(file: CurveFile, layout: Layout) -> bool:
    """Whether `layout.step` sets the grid's spacing. For numeric times, a unit's name only labels them."""
    return layout.step is not None and (file.kind == "date" or not layout.unit_name)


def _responses(readings: Readings, axis: Axis, layout: Layout) -> list[Response]:
    """The records on their shared grid if they have one, and otherwise on one that is laid over them."""
    if readings.kind == "date" and layout.unit_name and layout.repeats:
        periods = grids.calendar_points(readings, layout.unit_name)
        times = periods[periods.searchsorted(readings.times, side="right") - 1]
        readings = replace(readings, times=times).combined(layout.repeats)
    filled = readings.where(readings.has_value)
    if not len(filled.times) or (not _sets_grid(readings, layout) and grids.share_a_grid(filled)):
        points, indices = np.unique(readings.times, return_inverse=True)
        grid, places = Grid(readings.kind, points, axis=axis), indices.astype(np.float64)
    else:
        readings = filled if _sets_grid(readings, layout) else _without_outlying_times(filled)
        grid = Grid(readings.kind, _even_points(readings, layout), axis=axis)
        places = grids.places_on(grid, readings.times)
        if not np.array_equal(np.unique(places), np.arange(len(grid))):
            grid = replace(grid, axis=replace(axis, resampled=True))
            _log_grid(readings.source, grid)
    return [grids.response_on(grid, readings, index, places) for index in range(len(readings.names))]


def _even_points(readings: Readings, layout: Layout) -> Floats:
    if layout.step is None or not _sets_grid(readings, layout):
        return grids.chosen_points(readings)
    if layout.unit_name:
        return grids.calendar_points(readings, layout.unit_name)
    return grids.even_points(
        readings, float(layout.step) * (SECONDS_PER_DAY if readings.kind == "date" else 1)
    )


def _without_outlying_times(readings: Readings) -> Readings:
    if (is_outlying := grids.outlying_times(readings.times)).any():
        log.warning(
            "%s: left out %s far from all other times, such as %s. Correct that, or keep all with %s H.",
            readings.source,
            counted(int(is_outlying.sum()), "record"),
            readings.describe(int(is_outlying.argmax())),
            setting("step"),
        )
    return readings.where(~is_outlying)


def _log_grid(source: str, grid: Grid) -> None:
    steps = np.diff(grid.positions) if len(grid) > 1 else np.zeros(1)
    size = (
        f"{steps.min():.6g} to {steps.max():.6g}"
        if steps.max() > 1.5 * steps.min()
        else f"{steps.mean():.6g}"
    )
    first, last = grid.column()[[0, -1]]
    log.info(
        f"{source}: the times go onto a grid of {counted(len(grid), 'point')} from t = {first} to {last}, "
        f"in steps of {size}{' days' * (grid.kind == 'date')}. {setting('step')} sets another."
    )
