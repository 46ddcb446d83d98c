"""Totals follow the unit of the values, and scores the times of the records."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid

from ftree_cli.data import Grid, Records, Response
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.forecasts.integrals import Accumulation
from ftree_cli.forecasts.scores import scores
from ftree_cli.units import Axis
from tests.fitted import model_of
from tests.reference import dataset

RATES = np.array([[9.0, 5, 4, 2]])
EVEN, UNEVEN = np.arange(4.0), np.array([0.0, 1, 3, 6])
MONTH_STARTS = np.arange("2021-01", "2021-05", dtype="M8[M]").astype("M8[s]").astype(float)


def counting(*axis, points=EVEN, **facts):
    return Grid("number", points, axis=Axis(*axis, **facts))


def integral(t):
    return cumulative_trapezoid(RATES, t, initial=0)


@pytest.mark.parametrize(
    ("grid", "arg_step", "per", "expected"),
    [
        (counting(), None, None, integral(EVEN)),
        (counting(), None, "step", RATES.cumsum(axis=1)),
        (counting("hour"), None, None, integral(EVEN)),
        (counting("month"), 30, None, integral(30 * EVEN)),
        (counting("month"), None, "day", 30.4375 * RATES.cumsum(axis=1)),
        (counting("month", 3), 5, "year", RATES.cumsum(axis=1) / 4),
        (counting("month", points=UNEVEN), None, "day", integral(30.4375 * UNEVEN)),
        (counting("minute", 15), 5, "hour", integral(EVEN / 4)),
        (Grid("date", MONTH_STARTS), None, "day", 30 * RATES.cumsum(axis=1)),
        (Grid("date", MONTH_STARTS, axis=None), None, None, integral([0, 31, 59, 90])),
    ],
)
def test_totals(grid, arg_step, per, expected):
    np.testing.assert_allclose(
        Accumulation.of("y", grid, arg_step, per).totals(RATES, grid, arg_step), expected
    )


@pytest.mark.parametrize(
    ("grid", "per", "words"),
    [
        (counting("month"), None, ["--per day", "--per step"]),
        (counting("day", 7), None, ["weeks"]),
        (Grid("date", MONTH_STARTS), None, ["--per step"]),
        (counting(), "day", ["--step"]),
        (counting("day", resampled=True), "step", ["once a step"]),
    ],
)
def test_totals_that_could_mislead_are_refused(refusal, grid, per, words):
    assert all(word in refusal(Accumulation.of, "y", grid, None, per) for word in words)


@pytest.mark.parametrize(("unit", "per"), [("month", "step"), ("month", "day"), ("day", "hour")])
def test_bands_of_totals_hold_from_the_first_step(unit, per):
    random = np.random.default_rng(0)
    x = random.random((2500, 1))
    y = (5 + 5 * x) * RATES * random.lognormal(0, 0.2, (2500, 4))
    data, grid = dataset(x, y), counting(unit)
    data = replace(data, responses=(replace(data.responses[0], grid=grid),))
    forecaster = Forecaster(model_of(data.take(np.arange(600))), 1, [0.1, 0.9], True, per=per)
    low, high = forecaster.forecast(data.predictors.take(np.arange(600, 2500)))[1]
    truth = forecaster.finish(y[600:])
    covered = ((low <= truth) & (truth <= high)).mean(axis=0)[unit == "day" :]
    assert covered == pytest.approx(0.8, abs=0.06)


def test_records_are_scored_at_their_own_times():
    random = np.random.default_rng(0)
    level, weights = random.normal(0, 1, 40), random.uniform(1, 2, 40)
    rows, places = np.repeat(np.arange(40), 3), random.uniform(0, 99, 120)
    noise = random.normal(0, 1, 120)
    records = Records(rows, places, places + level[rows] + noise)
    actual = Response(
        "y", Grid("number", np.arange(100.0)), records.on_grid(records.values, (40, 100)), records
    )
    predicted = level[:, None] + np.arange(100)
    found = scores(actual, predicted, np.array([predicted - 1, predicted + 1]), weights)
    squared, spread = (np.average(each**2, weights=weights[rows]) for each in (noise, level[rows] + noise))
    assert found["rmse"] == pytest.approx(squared**0.5)
    assert found["coverage"] == pytest.approx(np.average(abs(noise) <= 1, weights=weights[rows]))
    assert found["r2"] == pytest.approx(1 - squared / spread, abs=0.05)
