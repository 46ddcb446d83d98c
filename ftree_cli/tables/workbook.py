"""A sheet of a workbook as a table."""

import io
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import orjson

from ftree_cli.errors import FtreeError, setting
from ftree_cli.memory import available_memory
from ftree_cli.tables import sheet_export
from ftree_cli.tables.dialect import Dialect
from ftree_cli.tables.limits import MAX_SHEET_CELLS, MAX_SHEET_MEMORY, MAX_WORKBOOK
from ftree_cli.tables.table import Table
from ftree_cli.tables.text_table import read_text_table
from ftree_cli.wording import listed, quoted


def read_workbook_table(content: bytes, name: str, sheet: str | None, dialect: Dialect, jobs: int) -> Table:
    """Read a sheet in a child process, because calamine aborts when it cannot allocate one."""
    MAX_WORKBOOK.check(len(content), name)
    if sheet is not None:
        dialect = replace(dialect, sheet=sheet, shared=dialect.shared - {"sheet"})
    memory, decimal = min(available_memory(), MAX_SHEET_MEMORY), dialect.decimal or "."
    request = {
        "sheet": dialect.sheet,
        "must_exist": "sheet" not in dialect.shared,
        "decimal": decimal,
        "memory": memory,
        "most_cells": MAX_SHEET_CELLS.most,
    }
    command = [sys.executable, "-P", str(Path(sheet_export.__file__)), orjson.dumps(request).decode()]
    done = subprocess.run(command, input=content, capture_output=True)
    if done.returncode == sheet_export.NO_SHEET_CHOSEN:
        sheets = orjson.loads(done.stdout)
        lacks = "" if dialect.sheet is None else f"no sheet {quoted(dialect.sheet)}, but "
        raise FtreeError(
            f"{name} has {lacks}the sheets {listed(sheets, 12)}. Choose one with {setting('sheet')}."
        )
    if done.returncode == sheet_export.TOO_MANY_CELLS:
        MAX_SHEET_CELLS.check(MAX_SHEET_CELLS.most + 1, name)
    if done.returncode == sheet_export.UNREADABLE:
        raise FtreeError(f"{name} is damaged, has a password, or is no workbook. Save it again, or as CSV.")
    if done.returncode:
        raise FtreeError(
            f"{name} cannot be read within {memory / 1e6:,.0f} MB of memory. "
            "Delete any stray cells far from the table, or save the sheet as CSV."
        )
    shared = dialect.shared - {"delimiter", "decimal"}
    exported = replace(dialect, encoding=None, delimiter="\t", decimal=decimal, shared=shared)
    return read_text_table(io.BufferedReader(io.BytesIO(done.stdout)), name, exported, jobs, "row")
