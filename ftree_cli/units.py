"""Units of time, and what the argument of a curve counts."""

from dataclasses import dataclass

SECONDS_PER_DAY = 86_400
# A month is the mean one of the calendar.
UNIT_SECONDS = {
    "month": 365.25 / 12 * SECONDS_PER_DAY,
    "day": SECONDS_PER_DAY,
    "hour": 3600,
    "minute": 60,
    "second": 1,
    "microsecond": 1e-6,
}
# The units that users can name, as multiples of those.
NAMED_UNITS = {
    "second": ("second", 1),
    "minute": ("minute", 1),
    "hour": ("hour", 1),
    "day": ("day", 1),
    "week": ("day", 7),
    "month": ("month", 1),
    "quarter": ("month", 3),
    "year": ("month", 12),
}


@dataclass(frozen=True)
class Axis:
    """How times become `t`. A model keeps it, so that later files are read as its training curves were."""

    unit: str | None = None  # None for calendar dates, and for numbers whose unit nobody named
    count: int = 1  # t rises by 1 in this many units
    whole: bool = True  # a date counts as the step that it falls in, such as its calendar month
    from_dates: bool = False  # t is the age since a start date
    resampled: bool = False  # the grid was laid over the times, and is not the set of them

    @property
    def seconds(self) -> float:
        assert self.unit
        return self.count * UNIT_SECONDS[self.unit]

    @property
    def counts(self) -> str:
        """What t counts, in the plural."""
        name = next((name for name, unit in NAMED_UNITS.items() if unit == (self.unit, self.count)), None)
        return f"{name}s" if name else f"steps of {self.count:,} {self.unit}s"


def named_axis(name: str) -> Axis:
    return Axis(*NAMED_UNITS[name])
