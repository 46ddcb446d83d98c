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
class Plan:
    """The rows to forecast, and how to add them up."""

    rows: Predictors
    history: Floats | None
    labels: Sequence[str] | None
    by_calendar: bool


def views(
    forecaster: Forecaster, plan: Plan, outcomes: Dataset | None, per: str | None, drawn_ids: str | None
) -> tuple[View, View | None]:
    """Of the rows, and of their totals. Relative hazards have no total, and no actual values."""
    rows, lister = plan.rows, _lister(forecaster, per)
    drawn = row_panels(forecaster, rows, chosen(rows.ids, drawn_ids, MOST_DRAWN), history=plan.history)
    is_hazard = forecaster.schema.roles.event is not None
    if outcomes and not is_hazard:
        drawn = replace(drawn, actual=_actual(drawn, outcomes))
    first = chosen(rows.ids, None, MOST_LISTED)
    listed = row_panels(lister, rows, first, history=plan.history) if lister else None
    produced = _produced(lister, plan.history) if lister and plan.history is not None else None
    each = View(len(rows.ids), drawn, listed, None if produced is None else produced[first])
    if is_hazard:
        return each, None
    if any(grid.kind == "class" for grid in forecaster.schema.grids.values()):
        return each, _expected_counts(forecaster, rows)
    labels, members = np.unique(plan.labels or [], return_inverse=True)
    if produced is not None:
        parts = [produced[members == index].sum(axis=0) for index in range(min(len(labels), MOST_LISTED - 1))]
        produced = np.array([produced.sum(axis=0), *parts])
    pictured = _totals(forecaster, plan, plan.by_calendar, MOST_DRAWN)
    return each, View(
        1 + len(labels), pictured, _totals(lister, plan, False, MOST_LISTED) if lister else None, produced
    )


def _totals(forecaster: Forecaster, plan: Plan, by_calendar: bool, most: int) -> Panels:
    """That of all rows, then those of the first labels."""

    def panels(labels: Sequence[str] | None) -> Panels:
        rollup = Rollup.of(forecaster.schema, plan.rows, labels, by_calendar)
        found = totals(forecaster, plan.rows, plan.history, rollup)
        return total_panels(forecaster, rollup, found, chosen(rollup.names, None, most - 1))

    whole = panels(None)
    if plan.labels is None:
        return whole
    parts = panels(plan.labels)
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(whole, name), getattr(parts, name)], axis=-2)
        for name in ("mean", "quantiles", "is_observed", "is_extrapolated")
    }
    return replace(whole, ids=[*whole.ids, *parts.ids], **joined)


def _produced(lister: Forecaster, history: Floats) -> Floats:
    """(rows, responses): the running total at each row's last observed point."""
    found = []
    for part in lister.parts.values():
        curves = part.observed(history)
        last: Ints = np.where(np.isnan(curves), 0, np.arange(curves.shape[1])).max(axis=1)
        running = part.totals(curves)
        found.append(np.nan_to_num(running[np.arange(len(curves)), last]))
    return np.column_stack(found)


def _expected_counts(forecaster: Forecaster, rows: Predictors) -> View:
    counts = np.sum([chunk.mean.sum(axis=0) for chunk in forecaster.chunks(rows)], axis=0)[None]
    nowhere = np.zeros(counts.shape, bool)
    return View(1, None, Panels(["total"], forecaster.schema, (), counts, counts[None][:0], nowhere, nowhere))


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


def _lister(forecaster: Forecaster, per: str | None) -> Forecaster | None:
    """Tables give a curve's cumulative value, unless that needs a unit which nobody named."""
    if not all(grid.is_curve for grid in forecaster.schema.grids.values()):
        return forecaster
    try:
        return replace(forecaster, cumulative=True, per=per)
    except UsageError as error:
        if per is not None:
            raise
        log.info("The page has no cumulative values: %s", error)
        return None
