"""Which columns of a wide table belong to its curves, and which only stand beside them."""

import itertools
import logging
from collections.abc import Container, Sequence

from ftree_cli.datasets.orientation import header_pattern, names_t_or_id
from ftree_cli.tables.numbers import is_missing
from ftree_cli.tables.sources import empty_input
from ftree_cli.tables.table import Table, are_row_numbers
from ftree_cli.wording import listed

log = logging.getLogger(__name__)


def without_text_at_ends(table: Table, indices: Sequence[int], ids: Container[str] = ()) -> list[int]:
    """Drop the columns of text at either end, such as names and remarks, unless headed by one of `ids`."""

    def is_text(index: int) -> bool:
        column = table.column(index)
        if not column.has_supported_type or column.header in ids:
            return False
        return column.kind != "number" and not is_missing(column.levels.texts).all()

    kept = list(itertools.dropwhile(is_text, indices))
    return list(itertools.dropwhile(is_text, kept[::-1]))[::-1]


def report_left_out(table: Table, indices: Sequence[int], kept: Sequence[int]) -> None:
    names = [table.headers[index] for index in sorted(set(indices) - set(kept)) if table.headers[index]]
    if names and kept:
        log.warning("%s: left out %s, beside the curves.", table.name, listed(names))


def data_columns(table: Table) -> list[int]:
    """The columns that are neither empty nor default row names, with any `t` or `id` column moved first."""
    indices = table.occupied_columns()
    headers = [table.headers[index] for index in indices]
    if not indices:
        raise empty_input(table.name)
    if len(indices) > 2 and not headers[0] and _starts_with_row_names(table, indices):
        indices, headers = indices[1:], headers[1:]
    if headers[0] and not names_t_or_id(headers[0]):
        keys = (index for index in indices if table.headers[index].casefold() in ("t", "time", "date", "id"))
        key = next(keys, indices[0])
        return [key, *(index for index in indices if index != key)]
    return indices


def _starts_with_row_names(table: Table, indices: Sequence[int]) -> bool:
    """Whether an unnamed first column stands before t or the ids, and is not itself one of them."""
    second, *others = (table.headers[index] for index in indices[1:])
    if names_t_or_id(second):
        return True
    is_no_curve = not second or table.column(indices[1]).kind != "number" or breaks_pattern(second, others)
    return is_no_curve and are_row_numbers(table.column(indices[0]).texts.to_pylist())


def breaks_pattern(header: str, others: Sequence[str]) -> bool:
    """Whether the other headers follow a pattern, and this one does not."""
    patterns = set(map(header_pattern, others))
    return len(others) > 1 and len(patterns) == 1 and header_pattern(header) not in patterns
