"""Square matrices: distances between curves, and inverse covariances."""

import itertools
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.datasets.ids import items_where, locate, read_ids, row_numbers
from ftree_cli.errors import FtreeError
from ftree_cli.tables.arrays import releasing_arrow_memory, to_texts
from ftree_cli.tables.column import Column
from ftree_cli.tables.dialect import Dialects
from ftree_cli.tables.limits import MAX_MAGNITUDE
from ftree_cli.tables.numbers import looks_numeric
from ftree_cli.tables.reader import read_table
from ftree_cli.tables.sources import source_name
from ftree_cli.tables.table import Table, are_row_numbers
from ftree_cli.threads import blocks
from ftree_cli.wording import counted, listed, quoted

TOLERANCE_SHARE = 1e-6  # of the largest distance: allows for float32 rounding in symmetry and the diagonal
TILE = 256  # rows and columns compared at a time, so that they stay in the cache


def read_matrix(
    path: str, jobs: int = 1, dialects: Dialects | None = None
) -> tuple[list[str] | None, Floats]:
    """A square matrix of finite numbers, and its labels if it has any."""
    labels, transposed = _read_transposed(read_table(path, jobs, dialects))
    return labels, np.ascontiguousarray(transposed.T)


@releasing_arrow_memory()
def read_distances(
    path: str, ids: Sequence[str] | None = None, jobs: int = 1, dialects: Dialects | None = None
) -> tuple[list[str], Floats]:
    """A matrix of distances, in the order of `ids` when they are given."""
    name = source_name(path)
    labels, matrix = _read_transposed(read_table(path, jobs, dialects))
    has_ids, labels = labels is not None, labels or row_numbers(len(matrix))
    _make_symmetric(matrix, labels, name)
    if ids is None:
        return labels, matrix
    if len(ids) == len(labels) and not set(ids) & set(labels) and are_row_numbers(ids):
        return list(ids), matrix  # rows without ids match by position, as they do curves
    positions = locate(ids, labels)
    if lacking := items_where(ids, positions < 0):
        cause = f"lacks {counted(len(lacking), 'id')}" if has_ids else "has no ids, so it lacks"
        raise FtreeError(
            f"{name} {cause}: {listed(lacking)}. Head its rows and columns with the curves' ids."
        )
    in_order = np.array_equal(positions, np.arange(len(labels)))
    return list(ids), matrix if in_order else matrix[np.ix_(positions, positions)]


def _read_transposed(table: Table) -> tuple[list[str] | None, Floats]:
    """The labels, and the matrix as `Table.numbers` gives it: transposed, which symmetry makes harmless."""
    indices = table.occupied_columns()
    headers = [table.headers[index] for index in indices]
    if len(indices) == len(table) + 2 and not headers[0]:  # row numbers stand before the labels
        indices, headers = indices[1:], headers[1:]
    if table.dialect.header is False and len(indices) == len(table):
        labels, matrix = None, table.numbers(indices)
    elif len(indices) == len(table) + 1 and looks_numeric(to_texts(headers)).all():
        labels = None
        matrix = np.column_stack([table.header_column(indices).numbers(), table.numbers(indices)])
    elif len(indices) == len(table) + 1:
        row_labels = table.column(indices.pop(headers.index("id") if "id" in headers else 0))
        table.check_distinct(indices)
        column_labels = [table.headers[index] for index in indices]
        labels, matrix = _in_order_of_rows(table.numbers(indices), column_labels, row_labels)
    elif len(indices) == len(table) and headers[0].casefold() not in ("", "id"):
        table.check_distinct(indices)
        labels, matrix = headers, table.numbers(indices)
    else:
        raise FtreeError(
            f"{table.name} is not square: it has {counted(len(table), 'row')} below its header and "
            f"{counted(len(indices) - 1, 'column')} after the first. Give it a row and a column for each id."
        )
    if not -MAX_MAGNITUDE <= matrix.min() <= matrix.max() <= MAX_MAGNITUDE:
        column, row = np.argwhere(~(np.abs(matrix) <= MAX_MAGNITUDE))[0]
        cause = "is empty" if np.isnan(matrix[column, row]) else f"is beyond {MAX_MAGNITUDE:g}"
        place = _cell(labels or row_numbers(len(matrix)), row, column)
        raise FtreeError(f"{table.name}: {place} {cause}. Give every cell an ordinary number.")
    return labels, matrix


def _in_order_of_rows(transposed: Floats, headers: list[str], row_labels: Column) -> tuple[list[str], Floats]:
    ids = read_ids(row_labels)
    positions = locate(ids, headers)
    if positions.min() >= 0:
        return ids, transposed if (np.diff(positions) == 1).all() else transposed[positions]
    if not are_row_numbers(ids):
        row_labels.refuse(int(positions.argmin()), "heads a row but no column. Give both the same ids.")
    return headers, transposed


def _make_symmetric(transposed: Floats, labels: Sequence[str], name: str) -> None:
    """Refuse what is no distance matrix, and remove the rounding errors of one that is."""

    def refuse(row: int, column: int, cause: str) -> NoReturn:
        raise FtreeError(f"{name}: {_cell(labels, row, column)} is {transposed[column, row]:.10g}, {cause}")

    tolerance = TOLERANCE_SHARE * transposed.max()
    if (nonzero := np.flatnonzero(np.abs(transposed.diagonal()) > abs(tolerance))).size:
        refuse(nonzero[0], nonzero[0], "but the diagonal must be 0. Are these similarities?")
    np.fill_diagonal(transposed, 0)
    if transposed.min() < 0:
        column, row = np.argwhere(transposed < 0)[0]
        refuse(row, column, "but a distance cannot be negative.")
    for rows, columns in itertools.combinations_with_replacement(blocks(len(labels), TILE), 2):
        upper, lower = transposed[columns, rows].T, transposed[rows, columns]
        if not np.array_equal(upper, lower):
            if (uneven := np.argwhere(np.abs(upper - lower) > tolerance)).size:
                row, column = uneven[0] + (rows.start, columns.start)
                refuse(
                    row,
                    column,
                    f"but its mirror is {transposed[row, column]:.10g}. Make the matrix symmetric.",
                )
            upper[:] = lower[:] = (upper + lower) / 2


def _cell(labels: Sequence[str], row: int, column: int) -> str:
    return f"row {quoted(labels[row])}, column {quoted(labels[column])}"
