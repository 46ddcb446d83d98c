"""The data that files yield and models use."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from ftree_cli.row_roles import RowRoles
from ftree_cli.units import SECONDS_PER_DAY, Axis

# Predictors, thresholds and curves are float64 throughout: float32 would merge timestamps a second apart.
Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]


def date_texts(seconds: Floats) -> list[str]:
    """Write seconds since 1970 as ISO dates, with a time of day only when some value needs one."""
    moments = np.round(np.asarray(seconds) * 1e6).astype("datetime64[us]")
    unit: Literal["D", "s", "us"] = "us"
    if (moments == moments.astype("datetime64[s]")).all():
        unit = "D" if (moments == moments.astype("datetime64[D]")).all() else "s"
    return np.datetime_as_string(moments, unit=unit).tolist()


class CurvePredictor(Protocol):
    """A curve that learners see as numeric columns: one for each anchor, then any component scores."""

    @property
    def name(self) -> str: ...
    @property
    def grid(self) -> Grid: ...
    @property
    def headers(self) -> tuple[str, ...]: ...
    @property
    def anchors(self) -> Ints: ...
    @property
    def columns(self) -> tuple[Predictor, ...]: ...
    @property
    def summary(self) -> str: ...
    def values(self, curve: Response) -> Floats: ...


@dataclass(frozen=True)
class Predictor:
    """What a column's numbers mean.

    A date is seconds since 1970 (UTC). A category or ordered value is an index into `levels`.
    Booleans are the categories `false` and `true`.
    """

    name: str
    kind: Literal["number", "date", "category", "ordered"] = "number"
    levels: tuple[str, ...] = ()
    curve: CurvePredictor | None = field(default=None, compare=False)  # that it is made from


@dataclass(frozen=True)
class Predictors:
    """One row per observation."""

    ids: Sequence[str]
    columns: tuple[Predictor, ...]
    values: Floats  # (rows, columns), C order, NaN where missing
    id_column: str | None = None  # None when the ids are row numbers
    roles: RowRoles = field(default_factory=RowRoles)
    groups: Ints | None = None  # rows that share a code are drawn and held out together
    dates: Floats | None = None  # seconds since 1970, or any numbers that order the rows; NaN where unknown
    weights: Floats | None = None  # above 0, on any scale
    starts: Floats | None = None  # the dates that the curves' ages count from; NaN where unknown
    exposures: Floats | None = None  # a learner predicts per unit of these

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def level_counts(self) -> Ints:
        """Levels per unordered predictor, and 0 for those that split on a threshold."""
        return np.array([len(c.levels) if c.kind == "category" else 0 for c in self.columns], np.int64)

    def exposed(self, rates: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """A learner's forecasts for some of the rows, times any exposures."""
        return rates if self.exposures is None else rates * self.exposures[rows, None]

    def take(self, rows: Ints) -> Self:
        facts = {name: getattr(self, name) for name in ("groups", "dates", "weights", "starts", "exposures")}
        taken: dict[str, Any] = {name: fact[rows] for name, fact in facts.items() if fact is not None}
        return replace(self, ids=[self.ids[row] for row in rows], values=self.values[rows], **taken)


@dataclass(frozen=True)
class Grid:
    """The argument of a response.

    `number` and `date` grids have ascending `points` (dates in seconds since 1970). The others count their
    points from 0 and name them in `labels`: the entries of a plain vector (`label`), the classes of a
    one-hot target (`class`), or the single point of a numeric target (`scalar`).
    """

    kind: Literal["number", "date", "label", "class", "scalar"]
    points: Floats
    labels: tuple[str, ...] = ()
    axis: Axis | None = field(default_factory=Axis)  # None in a model of format 1

    @classmethod
    def labelled(cls, kind: Literal["label", "class", "scalar"], labels: Sequence[str]) -> Self:
        return cls(kind, np.arange(len(labels), dtype=np.float64), tuple(labels))

    def __len__(self) -> int:
        return len(self.points)

    @property
    def is_curve(self) -> bool:
        return self.kind in ("number", "date") and len(self) > 1

    @property
    def is_resampled(self) -> bool:
        """Whether the grid was laid over the curves' times, so that some points may have no value at all."""
        return self.axis is not None and self.axis.resampled

    @property
    def positions(self) -> Floats:
        """The points in the unit of integration: t's own, or days."""
        return (self.points - self.points[0]) / SECONDS_PER_DAY if self.kind == "date" else self.points

    def quadrature(self, step: float | None = None) -> Floats:
        """Trapezoid weights over t, or over an even `step`. Anything but a curve is simply summed."""
        if len(self) == 1 or (step is None and not self.is_curve):
            return np.ones(len(self))
        spacing = np.diff(self.positions) if step is None else np.full(len(self) - 1, step)
        return (np.r_[spacing, 0.0] + np.r_[0.0, spacing]) / 2

    def column(self) -> NDArray[Any]:
        """The `t` column of an output table."""
        if self.kind == "number":
            whole = (self.points == np.round(self.points)).all() and np.abs(self.points).max() < 2**53
            return self.points.astype(np.int64) if whole else self.points
        return np.array(date_texts(self.points) if self.kind == "date" else self.labels, dtype=object)


def records_of(owners: Ints, rows: Ints) -> tuple[Ints, Ints]:
    """Given each record's row, ascending: the records of `rows`, and the index into `rows` of each."""
    starts, stops = owners.searchsorted(rows), owners.searchsorted(rows, side="right")
    counts = stops - starts
    kept = np.repeat(starts - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
    return kept, np.repeat(np.arange(len(rows)), counts)


@dataclass(frozen=True)
class Records:
    """Observations at their own times, which need not be points of the grid. They are in order of row."""

    rows: Ints
    places: Floats  # counted in points of the grid: 2.5 is midway from the third to the fourth
    values: Floats

    def take(self, rows: Ints) -> Self:
        kept, new_rows = records_of(self.rows, rows)
        return type(self)(new_rows, self.places[kept], self.values[kept])

    def read_off(self, curves: Floats) -> Floats:
        """Interpolate curves on the grid at the records' times. The last two axes are rows and points."""
        below = np.clip(self.places.astype(np.int64), 0, max(curves.shape[-1] - 2, 0))
        low, high = (
            curves[..., self.rows, np.minimum(below + step, curves.shape[-1] - 1)] for step in (0, 1)
        )
        return low + (self.places - below) * (high - low)

    def on_grid(self, values: Floats, shape: tuple[int, ...]) -> Floats:
        """Given a value per record: their mean at each row's nearest point, and NaN where it has none."""
        cells = self.rows * shape[1] + np.rint(self.places).astype(np.int64)
        totals, counts = (np.bincount(cells, each, shape[0] * shape[1]) for each in (values, None))
        with np.errstate(invalid="ignore"):
            return (totals / counts).reshape(shape)


@dataclass(frozen=True)
class Response:
    """One outcome per observation: a curve, a vector, a number or a one-hot class."""

    name: str
    grid: Grid
    values: Floats  # (rows, points), C order, NaN where unobserved
    records: Records | None = None  # when some times are off the grid; `values` is then their `on_grid`
    certainty: NDArray[np.float32] | None = None  # once gaps are filled: how much each value counts, up to 1
    events: Bools | None = None  # for times to an event: which ended in it, and were not censored

    @property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.values).any())

    @property
    def never_negative(self) -> bool:
        return bool(np.fmin.reduce(self.values, axis=None) >= 0)

    def take(self, rows: Ints) -> Self:
        records, certainty = self.records and self.records.take(rows), self.certainty
        certainty = None if certainty is None else certainty[rows]
        events = None if self.events is None else self.events[rows]
        return replace(self, values=self.values[rows], records=records, certainty=certainty, events=events)

    def errors(self, forecasts: Floats) -> Floats:
        """Actual minus forecast, on the grid. A record is compared at its own time."""
        if (records := self.records) is None:
            return self.values - forecasts
        return records.on_grid(records.values - records.read_off(forecasts), self.values.shape)


@dataclass(frozen=True)
class Dataset:
    """Predictors with their responses, row for row."""

    predictors: Predictors
    responses: tuple[Response, ...]

    def take(self, rows: Ints) -> Self:
        responses = tuple(response.take(rows) for response in self.responses)
        return replace(self, predictors=self.predictors.take(rows), responses=responses)

    @property
    def schema(self) -> Schema:
        grids = {response.name: response.grid for response in self.responses}
        return Schema(self.predictors.columns, self.predictors.id_column, grids, self.predictors.roles)

    def certainties(self) -> NDArray[np.float32] | None:
        """Of `outcomes`, or None when no gap was filled."""
        if all(response.certainty is None for response in self.responses):
            return None
        first, *others = (
            np.ones(each.values.shape, np.float32) if each.certainty is None else each.certainty
            for each in self.responses
        )
        return np.hstack([first, *others]) if others else first

    def outcomes(self) -> Floats:
        """All responses side by side, as models predict them."""
        first, *others = (response.values for response in self.responses)
        return np.hstack([first, *others]) if others else first


@dataclass(frozen=True)
class Schema:
    """What a model takes and what it gives."""

    columns: tuple[Predictor, ...]
    id_column: str | None
    grids: dict[str, Grid]  # by response
    roles: RowRoles = field(default_factory=RowRoles)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def curves(self) -> list[CurvePredictor]:
        """The predictors that are curves. Their columns follow those of the table."""
        return list(dict.fromkeys(column.curve for column in self.columns if column.curve))

    @property
    def inputs(self) -> dict[str, range]:
        """The columns of each predictor as the user gave it: one, or all those of a curve."""
        found: dict[str, range] = {}
        for index, column in enumerate(self.columns):
            name = (column.curve or column).name
            found[name] = range(found[name].start if name in found else index, index + 1)
        return found

    @property
    def input_bounds(self) -> Ints:
        """The first column of each of `inputs`, and then the number of columns."""
        return np.array([0, *(columns.stop for columns in self.inputs.values())], np.int64)

    @property
    def readable(self) -> list[int]:
        """All predictors but the categories whose levels the model does not keep."""
        return [
            index for index, column in enumerate(self.columns) if column.levels or column.kind != "category"
        ]

    @property
    def width(self) -> int:
        return sum(map(len, self.grids.values()))

    @property
    def spans(self) -> dict[str, slice]:
        """Where each response lies when they stand side by side."""
        stops = np.cumsum([len(grid) for grid in self.grids.values()]).tolist()
        return {name: slice(*ends) for name, *ends in zip(self.grids, [0, *stops], stops, strict=False)}
