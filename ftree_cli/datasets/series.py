"""One long series, cut into a curve for each day, week or year."""

import functools

import numpy as np

from ftree_cli.data import Floats, Ints, date_texts
from ftree_cli.datasets.axes import Layout
from ftree_cli.datasets.long_curves import LONG, LongTable, has_columns, parse_long, time_column, time_names
from ftree_cli.errors import FtreeError, setting
from ftree_cli.names import join_names, split_names
from ftree_cli.tables.arrays import Texts, to_texts
from ftree_cli.tables.column import Column
from ftree_cli.tables.numbers import looks_numeric
from ftree_cli.tables.table import Table
from ftree_cli.tables.times import Times, looks_like_clock, on_local_clock, read_times
from ftree_cli.units import SECONDS_PER_DAY, UNIT_SECONDS

FORM = "T,VALUE"
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
WEEKDAY_OF_1970 = 3  # 1 January was a Thursday
NAME_COLUMNS = f"Name the columns with {LONG} {FORM}."


class Series(LongTable):
    """The id of a record is the first date of its period, on the local clock. Weeks start on Monday."""

    def __init__(self, table: Table, layout: Layout) -> None:
        self.table, self.layout = table, layout
        # A model remembers an empty name for times that had no header, such as a pandas index.
        parse = split_names if layout.is_from_model else functools.partial(parse_long, form=FORM)
        time_name, *self._named = parse(layout.long) if layout.long else [""]
        if time_name and (has_columns(table, [time_name]) or not layout.is_from_model):
            self.time_indices = [table.require(name, LONG) for name in time_names(table, time_name)]
        else:
            self.time_indices = _time_indices(table)
        self.id_index = self.time_indices[0]
        self._column = on_local_clock(time_column(table, self.time_indices))
        times = read_times(self._column)
        if times.kind != "date":
            self._column.refuse(0, f"is not a date, which {setting('period')} needs. {NAME_COLUMNS}")
        self._seconds = times.values
        self._starts, self.owners = np.unique(self._period_starts(), return_inverse=True)
        self.ids = to_texts(date_texts(self._starts))

    @functools.cached_property
    def value_names(self) -> list[str]:  # type: ignore[override]
        """The columns that the layout names, or else the numeric ones that vary within a period."""
        table = self.table
        if self._named:
            return self._named
        others = [i for i, header in enumerate(table.headers) if header and i not in self.time_indices]
        numbers = [
            i for i in others if table.column(i).has_supported_type and table.column(i).kind == "number"
        ]
        if not numbers:
            raise FtreeError(f"{table.name} has no column of numbers to cut into curves. {NAME_COLUMNS}")
        varying = [index for index in numbers if len(self.representatives(index).differing)]
        return [table.headers[index] for index in varying or numbers]

    @property
    def description(self) -> str:
        return join_names(["+".join(self.table.headers[i] for i in self.time_indices), *self.value_names])

    def added_columns(self) -> dict[str, Texts]:
        months = _months(self._starts)
        if self.layout.period == "year":
            return {"year": to_texts([str(1970 + month // 12) for month in months.tolist()])}
        added = {"month": to_texts([str(month % 12 + 1) for month in months.tolist()])}
        if self.layout.period == "day":
            days = (self._starts // SECONDS_PER_DAY).astype(np.int64)
            added["weekday"] = to_texts([WEEKDAYS[(day + WEEKDAY_OF_1970) % 7] for day in days.tolist()])
        return added

    def _clock_goes_back(self) -> bool:
        """Whether offsets from UTC tell apart the times that repeat, as when summer time ends."""
        instants = read_times(time_column(self.table, self.time_indices)).values
        return len(np.unique(instants)) == len(instants) > len(np.unique(self._seconds))

    def _period_starts(self) -> Floats:
        days = (self._seconds // SECONDS_PER_DAY).astype(np.int64)
        if self.layout.period == "week":
            days -= (days + WEEKDAY_OF_1970) % 7
        elif self.layout.period == "year":
            days = (
                days.astype("datetime64[D]").astype("datetime64[Y]").astype("datetime64[D]").astype(np.int64)
            )
        return (days * SECONDS_PER_DAY).astype(np.float64)

    def _times(self) -> tuple[Column, Times]:
        """Hours into the period. Daily records count days, and monthly ones calendar months."""
        gaps = np.diff(np.unique(self._seconds))
        is_monthly = len(gaps) and np.median(gaps) >= 28 * SECONDS_PER_DAY
        if self.layout.period == "year" and (is_monthly or self.layout.unit_name in ("month", "quarter")):
            months = _months(self._seconds)
            return self._column, Times("number", (months % 12).astype(np.float64), "month")
        is_daily = self.layout.period != "day" and len(gaps) and np.median(gaps) > 0.9 * SECONDS_PER_DAY
        unit = "day" if is_daily else "hour"
        elapsed = (self._seconds - self._starts[self.owners]) / UNIT_SECONDS[unit]
        return self._column, Times("number", elapsed, unit)


def could_be_series(table: Table) -> bool:
    """Whether it has a column of dates and no numeric headers, which curves already cut would have."""
    return not looks_numeric(to_texts(table.headers)).any() and bool(_date_indices(table))


def _months(seconds: Floats) -> Ints:
    """Whole months since January 1970."""
    return seconds.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64)


def _date_indices(table: Table) -> list[int]:
    columns = enumerate(map(table.column, range(len(table.headers))))
    return [index for index, column in columns if column.has_supported_type and column.kind == "date"]


def _time_indices(table: Table) -> list[int]:
    """The finest column of dates with any column of clock times, or else the year, month and day."""
    written = (index for index in range(len(table.headers)) if table.column(index).is_stored_as_text)
    clocks = [index for index in written if looks_like_clock(table.column(index).texts[:1])[0]]
    counts = {index: len(table.column(index).levels.texts) for index in _date_indices(table)}
    dates = [index for index, count in counts.items() if 2 * count > max(counts.values())]
    if len(dates) == 1 and len(clocks) <= 1:
        return dates + clocks
    if not dates and has_columns(table, ["year", "month"]):
        fields = [index for index in map(table.find, ("year", "month", "day")) if index is not None]
        return fields + clocks[:1]
    raise FtreeError(
        f"{table.name} has {'several columns' if dates else 'no column'} of times. {NAME_COLUMNS}"
    )
