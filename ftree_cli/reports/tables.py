"""Tables for people to look at. Text wraps and is never cut."""

import logging
import shutil
from collections.abc import Iterable
from typing import Any, TextIO

import pyarrow as pa
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ftree_cli.reports.console import printable

log = logging.getLogger(__name__)

MOST_ROWS = 1_000
NARROWEST_TEXT = 16
GAP = 2  # between columns
DIGITS = 5


def print_table(batches: Iterable[pa.RecordBatch], file: TextIO) -> None:
    """Print as many rows and columns as a person can take in, and say so if there are more."""
    batches = iter(batches)
    shown = [next(batches)]
    while sum(map(len, shown)) <= MOST_ROWS and (batch := next(batches, None)) is not None:
        shown.append(batch)
    names = shown[0].schema.names
    width = shutil.get_terminal_size().columns
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, GAP - 1, 0, 0), pad_edge=False)
    columns: list[list[str]] = []
    room = width + GAP
    for index, name in enumerate(map(printable, names)):
        values = [value for batch in shown for value in batch.column(index)[:MOST_ROWS].to_pylist()]
        cells = [_cell(value) for value in values[:MOST_ROWS]]
        is_text = any(isinstance(value, str) for value in values)
        widest = max(map(cell_len, [name, *cells]))
        wraps = widest > NARROWEST_TEXT and (is_text or widest > width // 2)
        room -= GAP + (NARROWEST_TEXT if wraps else widest)
        if room < 0 and columns:
            break
        table.add_column(
            Text(name), justify="left" if is_text else "right", overflow="fold", no_wrap=not wraps
        )
        columns.append(cells)
    for row in zip(*columns, strict=True):
        table.add_row(*map(Text, row))
    Console(file=file, width=width, force_terminal=file.isatty()).print(table)

    parts = [f"the first {MOST_ROWS:,} rows"] if sum(map(len, shown)) > MOST_ROWS else []
    parts += [f"{len(columns)} of {len(names):,} columns"] if len(columns) < len(names) else []
    if parts:
        log.warning("This shows %s. For the whole table add -o FILE or --format csv.", " and ".join(parts))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 10 ** (DIGITS - 1) <= abs(value) < 1e12 else f"{value:.{DIGITS}g}"
    return "" if value is None else printable(str(value))
