"""Curves from a table with one row per id and time."""

import re
from typing import Literal

import numpy as np

from ftree_cli.datasets.curves import read_times
from ftree_cli.datasets.ids import check_filled
from ftree_cli.datasets.readings import COMBINE, Readings
from ftree_cli.errors import UsageError, setting
from ftree_cli.tables.limits import MAX_MAGNITUDE
from ftree_cli.tables.table import Table
from ftree_cli.wording import quoted

SERIAL_DATES = 10_000


def parse_long(option: str) -> list[str]:
    names = [name.strip() for name in option.split(",")]
    if len(names) < 3 or not all(names) or len(set(names)) < len(names):
        raise UsageError(
            f"{setting('long')} {option}: name three or more different columns, as in ID,T,VALUE."
        )
    return names


def read_long(table: Table, names: list[str], calendar: bool, repeats: str | None) -> Readings:
    """A response for each value column."""
    id_column, t_column, *value_columns = (
        table.column(table.require(name, setting("long"))) for name in names
    )
    check_filled(id_column)
    ids, owners = id_column.levels
    times = read_times(t_column)
    is_named_date = re.search(r"(?<!up)date", t_column.header, re.IGNORECASE)
    if is_named_date and t_column.kind == "number" and times.min() > SERIAL_DATES and not calendar:
        # Taken as numbers, 20240131 or a spreadsheet's 45322 would put each curve at its own stretch of t.
        t_column.refuse(
            0, f"is a number. Write dates as YYYY-MM-DD, or add {setting('calendar')} to keep the numbers."
        )

    order = np.lexsort((times, owners))
    values = np.array([column.numbers()[order] for column in value_columns])
    for column, record in np.argwhere(np.abs(values) > MAX_MAGNITUDE)[:1]:
        fix = "Use a larger unit, or empty the cell if it means missing."
        value_columns[column].refuse(int(order[record]), f"is beyond {MAX_MAGNITUDE:g}. {fix}")
    kind: Literal["number", "date"] = "date" if t_column.kind == "date" else "number"
    rows = owners[order].astype(np.int64)
    readings = Readings(table.name, ids.to_pylist(), tuple(names[2:]), kind, rows, times[order], values)
    if not len(repeated := readings.repeats()):
        return readings
    if repeats is None:
        earlier, later = order[repeated[0] : repeated[0] + 2]
        place = f"{table.origin.row_word} {table.lines[earlier]}"
        t_column.refuse(later, f"is also on {place} for {quoted(ids[owners[later]].as_py())}. {COMBINE}")
    return readings.combined(repeats)
