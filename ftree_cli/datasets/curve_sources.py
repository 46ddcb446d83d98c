"""Where a curve predictor comes from: a curve file, or a range of the table's columns."""

import os
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from ftree_cli.datasets.axes import CurveFile, Layout
from ftree_cli.datasets.curve_files import response_name
from ftree_cli.datasets.long_curves import LongTable, has_columns, parse_long, with_values_of
from ftree_cli.datasets.matching import find_id_index
from ftree_cli.datasets.ranges import ColumnRange, column_range, parse_named_place, require_span
from ftree_cli.datasets.readings import Readings
from ftree_cli.datasets.roles import find_all
from ftree_cli.datasets.series import Series, could_be_series
from ftree_cli.datasets.wide_curves import WideCurves
from ftree_cli.errors import UsageError, setting
from ftree_cli.names import split_names
from ftree_cli.tables.reader import read_table
from ftree_cli.tables.sources import split_part
from ftree_cli.tables.table import Table
from ftree_cli.wording import listed

CURVE_PREDICTOR = setting("curve_predictor")


@dataclass(frozen=True)
class CurveSourceFile:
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
        return self.content.read(self.name, ids)[0] if isinstance(self.content, WideCurves) else self.content


CurveSource = ColumnRange | CurveSourceFile


def source_paths(texts: Sequence[str] | None) -> list[str]:
    return [each.place for each in map(parse_named_place, texts or ()) if not _is_range(each.place)]


def open_sources(
    table: Table,
    texts: Sequence[str] | None,
    layout: Layout,
    has_responses: bool,
    jobs: int,
    drop: Sequence[str] | None = None,
) -> list[CurveSource]:
    """Each text is [NAME=]FILE or [NAME=]FIRST:LAST. `layout` also describes any response files."""
    sources: list[CurveSource] = []
    for text in texts or ():
        name, place = parse_named_place(text)
        if _is_range(place):
            require_span(table, text, CURVE_PREDICTOR, "is neither a file nor")
            dropped = find_all(table, drop or (), setting("drop"))
            sources.append(column_range(table, text, CURVE_PREDICTOR, dropped))
        else:
            sources.append(_open_file(name, place, table, layout, has_responses, jobs))
    return sources


def source_id_index(
    table: Table, sources: Sequence[CurveSource], not_ids: Container[int | None]
) -> int | None:
    """The column that holds the ids of the first file, or else the default one."""
    file = next((source for source in sources if isinstance(source, CurveSourceFile)), None)
    return find_id_index(table, [] if file is None or file.layout.by_position else file.possible_ids, not_ids)


def _is_range(place: str) -> bool:
    return ":" in place and not os.path.exists(split_part(place).file)


def _open_file(
    name: str | None, path: str, table: Table, layout: Layout, has_responses: bool, jobs: int
) -> CurveSourceFile:
    """Open it as long if it has the id and time columns of `layout`, whatever its value columns' names."""
    file = read_table(path, jobs, layout.dialects)
    if layout.period and could_be_series(file):
        is_named = layout.long and has_columns(file, split_names(layout.long))
        long: LongTable = Series(file, layout if is_named else replace(layout, long=None))
    elif (
        layout.long
        and not layout.period
        and (has_columns(file, parse_long(layout.long)[:2]) or not has_responses)
    ):
        long = LongTable(file, with_values_of(file, layout))
    else:
        own = Layout(by_position=layout.by_position) if has_responses else layout
        wide = WideCurves(file, table.headers, (), own.repeats)
        return CurveSourceFile(name or response_name(path), wide, own)
    if name and len(long.value_names) > 1:
        raise UsageError(
            f"{file.name} has the curves {listed(long.value_names)}, so leave the one name {name}= out."
        )
    readings = long.read().combined(layout.repeats)
    return CurveSourceFile("", readings.renamed([name]) if name else readings, layout)
