"""Open the curve files of a command, whatever their layout."""

from collections.abc import Container, Sequence
from dataclasses import replace

from ftree_cli.datasets.axes import CurveFile, Layout
from ftree_cli.datasets.curves import Curves
from ftree_cli.datasets.long_curves import LongTable, has_columns, parse_long
from ftree_cli.datasets.parts import joined_parts, refuse_wide_parts
from ftree_cli.datasets.ranges import cut_to_table, find_span
from ftree_cli.datasets.readings import Readings
from ftree_cli.datasets.series import Series, could_be_series
from ftree_cli.datasets.wide_curves import WideCurves
from ftree_cli.errors import FtreeError
from ftree_cli.names import split_names
from ftree_cli.tables.formats import plain_name
from ftree_cli.tables.reader import read_table
from ftree_cli.tables.sources import split_part
from ftree_cli.tables.table import Table


class CurveFiles:
    """The curve files of one command."""

    def __init__(
        self, paths: Sequence[str], layout: Layout, jobs: int, predictors: Table | None = None
    ) -> None:
        self._paths, self._layout, self._jobs, self._predictors = paths, layout, jobs, predictors
        # The others are opened one by one in `read`, so that only one file's text is in memory at a time.
        self._opened = [self._open(paths[0])]

    @property
    def possible_ids(self) -> list[list[str]]:
        """The lists that could be the first file's ids. For a wide file, see `WideCurves.possible_ids`."""
        first = self._opened[0]
        return first.possible_ids if isinstance(first, WideCurves) else [first.ids]

    def read(self, known_ids: Sequence[str] | None) -> list[CurveFile]:
        found: list[CurveFile] = []
        for path in self._paths:
            file = self._opened.pop() if self._opened else self._open(path)
            found += file.read(response_name(path), known_ids) if isinstance(file, WideCurves) else [file]
            known_ids = known_ids or found[0].ids
            del file  # before the next one is opened
        refuse_wide_parts([file for file in found if isinstance(file, Curves)])
        if len(long := [file for file in found if isinstance(file, Readings)]) == len(found):
            found = list(joined_parts(long, self._layout.repeats))
        found = [f.combined(self._layout.repeats) if isinstance(f, Readings) else f for f in found]
        return with_distinct_names(found)

    def _open(self, path: str) -> WideCurves | Readings:
        table = read_table(path, self._jobs, self._layout.dialects)
        layout, predictors = cut_to_table(self._layout, table), self._predictors
        has_long_predictors = predictors is not None and predictors.id_index is not None
        is_long_expected = has_long_predictors and layout.long and not layout.is_from_model
        if predictors and is_long_expected and not _fits(table, layout):
            raise swapped_files_error(predictors)
        if layout.is_from_model and not _fits(table, layout):
            layout = replace(layout, long=None, curve=None, period=None)
        if layout.period:
            return Series(table, layout).read()
        if layout.long:
            return LongTable(table, layout).read()
        headers: Container[str] = predictors.headers if predictors else ()
        return WideCurves(table, headers, layout.curve or (), layout.repeats)


def _fits(table: Table, layout: Layout) -> bool:
    """Whether the table has the columns that `layout` names."""
    if layout.period:
        return could_be_series(table) or bool(
            layout.long and has_columns(table, split_names(layout.long)[:1])
        )
    if layout.long:
        return has_columns(table, parse_long(layout.long)[:2])
    return all(find_span(table, text) for text in layout.curve or ())


def swapped_files_error(table: Table) -> FtreeError:
    return FtreeError(
        f"{table.name} holds curves, not predictors. Give the predictors first, then the curves."
    )


def response_name(path: str) -> str:
    """The stem of a file's name, or the sheet or member that it names."""
    if path == "-" or path.startswith(("/dev/fd/", "/dev/stdin", "/proc/")):
        return "curves"
    name = (split_part(path).part or path).removesuffix(".zip")
    return (plain_name(name).stem or "curves").encode(errors="replace").decode()


def with_distinct_names(found: Sequence[CurveFile]) -> list[CurveFile]:
    """Number the responses whose names repeat: oil, oil_2, oil_3."""
    taken: set[str] = set()

    def distinct(wanted: str) -> str:
        name, copies = wanted, 1
        while name in taken:
            copies += 1
            name = f"{wanted}_{copies}"
        taken.add(name)
        return name

    return [file.renamed([distinct(name) for name in file.names]) for file in found]
