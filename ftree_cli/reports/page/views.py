"""Works out the forecasts and totals that the page shows."""

import logging
from dataclasses import replace

import numpy as np

from ftree_cli.data import Dataset, Floats, Predictors
from ftree_cli.errors import UsageError
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.reports.page.outlook import MOST_DRAWN, MOST_LISTED, View
from ftree_cli.reports.panels import chosen, row_panels
from ftree_cli.reports.plots.forecasts import Panels

log = logging.getLogger(__name__)


def views(
    forecaster: Forecaster, rows: Predictors, outcomes: Dataset | None, per: str | None, drawn_ids: str | None
) -> tuple[View, View | None]:
    """Of the rows, and of their totals."""
    lister = _lister(forecaster, per)
    drawn = row_panels(forecaster, rows, chosen(rows.ids, drawn_ids, MOST_DRAWN))
    if outcomes:
        drawn = replace(drawn, actual=_actual(drawn, outcomes))
    listed = row_panels(lister, rows, chosen(rows.ids, None, MOST_LISTED)) if lister else None
    has_classes = any(grid.kind == "class" for grid in forecaster.schema.grids.values())
    return View(len(rows.ids), drawn, listed), _expected_counts(forecaster, rows) if has_classes else None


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
            actual[known, span] = response.values[[places[panels.ids[row]] for row in known]]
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
