"""A range of a table's columns, FIRST:LAST, that holds a curve in each row."""

import os
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ftree_cli.data import Grid, Ints, Response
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
NUMBERED = re.compile(r"(\D*?)(\d+(?:[.,]\d+)?)(\D*)")
UNNAMED = "curve"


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
        values = checked_numbers(self.table, sorted(self.indices))[np.argsort(np.argsort(self.indices))]
        return Curves(self.table.name, ids, Response(self.name, self.grid, np.ascontiguousarray(values.T)))


def without_name(text: str) -> tuple[str | None, str]:
    """Split NAME=PLACE."""
    named = None if os.path.exists(text.partition("#")[0]) else re.fullmatch(r"(\w[\w .-]*)=(.+)", text)
    return (named[1].strip(), named[2]) if named else (None, text)


def find_columns(table: Table, headers: Sequence[str]) -> list[int | None]:
    """By name, or by value for numbers, which programs respell: 900, 900.0, 9e2."""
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
    """Headers may hold colons themselves, as times of day do."""
    place = without_name(text)[1]
    for colon in re.finditer(":", place):
        first, last = find_columns(table, [place[: colon.start()], place[colon.end() :]])
        if first is not None and last is not None:
            return range(min(first, last), max(first, last) + 1)
    return None


def cut_to_table(layout: Layout, table: Table) -> Layout:
    """A model's ranges, as far as the table has them: `m1:m12` may have got only to `m6`."""
    if not (layout.is_recalled and layout.curve):
        return layout
    found = (text if find_span(table, text) else _part_in(table, text) for text in layout.curve)
    return replace(layout, curve=[text for text in found if text])


def _part_in(table: Table, text: str) -> str | None:
    name, place = without_name(text)
    first, last = (_numbered(end) for end in place.partition(":")[::2])
    if not (first and last):
        return None
    low, high = sorted([first[1], last[1]])
    own = ((header, _numbered(header)) for header in table.headers)
    inside = [header for header, each in own if each and each[0] == first[0] and low <= each[1] <= high]
    return f"{name + '=' if name else ''}{inside[0]}:{inside[-1]}" if len(inside) > 1 else None


def _numbered(header: str) -> tuple[str, float] | None:
    """The words around a header's number, and the number."""
    found = NUMBERED.fullmatch(header)
    return (loosely(f"{found[1]}#{found[3]}"), float(found[2].replace(",", "."))) if found else None


def require_span(table: Table, text: str, option: str, complaint: str = "is not") -> range:
    if (span := find_span(table, text)) is None:
        raise FtreeError(
            f"{option} {text} {complaint} two columns of {table.name}, which has "
            f"{listed(table.headers[:-1], 6)} and ends in {quoted(table.headers[-1])}."
        )
    return span


def column_range(table: Table, text: str, option: str, dropped: Container[int] = ()) -> ColumnRange:
    """t is the headers, or the number in each, or else counts the columns. Their prefix names the curve."""
    indices = [index for index in require_span(table, text, option) if index not in dropped]
    if len(indices) < 2:
        raise UsageError(f"{option} {text}: a curve needs at least two columns.")
    table.check_distinct(indices)
    times, prefix = table.header_column(indices), ""
    parts = [NUMBERED.fullmatch(table.headers[index]) for index in indices]
    if table.dialect.header is False:
        times = replace(times, cells=to_texts([str(point + 1) for point in range(len(indices))]))
    elif not holds_times(times) and all(parts) and len({part.group(1, 3) for part in parts if part}) == 1:
        times = replace(times, cells=to_texts([part[2] for part in parts if part]))
        prefix = next(part[1] for part in parts if part).strip(" _.-")
    grid, order = read_grid(times)
    ordered: Ints = np.array(indices) if order is None else np.array(indices)[order]
    name = without_name(text)[0] or (prefix if len(prefix) > 1 else UNNAMED)
    return ColumnRange(table, name, ordered.tolist(), grid)
