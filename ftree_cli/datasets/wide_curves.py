"""Curves from a table that has a column for each observation, or a row."""

import functools
import logging
from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np

from ftree_cli.data import Floats, Grid, Ints, Response
from ftree_cli.datasets.curves import TRY_LONG, Curves, read_grid
from ftree_cli.datasets.ids import check_filled, is_id_name, overlap, read_ids, row_numbers
from ftree_cli.datasets.long_curves import time_column
from ftree_cli.datasets.orientation import (
    ORIENT,
    T_NAME,
    are_times,
    check_has_header,
    header_pattern,
    is_evenly_spaced,
    lies_in_rows,
    names_t_or_id,
)
from ftree_cli.datasets.ranges import UNNAMED, column_range, parse_named_place, require_span
from ftree_cli.datasets.readings import COMBINE, combine_runs
from ftree_cli.datasets.wide_columns import (
    breaks_pattern,
    data_columns,
    report_left_out,
    without_text_at_ends,
)
from ftree_cli.datasets.wild_values import checked_numbers
from ftree_cli.errors import FtreeError, setting
from ftree_cli.names import loosely
from ftree_cli.tables.column import Column
from ftree_cli.tables.table import Table, are_row_numbers
from ftree_cli.tables.times import looks_like_clock
from ftree_cli.tables.totals import is_total_curve
from ftree_cli.wording import quoted

log = logging.getLogger(__name__)

CURVE = setting("curve")
MOST_LABELS = 20  # columns at either end of curves in rows, among which the ids are looked for
NAME_CURVES = f"name the curves with {ORIENT} columns {CURVE} FIRST:LAST"
REPEATED = f"{COMBINE} {TRY_LONG}"


class WideCurves:
    """A table of curves whose orientation is not yet decided. `ranges` name the columns of its values."""

    def __init__(
        self,
        table: Table,
        predictors: Container[str] = (),
        ranges: Sequence[str] = (),
        repeats: str | None = None,
    ) -> None:
        self._table, self._predictors, self._ranges, self._repeats = table, predictors, ranges, repeats
        self._ranged = {index for text in ranges for index in require_span(table, text, CURVE)}
        self._indices = data_columns(table)
        self._headers = [table.headers[index] for index in self._indices]
        self._first = table.column(self._indices[0])
        self._first_is_named_t = bool(T_NAME.fullmatch(self._first.header))

    @functools.cached_property
    def possible_ids(self) -> list[list[str]]:
        """The lists that could be ids: the headers, then each column that could label the rows.

        A first column that is plainly t gives no list, or an empty one if the headers could be times as well.
        A header such as `year` is not plainly t if the predictors have it too.
        """
        counts_time = self._first_is_named_t and self._first.kind == "number"
        is_t = self._first.header == "t" or (counts_time and self._first.header not in self._predictors)
        could_count_rows = self._first.header != "t" and are_times(self._headers[1:4]).all()
        if is_t and not (could_count_rows or self._ranges or self._table.dialect.orient == "rows"):
            return [self._headers]
        if is_t and not (self._ranges or self._table.dialect.orient == "rows"):
            return [self._headers, []]
        return [
            self._headers,
            *(self._table.column(index).texts.to_pylist() for index in self._label_columns),
        ]

    def read(self, name: str, known_ids: Sequence[str] | None) -> list[Curves]:
        """The curves, by row or by column. `known_ids`, from another file, help to decide which."""
        table = self._table
        if self._ranges:
            in_rows = table.dialect.orient != "columns"
        else:
            check_has_header(table, self._indices, known_ids)
            in_rows = lies_in_rows(table, self._indices, self.possible_ids, known_ids)
        return self._read_rows(name, known_ids) if in_rows else self._read_columns(name, known_ids)

    @functools.cached_property
    def _label_columns(self) -> list[int]:
        """The columns that could name rows: the first, and those at either end that cannot be points."""
        indices = self._indices
        if self._ranges:
            return [index for index in indices if index not in self._ranged][: 2 * MOST_LABELS]
        points = set(self._point_columns(indices[1:]))
        return [indices[0], *[index for index in indices[1:] if index not in points][: 2 * MOST_LABELS]]

    def _point_columns(self, indices: list[int]) -> list[int]:
        """From the first to the last column that is headed by a time, or else that holds no text."""
        table = self._table
        times = np.flatnonzero(are_times([table.headers[index] for index in indices]))
        if len(times) > 1 and (2 * len(times) >= len(indices) or len(times) == np.ptp(times) + 1 > 2):
            return indices[times[0] : times[-1] + 1]
        return without_text_at_ends(table, indices)

    def _read_rows(self, name: str, known_ids: Sequence[str] | None) -> list[Curves]:
        table, key = self._table, self._id_index(known_ids)
        if key is None:
            table.report_empty_rows("an id")
            ids, owners = row_numbers(len(table)), None
        elif self._repeats:
            check_filled(column := table.column(key))
            ids, owners = column.levels.texts.to_pylist(), column.levels.codes
        else:
            ids, owners = read_ids(table.column(key), REPEATED), None
        if self._ranges:
            ranges = [column_range(table, text, CURVE) for text in self._ranges]
            found = [
                each.read(row_numbers(len(table)) if owners is not None else ids).response for each in ranges
            ]
            found = [replace(each, name=name) if each.name == UNNAMED else each for each in found]
        else:
            others = [index for index in self._indices if index != key]
            indices = self._checked_headers(self._point_columns(others))
            report_left_out(table, others, indices)
            if table.dialect.header is False:
                grid, places = _numbered_grid(len(indices)), None
            else:
                grid, places = read_grid(table.header_column(indices))
            values = np.ascontiguousarray(checked_numbers(table, indices).T)
            found = [Response(name, grid, values if places is None else self._in_order(values, places))]
        if owners is not None and len(ids) < len(table):
            found = [replace(each, values=self._in_order(each.values.T, owners).T.copy()) for each in found]
        return [Curves(table.name, ids, each) for each in found]

    def _id_index(self, known_ids: Sequence[str] | None) -> int | None:
        """For curves in rows: the column with the known ids, an id's name, or a different label per row."""
        columns = {index: self._table.column(index) for index in self._label_columns}
        columns = {index: column for index, column in columns.items() if self._could_name_rows(index, column)}
        if len(columns) == 1 and not self._ranges:
            return next(iter(columns))
        distinct = [index for index, column in columns.items() if len(column.levels.texts) == len(column)]
        if known_ids is not None and columns and not are_row_numbers(known_ids):
            shares = {
                index: overlap(known_ids, column.texts.to_pylist()) for index, column in columns.items()
            }
            if max(shares.values()):
                return max(shares, key=shares.__getitem__)
        named = [index for index, column in columns.items() if is_id_name(column.header)]
        return next(iter([*named, *distinct, *([] if self._ranges else columns)]), None)

    def _could_name_rows(self, index: int, column: Column) -> bool:
        if not column.has_supported_type:
            return False
        if not column.header or names_t_or_id(column.header) or column.kind != "number":
            return True
        is_point = (
            index == self._indices[0] and not self._ranges and index in self._point_columns(self._indices)
        )
        if not column.is_all_numbers:
            return not is_point
        is_whole = bool((np.modf(column.parsed.values)[0] == 0).all())
        if is_point:  # it could be a curve's first point, so it must be a predictor or row numbers
            return is_whole and (
                column.header in self._predictors or are_row_numbers(column.texts.to_pylist())
            )
        return is_whole and (len(column.levels.texts) == len(column) or column.header in self._predictors)

    def _read_columns(self, name: str, known_ids: Sequence[str] | None) -> list[Curves]:
        table = self._table
        if self._ranges:
            keys = [index for index in self._indices[:1] if index not in self._ranged]
            sets = [
                (parse_named_place(t).name or name, list(require_span(table, t, CURVE))) for t in self._ranges
            ]
        else:
            keys = self._indices[: self._time_column_count(known_ids)]
            others = self._indices[len(keys) :]
            sets = [(name, without_text_at_ends(table, others, known_ids or ()))]
            report_left_out(table, others, sets[0][1])
        if keys:
            grid, places = read_grid(time_column(table, keys), REPEATED, may_repeat=bool(self._repeats))
        else:
            grid, places = _numbered_grid(len(table)), None
            table.report_empty_rows("a t")
        found = []
        for own_name, indices in sets:
            ids = [table.headers[index] for index in self._checked_headers(indices)]
            values = table.numbers(indices)
            if not (self._ranges or table.dialect.header) and is_total_curve(ids, values):
                message = f"%s: left out the totals in column %s. {setting('header')} keeps them."
                log.warning(message, table.name, quoted(ids.pop()))
                values = values[:-1]
            values = checked_numbers(table, indices, values)
            if places is not None:
                values = self._in_order(values, places)
            found.append(Curves(table.name, ids, Response(own_name, grid, values)))
        return found

    def _in_order(self, values: Floats, places: Ints) -> Floats:
        """Sort the columns by their places, and combine those that share one as `repeats` says."""
        order = np.argsort(places, kind="stable")
        values = values.take(order, axis=1)
        firsts = np.flatnonzero(np.diff(places[order], prepend=-1))
        return combine_runs(values, firsts, self._repeats) if self._repeats else values

    def _time_column_count(self, known_ids: Sequence[str] | None) -> int:
        """How many of the first columns hold t."""
        names = [loosely(header) for header in self._headers[:3]]
        if names[:2] == ["year", "month"]:
            return 2 + (names[2:] == ["day"])
        if len(names) > 2 and self._first.kind == "date":
            second = self._table.column(self._indices[1])
            return 1 + bool(second.is_stored_as_text and looks_like_clock(second.cells[:1])[0])
        return int(self._starts_with_t(known_ids))

    def _starts_with_t(self, known_ids: Sequence[str] | None) -> bool:
        header, *others = self._headers
        if known_ids is not None and header in known_ids and header != "t":
            return False
        if not header or self._first_is_named_t or self._first.kind != "number":
            return True
        is_headed = self._table.dialect.header is not False
        if not others or (is_headed and header_pattern(header) in map(header_pattern, others)):
            return False
        values = self._first.numbers()
        if breaks_pattern(header, others) or is_evenly_spaced(values):
            return True
        steps, second = np.diff(values), self._table.column(self._indices[1])
        if not is_headed and known_ids is not None and len(known_ids) - len(others) in (0, 1):
            return len(known_ids) == len(others)
        if (steps > 0).all():
            is_unclear = known_ids is None and (np.diff(second.numbers()) >= 0).all()
        else:  # falling values may be t, as wavenumbers are, or a declining curve with an unknown id
            is_unclear = known_ids is not None and (steps < 0).all()
        if is_unclear:
            raise FtreeError(f"{self._first.title} could be t or a curve. Head it t, or {NAME_CURVES}.")
        if not (steps > 0).all():
            log.warning(f"%s is read as a curve. If it is t, head it t, or {NAME_CURVES}.", self._first.title)
        return bool((steps > 0).all())

    def _checked_headers(self, indices: list[int]) -> list[int]:
        name = self._table.name
        if not indices:
            raise FtreeError(
                f"{name} has no numbers for curves. If its cells are cut wrongly, add {setting('delimiter')}."
            )
        if unnamed := [index for index in indices if not self._table.headers[index]]:
            raise FtreeError(f"{name}: column {unnamed[0] + 1} has no header. Name it or remove it.")
        self._table.check_distinct(indices)
        return indices


def _numbered_grid(count: int) -> Grid:
    return Grid("number", np.arange(1.0, count + 1))
