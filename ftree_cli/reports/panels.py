"""Gathers the few forecasts or totals that a plot or the page shows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ftree_cli.data import Floats, Ints, Predictors
from ftree_cli.errors import UsageError, setting
from ftree_cli.forecasts.forecaster import Forecast, Forecaster
from ftree_cli.forecasts.totals import Rollup
from ftree_cli.reports.forecasts import per_tree_forecasts
from ftree_cli.reports.plots.forecasts import MOST_PANELS, Panels
from ftree_cli.wording import listed

if TYPE_CHECKING:
    from ftree_cli.models.trees import TreeLearner


def chosen(ids: Sequence[str], wanted: str | None, most: int = MOST_PANELS) -> Ints:
    """The places of the comma-separated ids that are `wanted`, or else of the first ones."""
    if wanted is None:
        return np.arange(min(len(ids), most))
    places = {name: place for place, name in enumerate(ids)}
    names = [wanted] if wanted in places else list(dict.fromkeys(map(str.strip, wanted.split(","))))
    if unknown := [name for name in names if name not in places]:
        raise UsageError(f"{setting('plot_ids')}: there is no {listed(unknown)}. The ids are {listed(ids)}.")
    if len(names) > MOST_PANELS:
        raise UsageError(f"{setting('plot_ids')}: a plot has room for {MOST_PANELS} ids. Name fewer.")
    return np.array([places[name] for name in names])


def row_panels(
    forecaster: Forecaster,
    predictors: Predictors,
    places: Ints,
    actual: Floats | None = None,
    trees_of: TreeLearner | None = None,
    history: Floats | None = None,
) -> Panels:
    """`actual` has a row per row of `predictors` and all responses, with NaN where nothing is known."""
    rows = predictors.take(places)
    history = None if history is None else history[places]
    mean, quantiles = forecaster.forecast(rows, history)
    return Panels(
        rows.ids,
        forecaster.schema,
        forecaster.levels,
        mean,
        quantiles,
        *forecaster.marks(len(mean), history),
        None if actual is None else forecaster.finish(actual[places]),
        per_tree_forecasts(forecaster, trees_of, rows.values) if trees_of else None,
        forecaster.cumulative,
    )


def total_panels(forecaster: Forecaster, rollup: Rollup, found: Forecast, places: Ints) -> Panels:
    nowhere = np.zeros(found.mean.shape, bool)
    is_observed, is_extrapolated = (
        nowhere if mark is None else mark for mark in (found.is_observed, found.is_extrapolated)
    )
    return Panels(
        [rollup.names[place] for place in places],
        rollup.schema,
        forecaster.levels,
        found.mean[places],
        found.quantiles[:, places],
        is_observed[places],
        is_extrapolated[places],
        cumulative=forecaster.cumulative,
    )


def titled(panels: Panels, count: int) -> Panels:
    """Say so when some of `count` forecasts are not drawn."""
    return replace(panels, title=f"{len(panels.ids)} of {count:,} forecasts" * (len(panels.ids) < count))
