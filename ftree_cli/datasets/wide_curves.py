"""Curves from a table that has a column for each observation, or a row."""

import functools
import logging
import re
from collections.abc import Container, Sequence

import numpy as np

from ftree_cli.data import Floats, Grid, Response
from ftree_cli.datasets.curves import TRY_LONG, Curves, read_grid
from ftree_cli.datasets.ids import is_id_name, overlap, read_ids
from ftree_cli.errors import FtreeError
from ftree_cli.tables.arrays import to_texts
from ftree_cli.tables.dates import looks_like_date
from ftree_cli.tables.numbers import looks_numeric, parse_numbers
from ftree_cli.tables.table import Table, counts_rows
from ftree_cli.tables.totals import is_total_curve
from ftree_cli.wording import quoted

log = logging.getLogger(__name__)

T_NAME = re.compile(
    r"(t|x|time|timestamp|datetime|date|age|step|period|argvals?|wave(length|number)|frequency"
    r"|(second|minute|hour|day|week|month|quarter|year)s?)([ _]*[(\[].*)?",
    re.IGNORECASE,
)
SERIAL_NUMBER = 10_000  # uneven whole numbers from here up look more like ids than like times


class WideCurves:
    """A table of curves, which does not yet know which way round it is."""

    def __init__(self, table: Table, predictors: Container[str] = ()) -> None:
        self._table, self._predictors = table, predictors
        self._indices = _data_columns(table)
        self._headers = [table.headers[index] for index in self._indices]
        self._first = table.column(self._indices[0])
        self._first_is_named_t = bool(T_NAME.fullmatch(self._first.header))

    @functools.cached_property
    def possible_ids(self) -> list[list[str]]:
        """The headers, and the first column unless it is plainly t. Years are ids if predictors have them."""
        counts_time = self._first_is_named_t and self._first.kind == "number"
        if self._first.header == "t" or (counts_time and self._first.header not in self._predictors):
            return [self._headers]
        return [self._headers, self._first.texts.to_pylist()]

    def read(self, name: str, known_ids: Sequence[str] | None) -> Curves:
        """`known_ids` come from another file, and settle what this file's own names cannot."""
        table = self._table
        self._check_has_header()
        if self._lies_in_rows(known_ids):
            ids = read_ids(self._first, TRY_LONG)
            indices = self._checked(self._indices[1:])
            grid, order = read_grid(table.header_column(indices))
            values = np.ascontiguousarray(table.numbers(indices).T)
        else:
            has_t = self._starts_with_t(known_ids)
            indices = self._checked(self._indices[1:] if has_t else self._indices)
            ids = [table.headers[index] for index in indices]
            steps = Grid("number", np.arange(1.0, len(table) + 1))
            grid, order = read_grid(self._first) if has_t else (steps, None)
            values = table.numbers(indices)
            if not has_t:
                table.report_empty_rows("a t")
            if is_total_curve(ids, values):
                log.warning("%s: left out the totals in column %s.", table.name, quoted(ids.pop()))
                values = values[:-1]
        values = values if order is None else values.take(order, axis=1)
        return Curves(table.name, ids, Response(name, grid, values))

    @functools.cached_property
    def _header_numbers(self) -> Floats:
        return parse_numbers(to_texts(self._headers), self._table.origin.notation)[0]

    def _lies_in_rows(self, known_ids: Sequence[str] | None) -> bool:
        if len(self.possible_ids) == 1 or len(self._indices) == 1:
            return False
        names_observations = is_id_name(self._first.header)
        if known_ids is not None:
            in_header, in_column = (overlap(known_ids, ids) for ids in self.possible_ids)
            if in_header != in_column and not (names_observations and in_column):
                return in_column > in_header
        if names_observations or self._first_is_named_t:
            return names_observations
        if self._first.kind == "number":
            numbers = self._first.numbers()
            are_serial = numbers.min() >= SERIAL_NUMBER and not _is_even(numbers)
            looks_turned = are_serial and _is_even(self._header_numbers[1:])
        else:
            times = to_texts(self._headers[1:])
            looks_turned = (
                self._first.kind == "text" and (looks_numeric(times) | looks_like_date(times)).all()
            )
        is_open = known_ids is None and self._first.header and _is_even(self._header_numbers[1:])
        if looks_turned or is_open:
            message = "%s: reading each %s as a curve. To settle it, head the first column id or t."
            log.warning(message, self._table.name, "row" if looks_turned else "column")
        return bool(looks_turned)

    def _starts_with_t(self, known_ids: Sequence[str] | None) -> bool:
        header, *others = self._headers
        if known_ids is not None and header in known_ids and header != "t":
            return False
        if not header or self._first_is_named_t or self._first.kind != "number":
            return True
        if not others or any(_pattern(other) == _pattern(header) for other in others):
            return False
        values = self._first.numbers()
        if _breaks_pattern(header, others) or _is_even(values):
            return True
        steps, second = np.diff(values), self._table.column(self._indices[1])
        if (steps > 0).all():
            is_unclear = known_ids is None and (np.diff(second.numbers()) >= 0).all()
        else:  # wavenumbers and pressures fall, but so does the curve of a well that has no row
            is_unclear = known_ids is not None and (steps < 0).all()
        if is_unclear:
            raise FtreeError(f"{self._first.title} could be t or a curve. Head it t, or add a column t.")
        if not (steps > 0).all():
            log.warning("%s is read as a curve. If it is t, head it t.", self._first.title)
        return bool((steps > 0).all())

    def _checked(self, indices: list[int]) -> list[int]:
        name = self._table.name
        if not indices:
            raise FtreeError(f"{name} has one column and no curves. Separate cells with commas or tabs.")
        if unnamed := [index for index in indices if not self._table.headers[index]]:
            raise FtreeError(f"{name}: column {unnamed[0] + 1} has no header. Name it or remove it.")
        self._table.check_distinct(indices)
        return indices

    def _check_has_header(self) -> None:
        """Ids may be whole numbers, but they do not have decimals or start the series of times below them."""
        numbers = self._header_numbers
        if not np.isfinite(numbers).all() or counts_rows(self._headers) or self._first.kind != "number":
            return
        if (numbers % 1 > 0).any() or _is_even(np.r_[numbers[0], self._first.numbers()]):
            raise FtreeError(f"{self._table.name} starts with data. Add a header: t, then each curve's id.")


def _data_columns(table: Table) -> list[int]:
    """The columns that are neither empty nor made-up row names, with `t` or `id` first wherever it stands."""
    indices = table.occupied_columns()
    headers = [table.headers[index] for index in indices]
    if not indices:
        raise FtreeError(f"{table.name} is empty. Check the step that writes it.")
    if len(indices) > 2 and not headers[0] and _starts_with_row_names(table, indices):
        indices, headers = indices[1:], headers[1:]
    if headers[0] and not _is_key(headers[0]):
        keys = (index for index in indices if table.headers[index].casefold() in ("t", "time", "date", "id"))
        key = next(keys, indices[0])
        return [key, *(index for index in indices if index != key)]
    return indices


def _starts_with_row_names(table: Table, indices: Sequence[int]) -> bool:
    """Whether an unnamed first column stands before t or the ids, and is not itself one of them."""
    second, *others = (table.headers[index] for index in indices[1:])
    if _is_key(second):
        return True
    is_no_curve = not second or table.column(indices[1]).kind != "number" or _breaks_pattern(second, others)
    return is_no_curve and counts_rows(table.column(indices[0]).texts.to_pylist())


def _is_key(header: str) -> bool:
    return bool(T_NAME.fullmatch(header)) or is_id_name(header)


def _is_even(values: Floats) -> bool:
    gaps = np.diff(np.sort(values)) if np.isfinite(values).all() else values[:0]
    return len(gaps) > 1 and gaps[0] > 0 and np.allclose(gaps, gaps[0], rtol=0.01, atol=0)


def _breaks_pattern(header: str, others: Sequence[str]) -> bool:
    """Whether the other headers follow a pattern, and this one does not."""
    patterns = set(map(_pattern, others))
    return len(others) > 1 and len(patterns) == 1 and _pattern(header) not in patterns


def _pattern(header: str) -> str:
    """What W001 and W002 have in common."""
    return re.sub(r"\d+", "0", header)
