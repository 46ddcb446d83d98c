"""Put later curves on the axes and grids that a model, or an earlier set of curves, already has."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ftree_cli.data import Dataset, Floats, Grid, Response, Schema
from ftree_cli.datasets.ages import ages, own_axis, usual_gap
from ftree_cli.datasets.axes import CurveFile, Layout, PlacedCurves, as_ages, first_dates, in_named_unit
from ftree_cli.datasets.curves import Curves
from ftree_cli.datasets.grids import places_on, response_on
from ftree_cli.datasets.ids import items_where, locate
from ftree_cli.datasets.outcomes import curve_grids, model_names
from ftree_cli.datasets.readings import Readings
from ftree_cli.errors import FtreeError, setting
from ftree_cli.units import Axis, named_axis
from ftree_cli.wording import counted, listed, quoted

log = logging.getLogger(__name__)

NAME_START = (
    f"If their records begin later than they did, name a column of start dates with {setting('start')}."
)
FEWEST_SAME_START = 3  # ids that begin on one day, before that suggests an extract


@dataclass(frozen=True)
class KnownAxes:
    """The grids that later curves must go onto, and the start dates that their ages count from."""

    grids: Mapping[str, Grid]  # by response
    ids: Sequence[str] = ()  # the rows whose start dates are remembered
    starts: Floats | None = None
    start_column: str | None = None  # where ages counted from, if not from first values
    advice: str = NAME_START
    verb: str = "predict"  # for messages: what the model does with these curves

    @classmethod
    def of(cls, schema: Schema, training: Dataset | None) -> Self:
        """A model's axes. Start dates are remembered only for real ids, not for row numbers."""
        known = cls(curve_grids(schema), start_column=schema.roles.start)
        if training is None or schema.id_column is None:
            return known
        return replace(known, ids=training.predictors.ids, starts=training.predictors.starts)


def on_known_axes(
    files: Sequence[CurveFile], layout: Layout, known: KnownAxes, given: Floats | None = None
) -> PlacedCurves:
    """The responses under their known names and in that order. `given` holds start dates from a table."""
    names = iter(model_names([name for file in files for name in file.names], list(known.grids)))
    files = [in_named_unit(file, layout) for file in files]
    own_names = [[next(names) for _ in file.names] for file in files]
    grids = [known.grids[own[0]] for own in own_names]
    files = [_compatible(file, grid, layout) for file, grid in zip(files, grids, strict=True)]
    starts = first_dates(files)
    for file, grid in zip(files, grids, strict=True):
        if isinstance(file, Readings) and _needs_ages(file, grid):  # the first such file sets the starts
            if grid.axis and starts is not None:
                starts = _starts(file, grid.axis, starts, known, given)
            elif given is not None:
                raise FtreeError(
                    f"A model of format 1 has no axis for {setting('start')} to count on. Fit it again."
                )
            break
    found = {}
    for file, grid, own in zip(files, grids, own_names, strict=True):
        _report_other_origin(file, grid)
        if isinstance(file, Readings):
            file = _in_known_units(file, grid, layout, starts)
        for index, name in enumerate(own):
            found[name] = replace(_onto_grid(file, index, known.grids[name], known.verb), name=name)
    return PlacedCurves(tuple(found[name] for name in known.grids if name in found), starts)


def _needs_ages(file: CurveFile, grid: Grid) -> bool:
    return isinstance(file, Readings) and (file.kind, grid.kind) == ("date", "number")


def _compatible(file: CurveFile, grid: Grid, layout: Layout) -> CurveFile:
    """Refuse times of another kind than the grid's. Wide curves become records if their times must move."""
    axis = grid.axis
    if (file.kind, grid.kind) == ("date", "number") and axis and not layout.calendar:
        if not axis.from_dates and (axis.unit is None or grid.points[0] != 0):
            fix = f"fit again with t from 0 and its unit named, as in {setting('step')} month"
            raise FtreeError(
                f"{file.source} has dates, but t was a plain number in the training curves: "
                f"{_some_points(grid)}. Write these times as such numbers, or {fix}."
            )
        return Readings.of(file) if isinstance(file, Curves) else file
    is_unconverted = layout.calendar or isinstance(file, Curves) or not _needs_ages(file, grid)
    if file.kind != grid.kind and is_unconverted:
        raise _no_common_point_error(file, grid)
    if isinstance(file, Curves) and grid.kind != "label":
        places = places_on(grid, file.times)
        if layout.unit_name or file.unit or (np.nan_to_num(places) % 1).any():
            return Readings.of(file)
    return file


def _starts(readings: Readings, axis: Axis, firsts: Floats, known: KnownAxes, given: Floats | None) -> Floats:
    """Each row's start date: the `given` one, or else the remembered one, or else its date in `firsts`."""
    starts = np.full(len(firsts), np.nan) if given is None else given.copy()
    begins_late = False
    if known.starts is not None:
        found = locate(readings.ids, known.ids)
        if (recalled := np.isnan(starts) & (found >= 0) & ~np.isnan(firsts)).any():
            starts[recalled] = known.starts[found[recalled]]
            begins_late = bool(np.median((firsts - starts)[recalled]) > axis.seconds / 2)
            count = counted(int(recalled.sum()), "known id")
            log.info("%s: the ages of %s count from the starts they had before.", readings.source, count)
    is_new = np.isnan(starts) & ~np.isnan(firsts)
    if not is_new.any() or given is not None:
        return starts
    ids = items_where(readings.ids, is_new)
    if known.start_column:
        raise FtreeError(
            f"{readings.source}: the model counts age from {quoted(known.start_column)}, which the table "
            f"lacks for {listed(ids)}. Add that column, or name another with {setting('start')}."
        )
    if known.starts is None:
        doubt = "the model keeps no start dates"
    elif begins_late:
        doubt = "the known ids begin late in this file"
    elif axis.whole and usual_gap(readings) > 1.5 * axis.seconds * _usual_step(known):
        doubt = "the records are further apart than the points of t"
    elif _begin_together(firsts[is_new], known.starts):
        doubt = "most begin on one date, as in an extract"
    else:
        doubt = ""
    message = f"{readings.source}: age counts from the first value of {listed(ids, 3)}"
    if doubt:
        log.warning(f"{message}, but {doubt}. {known.advice}")
    else:
        log.info(f"{message}.")
    return np.where(is_new, firsts, starts)


def _usual_step(known: KnownAxes) -> float:
    """The largest median step of the grids, in units of t. Resampled grids do not show the records' step."""
    grids = [grid for grid in known.grids.values() if grid.is_curve and not grid.is_resampled]
    return max((float(np.median(np.diff(grid.points))) for grid in grids), default=np.inf)


def _begin_together(firsts: Floats, known_starts: Floats) -> bool:
    """Whether a far larger share of the ids begin on the earliest date than did in training."""
    now, before = ((dates == np.nanmin(dates)).mean() for dates in (firsts, known_starts))
    return len(firsts) >= FEWEST_SAME_START and bool(now > 0.5 + before)


def _in_known_units(readings: Readings, grid: Grid, layout: Layout, starts: Floats | None) -> Readings:
    axis = grid.axis
    if _needs_ages(readings, grid):
        if axis is None:  # a model of format 1: ages count from first records, in the file's own step
            times = ages(readings, readings.first_times, own_axis(readings))
            return replace(readings, kind="number", times=times)
        assert starts is not None
        return as_ages(readings, starts, axis, layout.repeats)
    if (unit := readings.unit or layout.unit_name) and axis and axis.unit:
        return replace(readings, times=readings.times * (named_axis(unit).seconds / axis.seconds))
    return readings


def _report_other_origin(file: CurveFile, grid: Grid) -> None:
    """Warn if one of the file and the model counts t from 0 and the other from 1."""
    if file.kind == grid.kind == "number" and not grid.is_resampled:
        first = file.times.min(initial=np.inf)
        if {first, grid.points[0]} == {0, 1}:
            message = "%s starts at t = %d, and the model at %d. Points are matched by t."
            log.warning(message, file.source, first, grid.points[0])


def _onto_grid(file: CurveFile, index: int, grid: Grid, verb: str) -> Response:
    if isinstance(file, Readings):
        times, has_value = file.times, ~np.isnan(file.values[index])
        places = places_on(grid, times)
    else:
        own = file.response.grid
        times, has_value = own.points, np.ones(len(own), bool)
        places = locate(own.labels, grid.labels).astype(np.float64) if own.labels else places_on(grid, times)
        places[places < 0] = np.nan
    if grid.axis is None:
        places[places % 1 > 0] = np.nan
    if np.isnan(places).all():
        raise _no_common_point_error(file, grid)
    name = file.names[index]
    if (is_spare := np.isnan(places) & has_value).any():
        spare = _time_texts(file, times[is_spare])
        count = counted(int(is_spare.sum()), "record" if isinstance(file, Readings) else "point")
        log.warning("%s: left out %s that the model does not %s: t = %s.", name, count, verb, listed(spare))
    if not grid.is_resampled and (between := int(np.count_nonzero(has_value & (places % 1 > 0)))):
        message = "%s: the training curves had no point at the t of %s, so the model is interpolated there."
        log.warning(message, name, counted(between, "record"))
    if isinstance(file, Readings):
        return response_on(grid, file, index, places)
    values, kept = np.full((len(file.ids), len(grid)), np.nan), ~np.isnan(places)
    values[:, places[kept].astype(np.int64)] = file.response.values[:, kept]
    return Response(name, grid, values)


def _time_texts(file: CurveFile, times: Floats) -> list[str]:
    """The different times, as t is written."""
    points = np.unique(times)
    if isinstance(file, Curves) and file.kind == "label":
        return [file.response.grid.labels[int(point)] for point in points]
    return list(map(str, Grid(file.kind, points).column())) if len(points) else []


def _some_points(grid: Grid) -> str:
    return listed(list(map(str, grid.column())), 3)


def _no_common_point_error(file: CurveFile, grid: Grid) -> FtreeError:
    return FtreeError(
        f"{file.source} has t = {listed(_time_texts(file, file.times), 3)}, but the model has t = "
        f"{_some_points(grid)}. Give times of the same kind, within its range."
    )
