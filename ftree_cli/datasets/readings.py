"""Values at their own times, before they have an axis and a grid."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from ftree_cli.data import Bools, Floats, Ints, date_texts, records_of
from ftree_cli.datasets.curves import Curves
from ftree_cli.errors import setting
from ftree_cli.wording import quoted

COMBINE = f"Add {setting('repeats')} sum for amounts, or {setting('repeats')} mean for rates and levels."


def combine_runs(values: Floats, firsts: Ints, how: str) -> Floats:
    """The `sum` or the `mean` of the columns from each of `firsts` to the next. NaN where all are empty."""
    totals = np.add.reduceat(np.nan_to_num(values), firsts, axis=1)
    counts = np.add.reduceat(~np.isnan(values), firsts, axis=1, dtype=np.int64)
    return np.where(counts > 0, totals / (np.maximum(counts, 1) if how == "mean" else 1), np.nan)


@dataclass(frozen=True)
class Readings:
    """One file's records, sorted by id and then by time. A record has a value for each response."""

    source: str
    ids: list[str]
    names: tuple[str, ...]  # of the responses
    kind: Literal["number", "date"]
    rows: Ints  # each record's index into `ids`
    times: Floats
    values: Floats  # (responses, records), NaN where empty
    unit: str | None = None  # of numeric times, if their notation shows one, as clock times do

    @classmethod
    def of(cls, curves: Curves) -> Self:
        response = curves.response
        rows, points = np.nonzero(~np.isnan(response.values))
        kind: Literal["number", "date"] = "date" if response.grid.kind == "date" else "number"
        times, values = response.grid.points[points], response.values[rows, points]
        return cls(curves.source, curves.ids, (response.name,), kind, rows, times, values[None], curves.unit)

    @property
    def continues(self) -> Bools:
        """For each record but the first, whether the one before it has the same id."""
        return np.diff(self.rows) == 0

    @property
    def has_value(self) -> Bools:
        return np.asarray(~np.isnan(self.values).all(axis=0))

    @property
    def first_times(self) -> Floats:
        """The time of each id's first record, NaN for an id without records."""
        firsts, is_first = np.full(len(self.ids), np.nan), np.diff(self.rows, prepend=-1) > 0
        firsts[self.rows[is_first]] = self.times[is_first]
        return firsts

    def renamed(self, names: Sequence[str]) -> Self:
        return replace(self, names=tuple(names))

    def take(self, rows: Ints) -> Self:
        kept, new_rows = records_of(self.rows, rows)
        ids = [self.ids[row] for row in rows]
        return replace(self, ids=ids, rows=new_rows, times=self.times[kept], values=self.values[:, kept])

    def where(self, kept: Bools) -> Self:
        if kept.all():
            return self
        return replace(self, rows=self.rows[kept], times=self.times[kept], values=self.values[:, kept])

    def repeated_records(self) -> Ints:
        """The indices of the records whose id and time equal those of the next."""
        return np.flatnonzero(self.continues & (np.diff(self.times) == 0))

    def combined(self, how: str | None) -> Self:
        """One record for each id and time, with the `sum` or the `mean` of the values. None keeps all."""
        if how is None or not len(self.repeated_records()):
            return self
        firsts = np.flatnonzero(np.r_[True, ~self.continues | (np.diff(self.times) != 0)])
        values = combine_runs(self.values, firsts, how)
        return replace(self, rows=self.rows[firsts], times=self.times[firsts], values=values)

    def time_text(self, record: int) -> str:
        time = self.times[record : record + 1]
        return date_texts(time)[0] if self.kind == "date" else f"{time[0]:.12g}"

    def describe(self, record: int) -> str:
        return f"{quoted(self.ids[self.rows[record]])} at {self.time_text(record)}"
