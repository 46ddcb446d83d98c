"""A table as a file holds it, before its columns are given roles."""

import functools
import logging
import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ftree_cli.data import Floats, Ints
from ftree_cli.errors import FtreeError
from ftree_cli.names import Names
from ftree_cli.tables.arrays import is_filled, to_texts
from ftree_cli.tables.column import Column, Origin
from ftree_cli.tables.faults import read_each
from ftree_cli.tables.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from ftree_cli.wording import listed, quoted

log = logging.getLogger(__name__)

# What pandas calls a column that had no name when it read the file.
PLACEHOLDER = re.compile(r"Unnamed: \d+|__index_level_\d+__")


class Table(ABC):
    """Cells are interpreted only when they are asked for, so an unused column cannot cause an error."""

    def __init__(self, origin: Origin, headers: Sequence[str], lines: Ints) -> None:
        if not len(lines) or not headers:
            raise FtreeError(f"{origin.name} has a header but no rows of data. Is the file cut short?")
        MAX_ROWS.check(len(lines), origin.name)
        MAX_COLUMNS.check(len(headers), origin.name)
        MAX_CELLS.check(len(lines) * len(headers), origin.name)
        self.origin = origin
        self.name = origin.name
        self.dialect = origin.dialect
        self.headers = ["" if PLACEHOLDER.fullmatch(header) else header for header in headers]
        self.lines = lines
        self.id_index: int | None = None  # set if the layout itself names the id column
        self.empty_lines: list[int] = []  # lines among the rows that hold only delimiters

    def __len__(self) -> int:
        return len(self.lines)

    @abstractmethod
    def _cells(self, index: int) -> pa.Array: ...

    @abstractmethod
    def _bulk_numbers(self, indices: Ints) -> tuple[Floats, Ints]:
        """These columns as the rows of a matrix, and the rows that `numbers` must read one at a time."""

    def column(self, index: int) -> Column:
        return Column(self.origin, self.headers[index], self._cells(index), self.lines)

    def numbers(self, indices: Sequence[int]) -> Floats:
        """These columns as the rows of a matrix. All columns with a bad cell are refused together."""
        values, unfilled = self._bulk_numbers(np.array(indices, np.int64))
        rows = np.union1d(unfilled, np.flatnonzero(np.isinf(values).any(axis=1))).tolist()

        def fill(row: int) -> None:
            values[row] = self.column(indices[row]).numbers()

        read_each(fill, rows)
        return values

    def header_column(self, indices: Sequence[int]) -> Column:
        """Headers that are themselves data, such as the times above curves that lie in rows."""
        origin = replace(self.origin, name=f"{self.name}, header", row_word="cell")
        return Column(
            origin, "t", to_texts([self.headers[index] for index in indices]), np.array(indices) + 1
        )

    def occupied_columns(self) -> list[int]:
        """The indices of the columns that have a header or any value."""
        is_named = self.dialect.header is not False
        named = (bool(header) and is_named for header in self.headers)
        return [index for index, has_name in enumerate(named) if has_name or self._is_filled(index)]

    def _is_filled(self, index: int) -> bool:
        return bool(is_filled(self.column(index).texts).any())

    def find(self, name: str, rivals: Container[str] = ()) -> int | None:
        """The index of the column that `Names.find` matches, if any. Several matches are refused."""
        found = self._names.find(name, rivals)
        if len(found) > 1:
            raise self._repeated(self.headers[found[0]])
        return found[0] if found else None

    def require(self, name: str, purpose: str) -> int:
        index = self.find(name)
        if index is None:
            columns = listed(self.headers, 12)
            raise FtreeError(f"{self.name} has no column {quoted(name)} for {purpose}. It has {columns}.")
        return index

    def report_empty_rows(self, key_column: str) -> None:
        """Warn that empty rows were skipped, which matters if rows are matched by position."""
        if self.empty_lines:
            message = "%s: passed over the empty cells on line %d, so later rows move up. Add %s column."
            log.warning(message, self.name, self.empty_lines[0], key_column)

    def check_distinct(self, indices: Sequence[int]) -> None:
        for header, count in Counter(self.headers[index] for index in indices).most_common(1):
            if count > 1:
                raise self._repeated(header)

    @functools.cached_property
    def _names(self) -> Names:
        return Names(self.headers)

    def _repeated(self, header: str) -> FtreeError:
        return FtreeError(
            f"{self.name} has several columns headed {quoted(header)}. Rename or remove the others."
        )


def are_row_numbers(ids: Sequence[str]) -> bool:
    """Whether these count up from 0 or 1, as the default row names of pandas and R do."""
    return ids[0] in ("0", "1") and all(id_ == str(row) for row, id_ in enumerate(ids, int(ids[0])))
