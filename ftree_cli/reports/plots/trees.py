"""A tree from left to right, with the training curves in its leaves.

Everything is placed in inches, a row per leaf and a column per level, so that no label can meet another.
"""

from typing import TYPE_CHECKING

import numpy as np

from ftree_cli.data import Floats, Grid
from ftree_cli.reports.plots.canvas import BLUE, GREY, VERMILION, figure, label, t_axis, t_label
from ftree_cli.reports.trees import TreeView

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

MOST_LEAVES = 48
MOST_CURVES = 150
MOST_RESPONSES = 3
LABEL_CHARACTERS = 24
CHARACTER, LINE = 0.074, 0.135
PANEL, GUTTER, MARGIN, NODE_PANEL = 2.0, 0.75, 0.6, 4.2


def plot_tree(view: TreeView, highlighted: int | None, path: str) -> None:
    splits = view.largest_splits(MOST_LEAVES, highlighted or 0)
    visible = {0, *(child for node in splits for child in view.children(node))}
    nodes = [node for node in view.paths if node in visible]
    leaves = [node for node in nodes if node not in splits]
    labels = {node: label(view.step_text(node), LABEL_CHARACTERS) for node in nodes}
    depths = {node: len(view.paths[node]) - 1 for node in nodes}
    widths = np.zeros(max(depths.values()) + 1)
    for node, text in labels.items():
        widths[depths[node]] = max(
            widths[depths[node]], 0.3 + CHARACTER * max(7, *map(len, text.split("\n")))
        )
    edges = 0.2 + np.r_[0, np.cumsum(widths)]
    row = max(0.8, LINE * (3 + max(text.count("\n") for text in labels.values())))
    responses = view.model.data.responses[:MOST_RESPONSES]
    panels_end = edges[-1] + len(responses) * (GUTTER + PANEL) + 0.2
    width = panels_end + (0 if highlighted is None else NODE_PANEL + GUTTER + 0.3)
    height = 2 * MARGIN + max(row * len(leaves), 0 if highlighted is None else 3.5)
    heights = {leaf: height - MARGIN - row * (rank + 0.5) for rank, leaf in enumerate(leaves)}
    for node in reversed(nodes):
        if node in splits:
            heights[node] = float(np.mean([heights[child] for child in view.children(node)]))

    with figure(path, width, height) as canvas:
        canvas.set_layout_engine("none")

        def add_axes(left: float, bottom: float, wide: float, high: float) -> Axes:
            return canvas.add_axes((left / width, bottom / height, wide / width, high / height))

        branches = add_axes(0, 0, width, height)
        branches.set(xlim=(0, width), ylim=(0, height))
        branches.set_axis_off()
        for node in nodes:
            start, stop, y = edges[depths[node]], edges[depths[node] + 1], heights[node]
            branches.plot([start, stop if node in splits else edges[-1]], [y, y], color=GREY, lw=1)
            if node in splits:
                branches.plot(
                    [stop, stop], [heights[child] for child in view.children(node)], color=GREY, lw=1
                )
            mark = (
                {"fc": "#F0E442", "ec": "black"} if node == highlighted else {"fc": "white", "ec": "#DDDDDD"}
            )
            is_folded = node not in splits and view.children(node)
            text = f"{labels[node]}\nn = {view.sizes[node]}{', folded' if is_folded else ''}"
            branches.text((start + stop) / 2, y, text, size=7.5, ha="center", va="center", bbox=mark)

        for column, response in enumerate(responses):
            means = view.values[:, view.model.schema.spans[response.name]]
            left = edges[-1] + GUTTER + column * (GUTTER + PANEL)
            panels = [add_axes(left, heights[leaf] - row / 2 + 0.06, PANEL, row - 0.12) for leaf in leaves]
            for axes, leaf in zip(panels, leaves, strict=True):
                _draw_members(axes, response.grid, response.values, view, leaf, GREY, means[leaf], BLUE)
                axes.tick_params(labelsize=7, labelbottom=axes is panels[-1])
                axes.locator_params(axis="y", nbins=3)
                axes.set_ylim(*_limits(response.values))
                axes.ticklabel_format(axis="y", style="plain", useOffset=False)
            panels[0].set_title(label(response.name, 28))
            panels[-1].set_xlabel(t_label(response.grid))
        if highlighted is not None:
            axes = add_axes(panels_end + GUTTER, height - MARGIN - 3.0, NODE_PANEL, 3.0)
            _draw_sides(axes, view, highlighted)


def _draw_sides(axes: Axes, view: TreeView, node: int) -> None:
    response = view.model.data.responses[0]
    means = view.values[:, : len(response.grid)]
    sides = zip(view.children(node), (BLUE, VERMILION), ("left", "right"), strict=False)
    for child, colour, side in list(sides) or [(node, BLUE, "leaf")]:
        shift = -0.15 if side == "left" else 0.15 * (side == "right")
        mark = _draw_members(
            axes, response.grid, response.values, view, child, colour, means[child], colour, shift
        )
        mark.set_label(f"{side}, n = {view.sizes[child]}")
    axes.set(title=label(f"Node {view.paths[node]}", 50), ylabel=label(response.name))
    axes.set_xlabel(t_label(response.grid))
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=2)


def _draw_members(
    axes: Axes,
    grid: Grid,
    values: Floats,
    view: TreeView,
    node: int,
    thin: str,
    mean: Floats,
    bold: str,
    shift: float = 0.0,
) -> Artist:
    """Draw a node's members and its mean, and return the mean's mark."""
    members = np.unique(view.tree.members_of(node))
    curves = values[members[:: len(members) // MOST_CURVES + 1]]
    if grid.kind == "class":
        return axes.bar(t_axis(axes, grid) + shift, mean, 0.3 if shift else 0.7, color=bold)[0]
    if len(grid) == 1:
        spread = np.linspace(-0.12, 0.12, len(curves)) + shift
        axes.plot(spread, curves[:, 0], ".", color=thin, alpha=0.5, ms=3)
        axes.set_xticks([])
        return axes.plot([shift - 0.14, shift + 0.14], [mean[0]] * 2, color=bold, lw=2)[0]
    t = t_axis(axes, grid)
    axes.plot(t, curves.T, color=thin, alpha=0.3, lw=0.5, rasterized=True)
    return axes.plot(t, mean, color=bold, lw=1.8, zorder=3)[0]


def _limits(values: Floats) -> tuple[float, float]:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    margin = 0.05 * (high - low) or 1.0
    return low - margin, high + margin
