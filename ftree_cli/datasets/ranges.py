"""A range of a table's columns, FIRST:LAST, that holds a curve in each row."""

import os
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ftree_cli.data import Grid, Response
from ftree_cli.datasets.axes import Layout
from ftree_cli.datasets.curves import Curves, read_grid
from ftree_cli.datasets.wild_values import checked_numbers
from ftree_cli.errors import FtreeError, UsageError
from ftree_cli.names import loosely
from ftree_cli.tables.arrays import to_texts
from ftree_cli.tables.numbers import parse_numbers
from ftree_cli.tables.table import Table
from ftree_cli.tables.times import holds_times
from ftree_cli.wording import listed, quoted

# nm_850, X850.5, 850 nm
NUMBERED = re.compile(r"(?P<prefix>\D*?)(?P<number>\d+(?:[.,]\d+)?)(?P<suffix>\D*)")
UNNAMED = "curve"


class NamedPlace(NamedTuple):
    name: str | None
    place: str  # a file, or FIRST:LAST


class _NumberedHeader(NamedTuple):
    words: str  # around the number, spelled loosely
    number: float


@dataclass(frozen=True)
class ColumnRange:
    table: Table
    name: str
    indices: list[int]  # in the order of the grid
    grid: Grid

    layout = Layout()

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,)

    @property
    def headers(self) -> tuple[str, ...]:
        return tuple(self.table.headers[index] for index in self.indices)

    def read(self, ids: list[str]) -> Curves:
        values = checked_numbers(self.table, self.indices)
        return Curves(self.table.name, ids, Response(self.name, self.grid, np.ascontiguousarray(values.T)))


def parse_named_place(text: str) -> NamedPlace:
    """Parse [NAME=]PLACE. The name of an existing file is never split."""
    named = None if os.path.exists(text.partition("#")[0]) else re.fullmatch(r"(\w[\w .-]*)=(.+)", text)
    return NamedPlace(named[1].strip(), named[2]) if named else NamedPlace(None, text)


def find_columns(table: Table, headers: Sequence[str]) -> list[int | None]:
    """Each header's column, by name or else by numeric value, so that 900 matches 900.0 and 9e2."""
    own, wanted = (
        parse_numbers(to_texts(each), table.origin.notation).values for each in (table.headers, headers)
    )
    by_value, rivals = {value: index for index, value in enumerate(own.tolist())}, set(headers)
    named = [table.find(header, rivals) for header in headers]
    return [
        by_value.get(value) if index is None else index
        for index, value in zip(named, wanted.tolist(), strict=True)
    ]


def find_span(table: Table, text: str) -> range | None:
    """The columns of [NAME=]FIRST:LAST. Each colon is tried, because headers such as 0:15 hold colons."""
    place = parse_named_place(text).place
    for colon in re.finditer(":", place):
        first, last = find_columns(table, [place[: colon.start()], place[colon.end() :]])
        if first is not None and last is not None:
            return range(min(first, last), max(first, last) + 1)
    return None


def cut_to_table(layout: Layout, table: Table) -> Layout:
    """Shorten a model's ranges to the columns that the table has, such as `m1:m12` to `m1:m6`."""
    if not (layout.is_from_model and layout.curve):
        return layout
    found = (text if find_span(table, text) else _shortened_range(table, text) for text in layout.curve)
    return replace(layout, curve=[text for text in found if text])


def _shortened_range(table: Table, text: str) -> str | None:
    name, place = parse_named_place(text)
    first, last = (_numbered(end) for end in place.partition(":")[::2])
    if not (first and last):
        return None
    low, high = sorted([first.number, last.number])
    alike = {
        header: each for header in table.headers if (each := _numbered(header)) and each.words == first.words
    }
    inside = [header for header, each in alike.items() if low <= each.number <= high]
    return f"{name + '=' if name else ''}{inside[0]}:{inside[-1]}" if len(inside) > 1 else None


def _numbered(header: str) -> _NumberedHeader | None:
    if not (found := NUMBERED.fullmatch(header)):
        return None
    prefix, number, suffix = found.groups()
    return _NumberedHeader(loosely(f"{prefix}#{suffix}"), float(number.replace(",", ".")))


def require_span(table: Table, text: str, option: str, complaint: str = "is not") -> range:
    if (span := find_span(table, text)) is None:
        raise FtreeError(
            f"{option} {text} {complaint} two columns of {table.name}, which has "
            f"{listed(table.headers[:-1], 6)} and ends in {quoted(table.headers[-1])}."
        )
    return span


def column_range(table: Table, text: str, option: str, dropped: Container[int] = ()) -> ColumnRange:
    """The curve in the columns [NAME=]FIRST:LAST.

    t is the headers, or the number in each, or 1, 2, ... in a file without headers. The default name is the
    headers' common prefix.
    """
    indices = [index for index in require_span(table, text, option) if index not in dropped]
    if len(indices) < 2:
        raise UsageError(f"{option} {text}: a curve needs at least two columns.")
    table.check_distinct(indices)
    times, prefix = table.header_column(indices), ""
    numbered = [found for index in indices if (found := NUMBERED.fullmatch(table.headers[index]))]
    affixes = {found.group("prefix", "suffix") for found in numbered}
    if table.dialect.header is False:
        times = replace(times, cells=to_texts([str(point + 1) for point in range(len(indices))]))
    elif not holds_times(times) and len(numbered) == len(indices) and len(affixes) == 1:
        times = replace(times, cells=to_texts([found["number"] for found in numbered]))
        prefix = numbered[0]["prefix"].strip(" _.-")
    grid, places = read_grid(times)
    ordered = indices if places is None else [indices[cell] for cell in np.argsort(places)]
    name = parse_named_place(text).name or (prefix if len(prefix) > 1 else UNNAMED)
    return ColumnRange(table, name, ordered, grid)
