"""Curves and their grids, whichever way a file lays them out."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from ftree_cli.data import Floats, Grid, Ints, Response
from ftree_cli.errors import FtreeError, setting
from ftree_cli.tables.arrays import is_filled
from ftree_cli.tables.column import Column
from ftree_cli.tables.limits import MAX_MAGNITUDE, MAX_POINTS
from ftree_cli.wording import quoted

TRY_LONG = f"If the file has one row per id and time, add {setting('long')} ID,T,VALUE."


@dataclass(frozen=True)
class Curves:
    """A response whose rows still go by the ids of its own file."""

    source: str
    ids: list[str]
    response: Response

    def __post_init__(self) -> None:
        MAX_POINTS.check(len(self.response.grid), self.source)
        check_magnitude(self.source, self.ids, self.response.values)

    @property
    def names(self) -> tuple[str, ...]:
        return (self.response.name,)

    @property
    def kind(self) -> Literal["number", "date", "label", "class", "scalar"]:
        return self.response.grid.kind

    def take(self, rows: Ints) -> Self:
        return replace(self, ids=[self.ids[row] for row in rows], response=self.response.take(rows))


def check_magnitude(source: str, ids: list[str], values: Floats) -> None:
    if max(np.fmax.reduce(values, axis=None), -np.fmin.reduce(values, axis=None)) > MAX_MAGNITUDE:
        row, point = np.argwhere(np.abs(values) > MAX_MAGNITUDE)[0]
        raise FtreeError(
            f"{source}: {quoted(ids[row])} has the value {values[row, point]:g}, which is beyond "
            f"{MAX_MAGNITUDE:g}. Use a larger unit, or empty the cell if it means missing."
        )


def read_times(column: Column) -> Floats:
    """A column of numbers or dates that has no gaps."""
    times = (
        column.dates() if column.kind == "date" else column.numbers("Write t as numbers, or as YYYY-MM-DD.")
    )
    if np.isnan(times).any():
        raise _missing_t(column, int(np.isnan(times).argmax()))
    if (too_large := np.abs(times) > MAX_MAGNITUDE).any():
        column.refuse(int(too_large.argmax()), f"is beyond {MAX_MAGNITUDE:g}. Use a larger unit.")
    return times


def read_grid(column: Column) -> tuple[Grid, Ints | None]:
    """The grid, and the order that sorts the file's points onto it if they are not sorted."""
    labels, codes = column.levels
    times = codes.astype(np.float64) if column.kind == "text" else read_times(column)
    if not (filled := is_filled(column.texts)).all():
        raise _missing_t(column, int(filled.argmin()))
    order = np.argsort(times, kind="stable")
    if (repeats := order[1:][np.diff(times[order]) == 0]).size:
        column.refuse(int(repeats.min()), f"appears twice as t. {TRY_LONG}")
    if column.kind == "text":
        return Grid.labelled("label", labels.to_pylist()), None
    return Grid(column.kind, times[order]), None if (np.diff(order) == 1).all() else order


def _missing_t(column: Column, row: int) -> FtreeError:
    return FtreeError(f"{column.place(row)}: t is missing. Fill it in, or remove the row.")
