"""Dates and times as people write them, as seconds since 1970."""

import contextlib
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ftree_cli.data import Bools, Floats
from ftree_cli.tables.arrays import Texts, keep_only, matches, take, to_floats

TIME = r"([T, ]+\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[AaPp][Mm])? ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)?)?"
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


class AmbiguousDate(Exception):
    def __init__(self, position: int, cause: str) -> None:
        super().__init__(cause)
        self.position = position


def looks_like_date(texts: Texts) -> Bools:
    return matches(texts, f"{UNAMBIGUOUS}|{YEAR_LAST}{TIME}|{SHORT_YEAR}")


def parse_dates(texts: Texts) -> Floats:
    """NaN for what is no date. Times with an offset become UTC, and the others are taken as they stand."""
    is_date = looks_like_date(texts)
    for zone in (None, "UTC"):
        with contextlib.suppress(pa.ArrowInvalid):
            return to_seconds(keep_only(texts, is_date).cast(pa.timestamp("us", zone)))
    if (short := matches(texts, SHORT_YEAR)).any():
        raise AmbiguousDate(int(short.argmax()), "has no four-digit year")
    seconds = np.full(len(texts), np.nan)
    seconds[is_date] = _parse_other_spellings(take(_year_first(texts), np.flatnonzero(is_date)))
    return seconds


def to_seconds(moments: pa.Array) -> Floats:
    """Arrow's dates and timestamps."""
    return to_floats(moments.cast(pa.timestamp("us"), safe=False).cast(pa.int64())) / 1e6


def _year_first(texts: Texts) -> Texts:
    """Rewrite 31/01/2024 or 01/31/2024, in the order that the dates themselves reveal."""
    over_twelve = r"(1[3-9]|[23]\d)"
    year_last = matches(texts, YEAR_LAST + TIME)
    # Nobody who separates with full stops puts the month first.
    day_first = year_last & matches(texts, rf"({over_twelve}[-/]|\d\d?\.).*")
    month_first = year_last & matches(texts, rf"\d\d?[-/]{over_twelve}[-/].*") & ~day_first
    if day_first.any() and month_first.any():
        position = max(day_first.argmax(), month_first.argmax())
        raise AmbiguousDate(int(position), "orders day and month unlike the dates above it")
    if year_last.any() and not (day_first.any() or month_first.any()):
        raise AmbiguousDate(int(year_last.argmax()), "could be day-first or month-first")
    return pc.replace_substring_regex(texts, f"^{YEAR_LAST}", r"\3-\2-\1" if day_first.any() else r"\3-\1-\2")


def _parse_other_spellings(texts: Texts) -> Floats:
    import pandas as pd

    # Given 2024-13-01, pandas would swap day and month.
    possible = ~matches(texts, rf"{YEAR}[-/.](1[3-9]|[2-9]\d)[-/.].*")
    with warnings.catch_warnings(action="ignore"):
        moments = pd.to_datetime(
            keep_only(texts, possible).to_pylist(), format="mixed", utc=True, errors="coerce"
        )
    return to_seconds(pa.array(moments))
