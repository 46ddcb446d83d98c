"""Works out the forecasts and totals that the page shows."""

import logging
from dataclasses import replace

from ftree_cli.data import Predictors
from ftree_cli.errors import UsageError
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.reports.page.outlook import MOST_DRAWN, MOST_LISTED, View
from ftree_cli.reports.panels import chosen, row_panels

log = logging.getLogger(__name__)


def views(
    forecaster: Forecaster, rows: Predictors, per: str | None, drawn_ids: str | None
) -> tuple[View, View | None]:
    """Of the rows, and of their totals."""
    lister = _lister(forecaster, per)
    drawn = row_panels(forecaster, rows, chosen(rows.ids, drawn_ids, MOST_DRAWN))
    listed = row_panels(lister, rows, chosen(rows.ids, None, MOST_LISTED)) if lister else None
    return View(len(rows.ids), drawn, listed), None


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
