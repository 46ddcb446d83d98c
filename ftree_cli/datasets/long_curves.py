"""Curves from a table with one row per id and time."""

import logging
import re
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.datasets.axes import Layout
from ftree_cli.datasets.ids import check_filled
from ftree_cli.datasets.readings import COMBINE, Readings
from ftree_cli.datasets.wild_values import without_wild_column
from ftree_cli.errors import UsageError, setting
from ftree_cli.names import join_names, loosely, split_names
from ftree_cli.tables.arrays import Texts, to_levels, to_texts
from ftree_cli.tables.column import Column
from ftree_cli.tables.dialect import NO_DATE_FORMAT
from ftree_cli.tables.faults import read_each
from ftree_cli.tables.limits import MAX_MAGNITUDE
from ftree_cli.tables.numbers import is_missing
from ftree_cli.tables.table import Table
from ftree_cli.tables.times import Times, joined_dates, read_times
from ftree_cli.wording import quoted

log = logging.getLogger(__name__)

LEAST_SERIAL_DATE = 10_000  # spreadsheets count days from 1900, so this is in 1927
LONG = setting("long")


class Representatives(NamedTuple):
    """Which records of a column stand for their ids."""

    records: Ints  # one for each id, with a value if any of its records has one
    differing: Ints  # the records whose value differs from that of their id's representative


def parse_long(option: str, form: str = "ID,T,VALUE") -> list[str]:
    names = split_names(option)
    if len(names) <= form.count(",") or not all(names) or len(set(names)) < len(names):
        raise UsageError(f"{LONG} {option}: name different columns, as in {form} or {form},VALUE.")
    return names


def time_names(table: Table, name: str) -> list[str]:
    """The columns that T names: one, or several as in YEAR+MONTH or DATE+TIME."""
    return [name] if table.find(name) is not None else [part.strip() for part in name.split("+")]


def has_columns(table: Table, names: Sequence[str]) -> bool:
    return all(table.find(part) is not None for name in names for part in time_names(table, name))


def time_column(table: Table, indices: Sequence[int]) -> Column:
    first, *others = map(table.column, indices)
    return joined_dates([first, *others]) if others else first


class LongTable:
    """A table whose rows are records, each with an id and a time."""

    ids: Texts
    owners: Ints  # each record's index into `ids`

    def __init__(self, table: Table, layout: Layout) -> None:
        assert layout.long
        id_name, time_name, *self.value_names = parse_long(layout.long)
        self.table, self.layout = table, layout
        self.id_index = table.require(id_name, LONG)
        self.time_indices = [table.require(name, LONG) for name in time_names(table, time_name)]
        check_filled(id_column := table.column(self.id_index))
        self.ids, self.owners = id_column.levels

    @property
    def description(self) -> str:
        """The value of `Layout.long` that finds the same columns in another file."""
        return self.layout.long or ""

    @property
    def value_indices(self) -> list[int]:
        """The indices of the value columns that the table has."""
        return [index for index in map(self.table.find, self.value_names) if index is not None]

    def leave_out(self, indices: Container[int]) -> None:
        """Remove these from the value columns, unless none would remain."""
        kept = [name for name in self.value_names if self.table.find(name) not in indices]
        self.value_names = kept or self.value_names

    def added_columns(self) -> dict[str, Texts]:
        """Predictors that are derived from the ids, such as a day's weekday."""
        return {}

    def representatives(self, index: int) -> Representatives:
        column = self.table.column(index)
        if not column.has_supported_type:
            keys: Floats = np.zeros(len(column))
        elif column.kind == "number" and column.is_all_numbers:
            keys = column.parsed.values
        else:
            texts, codes = column.levels
            alike = to_levels(to_texts(list(map(loosely, texts.to_pylist())))).codes
            keys = np.where(is_missing(texts), np.nan, alike)[codes]
        records, filled = np.empty(len(self.ids), np.int64), np.flatnonzero(~np.isnan(keys))
        if column.is_stored_as_text:  # the commonest spelling comes first
            codes = column.levels.codes
            filled = filled[np.argsort(-np.bincount(codes)[codes[filled]], kind="stable")]
        for candidates in (np.arange(len(keys)), filled):
            owners, firsts = np.unique(self.owners[candidates], return_index=True)
            records[owners] = candidates[firsts]
        return Representatives(records, filled[keys[filled] != keys[records][self.owners[filled]]])

    def read(self) -> Readings:
        """A response for each value column. Repeated records are refused, or left to be combined."""
        table, names = self.table, self.value_names
        if self.layout.is_from_model and self.value_indices:
            names = [name for name in names if table.find(name) is not None]
        columns = [table.column(table.require(name, LONG)) for name in names]
        t_column, times = self._times()
        order = np.lexsort((times.values, self.owners))
        values = np.array([each[order] for each in read_each(self._values, columns)])
        rows, ids = self.owners[order].astype(np.int64), self.ids.to_pylist()
        readings = Readings(
            table.name, ids, tuple(names), times.kind, rows, times.values[order], values, times.unit
        )
        if self.layout.repeats is None and len(repeated := readings.repeated_records()):
            earlier, later = order[repeated[0] : repeated[0] + 2]
            if self._clock_goes_back():
                log.warning("%s: the clock goes back, so repeated times are averaged.", t_column.place(later))
                return readings.combined("mean")
            place = f"{table.origin.row_word} {table.lines[earlier]}"
            t_column.refuse(later, f"is also on {place} for {quoted(ids[self.owners[later]])}. {COMBINE}")
        return readings

    def _clock_goes_back(self) -> bool:
        return False

    def _values(self, column: Column) -> Floats:
        values = column.numbers()
        fix = "Use a larger unit, or empty the cell if it means missing."
        column.refuse_any(np.abs(values) > MAX_MAGNITUDE, f"is beyond {MAX_MAGNITUDE:g}. {fix}")
        return without_wild_column(column, values)

    def _times(self) -> tuple[Column, Times]:
        column = time_column(self.table, self.time_indices)
        times = read_times(column)
        keeps_numbers = self.layout.calendar or self.table.dialect.date_format == NO_DATE_FORMAT
        is_named_date = re.search(r"(?<!up)date", column.header, re.IGNORECASE)
        are_serial_dates = is_named_date and times.kind == "number" and times.values.min() > LEAST_SERIAL_DATE
        if are_serial_dates and not keeps_numbers:
            # Taken as numbers, a spreadsheet's 45322 would put each curve at its own stretch of t.
            fix = f"or keep the numbers with {setting('date_format')} {NO_DATE_FORMAT}"
            column.refuse(0, f"is a number. Write dates as YYYY-MM-DD, {fix}.")
        return column, times


def with_values_of(table: Table, layout: Layout) -> Layout:
    """`layout` for a table with its id and time columns. If it has no named value column, all others are."""
    assert layout.long
    id_name, time_name, *values = parse_long(layout.long)
    keys = [table.find(name) for name in (id_name, *time_names(table, time_name))]
    if all(table.find(name) is None for name in values):
        values = [name for index, name in enumerate(table.headers) if name and index not in keys] or values
    return replace(layout, long=join_names([id_name, time_name, *values]))
