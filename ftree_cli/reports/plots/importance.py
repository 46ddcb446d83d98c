"""Importance as bars, or as lines over t."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ftree_cli.data import Floats, Schema
from ftree_cli.models.learner import Importance
from ftree_cli.reports.curve_predictors import ColumnSets
from ftree_cli.reports.plots.canvas import (
    BLUE,
    COLOURS,
    GREY,
    PAGE_WIDTH,
    Target,
    figure,
    label,
    t_axis,
    t_label,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BARS = 30
MOST_LINES = 6
DASHES = ("-", "--", "-.")


def plot_importance(importance: Importance, schema: Schema, path: str) -> None:
    order = importance.ranking(schema)
    inputs = list(schema.inputs)
    names, values = [inputs[predictor] for predictor in order], importance.values[order]
    if values.ndim == 2:
        _plot_over_time(names, values, importance.measure, schema, path)
        return
    errors = None if importance.standard_error is None else importance.standard_error[order]
    with figure(path, 7, bars_height(names)) as canvas:
        axes = canvas.subplots()
        draw_bars(axes, names, values, errors)
        axes.set(
            xlabel=importance.measure + ("" if errors is None else " (± standard error)"), ylabel="predictor"
        )


def plot_shares(names: Sequence[str], shares: Floats, target: Target) -> None:
    with figure(target, PAGE_WIDTH, 0.85 * bars_height(names) - 0.3) as canvas:
        axes = canvas.subplots()
        draw_bars(axes, names, 100 * shares)
        axes.set_xlabel("relative importance (%)")


def plot_stretches(importance: Importance, sets: ColumnSets, path: str) -> None:
    """A panel for each curve, with a bar over each stretch of its t."""
    with figure(path, 7, 0.6 + 2.8 * len(sets.curves)) as canvas:
        panels = canvas.subplots(len(sets.curves), squeeze=False)[:, 0]
        for axes, (curve, parts, firsts, _) in zip(panels, sets.curves, strict=True):
            t = t_axis(axes, curve.grid)
            borders = t[:-1] + (t[1:] - t[:-1]) / 2
            edges = np.r_[t[:1], borders[firsts[1:] - 1], t[-1:]]
            errors = None if importance.standard_error is None else importance.standard_error[parts]
            widths, heights = np.diff(edges), importance.values[parts]
            axes.bar(edges[:-1], heights, widths, align="edge", yerr=errors, color=BLUE, edgecolor="white")
            axes.set(
                title=label(curve.name, 70), xlabel=t_label(curve.grid), ylabel=label(importance.measure, 30)
            )


def bars_height(names: Sequence[str]) -> float:
    lines = max(label(name).count("\n") + 1 for name in names[:MOST_BARS])
    return 1.1 + len(names[:MOST_BARS]) * (0.1 + 0.15 * lines)


def draw_bars(axes: Axes, names: Sequence[str], values: Floats, errors: Floats | None = None) -> None:
    """The first name is on top."""
    places = np.arange(min(len(names), MOST_BARS))
    axes.barh(places, values[places], xerr=None if errors is None else errors[places], color=BLUE)
    axes.set_yticks(places, [label(name) for name in names[:MOST_BARS]])
    axes.set_ylim(len(places) - 0.4, -0.6)
    if len(names) > MOST_BARS:
        axes.set_title(f"The first {MOST_BARS} of {len(names)}")


def _plot_over_time(names: list[str], values: Floats, measure: str, schema: Schema, path: str) -> None:
    with figure(path, 8.5, 1 + 3 * len(schema.grids)) as canvas:
        panels = canvas.subplots(len(schema.grids), squeeze=False)[:, 0]
        for axes, (response, span) in zip(panels, schema.spans.items(), strict=True):
            t = t_axis(axes, schema.grids[response])
            for rank, (name, line) in enumerate(zip(names, values[:, span], strict=True)):
                if rank < MOST_LINES:
                    look = {
                        "color": COLOURS[rank],
                        "linestyle": DASHES[rank % 3],
                        "marker": "o" * (len(t) < 3),
                    }
                    axes.plot(t, line, label=label(name, 24), **look)
                else:
                    axes.plot(
                        t, line, color=GREY, linewidth=0.6, zorder=1, label="others" * (rank == MOST_LINES)
                    )
            axes.set(title=label(response, 70), xlabel=t_label(schema.grids[response]), ylabel=measure)
        canvas.legend(*panels[0].get_legend_handles_labels(), loc="outside right upper")
