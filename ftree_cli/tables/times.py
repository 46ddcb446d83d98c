"""Columns that hold t, the argument of curves: numbers, dates or clock times."""

import calendar
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ftree_cli.data import Bools, Floats
from ftree_cli.errors import FtreeError, setting
from ftree_cli.names import without_point_zero
from ftree_cli.tables.arrays import Texts, is_filled, join_texts, matches, take, text_scalar, to_texts
from ftree_cli.tables.column import Column
from ftree_cli.tables.dates import ZONE, looks_like_date
from ftree_cli.tables.dialect import NO_DATE_FORMAT
from ftree_cli.tables.limits import MAX_MAGNITUDE
from ftree_cli.tables.numbers import is_missing

# 0:15, 24:15:00.5, 3:00 PM, and pandas' 1 days 00:15:00
CLOCK = r"(-)?(?:(\d{1,5}) days?,? )?(\d{1,6}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?(?: ?([AaPp])[Mm])?"
MINUTES_AND_SECONDS = "%M:%S"
COMPACT_DATE = r"((?:19|20)\d\d)(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?"  # 202211, 20221130
COMPACT_DATE_SHARE = 0.9
YEAR_AND_WEEK = r"(19|20)\d\d(0[1-9]|[1-4]\d|5[0-3])"
MONTH_NUMBERS = {name.casefold(): str(number) for number, name in enumerate(calendar.month_abbr)}


@dataclass(frozen=True)
class Times:
    kind: Literal["number", "date"]
    values: Floats
    unit: str | None = None  # of numbers, if their notation shows one, as clock times do


def looks_like_clock(texts: Texts) -> Bools:
    return matches(texts, CLOCK)


def holds_times(column: Column) -> bool:
    """Whether the cells are numbers, dates or clock times, and not labels."""
    return column.kind != "text" or _holds_clock_times(column)


def read_times(column: Column) -> Times:
    """The column as t. Dates are in seconds and clock times in hours. An empty cell is refused."""
    if _holds_clock_times(column):
        times = Times("number", _hours(column), "hour")
    elif column.kind == "date" or column.formatted_dates is not None:
        times = Times("date", column.dates())
    elif compact := _compact_dates(column):
        times = Times("date", compact.dates())
    else:
        fix = f"Write t as numbers or YYYY-MM-DD, or name its format with {setting('date_format')}."
        times = Times("number", column.numbers(fix))
    check_has_t(column, ~np.isnan(times.values))
    column.refuse_any(
        np.abs(times.values) > MAX_MAGNITUDE, f"is beyond {MAX_MAGNITUDE:g}. Use a larger unit."
    )
    return times


def read_dates(column: Column) -> Floats:
    """A column that must hold dates, so 202211 counts as one. In seconds, NaN where missing."""
    return ((column.formatted_dates is None and _compact_dates(column)) or column).dates()


def check_has_t(column: Column, has_t: Bools) -> None:
    if not has_t.all():
        raise FtreeError(f"{column.place(int(has_t.argmin()))}: t is missing. Fill it in, or remove the row.")


def on_local_clock(column: Column) -> Column:
    """The column without its offsets from UTC, so that days begin at the local midnight."""
    if pa.types.is_timestamp(column.cells.type):
        return replace(column, cells=pc.local_timestamp(column.cells))
    if column.is_stored_as_text and "%z" not in (column.origin.dialect.date_format or ""):
        return replace(
            column, cells=pc.replace_substring_regex(column.cells, rf"(:\d\d(\.\d+)?){ZONE}$", r"\1")
        )
    return column


def joined_dates(parts: Sequence[Column]) -> Column:
    """One column of dates from those of YEAR+MONTH, YEAR+MONTH+DAY or DATE, each with an optional +TIME."""
    for part in parts:
        check_has_t(part, is_filled(part.texts))
    clock = [parts[-1].texts] if looks_like_clock(parts[-1].texts[:1])[0] else []
    fields = parts[: len(parts) - len(clock)]
    header = "+".join(part.header for part in parts)
    if len(fields) == 1:
        date = fields[0].texts
    else:
        date = join_texts([*map(_two_digits, fields), *[text_scalar("01")] * (len(fields) == 2)], "-")
    joined = replace(parts[0], header=header, cells=join_texts([date, *clock], " "))
    if len(fields) > 1:
        fix = "Name the columns as YEAR+MONTH, with four-digit years."
        joined.refuse_any(~looks_like_date(date), f"is not a date. {fix}")
    return joined


def _two_digits(column: Column) -> Texts:
    """A year, month or day as digits, padded to two. Names of months become their numbers."""
    texts, codes = column.levels
    numbers = (MONTH_NUMBERS.get(text[:3].casefold(), without_point_zero(text)) for text in texts.to_pylist())
    return take(to_texts([number.zfill(2) for number in numbers]), codes)


def _holds_clock_times(column: Column) -> bool:
    if column.kind != "text" or column.origin.dialect.date_format == NO_DATE_FORMAT:
        return False
    return bool(2 * looks_like_clock(column.levels.texts).sum() > len(column.levels.texts))


def _hours(column: Column) -> Floats:
    texts, codes = column.levels
    has_no_hours = column.origin.dialect.date_format == MINUTES_AND_SECONDS
    hours = np.full(len(texts), np.nan)
    for level, text in enumerate(texts.to_pylist()):
        if found := re.fullmatch(CLOCK, text):
            sign, days, hour, minute, second, am_pm = found.groups("")
            whole_hours = int(hour) % 12 + 12 * (am_pm in "Pp") if am_pm else int(hour) + 24 * int(days or 0)
            seconds = 3600 * whole_hours + 60 * int(minute) + float(second.replace(",", ".") or 0)
            per_hour = 60 * 3600 if has_no_hours and not second else 3600
            hours[level] = (-seconds if sign else seconds) / per_hour
        elif text:
            column.refuse_any(codes == level, "is not a time. Write it like the others, as in 0:15:00.")
    return hours[codes]


def _compact_dates(column: Column) -> Column | None:
    """The column with 202211 and 20221130 rewritten as ISO dates, or None unless most cells are such."""
    if column.kind != "number" or column.origin.dialect.date_format == NO_DATE_FORMAT:
        return None
    numbers = column.numbers() if column.is_all_numbers else np.zeros(1)
    if not 2 * np.count_nonzero((numbers >= 1900_01) & (numbers <= 2099_12_31)) > np.isfinite(numbers).sum():
        return None
    texts, codes = column.levels
    texts = pc.replace_substring_regex(texts, r"\.0$", "")
    is_date = matches(texts, COMPACT_DATE) | is_missing(texts)
    if not is_date.all() and matches(texts, YEAR_AND_WEEK).all():
        column.refuse_any(
            ~is_date[codes],
            f"could be a year and a week. Say so with {setting('date_format')} %G%V, "
            f"or keep the numbers with {setting('date_format')} {NO_DATE_FORMAT}.",
        )
    if is_date[codes].mean() < COMPACT_DATE_SHARE:
        return None
    dates = pc.replace_substring_regex(texts, f"^{COMPACT_DATE}$", r"\1-\2-\3")
    return replace(column, cells=take(pc.replace_substring_regex(dates, "-$", "-01"), codes))
