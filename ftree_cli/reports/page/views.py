"""Works out the forecasts and totals that the page shows."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ftree_cli.data import Dataset, Floats, Ints, Predictors
from ftree_cli.errors import UsageError
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.forecasts.totals import Rollup, totals
from ftree_cli.reports.page.outlook import MOST_DRAWN, MOST_LISTED, View
from ftree_cli.reports.panels import chosen, row_panels, total_panels
from ftree_cli.reports.plots.forecasts import Panels

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Portfolio:
    """The rows to forecast, and how to add them up."""

    rows: Predictors
    history: Floats | None
    labels: Sequence[str] | None
    by_calendar: bool


def views(
    forecaster: Forecaster,
    portfolio: Portfolio,
    outcomes: Dataset | None,
    per: str | None,
    drawn_ids: str | None,
) -> tuple[View, View | None]:
    """The view of the rows, and that of their totals. Relative hazards have no totals or actual values."""
    rows, for_tables = portfolio.rows, _table_forecaster(forecaster, per)
    drawn = row_panels(forecaster, rows, chosen(rows.ids, drawn_ids, MOST_DRAWN), history=portfolio.history)
    is_hazard = forecaster.schema.roles.event is not None
    if outcomes and not is_hazard:
        drawn = replace(drawn, actual=_actual(drawn, outcomes))
    first = chosen(rows.ids, None, MOST_LISTED)
    listed = row_panels(for_tables, rows, first, history=portfolio.history) if for_tables else None
    produced = (
        _produced(for_tables, portfolio.history) if for_tables and portfolio.history is not None else None
    )
    each = View(len(rows.ids), drawn, listed, None if produced is None else produced[first])
    if is_hazard:
        return each, None
    if any(grid.kind == "class" for grid in forecaster.schema.grids.values()):
        return each, _expected_counts(forecaster, rows)
    labels, members = np.unique(portfolio.labels or [], return_inverse=True)
    if produced is not None:
        parts = [produced[members == index].sum(axis=0) for index in range(min(len(labels), MOST_LISTED - 1))]
        produced = np.array([produced.sum(axis=0), *parts])
    pictured = _totals(forecaster, portfolio, portfolio.by_calendar, MOST_DRAWN)
    return each, View(
        1 + len(labels),
        pictured,
        _totals(for_tables, portfolio, False, MOST_LISTED) if for_tables else None,
        produced,
    )


def _totals(forecaster: Forecaster, portfolio: Portfolio, by_calendar: bool, most: int) -> Panels:
    """The total of all rows, and then those of the first labels."""

    def panels(labels: Sequence[str] | None) -> Panels:
        rollup = Rollup.of(forecaster.schema, portfolio.rows, labels, by_calendar)
        found = totals(forecaster, portfolio.rows, portfolio.history, rollup)
        return total_panels(forecaster, rollup, found, chosen(rollup.names, None, most - 1))

    whole = panels(None)
    if portfolio.labels is None:
        return whole
    parts = panels(portfolio.labels)
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(whole, name), getattr(parts, name)], axis=-2)
        for name in ("mean", "quantiles", "is_observed", "is_extrapolated")
    }
    return replace(whole, ids=[*whole.ids, *parts.ids], **joined)


def _produced(for_tables: Forecaster, history: Floats) -> Floats:
    """(rows, responses): the running total at each row's last observed point."""
    found = []
    for part in for_tables.parts.values():
        curves = part.observed(history)
        last: Ints = np.where(np.isnan(curves), 0, np.arange(curves.shape[1])).max(axis=1)
        running = part.totals(curves)
        found.append(np.nan_to_num(running[np.arange(len(curves)), last]))
    return np.column_stack(found)


def _expected_counts(forecaster: Forecaster, rows: Predictors) -> View:
    counts = np.sum([chunk.mean.sum(axis=0) for chunk in forecaster.chunks(rows)], axis=0)[None]
    nowhere, no_bands = np.zeros(counts.shape, bool), np.empty((0, *counts.shape))
    return View(1, None, Panels(["total"], forecaster.schema, (), counts, no_bands, nowhere, nowhere))


def _actual(panels: Panels, outcomes: Dataset) -> Floats:
    places = {name: place for place, name in enumerate(outcomes.predictors.ids)}
    known = [row for row, name in enumerate(panels.ids) if name in places]
    actual = np.full(panels.mean.shape, np.nan)
    for response in outcomes.responses:
        if span := panels.schema.spans.get(response.name):
            actual[known, span.start : span.start + len(response.grid)] = response.values[
                [places[panels.ids[row]] for row in known]
            ]
    return actual


def _table_forecaster(forecaster: Forecaster, per: str | None) -> Forecaster | None:
    """Tables show cumulative values for curves. None if that needs a `per` and there is none."""
    if not all(grid.is_curve for grid in forecaster.schema.grids.values()):
        return forecaster
    try:
        return replace(forecaster, cumulative=True, per=per)
    except UsageError as error:
        if per is not None:
            raise
        log.info("The page has no cumulative values: %s", error)
        return None
