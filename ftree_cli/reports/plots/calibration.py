"""Forecasts against what happened, in bins of rising forecast."""

import numpy as np

from ftree_cli.data import Dataset, Floats, Schema
from ftree_cli.reports.plots.canvas import BLUE, GREY, drawn_classes, figure, label
from ftree_cli.reports.quantities import effect_name

MOST_BINS, ROWS_PER_BIN = 10, 20
MOST_PANELS, PANELS_ACROSS = 12, 3


def plot_calibration(data: Dataset, forecasts: Floats, schema: Schema, path: str) -> None:
    """A panel for each response, or for each class.

    With exposures it compares rates. Totals would look well calibrated from the exposures alone.
    """
    panels, weights, exposures = [], data.predictors.weights, data.predictors.exposures
    if exposures is not None:
        weights = exposures if weights is None else exposures * (weights / weights.max())
    for response in data.responses:
        forecast = forecasts[:, schema.spans[response.name]]
        if response.grid.kind != "class":
            per = 1.0 if exposures is None else exposures[:, None]
            panels.append((effect_name(schema, response.name), "mean", response.values / per, forecast / per))
            continue
        for k in drawn_classes(response.grid):
            title = f"{response.name} is {response.grid.labels[k]}"
            panels.append((title, "share", response.values[:, [k]], forecast[:, [k]]))
    across = min(len(panels := panels[:MOST_PANELS]), PANELS_ACROSS)
    down = -(-len(panels) // across)
    with figure(path, 4.4 * across, 4.4 * down) as canvas:
        for place, (title, measure, actual, forecast) in enumerate(panels, 1):
            expected, observed, errors = calibration_bins(actual, forecast, weights)
            axes = canvas.add_subplot(down, across, place)
            axes.errorbar(expected, observed, 2 * errors, fmt="o-", color=BLUE, capsize=2)
            axes.axline((expected.mean(), expected.mean()), slope=1, color=GREY, linestyle="--", linewidth=1)
            axes.set(title=label(title), xlabel="Mean forecast", ylabel=f"Observed {measure}")
        canvas.suptitle("Calibration, with two standard errors")


def calibration_bins(actual: Floats, forecast: Floats, weights: Floats | None) -> Floats:
    """For bins of about equal weight: the mean forecast, the mean outcome, and their gap's standard error.

    The points of one row's curve err together, so they count as one observation in each bin.
    """
    rows, points = np.nonzero(~np.isnan(actual - forecast))
    weights = np.ones(len(rows)) if weights is None else weights[rows] / weights.max()
    actual, forecast = actual[rows, points], forecast[rows, points]
    count = int(np.clip(len(rows) // ROWS_PER_BIN, 1, MOST_BINS))
    cuts = np.quantile(forecast, np.arange(1, count) / count, weights=weights, method="inverted_cdf")
    bins = np.unique(cuts.searchsorted(forecast), return_inverse=True)[1]
    shares = weights / np.bincount(bins, weights)[bins]
    expected, observed = np.bincount(bins, shares * forecast), np.bincount(bins, shares * actual)
    cells, members = np.unique(rows * count + bins, return_inverse=True)
    deviations = np.bincount(members, shares * (actual - forecast - (observed - expected)[bins]))
    errors = np.sqrt(np.bincount(cells % count, deviations**2))
    return np.array([expected, observed, errors])
