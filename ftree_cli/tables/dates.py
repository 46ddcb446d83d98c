"""Dates and times as people write them, as seconds since 1970."""

import contextlib
import re
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ftree_cli.data import Bools, Floats
from ftree_cli.errors import setting
from ftree_cli.tables.arrays import Texts, keep_only, matches, take, to_floats

ZONE = r" ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)"
TIME = rf"([T, ]+\d{{1,2}}:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])?({ZONE})?)?"
MONTH = (
    r"(?i:jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?"
    r"|(nov|dec)(ember)?)\.?"
)
YEAR = r"[12]\d{3}"
YEAR_LAST = rf"(\d\d?)[-/.](\d\d?)[-/.]({YEAR})"
UNAMBIGUOUS = (
    rf"({YEAR}[-/.]\d\d?[-/.]\d\d?|\d\d?[- ]?{MONTH}[-, ]*{YEAR}|{MONTH} \d\d?,? {YEAR}){TIME}"
    rf"|(19|20)\d\d[-/](0[1-9]|1[0-2])|(0?[1-9]|1[0-2])/(19|20)\d\d|{MONTH}[- ]{YEAR}"
)
SHORT_YEAR = rf"(\d\d?/\d\d?/\d\d|\d\d\.\d\d\.\d\d|\d\d?[- ]{MONTH}[- ]\d\d){TIME}|{MONTH}-\d\d"
NAME_FORMAT = f"Name its format with {setting('date_format')}, as in"


class AmbiguousDate(Exception):
    """The text at `position` has more than one reading. The message completes a sentence about it."""

    def __init__(self, position: int, cause: str) -> None:
        super().__init__(cause)
        self.position = position


def looks_like_date(texts: Texts) -> Bools:
    return matches(texts, f"{UNAMBIGUOUS}|{YEAR_LAST}{TIME}|{SHORT_YEAR}")


def parse_dates(texts: Texts) -> Floats:
    """Seconds since 1970, NaN for what is no date. Times with an offset are converted to UTC."""
    is_date = looks_like_date(texts)
    for zone in (None, "UTC"):  # the fast path, for ISO 8601
        with contextlib.suppress(pa.ArrowInvalid):
            return to_seconds(keep_only(texts, is_date).cast(pa.timestamp("us", zone)))
    if (short := matches(texts, SHORT_YEAR)).any():
        raise AmbiguousDate(int(short.argmax()), f"has no four-digit year. {NAME_FORMAT} %d/%m/%y")
    dates = take(_year_first(texts), np.flatnonzero(is_date))
    # Given 2024-13-01, pandas would swap day and month.
    possible = ~matches(dates, rf"{YEAR}[-/.](1[3-9]|[2-9]\d)[-/.].*")
    seconds = np.full(len(texts), np.nan)
    seconds[is_date] = _parse_with_pandas(keep_only(dates, possible), "mixed")
    return seconds


def parse_formatted(texts: Texts, format: str) -> Floats:
    """By a format of `strptime`, with NaN for what does not fit it. A week without a day is its Monday."""
    if re.search("%[UVW]", format) and not re.search("%[aAuw]", format):
        texts, format = pc.replace_substring_regex(texts, "(.)$", r"\1 1"), f"{format} %u"
    return _parse_with_pandas(texts, format)


def to_seconds(moments: pa.Array) -> Floats:
    """Arrow's dates and timestamps as seconds since 1970."""
    return to_floats(moments.cast(pa.timestamp("us"), safe=False).cast(pa.int64())) / 1e6


def _year_first(texts: Texts) -> Texts:
    """Rewrite 31/01/2024 or 01/31/2024 as 2024-01-31, if the dates show which field is the day."""
    over_twelve = r"(1[3-9]|[23]\d)"
    year_last = matches(texts, YEAR_LAST + TIME)
    # Dates with full stops, such as 01.02.2024, are day-first by convention.
    day_first = year_last & matches(texts, rf"({over_twelve}[-/]|\d\d?\.).*")
    month_first = year_last & matches(texts, rf"\d\d?[-/]{over_twelve}[-/].*") & ~day_first
    if day_first.any() and month_first.any():
        position = max(day_first.argmax(), month_first.argmax())
        raise AmbiguousDate(int(position), "orders day and month unlike the dates above it")
    is_day_first = bool(day_first.any())
    if year_last.any() and not (is_day_first or month_first.any()):
        found = (re.match(YEAR_LAST, text) for text in take(texts, np.flatnonzero(year_last)).to_pylist())
        first, second, years = np.array([each.groups() for each in found if each], np.int64).T
        is_day_first = _are_month_starts(first, second, years)
        if not (is_day_first or _are_month_starts(second, first, years) or (first == second).all()):
            cause = f"could be day-first or month-first. {NAME_FORMAT} %d/%m/%Y"
            raise AmbiguousDate(int(year_last.argmax()), cause)
    return pc.replace_substring_regex(texts, f"^{YEAR_LAST}", r"\3-\2-\1" if is_day_first else r"\3-\1-\2")


def _are_month_starts(days: np.ndarray, months: np.ndarray, years: np.ndarray) -> bool:
    """Whether this reading gives firsts of the month that continue at one pace across a new year.

    01/11/2023, 01/12/2023, 01/01/2024 are then successive months, and not days in two Januaries.
    """
    counts = np.unique(12 * years + months - 1)
    gaps, crosses = np.diff(counts), np.diff(counts // 12) > 0
    is_run = crosses.any() and not crosses.all() and gaps[crosses].min() <= np.median(gaps[~crosses])
    return bool((days == 1).all() and is_run)


def _parse_with_pandas(texts: Texts, format: str) -> Floats:
    import pandas as pd

    with warnings.catch_warnings(action="ignore"):
        moments = pd.to_datetime(texts.to_pylist(), format=format, utc=True, errors="coerce")
    return to_seconds(pa.array(moments))
