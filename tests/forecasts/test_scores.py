"""The metrics for classes, rates and survival, against scikit-learn and brute force."""

import numpy as np
import pytest
from sklearn import metrics

from ftree_cli.data import Grid, Response
from ftree_cli.forecasts.concordance import concordance
from ftree_cli.forecasts.scores import Deviance, scores
from ftree_cli.reports.plots.calibration import calibration_bins

ROWS = 300


def number(values):
    return Response("y", Grid.labelled("scalar", ["y"]), values[:, None])


@pytest.mark.parametrize("classes", [2, 4])
def test_class_scores_agree_with_scikit_learn(classes):
    rng = np.random.default_rng(classes)
    chances = rng.dirichlet(np.ones(classes), 20)[rng.integers(20, size=ROWS)]  # with ties
    one_hot, weights = 1.0 * rng.multinomial(1, chances), rng.uniform(0.1, 3, ROWS)
    found = scores(Response("y", Grid.labelled("class", "abcd"[:classes]), one_hot), chances, None, weights)
    pair = (one_hot[:, 1], chances[:, 1]) if classes == 2 else (one_hot, chances)
    expected = {
        "accuracy": metrics.accuracy_score(one_hot.argmax(1), chances.argmax(1), sample_weight=weights),
        "auc": metrics.roc_auc_score(*pair, sample_weight=weights),
        "log_loss": metrics.log_loss(one_hot, chances, sample_weight=weights),
        "base_rate": (weights @ one_hot).max() / weights.sum(),
        "average_precision": metrics.average_precision_score(*pair, sample_weight=weights),
        "brier": metrics.mean_squared_error(*pair, sample_weight=weights) * (1 if classes == 2 else classes),
    }
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("power", [1, 1.3, 2])
def test_deviance_explained_agrees_with_scikit_learn(power):
    rng = np.random.default_rng(0)
    rates, exposures, weights = rng.lognormal(size=(3, ROWS))
    y = rng.gamma(rng.poisson(rates * exposures) + (power == 2))
    found = scores(number(y), (rates * exposures)[:, None], None, weights, None, Deviance(power, exposures))
    equivalent = weights * exposures ** (2 - power)
    expected = metrics.d2_tweedie_score(y / exposures, rates, sample_weight=equivalent, power=power)
    assert found["deviance_explained"] == pytest.approx(expected)


def test_a_constant_rate_leaves_no_deviance_to_explain():
    exposures = np.random.default_rng(0).random(ROWS)
    found = scores(number(3 * exposures), 3 * exposures[:, None], deviance=Deviance(2, exposures))
    assert np.isnan(found["deviance_explained"])


def test_outcomes_outside_the_family_have_no_deviance():
    found = scores(number(np.array([0.0, 1, 2])), np.ones((3, 1)), deviance=Deviance(2, None))
    assert np.isnan(found["deviance_explained"]) and found["mae"] == pytest.approx(2 / 3)


@pytest.mark.parametrize("levels", [1, 2, 7, 10_000])
@pytest.mark.parametrize("period_count", [1, 3])
def test_concordance_counts_every_comparable_pair(levels, period_count):
    rng = np.random.default_rng(levels)
    times, hazards = 1.0 * rng.integers(12, size=ROWS), 1.0 * rng.integers(levels, size=ROWS)
    events, weights, periods = (
        rng.random(ROWS) < 0.6,
        rng.uniform(0.1, 3, ROWS),
        np.arange(ROWS) % period_count,
    )
    outlasts = (times[:, None] < times) | (times[:, None] == times) & ~events
    pairs = np.outer(weights * events, weights) * outlasts * (periods[:, None] == periods)
    expected = np.average(np.sign(hazards[:, None] - hazards) / 2 + 0.5, weights=pairs)
    assert concordance(times, events, hazards, weights, periods) == pytest.approx(expected)


def test_calibration_bins_hold_equal_shares_and_their_own_means():
    forecast = np.linspace(0, 1, 200)[:, None]
    actual = 1.0 * (np.random.default_rng(0).random((200, 1)) < forecast)
    forecasts, outcomes = forecast.reshape(10, 20), actual.reshape(10, 20)
    expected = [
        forecasts.mean(axis=1),
        outcomes.mean(axis=1),
        (outcomes - forecasts).std(axis=1) / np.sqrt(20),
    ]
    np.testing.assert_allclose(calibration_bins(actual, forecast, None), expected, atol=1e-12)
