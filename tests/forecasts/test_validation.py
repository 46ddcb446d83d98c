"""Stored errors and bands hold on the rows that are forecast, for every learner."""

from dataclasses import replace

import numpy as np
import pytest

from ftree_cli.forecasts.familiarity import report_training_rows
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.forecasts.scores import scores
from tests.fitted import LEARNERS, model_of
from tests.reference import dataset

SHAPE = np.linspace(2, 1, 6)
pytestmark = pytest.mark.filterwarnings("error")


def with_facts(data, **facts):
    return replace(data, predictors=replace(data.predictors, **facts))


def band(model, data):
    return Forecaster(model, 1, [0.1, 0.9]).forecast(data.predictors)


def scored(model, data):
    return scores(data.responses[0], *band(model, data))


def clustered(seed, groups, size):
    rng = np.random.default_rng(seed)
    x = rng.random((groups, 3)).repeat(size, axis=0)
    level = 3 * x[:, 0] + rng.normal(size=groups).repeat(size) + rng.normal(0, 0.2, len(x))
    return with_facts(dataset(x, np.outer(level, SHAPE)), groups=np.arange(len(x)) // size)


@pytest.mark.parametrize("learner", LEARNERS)
def test_errors_describe_new_groups(learner):
    model = model_of(clustered(0, 400, 3), learner)
    actual = scored(model, clustered(1, 2000, 1))
    assert model.errors.scores["held-out"]["y0"]["rmse"] == pytest.approx(actual["rmse"], rel=0.12)
    assert actual["coverage"] == pytest.approx(0.8, abs=0.06)


def drifting(seed, dates):
    """What a predictor does changes with time, which no predictor shows."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(len(dates), 3))
    level = 3 * (np.cos(2 * dates) * x[:, 0] + np.sin(2 * dates) * x[:, 1])
    return with_facts(dataset(x, np.outer(level, SHAPE) + 0.3 * rng.normal(size=(len(x), 6))), dates=dates)


@pytest.mark.parametrize("learner", LEARNERS)
def test_later_rows_get_the_forward_error_and_earlier_ones_do_not(learner):
    model = model_of(drifting(0, np.linspace(0, 1, 1000)), learner)
    assert model.errors.scores["later"]["y0"]["rmse"] > 1.25 * model.errors.scores["held-out"]["y0"]["rmse"]
    assert scored(model, drifting(1, np.linspace(0, 1, 2000)))["coverage"] == pytest.approx(0.8, abs=0.05)
    later = drifting(2, np.linspace(1.01, 1.1, 2000))
    assert scored(model, later)["coverage"] > 0.65
    assert scored(model, with_facts(later, dates=np.zeros(2000)))["coverage"] < 0.6
    np.testing.assert_array_equal(band(model, with_facts(later, dates=None))[1], band(model, later)[1])


def mostly_zeros(seed, rows):
    rng = np.random.default_rng(seed)
    x = rng.random((rows, 3))
    return dataset(x, rng.gamma(2, 10, (rows, 20)) * (rng.random((rows, 20)) < x[:, :1] ** 3))


@pytest.mark.parametrize("learner", LEARNERS)
def test_bands_hold_for_small_and_large_forecasts_of_curves_with_many_zeros(learner):
    new = mostly_zeros(1, 3000)
    mean, (low, high) = band(model_of(mostly_zeros(0, 1000), learner), new)
    covered = ((low <= new.outcomes()) & (new.outcomes() <= high)).mean(axis=1)
    assert min(covered[rows].mean() for rows in np.split(np.argsort(mean.sum(axis=1)), 10)) > 0.72
    assert low.min() == 0


def noisier_with_x1(seed, rows):
    rng = np.random.default_rng(seed)
    x = rng.random((rows, 3))
    return dataset(
        x, np.outer(20 * x[:, 0] + 5 * x[:, 1], SHAPE) + rng.normal(size=(rows, 6)) * (1 + 6 * x[:, 1:2])
    )


@pytest.mark.parametrize("learner", ["forest", "rules"])
def test_bands_follow_the_noise_and_widen_outside_the_data(learner):
    model, new = model_of(noisier_with_x1(0, 800), learner), noisier_with_x1(1, 3000)
    for rows in np.split(np.argsort(new.predictors.values[:, 1]), 3):
        assert scored(model, new.take(rows))["coverage"] == pytest.approx(0.8, abs=0.05)
    x = np.c_[[0.99, 1.3, 2, 4, np.nan], np.full((5, 2), 0.5)]
    widths = np.ptp(band(model, dataset(x, x))[1], axis=0).mean(axis=1)
    assert (np.diff(widths[:4]) > 0).all() and widths[3] > 5 * widths[0] and widths[4] > 1.3 * widths[0]


@pytest.mark.parametrize("learner", LEARNERS)
def test_errors_and_bands_follow_the_weights(learner):
    rng = np.random.default_rng(0)
    x, counts = rng.random((1600, 2)), np.arange(1600) % 2 == 0
    y = 5 * (x[:, :1] > 0.5) + rng.normal(size=(1600, 1)) * np.where(counts, 1, 10)[:, None]
    model = model_of(with_facts(dataset(x, y), weights=np.where(counts, 1, 1e-5)), learner)
    assert model.errors.scores["held-out"]["y0"]["rmse"] == pytest.approx(1, rel=0.2)
    assert np.ptp(band(model, dataset(x, y))[1], axis=0).mean() == pytest.approx(2.56, rel=0.25)


@pytest.mark.parametrize("has_ids", [True, False])
@pytest.mark.parametrize("learner", LEARNERS)
def test_training_rows_are_recognised_and_new_ones_are_not(learner, has_ids, caplog):
    old, new = (
        with_facts(noisier_with_x1(seed, 300), id_column="id" if has_ids else None) for seed in (0, 1)
    )
    model = model_of(old, learner)
    report_training_rows(model, new, "new.csv")
    assert not caplog.text
    report_training_rows(model, old.take(np.arange(100, 200)), "old.csv")
    assert "old.csv: the model was trained on" in caplog.text


@pytest.mark.parametrize("rows", [1, 2, 3, 11])
@pytest.mark.parametrize("learner", ["tree", "forest"])
def test_a_few_rows_give_finite_bands_or_none(learner, rows):
    model = model_of(noisier_with_x1(0, rows), learner)
    assert bool(model.errors.bands) == (rows > 1)
    assert rows == 1 or np.isfinite(band(model, noisier_with_x1(1, 20))[1]).all()
