"""Curves and their grids, whichever way a file lays them out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from ftree_cli.data import Floats, Grid, Ints, Response
from ftree_cli.errors import FtreeError, setting
from ftree_cli.tables.arrays import is_filled
from ftree_cli.tables.column import Column
from ftree_cli.tables.limits import MAX_MAGNITUDE, MAX_POINTS
from ftree_cli.tables.times import check_has_t, holds_times, read_times
from ftree_cli.units import Axis, named_axis
from ftree_cli.wording import quoted

TRY_LONG = f"If the file has one row per id and time, add {setting('long')} ID,T,VALUE."


@dataclass(frozen=True)
class Curves:
    """One response on a grid, with the ids of its own file. It is not yet matched to predictors."""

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

    @property
    def unit(self) -> str | None:
        """The unit of t, if its notation shows one, as clock times do."""
        return self.response.grid.axis.unit if self.response.grid.axis else None

    @property
    def times(self) -> Floats:
        return self.response.grid.points

    def renamed(self, names: Sequence[str]) -> Self:
        (name,) = names
        return replace(self, response=replace(self.response, name=name))

    def take(self, rows: Ints) -> Self:
        return replace(self, ids=[self.ids[row] for row in rows], response=self.response.take(rows))


def check_magnitude(source: str, ids: list[str], values: Floats) -> None:
    if max(np.fmax.reduce(values, axis=None), -np.fmin.reduce(values, axis=None)) > MAX_MAGNITUDE:
        row, point = np.argwhere(np.abs(values) > MAX_MAGNITUDE)[0]
        raise FtreeError(
            f"{source}: {quoted(ids[row])} has the value {values[row, point]:g}, which is beyond "
            f"{MAX_MAGNITUDE:g}. Use a larger unit, or empty the cell if it means missing."
        )


def read_grid(column: Column, fix: str = TRY_LONG, may_repeat: bool = False) -> tuple[Grid, Ints | None]:
    """The sorted grid, and each cell's index on it, or None if the cells are in the grid's order."""
    labels, codes = column.levels
    times = read_times(column) if holds_times(column) else None
    check_has_t(column, is_filled(column.texts))
    values = codes.astype(np.float64) if times is None else times.values
    points, firsts, places = np.unique(values, return_index=True, return_inverse=True)
    if len(points) < len(values) and not may_repeat:
        column.refuse(int(np.setdiff1d(np.arange(len(values)), firsts)[0]), f"appears twice as t. {fix}")
    if times is None:
        grid = Grid.labelled("label", labels.to_pylist())
    else:
        grid = Grid(times.kind, points, axis=named_axis(times.unit) if times.unit else Axis())
    return grid, None if (np.diff(places) == 1).all() else places
