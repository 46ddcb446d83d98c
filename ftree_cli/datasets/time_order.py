"""The order of the rows in time: from the column that the user names, or from what the data shows."""

import contextlib
import logging
from dataclasses import replace
from typing import Literal

import numpy as np

from ftree_cli.data import Floats, Predictors
from ftree_cli.errors import FtreeError, setting
from ftree_cli.tables.column import WRITE_DATES, Column
from ftree_cli.tables.dates import looks_like_date
from ftree_cli.wording import listed

log = logging.getLogger(__name__)


def with_named_dates(predictors: Predictors, column: Column) -> Predictors:
    dates = _dates_or_numbers(column)
    if not _differ(dates):
        log.warning("%s has no two different dates, so the rows have no order in time.", column.title)
        return predictors
    if column.header == predictors.id_column and column.kind == "date":
        return _dated(predictors, dates, "ids")
    return _dated(predictors, dates, "column", column.header)


def with_default_dates(predictors: Predictors, ids: Column | None, first_dates: Floats | None) -> Predictors:
    """Order the rows by ids that are dates, or else the only date predictor, or else `first_dates`.

    Those come last because rows to predict have no records yet.
    """
    if (dates := _dates_in_ids(ids)) is not None and _orders_most(dates):
        return _dated(predictors, dates, "ids")
    candidates = {
        column.name: predictors.values[:, index].copy()
        for index, column in enumerate(predictors.columns)
        if column.kind == "date" and _orders_most(predictors.values[:, index])
    }
    if len(candidates) == 1:
        name, dates = candidates.popitem()
        return _dated(predictors, dates, "column", name)
    if first_dates is not None and _orders_most(first_dates):
        return _dated(predictors, first_dates, "first records")
    if candidates:
        message = "Several predictors are dates: %s. To validate on later rows, choose one with %s."
        log.info(message, listed(list(candidates)), setting("date"))
    return predictors


def dates_of_new_rows(
    rows: Predictors, column: Column | None, ids: Column | None, first_dates: Floats | None
) -> Floats | None:
    """The rows' dates, from the same source as in training. `column` is the model's date column, if any."""
    if rows.roles.date_source == "ids":
        return _dates_in_ids(ids)
    if rows.roles.date_source == "first records":
        return first_dates
    for index, predictor in enumerate(rows.columns):
        if predictor.name == rows.roles.date and predictor.kind in ("number", "date"):
            return rows.values[:, index].copy()
    try:
        return None if column is None else _dates_or_numbers(column)
    except FtreeError as error:  # forecasts do not need a column that is no predictor
        log.warning("%s Until then the rows count as undated.", error)
        return None


def _dated(
    predictors: Predictors,
    dates: Floats,
    source: Literal["column", "ids", "first records"],
    name: str | None = None,
) -> Predictors:
    return replace(predictors, dates=dates, roles=replace(predictors.roles, date=name, date_source=source))


def _dates_or_numbers(column: Column) -> Floats:
    if column.kind == "date":
        return column.dates()
    return np.array(column.numbers(f"{WRITE_DATES}, or as numbers that order the rows."))


def _dates_in_ids(ids: Column | None) -> Floats | None:
    if ids is not None and looks_like_date(ids.texts[:1])[0]:
        with contextlib.suppress(FtreeError):  # ids need not be dates, nor unambiguous ones
            return ids.dates()
    return None


def _differ(dates: Floats) -> bool:
    return bool(np.fmin.reduce(dates) < np.fmax.reduce(dates))


def _orders_most(dates: Floats) -> bool:
    """Whether at least half of the rows have a date, and the dates are not all equal."""
    return 2 * np.isnan(dates).sum() <= len(dates) and _differ(dates)
