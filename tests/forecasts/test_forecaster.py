"""Bands cover what they claim, and scores follow their definitions."""

import numpy as np
import pytest
from scipy.integrate import cumulative_trapezoid
from sklearn import metrics

from ftree_cli.data import Grid, Response
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.forecasts.scores import scores
from ftree_cli.trees.criteria import Criterion
from tests.fitted import LEARNERS, model_of
from tests.reference import dataset

T = np.array([0.0, 1, 2, 4, 7, 11, 16, 22])


def skewed(seed, rows, gaps=False):
    """Noise that grows with the forecast, partly per curve and partly per point."""
    rng = np.random.default_rng(seed)
    x = rng.random((rows, 3))
    y = np.outer(0.05 + 10 * x[:, 0], 1 / (1 + T / 5)) * rng.lognormal(0, 0.2, (rows, 1))
    y *= rng.lognormal(0, 0.5, y.shape)
    if gaps:
        y[np.arange(8) >= rng.integers(3, 14, (rows, 1))] = np.nan
    return x, y


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("cumulative", [False, True])
@pytest.mark.parametrize("learner", LEARNERS)
def test_bands_are_calibrated_ordered_and_never_negative(learner, cumulative, gaps):
    model, (x, y) = model_of(dataset(*skewed(0, 1000, gaps), t=T), learner), skewed(1, 3000)
    quantiles = Forecaster(model, 1, [0.01, 0.1, 0.5, 0.9], cumulative).forecast(dataset(x, x).predictors)[1]
    truth = cumulative_trapezoid(y, T, initial=0) if cumulative else y
    below = (truth <= quantiles)[..., 1:].mean(axis=(1, 2))
    levels = np.array([0.01, 0.1, 0.5, 0.9])
    np.testing.assert_array_less(
        abs(below - levels), 3.3 * np.sqrt(levels * (1 - levels) * (1 / 1000 + 1 / 3000))
    )
    assert (np.diff(quantiles, axis=0) >= 0).all() and quantiles.min() >= 0
    widths = (quantiles[3] - quantiles[1])[:, -1]
    assert widths[x[:, 0] > 0.8].mean() > 2.5 * widths[x[:, 0] < 0.2].mean()


def test_cumulative_bands_are_narrower_than_summed_pointwise_ones():
    model, x = model_of(dataset(*skewed(0, 500), t=T), type="randomforest", trees=100), skewed(1, 200)[0]
    mean, pointwise = Forecaster(model, 1, [0.1, 0.9]).forecast(dataset(x, x).predictors)
    total, cumulative = Forecaster(model, 1, [0.1, 0.9], cumulative=True).forecast(dataset(x, x).predictors)
    np.testing.assert_allclose(total, cumulative_trapezoid(mean, T, initial=0))
    assert (
        np.ptp(cumulative[..., -1], axis=0).mean() < 0.8 * np.trapezoid(np.ptp(pointwise, axis=0), T).mean()
    )


def test_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    actual, predicted = rng.normal(np.arange(8), size=(2, 50, 8))
    assert scores(Response("y", Grid("number", T), actual), predicted) == pytest.approx(
        {
            "rmse": np.sqrt(metrics.mean_squared_error(actual, predicted)),
            "mae": metrics.mean_absolute_error(actual, predicted),
            "r2": metrics.r2_score(actual, predicted, multioutput="variance_weighted"),
            "bias": np.mean(predicted - actual),
        }
    )


def test_weighted_scores_agree_with_scikit_learn():
    rng = np.random.default_rng(1)
    (actual, predicted), weights = rng.normal(size=(2, 50, 8)), rng.lognormal(size=50)
    found = scores(Response("y", Grid("number", T), actual), predicted, None, weights)
    r2 = metrics.r2_score(actual, predicted, sample_weight=weights, multioutput="variance_weighted")
    assert found["r2"] == pytest.approx(r2)
    assert found["mae"] == pytest.approx(
        metrics.mean_absolute_error(actual, predicted, sample_weight=weights)
    )
    classes, tied = rng.integers(0, 2, 50), rng.integers(1, 5, 50) / 5
    actual = Response("y", Grid.labelled("class", "ab"), np.eye(2)[classes])
    found = scores(actual, np.c_[1 - tied, tied], None, weights)
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(classes, tied, sample_weight=weights))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(classes, tied, sample_weight=weights))


def test_a_band_keeps_its_width_where_a_single_curve_was_observed():
    x, y = skewed(0, 200)
    y[1:, -1] = np.nan
    model = model_of(dataset(x, y, t=T), type="randomforest", trees=50)
    widths = np.ptp(Forecaster(model, 1, [0.1, 0.9]).forecast(dataset(x, x).predictors)[1], axis=0).mean(
        axis=0
    )
    assert widths[-1] > 0.5 * widths[-2]


def test_a_single_trees_errors_come_from_its_own_cost_and_pruning():
    rng = np.random.default_rng(0)
    x = rng.random((600, 2))
    level, shape = np.outer(x[:, 0] > 0.5, np.ones(8)), np.outer(np.sign(x[:, 1] - 0.5), np.tile([1, -1], 4))
    data = dataset(x, 10 * level + shape + 0.1 * rng.normal(size=(600, 8)))
    by_shape = model_of(data, criterion=Criterion("rdist", distance="correlation"))
    assert by_shape.errors.scores["held-out"]["y0"]["rmse"] == pytest.approx(5, rel=0.05)
    crossed = dataset(x, (x[:, :1] > 0.5) ^ (x[:, 1:] > 0.5))
    assert model_of(crossed, cp="auto").errors.scores["held-out"]["y0"]["rmse"] ** 2 < 0.03


def test_integrals_bridge_gaps_but_invent_nothing_before_or_after_a_curve():
    forecaster = Forecaster(model_of(dataset(*skewed(0, 30))), 1, cumulative=True)
    curve = np.array([[np.nan, np.nan, 2, np.nan, 4, 4, np.nan, np.nan]])
    np.testing.assert_array_equal(forecaster.finish(curve), [[0, 0, 1, 3.5, 7, 11, np.nan, np.nan]])


def test_a_point_where_all_curves_agree_is_covered():
    data = dataset(skewed(0, 90)[0], np.full((90, 3), 0.1))
    forecast = Forecaster(model_of(data, type="bagging", trees=30), 1, [0.1, 0.9]).forecast(data.predictors)
    assert scores(data.responses[0], *forecast)["coverage"] == 1
