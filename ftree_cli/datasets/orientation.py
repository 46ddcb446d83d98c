"""What a wide table shows of its layout: whether it has a header, and whether curves are rows or columns."""

import logging
import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from ftree_cli.data import Bools, Floats
from ftree_cli.datasets.ids import is_id_name, leading_overlaps, overlap
from ftree_cli.errors import FtreeError, setting
from ftree_cli.tables.arrays import to_floats, to_texts
from ftree_cli.tables.column import Column
from ftree_cli.tables.dates import looks_like_date
from ftree_cli.tables.limits import MAX_MAGNITUDE
from ftree_cli.tables.numbers import looks_numeric, parse_numbers
from ftree_cli.tables.table import Table, are_row_numbers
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
SMOOTH = 0.75  # the `_roughness` below which values are a curve and not noise
CLEARLY = 2  # times rougher one way than the other


def names_t_or_id(header: str) -> bool:
    return bool(T_NAME.fullmatch(header)) or is_id_name(header)


def are_times(headers: Sequence[str]) -> Bools:
    texts = to_texts(headers)
    is_time = looks_numeric(texts)
    return is_time if is_time.all() else is_time | looks_like_date(texts) | looks_like_clock(texts)


def lies_in_rows(
    table: Table, indices: Sequence[int], possible_ids: Sequence[Sequence[str]], known: Sequence[str] | None
) -> bool:
    """Whether each row is a curve, by the rules under "Rows or columns" in docs/inputs.md.

    `possible_ids` are the headers, then each column that could hold ids. `known` are another file's ids.
    """
    first, dialect = table.column(indices[0]), table.dialect
    if dialect.orient and "orient" not in dialect.shared:
        return dialect.orient == "rows"
    if len(possible_ids) == 1 or len(indices) == 1:
        return False
    if known is not None and not (are_row_numbers(known) and dialect.orient):
        in_header, *in_columns = leading_overlaps(known, possible_ids)
        in_column = max(in_columns)
        # Row numbers match any times that count, so only nearly all of them are evidence.
        is_evidence = not are_row_numbers(known) or max(in_header, in_column) > 0.9
        if (
            is_evidence
            and in_header != in_column
            and not (is_id_name(first.header) and (in_column or overlap(known, possible_ids[1])))
        ):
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
    times = [header for header, is_a_time in zip(headers, is_time, strict=True) if is_a_time]
    has_times = len(times) >= FEWEST_POINTS and 2 * len(times) >= len(indices)
    either = f"its headers, such as {listed(times[:3])}, could be times or ids"
    if table.dialect.header is False:
        raise _ambiguous_error(table, "it has no header to tell by")
    if has_times and _could_be_axis(table, first, times):
        raise _ambiguous_error(table, either)
    could_be_days = _counts_periods(first) and len(set(map(header_pattern, headers))) == 1  # date,h1,h2,...
    if (is_named_t and not could_be_days) or len(indices) <= FEWEST_POINTS:
        return False
    # A column for each curve is the documented layout, so it stands unless the values speak against it.
    runs_along = _smoother_way(_corner(table, indices[1:]))
    if runs_along == "rows":
        raise _ambiguous_error(table, "its values run smoothly along the rows")
    if is_named_t:
        return False
    if runs_along is None and has_times:
        raise _ambiguous_error(table, either)
    message = f"%s: reading each column as a curve. If each row is one, add {ORIENT} rows."
    log.log(logging.INFO if runs_along else logging.WARNING, message, table.name)
    return False


def _ambiguous_error(table: Table, cause: str) -> FtreeError:
    return FtreeError(
        f"{table.name} could have a curve in each row or in each column: {cause}. Add {ORIENT} rows or "
        f"{ORIENT} columns, or name the columns of each row's curve with {setting('curve')} FIRST:LAST."
    )


def _could_be_axis(table: Table, first: Column, headers: list[str]) -> bool:
    """Whether these headers could be the times of curves in rows."""
    numbers = _numbers(table, headers)
    if T_NAME.fullmatch(first.header) and (np.diff(numbers) == 1).all():  # numbered ids, or hours of a day
        return bool(numbers[0] <= 1) and _counts_periods(first)
    return is_evenly_spaced(numbers) or any(numbers % 1 > 0) or all(looks_like_clock(to_texts(headers)))


def _counts_periods(first: Column) -> bool:
    """Whether the column holds days or years, which can be either times or ids."""
    return first.kind == "date" or first.header.casefold() in ("day", "year")


def _smoother_way(values: Floats) -> Literal["rows", "columns"] | None:
    """The direction in which the values are smooth, as a curve's points are. None if that is unclear."""
    across, down = _roughness(values), _roughness(values.T)
    if np.isnan(down):
        return "rows" if values.shape[1] > FEWEST_POINTS and _has_small_steps(values) else None
    if across < min(down, SMOOTH):
        return "rows"
    return "columns" if down < SMOOTH and not across < CLEARLY * down else None


def _roughness(lines: Floats) -> float:
    """The median line's von Neumann ratio, halved: about 1 for noise, and near 0 for a smooth curve."""
    known = (line[~np.isnan(line)] for line in lines)
    ratios = [
        np.mean(np.diff(x) ** 2) / (2 * x.var(ddof=1)) for x in known if len(x) > FEWEST_POINTS and x.var()
    ]
    return float(np.median(ratios)) if ratios else np.nan


def _has_small_steps(values: Floats) -> bool:
    """Whether values change much less along rows than down columns. For too few rows for `_roughness`."""
    down, across = (np.abs(np.diff(values, axis=axis)) for axis in (0, 1))
    down, across = down[down > 0], across[across > 0]
    return bool(len(down) and len(across) and CLEARLY * np.median(across) < np.median(down))


def check_has_header(table: Table, indices: Sequence[int], known: Sequence[str] | None) -> None:
    """Refuse a first row that looks like data, which would otherwise be lost as ids or times."""
    headers, first = [table.headers[index] for index in indices], table.column(indices[0])
    if table.dialect.header is not None or not headers[0] or names_t_or_id(headers[0]):
        return
    numbers = _numbers(table, headers)
    if (
        not np.isfinite(numbers[1:]).all()
        or are_row_numbers(headers)
        or (len(headers) == 1 and np.isnan(numbers[0]))
    ):
        return
    if known is not None and overlap(known, headers) > 0.5:
        return
    cells = first.texts[:CORNER].to_pylist()
    if np.isfinite(numbers[0]):
        is_data = is_evenly_spaced(np.r_[numbers[0], _numbers(table, cells)]) or (
            not is_evenly_spaced(numbers)
            and ((numbers % 1 > 0).any() or _are_among_values(table, indices, numbers))
        )
    elif known is not None and overlap(known, first.texts.to_pylist()):
        is_data = headers[0] in known
    else:
        is_data = header_pattern(headers[0]) == header_pattern(cells[0]) or (
            len(headers) > FEWEST_POINTS
            and not holds_times(first)
            and not is_evenly_spaced(numbers[1:])
            and _are_among_values(table, indices[1:], numbers[1:])
        )
    if is_data:
        raise FtreeError(
            f"{table.name} starts with what looks like data: {listed(headers[:3])}. Add a header or "
            f"{setting('no_header')}, or confirm that this is one with {setting('header')}."
        )


def _are_among_values(table: Table, indices: Sequence[int], numbers: Floats) -> bool:
    """Whether most of the headers' `numbers` are of the same magnitude as the cells below them."""
    below = np.abs(_corner(table, indices))
    sizes = np.abs(numbers[: below.shape[1]])
    low, high = np.fmin.reduce(below, axis=0), np.fmax.reduce(below, axis=0)
    return bool(((sizes >= low / 3) & (sizes / 3 <= high)).mean() > 0.7)


def _corner(table: Table, indices: Sequence[int]) -> Floats:
    """The first values of the first columns, with NaN for what is no ordinary number."""
    corner = np.full((min(len(table), CORNER), min(len(indices), CORNER)), np.nan)
    for place, column in enumerate(map(table.column, indices[:CORNER])):
        if column.is_stored_as_text:
            corner[:, place] = parse_numbers(column.cells[:CORNER], table.origin.notation).values
        elif column.has_supported_type and column.kind == "number":
            corner[:, place] = to_floats(column.cells[:CORNER])
    return np.where(np.abs(corner) < MAX_MAGNITUDE, corner, np.nan)


def _numbers(table: Table, texts: Sequence[str]) -> Floats:
    numbers = parse_numbers(to_texts(texts), table.origin.notation).values
    return np.where(np.abs(numbers) < MAX_MAGNITUDE, numbers, np.nan)


def is_evenly_spaced(values: Floats) -> bool:
    gaps = np.diff(np.sort(values)) if np.isfinite(values).all() else values[:0]
    return bool(len(gaps) > 1 and gaps[0] > 0 and np.allclose(gaps, gaps[0], rtol=0.01, atol=0))


def header_pattern(header: str) -> str:
    """The header with each run of digits as 0, so that W001 and W002 are equal."""
    return re.sub(r"\d+", "0", header)
