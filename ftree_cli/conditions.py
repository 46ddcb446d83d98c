"""Rules as people read them: a tree's path or a RuleFit term, with one condition per predictor."""

import math
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Self

import numpy as np

from ftree_cli.data import Bools, Floats, Predictor, date_texts


@dataclass(frozen=True)
class Condition:
    """`low <= value < high`, or for an unordered predictor `value in levels`."""

    predictor: int
    low: float = -math.inf
    high: float = math.inf
    levels: frozenset[int] | None = None
    missing: bool = False  # whether a missing value passes
    is_flag: bool = False  # the predictor is 0 or 1, and the one bound lies between them

    def __and__(self, other: Self) -> Condition:
        levels = None if self.levels is None or other.levels is None else self.levels & other.levels
        low, high = max(self.low, other.low), min(self.high, other.high)
        return Condition(self.predictor, low, high, levels, self.missing and other.missing)

    def holds(self, values: Floats) -> Bools:
        """Test one predictor's values."""
        if self.levels is None:
            passes = (values >= self.low) & (values < self.high)
        else:
            passes = np.isin(values, list(self.levels))
        return passes | np.isnan(values) if self.missing else passes

    def text(self, column: Predictor) -> str:
        name = name_text(column)
        if column.kind in ("category", "ordered"):
            passing = np.flatnonzero(self.holds(np.arange(len(column.levels), dtype=np.float64)))
            passes_none, passes_all = len(passing) == 0, len(passing) == len(column.levels)
            test = _membership(name, column.levels, passing.tolist())
        else:
            passes_none, passes_all = self.low >= self.high, (self.low, self.high) == (-math.inf, math.inf)
            test = "" if passes_none or passes_all else self._interval(name, column)
        if passes_none:
            return f"{name} is missing"
        if passes_all and not self.missing:
            return f"{name} is not missing"
        return f"({test} or missing)" if self.missing else test

    def _interval(self, name: str, column: Predictor) -> str:
        if self.is_flag:
            return f"{name} == {int(self.high == math.inf)}"
        if self.high == math.inf:
            return f"{name} >= {value_text(self.low, column)}"
        below = f"{name} < {value_text(self.high, column)}"
        if self.low == -math.inf:
            return below
        between = f"{value_text(self.low, column)} <= {below}"
        # A spreadsheet takes a cell that starts with a minus sign for a formula.
        return f"({between})" if between.startswith("-") and not self.missing else between


def merge(conditions: Iterable[Condition]) -> tuple[Condition, ...]:
    """Combine the conditions on each predictor, in the order of first mention."""
    merged: dict[int, Condition] = {}
    for condition in conditions:
        earlier = merged.get(condition.predictor)
        merged[condition.predictor] = condition if earlier is None else earlier & condition
    return tuple(merged.values())


def rule_text(conditions: Iterable[Condition], columns: Sequence[Predictor]) -> str:
    return " & ".join(condition.text(columns[condition.predictor]) for condition in conditions)


def name_text(column: Predictor) -> str:
    return column.name if column.curve else _quoted(column.name, "`", r"[^\W\d][\w.]*")


def value_text(value: float, column: Predictor) -> str:
    """The shortest text that reads back as the same threshold."""
    if column.kind == "date":
        return date_texts(np.array([value]))[0]
    return repr(float(value) + 0.0).removesuffix(".0")


def roundest(low: float, high: float, column: Predictor) -> float:
    """The roundest number or date above `low` and at most `high`; of equally round ones, the most central."""
    if low < high:
        for value in _round_dates(low, high) if column.kind == "date" else _round_numbers(low, high):
            if low < value <= high:
                return value
    return high


def _round_numbers(low: float, high: float) -> Iterator[float]:
    """Multiples of ever finer powers of ten, and of their halves, next to the middle."""
    middle = Decimal(low / 2 + high / 2)
    yield 0.0
    coarsest = Decimal(min(high - low, sys.float_info.max)).adjusted() + 1
    for exponent in range(coarsest, coarsest - 3, -1):
        for step in (Decimal(1).scaleb(exponent), Decimal(5).scaleb(exponent - 1)):
            nearest = round(middle / step)
            yield float(nearest * step)
            yield float((nearest + 1) * step)  # a tie can round down to `low`, which is excluded


def _round_dates(low: float, high: float) -> Iterator[float]:
    """The starts of years, months, days and so on, next to the middle."""
    middle = np.int64((low + high) / 2 * 1e6).astype("datetime64[us]")
    for unit in ("Y", "M", "D", "h", "m", "s", "ms", "us"):
        starts = middle.astype(f"datetime64[{unit}]") + np.arange(2).astype(f"timedelta64[{unit}]")
        yield from (starts.astype("datetime64[us]").astype(np.int64) / 1e6).tolist()


def _membership(name: str, levels: Sequence[str], passing: Sequence[int]) -> str:
    failing = sorted(set(range(len(levels))) - set(passing))
    is_shorter_negated = len(passing) > 3 and 0 < len(failing) < len(passing)
    listed = [levels[level] for level in (failing if is_shorter_negated else passing)]
    words = ", ".join(_quoted(level, '"', r'[^,()&"]+') for level in listed)
    return f"{name} {'not in' if is_shorter_negated else 'in'} ({words})"


def _quoted(text: str, quote: str, plain: str) -> str:
    return text if re.fullmatch(plain, text) else quote + text.replace(quote, 2 * quote) + quote
