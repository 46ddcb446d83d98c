"""`ftree score`, called in this process so that its calls can be watched."""

import numpy as np
import pandas as pd
import pytest

from ftree_cli.commands.files import Files
from ftree_cli.commands.options import CurveLayout, Run, TableOutput
from ftree_cli.commands.score import score
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.reports.plots import calibration


def test_the_plot_and_the_scores_share_one_forecast(sh, monkeypatch):
    x = np.arange(60) % 2
    sh.write("x.csv", x=x, y=10 * x)
    sh.write("new.csv", x=[0, 1], y=[3, 13])
    sh.fit("x.csv", "--target", "y")
    calls, drawn, forecast = [], [], Forecaster.forecast
    monkeypatch.setattr(Forecaster, "forecast", lambda *args: calls.append(args) or forecast(*args))
    monkeypatch.setattr(calibration, "plot_calibration", lambda data, means, *_: drawn.append(means))
    monkeypatch.chdir(sh.folder)
    shared = {"layout": CurveLayout(), "files": Files(), "run": Run(jobs=1)}
    score("model.json", "new.csv", out=TableOutput("scores.csv"), plot="plot.svg", **shared)
    assert len(calls) == 1
    np.testing.assert_allclose(drawn, [[[0], [10]]], atol=1e-12)
    assert pd.read_csv("scores.csv", index_col="metric")["value"]["bias"] == pytest.approx(-3)
