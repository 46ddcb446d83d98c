"""Pictures of a distance matrix, and of curves put in order."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ftree_cli.data import Floats, Ints, Response
from ftree_cli.distances.clustering import Dendrogram, cluster
from ftree_cli.distances.metrics import Observations
from ftree_cli.distances.placement import positions
from ftree_cli.distances.scaling import classical_scaling
from ftree_cli.reports.plots.canvas import BLUE, SEQUENTIAL, figure, label, t_axis, t_label
from ftree_cli.wording import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_NAMED = 50  # ids that fit along an axis
LONGEST_ID = 32
# More than these would only add to the size of the file.
MOST_CELLS_ACROSS = 1000
MOST_CURVES = 400
MOST_VECTOR_MARKS = 5000


def plot_heat_map(path: str, distances: Floats, ids: Sequence[str], description: str) -> None:
    shown = _spread_over(np.arange(len(ids)), MOST_CELLS_ACROSS)
    shown = shown[cluster(distances[np.ix_(shown, shown)], "complete").leaves]
    which = "Curves" if len(shown) == len(ids) else f"{len(shown):,} of {len(ids):,} curves"
    with figure(path, 9, 8) as canvas:
        axes = canvas.subplots()
        image = axes.imshow(distances[np.ix_(shown, shown)], cmap=SEQUENTIAL, vmin=0, aspect="auto")
        canvas.colorbar(image, label=description, shrink=0.7)
        named = _spread_over(np.arange(len(shown)), MOST_NAMED)
        names = [_shortened(ids[row]) for row in shown[named]]
        axes.set_xticks(named, names, rotation=90, fontsize=7)
        axes.set_yticks(named, names, fontsize=7)
        axes.set(title=f"{which}, with similar ones together", xlabel="id", ylabel="id")


def plot_scaling(path: str, coordinates: Floats, ids: Sequence[str], description: str) -> None:
    with figure(path, 8, 6) as canvas:
        axes = canvas.subplots()
        _scatter(axes, coordinates, color=BLUE)
        axes.set_title(f"Classical scaling of the {description}")
        _name_points(axes, coordinates[:, :2], ids)


def plot_order(
    path: str, curves: Observations, distances: Floats, dendrogram: Dendrogram, order: Ints, description: str
) -> None:
    """The dendrogram across the top, then the scaling and each response, all coloured by position."""
    from matplotlib.cm import ScalarMappable
    from matplotlib.colors import Normalize

    scale = ScalarMappable(Normalize(1, max(len(order), 2)), SEQUENTIAL)
    colours = scale.to_rgba(positions(order))
    panels: list[Any] = list(range(1 + len(curves.responses)))
    panels += panels[-1:] * (len(panels) % 2)
    rows: list[Any] = [["tree", "tree"], *zip(panels[::2], panels[1::2], strict=True)]
    with figure(path, 11, 1 + 3.3 * len(rows)) as canvas:
        axes = canvas.subplot_mosaic(rows)
        _draw_dendrogram(axes["tree"], dendrogram, order, curves.ids, colours)
        axes["tree"].set_ylabel(label(description, 30))
        _scatter(axes[0], classical_scaling(distances, 2), color=colours)
        axes[0].set_title("Classical scaling")
        for panel, response in enumerate(curves.responses, start=1):
            _draw_curves(axes[panel], response, _spread_over(order, MOST_CURVES), colours)
        canvas.colorbar(scale, ax=list(axes.values()), label="order", shrink=0.6, aspect=30)


def _draw_dendrogram(
    axes: Axes, dendrogram: Dendrogram, order: Ints, ids: Sequence[str], colours: Floats
) -> None:
    from matplotlib.collections import LineCollection

    count, clusters = len(order), dendrogram.clusters
    middles = positions(order).tolist()
    brackets = []
    for merge in clusters[count:]:
        first, second = ((middles[part], clusters[part].height) for part in merge.parts)
        brackets.append([first, (first[0], merge.height), (second[0], merge.height), second])
        middles.append((first[0] + second[0]) / 2)
    crowded = count > MOST_VECTOR_MARKS
    axes.add_collection(LineCollection(brackets, colors="black", linewidths=0.6, rasterized=crowded))
    axes.scatter(middles[:count], np.zeros(count), 16, colours, marker="s", zorder=3, rasterized=crowded)
    axes.set(title="Dendrogram", xlabel="order")
    if count <= MOST_NAMED:
        axes.set_xticks(middles[:count], [_shortened(name) for name in ids], rotation=90, fontsize=7)
        axes.set_xlabel("id, in order")


def _draw_curves(axes: Axes, response: Response, rows: Ints, colours: Floats) -> None:
    t = t_axis(axes, response.grid)
    rows = np.random.default_rng(0).permutation(rows)  # or the end of the order would cover the rest
    for row in rows:
        curve = response.take(np.array([row]))
        if curve.records is None:
            is_known = ~np.isnan(curve.values[0])
            times, values = t[is_known], curve.values[0, is_known]
        else:
            order = np.argsort(curve.records.places)
            times = np.interp(curve.records.places[order], np.arange(len(t)), t.astype(float)).astype(t.dtype)
            values = curve.records.values[order]
        axes.plot(times, values, color=colours[row], linewidth=0.7, marker="." if len(times) == 1 else "")
    total = len(response.values)
    title = "Curves" if len(rows) == total else f"{len(rows):,} of {total:,} curves"
    axes.set(title=title, xlabel=t_label(response.grid), ylabel=label(response.name, 35))


def _scatter(axes: Axes, coordinates: Floats, color: Any) -> None:
    crowded = len(coordinates) > MOST_VECTOR_MARKS
    first, second = coordinates[:, :2].T
    axes.scatter(first, second, s=6 if crowded else 18, color=color, linewidths=0, rasterized=crowded)
    axes.set_aspect("equal", adjustable="datalim")
    axes.set(xlabel="mds1", ylabel="mds2")


def _name_points(axes: Axes, points: Floats, ids: Sequence[str]) -> None:
    """Name the outermost points, wherever the name covers neither a point nor another name."""
    axes.figure.draw_without_rendering()  # type: ignore[union-attr]
    pixels = axes.transData.transform(points)
    taken: list[Any] = []
    for row in np.argsort(-np.hypot(*points.T), kind="stable")[:MOST_NAMED]:
        for offset, side in ((5, "left"), (-5, "right")):
            style: Any = {"ha": side, "va": "center", "fontsize": 7, "in_layout": False}
            name = axes.annotate(
                _shortened(ids[row]), points[row], (offset, 0), textcoords="offset points", **style
            )
            box = name.get_window_extent().padded(3)
            inside = axes.bbox.count_contains(box.corners()) == 4
            if inside and not box.count_overlaps(taken) and not box.count_contains(pixels):
                taken.append(box)
                break
            name.remove()


def _spread_over(rows: Ints, most: int) -> Ints:
    return rows[:: -(-len(rows) // most)]


def _shortened(name: str) -> str:
    """Long ids tend to differ at their ends, so the middle goes."""
    text, half = printable(name), LONGEST_ID // 2
    return text if len(text) <= LONGEST_ID else f"{text[: half - 1]}…{text[-half:]}"
