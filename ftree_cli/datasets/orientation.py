"""What a wide table shows of its layout: whether it has a header, and whether curves are rows or columns."""

import logging
import re
from collections.abc import Sequence

import numpy as np

from ftree_cli.data import Bools, Floats
from ftree_cli.datasets.ids import is_id_name, overlap
from ftree_cli.errors import FtreeError, setting
from ftree_cli.tables.arrays import to_floats, to_texts
from ftree_cli.tables.dates import looks_like_date
from ftree_cli.tables.numbers import looks_numeric, parse_numbers
from ftree_cli.tables.table import Table, counts_rows
from ftree_cli.tables.times import holds_times, looks_like_clock
from ftree_cli.wording import listed

log = logging.getLogger(__name__)

T_NAME = re.compile(
    r"(t|x|time|timestamp|datetime|date|age|step|period|argvals?|wave(length|number)|frequency"
    r"|(second|minute|hour|day|week|month|quarter|year)s?)([ _]*[(\[].*)?",
    re.IGNORECASE,
)
ORIENT = setting("orient")
CORNER = 40  # rows and columns whose values are judged
FEWEST_POINTS = 3  # before headers count as an axis
SMOOTHER = 3  # times smaller steps one way than the other, before the values count as evidence


def is_key(header: str) -> bool:
    return bool(T_NAME.fullmatch(header)) or is_id_name(header)


def are_times(headers: Sequence[str]) -> Bools:
    texts = to_texts(headers)
    is_time = looks_numeric(texts)
    return is_time if is_time.all() else is_time | looks_like_date(texts) | looks_like_clock(texts)


def lies_in_rows(
    table: Table, indices: Sequence[int], possible_ids: Sequence[Sequence[str]], known: Sequence[str] | None
) -> bool:
    """`possible_ids` are the headers, then each column that could hold ids. `known` are another file's."""
    first, dialect = table.column(indices[0]), table.dialect
    if dialect.orient and "orient" not in dialect.shared:
        return dialect.orient == "rows"
    if len(possible_ids) == 1 or len(indices) == 1:
        return False
    if known is not None and not (counts_rows(known) and dialect.orient):
        in_header, *in_columns = (overlap(known, ids) for ids in possible_ids)
        in_column = max(in_columns)
        # Row numbers match any times that count, so only nearly all of them are evidence.
        is_evidence = not counts_rows(known) or max(in_header, in_column) > 0.9
        if is_evidence and in_header != in_column and not (is_id_name(first.header) and in_column):
            return in_column > in_header
    if is_id_name(first.header) or dialect.orient:
        return is_id_name(first.header) or dialect.orient == "rows"
    is_named_t = bool(T_NAME.fullmatch(first.header))
    if known is not None:
        fits_columns = len(known) in (len(indices), len(indices) - 1)
        if fits_columns != (len(known) == len(table)) and (fits_columns or not is_named_t):
            return not fits_columns
    headers = [table.headers[index] for index in indices[1:]]
    is_time = are_times(headers)
    if not is_named_t and not holds_times(first) and 2 * is_time.sum() > len(headers):
        log.info(f"%s: reading each row as a curve. {ORIENT} columns turns that round.", table.name)
        return True
    if doubt := _doubt_about_columns(table, indices, [h for h, t in zip(headers, is_time, strict=True) if t]):
        raise FtreeError(
            f"{table.name} could have a curve in each row or in each column: {doubt}. Add {ORIENT} rows or "
            f"{ORIENT} columns, or name the columns of each row's curve with {setting('curve')} FIRST:LAST."
        )
    if not is_named_t:
        log.info(f"%s: reading each column as a curve. {ORIENT} rows turns that round.", table.name)
    return False


def _doubt_about_columns(table: Table, indices: Sequence[int], times: list[str]) -> str | None:
    """A column for each curve is the documented layout, so it stands unless something speaks against it."""
    first = table.column(indices[0])
    if table.dialect.header is False:
        return "it has no header to tell by"
    is_named_t = bool(T_NAME.fullmatch(first.header))
    if len(times) >= FEWEST_POINTS and 2 * len(times) >= len(indices):
        numbers = _numbers(table, times)
        is_axis = is_even(numbers) or any(numbers % 1 > 0) or all(looks_like_clock(to_texts(times)))
        if is_named_t and (np.diff(numbers) == 1).all():  # ids count too, but so do a day's hours
            is_axis = numbers[0] <= 1 and (first.kind == "date" or first.header.casefold() in ("day", "year"))
        elif not is_named_t:
            is_axis = is_axis or (
                first.kind == "number" and not is_sorted(_numbers(table, first.texts.to_pylist()))
            )
        if is_axis:
            return f"its headers, such as {listed(times[:3])}, could be times or ids"
    if is_named_t or len(indices) <= FEWEST_POINTS or len(table) < 2:
        return None
    corner = _corner(table, indices[1:])
    down, across = (np.abs(np.diff(corner, axis=axis)) for axis in (0, 1))
    down, across = down[down > 0], across[across > 0]
    if (
        len(indices) > FEWEST_POINTS + 1
        and len(down)
        and len(across)
        and SMOOTHER * np.median(across) < np.median(down)
    ):
        return "its values run smoothly along the rows"
    return None


def check_has_header(table: Table, indices: Sequence[int], known: Sequence[str] | None) -> None:
    """Refuse a first row that is like the others. It would be taken for ids or times, and lost."""
    headers, first = [table.headers[index] for index in indices], table.column(indices[0])
    if table.dialect.header is not None or not headers[0] or is_key(headers[0]):
        return
    numbers = _numbers(table, headers)
    if (
        not np.isfinite(numbers[1:]).all()
        or counts_rows(headers)
        or (len(headers) == 1 and np.isnan(numbers[0]))
    ):
        return
    if known is not None and overlap(known, headers) > 0.5:
        return
    cells = first.texts[:CORNER].to_pylist()
    if np.isfinite(numbers[0]):
        is_data = is_even(np.r_[numbers[0], _numbers(table, cells)]) or (
            not is_even(numbers) and ((numbers % 1 > 0).any() or _are_among_values(table, indices, numbers))
        )
    elif known is not None and overlap(known, first.texts.to_pylist()):
        is_data = headers[0] in known
    else:
        is_data = pattern(headers[0]) == pattern(cells[0]) or (
            len(headers) > FEWEST_POINTS
            and not holds_times(first)
            and not is_even(numbers[1:])
            and _are_among_values(table, indices[1:], numbers[1:])
        )
    if is_data:
        raise FtreeError(
            f"{table.name} starts with what looks like data: {listed(headers[:3])}. Add a header or "
            f"{setting('no_header')}, or confirm that this is one with {setting('header')}."
        )


def _are_among_values(table: Table, indices: Sequence[int], numbers: Floats) -> bool:
    """Whether most are of the size of the cells below them."""
    below = np.abs(_corner(table, indices))
    sizes = np.abs(numbers[: below.shape[1]])
    low, high = np.fmin.reduce(below, axis=0), np.fmax.reduce(below, axis=0)
    return bool(((sizes >= low / 3) & (sizes / 3 <= high)).mean() > 0.7)


def _corner(table: Table, indices: Sequence[int]) -> Floats:
    """The first values of the first columns, with NaN for what is no ordinary number."""
    corner = np.full((min(len(table), CORNER), min(len(indices), CORNER)), np.nan)
    for place, column in enumerate(map(table.column, indices[:CORNER])):
        if column.is_written:
            corner[:, place] = parse_numbers(column.cells[:CORNER], table.origin.notation)[0]
        elif column.is_interpretable and column.kind == "number":
            corner[:, place] = to_floats(column.cells[:CORNER])
    return np.where(np.abs(corner) < 1e150, corner, np.nan)


def _numbers(table: Table, texts: Sequence[str]) -> Floats:
    numbers = parse_numbers(to_texts(texts), table.origin.notation)[0]
    return np.where(np.abs(numbers) < 1e150, numbers, np.nan)


def is_sorted(values: Floats) -> bool:
    return bool((np.diff(values) > 0).all() or (np.diff(values) < 0).all())


def is_even(values: Floats) -> bool:
    gaps = np.diff(np.sort(values)) if np.isfinite(values).all() else values[:0]
    return bool(len(gaps) > 1 and gaps[0] > 0 and np.allclose(gaps, gaps[0], rtol=0.01, atol=0))


def pattern(header: str) -> str:
    """What W001 and W002 have in common."""
    return re.sub(r"\d+", "0", header)
