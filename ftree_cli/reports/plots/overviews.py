"""The spread of a data set's outcomes."""

from typing import TYPE_CHECKING

import numpy as np

from ftree_cli.data import Dataset, Response
from ftree_cli.reports.plots.canvas import BLUE, PAGE_WIDTH, Target, figure, label, t_axis, t_label
from ftree_cli.reports.plots.importance import draw_bars

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_POINTS = 600


def plot_outcomes(data: Dataset, target: Target) -> None:
    across = min(len(data.responses), 2)
    down = -(-len(data.responses) // across)
    with figure(target, PAGE_WIDTH, 2.5 * down) as canvas:
        for place, response in enumerate(data.responses, 1):
            _draw_outcome(canvas.add_subplot(down, across, place), response)


def _draw_outcome(axes: Axes, response: Response) -> None:
    grid, values, name = response.grid, response.values, label(response.name, 30)
    if grid.kind == "class":
        draw_bars(axes, grid.labels, np.nansum(values, axis=0))
        axes.set(xlabel="rows", ylabel=name)
    elif len(grid) == 1:
        axes.hist(values[~np.isnan(values)], 30, color=BLUE)
        axes.set(xlabel=name, ylabel="rows")
    else:
        observed = np.flatnonzero(~np.isnan(values).all(axis=0))
        points = observed[:: len(observed) // MOST_POINTS + 1]
        t = t_axis(axes, grid)
        low, median, high = np.nanquantile(values[:, points], [0.1, 0.5, 0.9], axis=0)
        axes.fill_between(t[points], low, high, color=BLUE, alpha=0.2, lw=0)
        axes.plot(t[points], median, color=BLUE)
        axes.set(xlabel=t_label(grid), ylabel=name)
