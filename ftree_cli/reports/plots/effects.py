"""Partial dependence and interaction strength."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ftree_cli.data import Floats, Grid, Predictor
from ftree_cli.forecasts.effects import PartialDependence, Strength
from ftree_cli.models.learner import Learner
from ftree_cli.reports.explanations import axis_labels
from ftree_cli.reports.plots.canvas import (
    COLOURS,
    PAGE_WIDTH,
    SEQUENTIAL,
    Target,
    drawn_classes,
    figure,
    label,
    shared_legend,
    t_axis,
    t_label,
)
from ftree_cli.reports.plots.importance import DASHES, bars_height, draw_bars
from ftree_cli.reports.quantities import effect_name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_TICKS = 15
MOST_NAMED = 60
MOST_SMALL_LEVELS = 10


def plot_dependence(dependence: PartialDependence, model: Learner, path: str) -> None:
    """A panel per response. With two predictors, a curve is shown by its mean over t."""
    schema, is_pair = model.schema, len(dependence.columns) == 2
    panels: list[tuple[str, Grid, Floats]] = []
    for name, span in schema.spans.items():
        grid, values = schema.grids[name], dependence.values[..., span]
        if grid.kind == "class" and is_pair:
            classes = drawn_classes(grid)
            panels += [(f"{name} = {grid.labels[k]}", grid, values[..., [k]]) for k in classes]
        else:
            panels.append((name, grid, values))
    with figure(path, 7.5, 0.5 + 4.2 * len(panels)) as canvas:
        for axes, (name, grid, values) in zip(
            canvas.subplots(len(panels), squeeze=False)[:, 0], panels, strict=True
        ):
            quantity = label(_quantity(model, name))
            if is_pair:
                _draw_surface(axes, dependence, values, grid, quantity)
            elif grid.kind in ("scalar", "class"):
                _draw_profile(axes, dependence.columns[0], dependence.axes[0], values, grid)
                axes.set_ylabel(quantity)
            else:
                _draw_curves(axes, dependence.columns[0], dependence.axes[0], values, grid)
                axes.set(xlabel=t_label(grid), ylabel=quantity)
        scaled = ", ".join(column.name for column in dependence.scaled)
        canvas.suptitle(label("Partial dependence" + f", with {scaled} in proportion" * bool(scaled), 80))


def plot_profiles(
    profiles: Sequence[Sequence[PartialDependence]], model: Learner, name: str, target: Target
) -> None:
    """One response against several predictors, on one scale. A curve is shown by its mean over t.

    A predictor's second dependence, if it has one, scales others in proportion.
    """
    grid, span = model.schema.grids[name], model.schema.spans[name]
    quantity = label(_quantity(model, name), 24)
    if grid.kind == "class" and not model.additive_scale:
        quantity = label(f"probability of {name}", 24)
    across = 2 if len(profiles) == 4 else min(len(profiles), 3)
    down, first = -(-len(profiles) // across), None
    with figure(target, PAGE_WIDTH, 0.3 + 2.1 * down) as canvas:
        for place, dependences in enumerate(profiles):
            axes = canvas.add_subplot(down, across, place + 1, sharey=first)
            first = first or axes
            for found in dependences:
                _draw_small_profile(axes, found, found.values[:, span], grid)
            axes.set_ylabel(quantity if place % across == 0 else "")
        shared_legend(canvas)


def plot_interactions(strengths: Sequence[Strength], path: str) -> None:
    groups = {
        "H with all other predictors": {name: h for name, other, h in strengths if other is None},
        "H of the pair": {f"{name} with {other}": h for name, other, h in strengths if other is not None},
    }
    groups = {title: bars for title, bars in groups.items() if bars}
    heights = [bars_height(list(bars)) for bars in groups.values()]
    with figure(path, 7, sum(heights)) as canvas:
        panels = canvas.subplots(len(groups), squeeze=False, height_ratios=heights)[:, 0]
        for axes, (title, bars) in zip(panels, groups.items(), strict=True):
            draw_bars(axes, list(bars), np.array(list(bars.values())))
            axes.set_xlabel(title)


def _quantity(model: Learner, response: str) -> str:
    name = effect_name(model.schema, response)
    return f"{name} ({model.additive_scale})" if model.additive_scale else name


def _draw_profile(axes: Axes, column: Predictor, axis: Floats, values: Floats, grid: Grid) -> None:
    places = _places(column, axis)
    for k, line in enumerate(values.T):
        dashes = "" if column.kind == "category" else DASHES[k % 3]
        axes.plot(
            places,
            line,
            marker="osD^v"[k % 5],
            markersize=5,
            linestyle=dashes,
            label=label(grid.labels[k], 20),
        )
    if len(column.levels) > MOST_TICKS:  # every dot needs its name
        axes.set_xticks(
            axis[:MOST_NAMED],
            [label(level, 200) for level in column.levels[:MOST_NAMED]],
            rotation=90,
            size=7,
        )
        axes.set_xlim(-1, len(axis[:MOST_NAMED]))
        axes.set_title(f"The first {MOST_NAMED} of {len(axis)} levels" if len(axis) > MOST_NAMED else "")
    elif column.levels:
        _name_ticks(axes.xaxis, column, axis, rotation=30, ha="right")
    if grid.kind == "class":
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
    axes.set_xlabel(label(column.name, 70))


def _draw_small_profile(axes: Axes, dependence: PartialDependence, values: Floats, grid: Grid) -> None:
    (column,), (axis,) = dependence.columns, dependence.axes
    lines = {"": _mean_over_t(values, grid)}
    if grid.kind == "class":
        lines = {label(f"class {grid.labels[k]}", 26): values[:, k] for k in drawn_classes(grid)}
    places, kept, name = _places(column, axis), np.arange(len(axis)), label(column.name, 30)
    if column.levels:
        if len(axis) > MOST_SMALL_LEVELS:
            order, half = np.argsort(next(iter(lines.values())), kind="stable"), MOST_SMALL_LEVELS // 2
            kept = np.r_[order[:half], order[-half:]]
            name += f"\n(the lowest and highest of {len(axis):,})"
        places, names = np.arange(len(kept)), [label(column.levels[level], 22) for level in kept]
        slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if len("".join(names)) > 24 else {}
        axes.set_xticks(places, names, size=7, **slant)
        axes.set_xlim(-0.5, len(kept) - 0.5)
    elif column.kind == "number":
        axes.locator_params(axis="x", nbins=4)
    dashes = "" if column.kind == "category" else "--" if dependence.scaled else "-"
    for k, (level, line) in enumerate(lines.items()):
        entry = "related amounts in proportion" * (k == 0) if dependence.scaled else level
        colour = COLOURS[(k + bool(dependence.scaled and len(lines) == 1)) % len(COLOURS)]
        axes.plot(places, line[kept], marker="o", ms=3 if dashes else 6, ls=dashes, color=colour, label=entry)
    axes.set_xlabel(name)


def _mean_over_t(values: Floats, grid: Grid) -> Floats:
    return np.average(values, axis=-1, weights=grid.quadrature() if grid.is_curve else None)


def _draw_curves(axes: Axes, column: Predictor, axis: Floats, values: Floats, grid: Grid) -> None:
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize

    t = t_axis(axes, grid)
    if column.kind == "category" and len(axis) <= 2 * len(COLOURS):
        for k, (level, curve) in enumerate(zip(column.levels, values, strict=True)):
            axes.plot(t, curve, linestyle=DASHES[k // len(COLOURS)], label=label(level, 24))
        axes.legend(title=label(column.name, 24), loc="upper left", bbox_to_anchor=(1, 1))
        return
    colours = ScalarMappable(Normalize(-0.5, len(axis) - 0.5), SEQUENTIAL)
    for curve, colour in zip(values, colours.to_rgba(np.arange(len(axis))), strict=True):
        axes.plot(t, curve, color=colour, linewidth=1.1)
    bar = axes.figure.colorbar(colours, ax=axes, label=label(column.name))
    _name_ticks(bar.ax.yaxis, column, axis)


def _draw_surface(
    axes: Axes, dependence: PartialDependence, values: Floats, grid: Grid, quantity: str
) -> None:
    image = axes.imshow(_mean_over_t(values, grid).T, origin="lower", aspect="auto", cmap=SEQUENTIAL)
    axes.figure.colorbar(image, ax=axes, label=quantity + ", mean over t" * (values.shape[-1] > 1))
    across, up = dependence.columns
    _name_ticks(axes.xaxis, across, dependence.axes[0], rotation=40, ha="right")
    _name_ticks(axes.yaxis, up, dependence.axes[1])
    axes.set(xlabel=label(across.name, 70), ylabel=label(up.name))


def _places(column: Predictor, axis: Floats) -> Any:
    return np.round(axis).astype("datetime64[s]") if column.kind == "date" else axis


def _name_ticks(ruler: Any, column: Predictor, axis: Floats, **style: Any) -> None:
    """Label places 0, 1, ... with the values tried there."""
    values = axis_labels(column, axis)
    names = [label(name, 28) for name in values] if isinstance(values, list) else _rounded(values)
    step = -(-len(names) // (MOST_TICKS // (1 + any("\n" in name for name in names))))
    ruler.set_ticks(range(0, len(names), step), names[::step], **style)


def _rounded(values: Floats) -> list[str]:
    """With the fewest digits that tell them apart."""
    for digits in range(3, 18):
        names = [np.format_float_positional(value, digits, fractional=False, trim="-") for value in values]
        if len(set(names)) == len(names):
            break
    return names
