"""Where a curve predictor comes from: a curve file, or a range of the table's columns."""

import os
import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ftree_cli.data import Grid, Ints, Response
from ftree_cli.datasets.axes import CurveFile, Layout
from ftree_cli.datasets.curves import Curves, read_grid
from ftree_cli.datasets.ids import default_id_index
from ftree_cli.datasets.long_curves import parse_long, read_long
from ftree_cli.datasets.matching import find_id_index, response_name
from ftree_cli.datasets.readings import Readings
from ftree_cli.datasets.roles import find_all
from ftree_cli.datasets.wide_curves import WideCurves
from ftree_cli.errors import FtreeError, UsageError, setting
from ftree_cli.tables.arrays import to_texts
from ftree_cli.tables.numbers import parse_numbers
from ftree_cli.tables.reader import read_table
from ftree_cli.tables.table import Table
from ftree_cli.wording import listed, quoted

OPTION = setting("curve_predictor")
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
        values = self.table.numbers(sorted(self.indices))[np.argsort(np.argsort(self.indices))]
        return Curves(self.table.name, ids, Response(self.name, self.grid, np.ascontiguousarray(values.T)))


@dataclass(frozen=True)
class SourceFile:
    name: str  # of a wide file's curves
    content: WideCurves | Readings
    layout: Layout

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name,) if isinstance(self.content, WideCurves) else self.content.names

    @property
    def possible_ids(self) -> list[list[str]]:
        return self.content.possible_ids if isinstance(self.content, WideCurves) else [self.content.ids]

    def read(self, ids: list[str]) -> CurveFile:
        return self.content.read(self.name, ids) if isinstance(self.content, WideCurves) else self.content


Source = ColumnRange | SourceFile


def source_paths(texts: Sequence[str] | None) -> list[str]:
    return [place for _, place in map(_without_name, texts or ()) if not _is_range(place)]


def open_sources(
    table: Table,
    texts: Sequence[str] | None,
    layout: Layout,
    has_responses: bool,
    jobs: int,
    drop: Sequence[str] | None = None,
) -> list[Source]:
    """Each text is [NAME=]FILE or [NAME=]FIRST:LAST. `layout` also describes any response files."""
    sources: list[Source] = []
    for name, place in map(_without_name, texts or ()):
        if _is_range(place):
            dropped = find_all(table, drop or (), setting("drop"))
            indices = [index for index in _span(table, place) if index not in dropped]
            sources.append(_column_range(table, name, indices, place))
        else:
            sources.append(_open_file(name, place, table, layout, has_responses, jobs))
    return sources


def source_id_index(table: Table, sources: Sequence[Source], not_ids: Container[int | None]) -> int | None:
    """The column that holds the ids of the first file, or else the default one."""
    file = next((source for source in sources if isinstance(source, SourceFile)), None)
    return default_id_index(table) if file is None else find_id_index(table, file.possible_ids, not_ids)


def find_columns(table: Table, headers: Sequence[str]) -> list[int | None]:
    """By name, or by value for numbers, which programs respell: 900, 900.0, 9e2."""
    own, wanted = (
        parse_numbers(to_texts(each), table.origin.notation)[0] for each in (table.headers, headers)
    )
    by_value, rivals = {value: index for index, value in enumerate(own.tolist())}, set(headers)
    named = [table.find(header, rivals) for header in headers]
    return [
        by_value.get(value) if index is None else index
        for index, value in zip(named, wanted.tolist(), strict=True)
    ]


def _without_name(text: str) -> tuple[str | None, str]:
    named = None if os.path.exists(text) else re.fullmatch(r"(\w[\w .-]*)=(.+)", text)
    return (named[1].strip(), named[2]) if named else (None, text)


def _is_range(place: str) -> bool:
    return ":" in place and not os.path.exists(place)


def _open_file(
    name: str | None, path: str, table: Table, layout: Layout, has_responses: bool, jobs: int
) -> SourceFile:
    """A file is long if it has the id and time columns of `layout`. Its values may go by other names."""
    file = read_table(path, jobs)
    long = parse_long(layout.long) if layout.long else ()
    keys = [file.find(header) for header in long[:2]]
    if not long or (None in keys and has_responses):
        wide = WideCurves(file, table.headers)
        return SourceFile(name or response_name(path), wide, Layout() if has_responses else layout)
    values = list(long[2:])
    if all(file.find(header) is None for header in values):
        values = [
            header for index, header in enumerate(file.headers) if header and index not in keys
        ] or values
    if name and len(values) > 1:
        raise UsageError(
            f"{file.name} has the curves {listed(values)}, so one name cannot do. Leave {name}= out."
        )
    readings = read_long(file, [*long[:2], *values], layout.calendar, layout.repeats)
    return SourceFile("", replace(readings, names=(name,)) if name else readings, layout)


def _span(table: Table, text: str) -> range:
    """Headers may hold colons themselves, as times of day do."""
    for colon in re.finditer(":", text):
        first, last = find_columns(table, [text[: colon.start()], text[colon.end() :]])
        if first is not None and last is not None:
            return range(min(first, last), max(first, last) + 1)
    raise FtreeError(
        f"{OPTION} {text} is neither a file nor two columns of {table.name}, which has "
        f"{listed(table.headers[:-1], 6)} and ends in {quoted(table.headers[-1])}."
    )


def _column_range(table: Table, name: str | None, indices: list[int], text: str) -> ColumnRange:
    """t is the headers, or the number in each, or else counts the columns. Their prefix names the curve."""
    if len(indices) < 2:
        raise UsageError(f"{OPTION} {text}: a curve needs at least two columns.")
    table.check_distinct(indices)
    times, prefix = table.header_column(indices), ""
    parts = [NUMBERED.fullmatch(table.headers[index]) for index in indices]
    if times.kind == "text" and all(parts) and len({part.group(1, 3) for part in parts if part}) == 1:
        times = replace(times, cells=to_texts([part[2] for part in parts if part]))
        prefix = next(part[1] for part in parts if part).strip(" _.-")
    grid, order = read_grid(times)
    ordered: Ints = np.array(indices) if order is None else np.array(indices)[order]
    return ColumnRange(table, name or (prefix if len(prefix) > 1 else UNNAMED), ordered.tolist(), grid)
