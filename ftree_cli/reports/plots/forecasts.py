"""Forecasts or totals as small multiples, with their history, tails, bands or trees."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from ftree_cli.data import Bools, Floats, Grid, Schema
from ftree_cli.reports.plots.canvas import (
    BLUE,
    COLOURS,
    PAGE_WIDTH,
    VERMILION,
    Target,
    figure,
    label,
    shared_legend,
    t_axis,
    t_label,
)
from ftree_cli.reports.quantities import forecast_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import SubFigure

MOST_PANELS = 12
MOST_TREES = 100
GREEN = COLOURS[2]
LOG_RANGE = 1e4  # a log scale ends this far below the peak, since a band or a tail can reach 0


@dataclass(frozen=True)
class Panels:
    """What to draw of a few rows or totals. The last axis of each array has the responses side by side."""

    ids: Sequence[str]
    schema: Schema
    levels: Sequence[float]
    mean: Floats  # (rows, points)
    quantiles: Floats  # (levels, rows, points)
    is_observed: Bools
    is_extrapolated: Bools
    actual: Floats | None = None  # NaN where nothing is known
    trees: Floats | None = None  # (rows, trees, points)
    cumulative: bool = False
    title: str = ""


def plot_forecasts(panels: Panels, target: Target, log_scale: bool = False) -> None:
    schema, count = panels.schema, len(panels.ids)
    across = 4 if count > 9 else 2 if count == 4 else min(count, 3)
    down = -(-count // across)
    height = 0.4 + (2.9 if count < 3 else 0.3 + 1.9 * down) * len(schema.grids)
    with figure(target, max(2.4 * across, PAGE_WIDTH), height) as canvas:
        parts = canvas.subfigures(len(schema.grids), squeeze=False)[:, 0]
        for part, (name, span) in zip(parts, schema.spans.items(), strict=True):
            grid, text = schema.grids[name], "cumulative " * panels.cumulative + forecast_name(schema, name)
            quantity = label(text, 30 if grid.is_curve else 60)
            if grid.kind == "class":
                _draw_probabilities(part, panels.ids, panels.mean[:, span], grid, quantity)
            elif len(grid) == 1:
                _draw_numbers(axes := part.subplots(), panels, span.start)
                axes.set(xlabel=quantity, xscale="log" if log_scale else "linear")
            else:
                first = None
                for row in range(count):
                    axes = part.add_subplot(down, across, row + 1, sharey=first)
                    first = first or axes
                    _draw_curve(axes, panels, row, span, grid)
                    axes.tick_params(labelleft=row % across == 0, which="both")
                    axes.set(xlabel=t_label(grid), ylabel=quantity * (row % across == 0))
                if log_scale:
                    _use_log_scale(axes)
        shared_legend(canvas)
        if panels.title:
            canvas.suptitle(panels.title)


def _draw_curve(axes: Axes, panels: Panels, row: int, span: slice, grid: Grid) -> None:
    t, mean = t_axis(axes, grid), panels.mean[row, span]
    is_observed, is_tail = panels.is_observed[row, span], panels.is_extrapolated[row, span]
    _draw_bands(axes, t, panels.quantiles[:, row, span], panels.levels)
    if panels.trees is not None:
        trees = panels.trees[row, :MOST_TREES, span]
        axes.plot(t, trees.T, color="grey", alpha=0.25, lw=0.5)[0].set_label("single trees")
    if panels.actual is not None and not np.isnan(actual := panels.actual[row, span]).all():
        axes.plot(t, actual, ".-", color=VERMILION, lw=0.7, ms=1.5, label="actual")
    if is_observed.any():
        axes.plot(t, np.where(is_observed, mean, np.nan), ".-", color="black", lw=0.6, ms=2, label="observed")
    for name, is_own, colour, dashes in (
        ("forecast", ~is_observed & ~is_tail, BLUE, "-"),
        ("extrapolated", is_tail, GREEN, "--"),
    ):
        if is_own.any():
            is_drawn = is_own | np.r_[is_own[1:], False]  # each stretch starts from the point before it
            axes.plot(t, np.where(is_drawn, mean, np.nan), dashes, color=colour, label=name)
    axes.set_title(label(panels.ids[row], 26))


def _draw_bands(axes: Axes, t: Floats, quantiles: Floats, levels: Sequence[float]) -> None:
    """Quantiles pair up from the outside in. One that is left over is a line."""
    for outer in range(len(levels) // 2):
        name = f"{levels[outer]:g} to {levels[-1 - outer]:g} quantile"
        shade = 0.2 + 0.08 * outer
        axes.fill_between(
            t, quantiles[outer], quantiles[-1 - outer], color=BLUE, alpha=shade, lw=0, label=name
        )
    if len(levels) % 2:
        middle = len(levels) // 2
        axes.plot(t, quantiles[middle], ":", color="black", lw=0.8, label=f"{levels[middle]:g} quantile")


def _use_log_scale(axes: Axes) -> None:
    """With plain numbers at the ticks. The panels share their y axis, so this sets all of them."""
    from matplotlib.ticker import LogFormatter, StrMethodFormatter

    axes.set_yscale("log")
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.yaxis.set_minor_formatter(LogFormatter())
    low, high = axes.get_ylim()
    axes.set_ylim(max(low, high / LOG_RANGE), high)


def _draw_numbers(axes: Axes, panels: Panels, point: int) -> None:
    places = np.arange(len(panels.ids))
    if len(panels.levels):
        heights = np.tile(places, (len(panels.levels), 1))
        axes.plot(panels.quantiles[..., point], heights, "|-", color="grey")[0].set_label("quantiles")
    if panels.trees is not None:
        trees = panels.trees[:, :MOST_TREES, point]
        axes.plot(trees, places, "|", color="grey", alpha=0.3)[0].set_label("single trees")
    axes.plot(panels.mean[:, point], places, "o", color=BLUE, label="forecast")
    if panels.actual is not None:
        axes.plot(panels.actual[:, point], places, "x", color=VERMILION, label="actual")
    _name_rows(axes, panels.ids)


def _draw_probabilities(part: SubFigure, ids: Sequence[str], shares: Floats, grid: Grid, name: str) -> None:
    axes, places, starts = part.subplots(), np.arange(len(ids)), shares.cumsum(axis=1) - shares
    for k, level in enumerate(grid.labels):
        axes.barh(
            places, shares[:, k], left=starts[:, k], color=COLOURS[k % len(COLOURS)], label=label(level, 20)
        )
    axes.set(xlabel=f"probability of {name}", xlim=(0, 1))
    _name_rows(axes, ids)


def _name_rows(axes: Axes, ids: Sequence[str]) -> None:
    axes.set_yticks(range(len(ids)), [label(name, 26) for name in ids])
    axes.set(ylabel="id", ylim=(len(ids) - 0.5, -0.5))
