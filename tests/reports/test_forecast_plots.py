"""What a plot of forecasts draws."""

import io

import numpy as np
import pytest
from matplotlib.figure import Figure

from ftree_cli.data import Grid, Schema
from ftree_cli.reports.plots.forecasts import Panels, plot_forecasts
from ftree_cli.units import Axis

T = np.arange(8.0)
MEAN = np.array([100 / (1 + T)])


@pytest.fixture
def drawn(monkeypatch):
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))

    def drawn(grid, **options):
        bands = np.array([0 * MEAN, 2 * MEAN])
        panels = Panels(
            ["w"], Schema((), None, {"oil": grid}), [0.1, 0.9], MEAN, bands, T[None] < 3, T[None] > 5
        )
        plot_forecasts(panels, io.BytesIO(), **options)
        return figures[-1].axes[0]

    return drawn


def test_history_forecast_and_tail_are_told_apart_and_join(drawn):
    axes = drawn(Grid("number", T, axis=Axis("month", from_dates=True)))
    points = {line.get_label(): T[~np.isnan(line.get_ydata())].tolist() for line in axes.lines}
    assert points == {"observed": [0, 1, 2], "forecast": [2, 3, 4, 5], "extrapolated": [5, 6, 7]}
    assert len({line.get_color() for line in axes.lines}) == 3
    assert (axes.get_title(), axes.get_xlabel(), axes.get_ylabel()) == ("w", "age (months)", "oil")
    assert axes.collections[0].get_paths()[0].vertices[:, 1].max() == 200


def test_dates_and_a_log_scale_whose_band_reaches_zero(drawn):
    axes = drawn(Grid("date", 86_400 * T), log_scale=True)
    assert axes.lines[0].get_xdata()[2] == np.datetime64("1970-01-03")
    low, high = axes.get_ylim()
    assert axes.get_yscale() == "log" and 0 < low <= MEAN.min() and high >= 200
