"""Curve files that hold a matrix: one column per observation, or one row."""

import functools
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ftree_cli.data import Floats, Grid, Ints, Response
from ftree_cli.errors import FtreeError
from ftree_cli.files.arrays import is_filled, to_texts
from ftree_cli.files.column import Column
from ftree_cli.files.dates import looks_like_date
from ftree_cli.files.ids import ID_NAME, counts_rows, locate, read_ids
from ftree_cli.files.limits import MAX_MAGNITUDE, MAX_POINTS
from ftree_cli.files.numbers import looks_numeric, parse_numbers
from ftree_cli.files.table import Table
from ftree_cli.files.wording import quoted

log = logging.getLogger(__name__)

T_NAME = re.compile(
    r"(t|x|time|timestamp|datetime|date|age|step|period|argvals?|wave(length|number)|frequency"
    r"|(second|minute|hour|day|week|month|quarter|year)s?)([ _]*[(\[].*)?",
    re.I,
)
OBSERVATION_NAME = re.compile(r"(well|sample|station|subject|site)([ _]?name)?|name|api|uwi", re.I)
TRY_LONG = "If the file has one row per id and time, add --long ID,T,VALUE."


@dataclass(frozen=True)
class Curves:
    """A response whose rows still go by the ids of its own file."""

    source: str
    ids: list[str]
    response: Response


class CurveFile:
    """A table of curves, which does not yet know which way round it is."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.indices = _columns_with_data(table)
        self.first = table.column(self.indices[0])
        self.headers = [table.headers[index] for index in self.indices]

    @functools.cached_property
    def possible_ids(self) -> list[list[str]]:
        """The headers, and the first column unless it is plainly t."""
        may_hold_ids = self.first.header != "t" and (
            self.first.kind != "number" or not self._first_is_named_t
        )
        return [self.headers, self.first.texts.to_pylist()] if may_hold_ids else [self.headers]

    def read(self, name: str, known_ids: Sequence[str] | None) -> Curves:
        """`known_ids` are those of the predictors, which settle what the file's own names cannot."""
        self._check_has_header()
        if self._lies_in_rows(known_ids):
            ids = read_ids(self.first, TRY_LONG)
            indices = self._named(self.indices[1:])
            grid, order = read_grid(self.table.header_column(indices))
            values = np.ascontiguousarray(self.table.numbers(indices).T)
        else:
            has_t = self._starts_with_t(known_ids)
            indices = self._named(self.indices[1:] if has_t else self.indices)
            ids = [self.table.headers[index] for index in indices]
            steps = np.arange(1.0, len(self.table) + 1)
            grid, order = read_grid(self.first) if has_t else (Grid("number", steps), None)
            values = self.table.numbers(indices)
        values = values if order is None else values.take(order, axis=1)
        return checked_curves(self.table.name, ids, Response(name, grid, values))

    @property
    def _first_is_named_t(self) -> bool:
        return bool(T_NAME.fullmatch(self.first.header))

    def _lies_in_rows(self, known_ids: Sequence[str] | None) -> bool:
        if len(self.possible_ids) == 1 or len(self.indices) == 1:
            return False
        if _names_observations(self.first.header):
            return True
        if known_ids is not None:
            in_header, in_column = (overlap(known_ids, ids) for ids in self.possible_ids)
            if in_header or in_column:
                return in_column > in_header
        times = to_texts(self.headers[1:])
        are_times = (looks_numeric(times) | looks_like_date(times)).all()
        if self.first.kind == "text" and are_times and not self._first_is_named_t:
            log.warning(
                "%s: reading each row as a curve. If each column is one, head the first t.", self.table.name
            )
            return True
        return False

    def _starts_with_t(self, known_ids: Sequence[str] | None) -> bool:
        header = self.first.header
        if known_ids is not None and header in known_ids and header != "t":
            return False
        if not header or self._first_is_named_t or self.first.kind != "number":
            return True
        if any(_stem(other) == _stem(header) for other in self.headers[1:]):
            is_t = False
        elif _stands_out(header, self.headers[1:]):
            is_t = True
        else:
            values = self.first.numbers()
            gaps = np.diff(np.sort(values))
            is_t = bool(
                (np.diff(values) > 0).all() or (gaps.min() > 0 and np.allclose(gaps, gaps[0], rtol=0.01))
            )
        log.info(
            "%s: reading the first column, %s, as %s.",
            self.table.name,
            quoted(header),
            "t" if is_t else "a curve",
        )
        return is_t

    def _named(self, indices: list[int]) -> list[int]:
        if not indices:
            raise FtreeError(
                f"{self.table.name} has one column and no curves. Is its delimiter a comma or a tab?"
            )
        if unnamed := [index for index in indices if not self.table.headers[index]]:
            raise FtreeError(
                f"{self.table.name}: column {unnamed[0] + 1} has no header. Name it or remove it."
            )
        self.table.check_distinct(indices)
        return indices

    def _check_has_header(self) -> None:
        values, non_numbers = parse_numbers(to_texts(self.headers), self.table.origin.notation)
        if not non_numbers.any() and (values % 1 > 0).any() and not np.isnan(values[0]):
            raise FtreeError(
                f"{self.table.name} starts with numbers. Add a header: t, then the id of each curve."
            )


def overlap(first: Sequence[str], second: Sequence[str]) -> float:
    """The share of all ids that both lists hold."""
    first, second = list(dict.fromkeys(first)), list(dict.fromkeys(second))
    common = np.count_nonzero(locate(first, second) >= 0)
    return float(common / (len(first) + len(second) - common))


def read_times(column: Column) -> Floats:
    """A column of numbers or dates that has no gaps."""
    times = column.dates() if column.kind == "date" else column.numbers()
    if np.isnan(times).any():
        raise FtreeError(
            f"{column.place(int(np.isnan(times).argmax()))}: t is missing. Fill it in or remove it."
        )
    if (too_large := np.abs(times) > MAX_MAGNITUDE).any():
        column.refuse(int(too_large.argmax()), f"is beyond {MAX_MAGNITUDE:g}. Use a larger unit.")
    return times


def read_grid(column: Column) -> tuple[Grid, Ints | None]:
    """The grid, and the order that sorts the file's points onto it if they are not sorted."""
    texts, codes = column.levels
    if column.kind == "text":
        if not is_filled(texts).all():
            read_times(column.take(np.flatnonzero(~is_filled(column.texts))))
        times = codes.astype(np.float64)
    else:
        times = read_times(column)
    order = np.argsort(times, kind="stable")
    if (repeats := order[1:][np.diff(times[order]) == 0]).size:
        column.refuse(int(repeats.min()), f"appears twice as t. {TRY_LONG}")
    if column.kind == "text":
        return Grid.labelled("label", texts.to_pylist()), None
    return Grid(column.kind, times[order]), None if (np.diff(order) == 1).all() else order


def checked_curves(source: str, ids: list[str], response: Response) -> Curves:
    MAX_POINTS.check(len(response.grid), source)
    values = response.values
    if (
        np.fmax.reduce(values, axis=None) > MAX_MAGNITUDE
        or np.fmin.reduce(values, axis=None) < -MAX_MAGNITUDE
    ):
        row, point = np.argwhere(np.abs(values) > MAX_MAGNITUDE)[0]
        raise FtreeError(
            f"{source}: {quoted(ids[row])} has the value {values[row, point]:g}, which is beyond "
            f"{MAX_MAGNITUDE:g}. Use a larger unit, or empty the cell if it means missing."
        )
    return Curves(source, ids, response)


def _columns_with_data(table: Table) -> list[int]:
    """All but the empty, unnamed columns, and row names that stand before the real first column."""
    indices = table.occupied_columns()
    if len(indices) > 2 and not table.headers[indices[0]]:
        second, *others = (table.headers[index] for index in indices[1:])
        if T_NAME.fullmatch(second) or _names_observations(second):
            return indices[1:]
        if counts_rows(table.column(indices[0]).texts.to_pylist()) and (
            not second or table.column(indices[1]).kind != "number" or _stands_out(second, others)
        ):
            return indices[1:]
    return indices


def _stands_out(header: str, others: Sequence[str]) -> bool:
    """Whether the other headers follow a pattern that this one breaks."""
    stems = set(map(_stem, others))
    return len(others) > 1 and len(stems) == 1 and _stem(header) not in stems


def _names_observations(header: str) -> bool:
    return bool(ID_NAME.fullmatch(header) or OBSERVATION_NAME.fullmatch(header))


def _stem(header: str) -> str:
    """What W001 and W002 have in common."""
    return re.sub(r"\d+", "0", header)
