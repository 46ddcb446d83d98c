"""What a model remembers of its training table, beside the predictors and responses."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class RowRoles:
    """Where the rows' groups, dates and weights come from. Each is a column's name, or None."""

    group: str | None = None
    date: str | None = None  # a predictor
    weight: str | None = None
    date_source: Literal["column", "ids", "first records"] | None = None  # None without an order in time
    start: str | None = None  # the dates that ages count from; None for each row's first value
    exposure: str | None = None
    event: str | None = None
    # Where the training table also held the curves: its id, time and value columns, or its ranges of columns.
    long: str | None = None
    curves: tuple[str, ...] = ()
    period: Literal["day", "week", "year"] | None = None  # that a series was cut into
    step: str | None = None  # with `repeats`, how the records of such a table were combined
    repeats: Literal["sum", "mean"] | None = None
