"""Tables for display on a terminal. Text wraps and is never cut."""

import logging
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self, TextIO

import pyarrow as pa
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ftree_cli.errors import setting
from ftree_cli.wording import printable

log = logging.getLogger(__name__)

MOST_ROWS = 1_000
MOST_COLUMNS = 24  # a table with more is a matrix, of which one screen's width is shown
NARROWEST_TEXT = 16
GAP = 2  # between columns
DIGITS = 5


@dataclass(frozen=True)
class _ShownColumn:
    name: str
    cells: list[str]
    is_text: bool

    @classmethod
    def of(cls, batches: Sequence[pa.RecordBatch], index: int) -> Self:
        values = [value for batch in batches for value in batch.column(index)[:MOST_ROWS].to_pylist()]
        is_text = any(isinstance(value, str) for value in values)
        return cls(printable(batches[0].field(index).name), list(map(_cell, values[:MOST_ROWS])), is_text)

    @property
    def width(self) -> int:
        return max(map(cell_len, [self.name, *self.cells]))

    @property
    def least_width(self) -> int:
        return min(self.width, NARROWEST_TEXT) if self.is_text else self.width


def print_table(batches: Iterable[pa.RecordBatch], file: TextIO) -> None:
    """Print up to `MOST_ROWS` rows and `MOST_COLUMNS` columns, with a notice if there are more."""
    shown = []
    for batch in batches:
        shown.append(batch)
        if sum(map(len, shown)) > MOST_ROWS:
            break
    column_count = shown[0].num_columns
    console = Console(file=file, width=shutil.get_terminal_size().columns, force_terminal=file.isatty())
    panels = _panels(
        [_ShownColumn.of(shown, index) for index in range(min(column_count, MOST_COLUMNS))], console.width
    )
    omissions = [f"the first {MOST_ROWS:,} rows"] if sum(map(len, shown)) > MOST_ROWS else []
    if column_count > MOST_COLUMNS:
        panels = panels[:1]
        omissions.append(f"{len(panels[0])} of {column_count:,} columns")
    for count, panel in enumerate(panels):
        if count:
            console.line()
        console.print(_table(panel, console.width))
    if omissions:
        log.warning(
            f"This shows %s. For all of it add {setting('output')} FILE or {setting('format')} csv.",
            " and ".join(omissions),
        )


def _panels(columns: list[_ShownColumn], width: int) -> list[list[_ShownColumn]]:
    """Split the columns into panels that fit `width`. Each panel repeats the first column."""
    first, *others = columns
    panels = [[first]]
    for column in others:
        if len(panels[-1]) > 1 and _least_width([*panels[-1], column]) > width:
            panels.append([first])
        panels[-1].append(column)
    return panels


def _least_width(columns: list[_ShownColumn]) -> int:
    return sum(column.least_width + GAP for column in columns) - GAP


def _table(columns: list[_ShownColumn], width: int) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, GAP - 1, 0, 0), pad_edge=False)
    fits = _least_width(columns) <= width
    for column in columns:
        justify: Any = "left" if column.is_text else "right"
        stays_whole = fits and column.least_width == column.width
        table.add_column(Text(column.name), justify=justify, overflow="fold", no_wrap=stays_whole)
    for row in zip(*(column.cells for column in columns), strict=True):
        table.add_row(*map(Text, row))
    return table


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 10 ** (DIGITS - 1) <= abs(value) < 1e12 else f"{value:.{DIGITS}g}"
    return "" if value is None else printable(str(value))
