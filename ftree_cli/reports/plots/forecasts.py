"""Forecasts as small multiples, with their bands or their trees."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ftree_cli.data import Floats, Grid, Predictors
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.reports.forecasts import per_tree_forecasts
from ftree_cli.reports.plots.canvas import BLUE, COLOURS, VERMILION, figure, label, t_axis, t_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure

    from ftree_cli.models.trees import TreeLearner

MOST_PANELS = 12
MOST_TREES = 100
PANELS_ACROSS = 4


def plot_forecasts(
    forecaster: Forecaster,
    predictors: Predictors,
    actual: Floats | None,
    trees_of: "TreeLearner | None",
    path: str,
) -> None:
    """`actual` has a row per row of `predictors` and all responses, with NaN where nothing is known."""
    schema, levels = forecaster.schema, forecaster.levels
    rows = predictors.take(np.arange(min(len(predictors.ids), MOST_PANELS)))
    ids, (mean, quantiles) = [label(name, 26) for name in rows.ids], forecaster.forecast(rows)
    trees = np.empty((len(ids), 0, mean.shape[1]))
    if trees_of:
        trees = per_tree_forecasts(forecaster, trees_of, rows.values)[:, :MOST_TREES]
    truth = np.full_like(mean, np.nan) if actual is None else forecaster.finish(actual[:MOST_PANELS])
    across = PANELS_ACROSS if len(ids) > 6 or len(ids) == 4 else min(len(ids), 3)
    down = -(-len(ids) // across)
    with figure(path, max(1 + 2.3 * across, 6), 0.7 + (0.6 + 1.9 * down) * len(schema.grids)) as canvas:
        parts = canvas.subfigures(len(schema.grids), squeeze=False)[:, 0]
        for part, (name, span) in zip(parts, schema.spans.items(), strict=True):
            grid, quantity = (
                schema.grids[name],
                label(f"cumulative {name}" if forecaster.cumulative else name, 30),
            )
            if grid.kind == "class":
                _draw_probabilities(part, ids, mean[:, span], grid, quantity)
                continue
            if len(grid) == 1:
                _draw_numbers(
                    part.subplots(), ids, mean[:, span], quantiles[..., span], trees[..., span], quantity
                )
                continue
            panels = part.subplots(down, across, sharey=True, squeeze=False).ravel()
            for row, axes in enumerate(panels[: len(ids)]):
                t = t_axis(axes, grid)
                _draw_spread(axes, t, quantiles[:, row, span], levels, trees[row, :, span])
                if not np.isnan(truth[row, span]).all():
                    axes.plot(t, truth[row, span], ".-", color=VERMILION, lw=0.7, ms=1.5, label="actual")
                axes.plot(t, mean[row, span], color=BLUE, label="forecast")
                axes.set(title=ids[row], xlabel=t_label(grid), ylabel=quantity if row % across == 0 else "")
            for axes in panels[len(ids) :]:
                axes.remove()
        entries = {
            name: mark
            for axes in canvas.axes
            for mark, name in zip(*axes.get_legend_handles_labels(), strict=True)
        }
        canvas.legend(entries.values(), entries, loc="outside lower center", ncols=min(len(entries), 4))
        if len(predictors.ids) > len(ids):
            canvas.suptitle(f"The first {len(ids)} of {len(predictors.ids):,} forecasts")


def _draw_spread(axes: "Axes", t: Floats, quantiles: Floats, levels: Sequence[float], trees: Floats) -> None:
    """Quantiles pair up from the outside in. One that is left over is a line."""
    for outer in range(len(levels) // 2):
        name = f"{levels[outer]:g} to {levels[-1 - outer]:g} quantile"
        shade = 0.2 + 0.08 * outer
        axes.fill_between(
            t, quantiles[outer], quantiles[-1 - outer], color=BLUE, alpha=shade, lw=0, label=name
        )
    if len(levels) % 2:
        middle = len(levels) // 2
        axes.plot(t, quantiles[middle], "--", color="black", lw=0.8, label=f"{levels[middle]:g} quantile")
    if len(trees):
        axes.plot(t, trees.T, color="grey", alpha=0.25, lw=0.5)[0].set_label("single trees")


def _draw_numbers(
    axes: "Axes", ids: list[str], mean: Floats, quantiles: Floats, trees: Floats, name: str
) -> None:
    places = np.arange(len(ids))
    if len(quantiles):
        axes.plot(quantiles[..., 0], np.tile(places, (len(quantiles), 1)), "|-", color="grey")[0].set_label(
            "quantiles"
        )
    if trees.size:
        axes.plot(trees[..., 0], places, "|", color="grey", alpha=0.3)[0].set_label("single trees")
    axes.plot(mean[:, 0], places, "o", color=BLUE, label="forecast")
    axes.set_yticks(places, ids)
    axes.set(xlabel=name, ylabel="id", ylim=(len(ids) - 0.5, -0.5))


def _draw_probabilities(part: "SubFigure", ids: list[str], shares: Floats, grid: Grid, name: str) -> None:
    axes, places, starts = part.subplots(), np.arange(len(ids)), shares.cumsum(axis=1) - shares
    for k, level in enumerate(grid.labels):
        axes.barh(
            places, shares[:, k], left=starts[:, k], color=COLOURS[k % len(COLOURS)], label=label(level, 20)
        )
    axes.set_yticks(places, ids)
    axes.set(xlabel=f"probability of {name}", ylabel="id", xlim=(0, 1), ylim=(len(ids) - 0.5, -0.5))
