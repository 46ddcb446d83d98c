"""Histories, tails, totals and samples, against closed forms and simulated truth."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from ftree_cli.bands.error_covariance import ErrorCovariance
from ftree_cli.data import Grid
from ftree_cli.errors import UsageError
from ftree_cli.forecasts import forecaster as forecasting
from ftree_cli.forecasts.decline import Horizon, Tail
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.forecasts.scenarios import scenarios
from ftree_cli.forecasts.totals import Rollup, totals
from ftree_cli.models.blend import BlendLearner
from ftree_cli.models.unseen import unseen_forecasts
from ftree_cli.sampling import Sampler
from ftree_cli.units import named_axis
from tests.fitted import LEARNERS, model_of
from tests.reference import dataset

T = np.arange(20.0)
BAND = [0.1, 0.9]


def wells(seed, count, pad=1):
    """Oil and gas share each well's luck, and the wells of a pad share most of it."""
    rng = np.random.default_rng(seed)
    x = rng.random((count, 2))
    luck = np.repeat(rng.normal(0, 0.2, count // pad), pad) + rng.normal(0, 0.1, count)
    oil = np.outer((100 + 100 * x[:, 0]) * np.exp(luck), 1 / (1 + 0.2 * T))
    data = dataset(x, *(size * oil * rng.lognormal(0, 0.05, oil.shape) for size in (1, 7)))
    grid = Grid("number", T, axis=named_axis("month"))
    rows = replace(data.predictors, ids=[f"{seed}-{row}" for row in range(count)])
    return replace(
        data,
        predictors=replace(rows, groups=np.arange(count) // pad if pad > 1 else None),
        responses=tuple(replace(each, grid=grid) for each in data.responses),
    )


@pytest.fixture(scope="module")
def model():
    return model_of(wells(0, 800, pad=4), "forest")


def test_an_update_is_the_normal_distributions_conditional():
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(200, 3)) @ rng.normal(size=(3, 9)) + rng.normal(size=(200, 9))
    fitted = ErrorCovariance.fit(errors[:12], np.ones(12), rng)
    units, loadings = fitted.units, fitted.loadings
    covariance = (loadings.T @ loadings + np.diag(fitted.noise)) * np.outer(units, units)
    seen = np.where(rng.random((20, 9)) < 0.4, errors[-20:], np.nan)
    update = fitted.given(seen)
    summed = update.narrowing_of_totals(slice(0, 9), lambda curves: curves.cumsum(axis=-1), np.ones(9))
    for row, known in enumerate(~np.isnan(seen)):
        gain = covariance[~known][:, known] @ np.linalg.inv(covariance[known][:, known])
        left = covariance[~known][:, ~known] - gain @ covariance[known][:, ~known]
        np.testing.assert_allclose(update.shift[row, ~known], gain @ seen[row, known], atol=1e-8)
        np.testing.assert_allclose((update.narrowing[row] * units)[~known] ** 2, left.diagonal())
        assert summed[row, -1] ** 2 == pytest.approx(left.sum() / covariance.sum())


@pytest.mark.parametrize("cumulative", [False, True])
def test_one_responses_history_sharpens_both_and_bands_hold(model, cumulative):
    new = wells(1, 1500)
    forecaster = Forecaster(model, 2, BAND, cumulative, per="step" if cumulative else None)
    truth, history = forecaster.finish(new.outcomes()), np.where(np.arange(40) < 5, new.outcomes(), np.nan)
    before = forecaster.forecast(new.predictors)[0]
    mean, (low, high) = forecaster.forecast(new.predictors, history)
    for found in (mean, low, high):
        np.testing.assert_allclose(found[:, :5], truth[:, :5])
    for later in (np.s_[:, 5:20], np.s_[:, 20:]):
        assert np.square(mean - truth)[later].mean() < 0.15 * np.square(before - truth)[later].mean()
        assert 0.7 < ((low <= truth) & (truth <= high))[later].mean() < 0.92


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_training_rows_history_does_not_count_twice(learner):
    errors, training = [], wells(0, 300)
    model = model_of(training, learner)
    for data in (training, wells(1, 900)):
        history = np.where(np.arange(40) < 2, data.outcomes(), np.nan)
        mean = Forecaster(model, 1).forecast(data.predictors, history)[0]
        errors.append(np.abs(mean / data.outcomes() - 1)[:, 2:].mean())
    assert errors[0] == pytest.approx(errors[1], rel=0.12)


def test_totals_and_scenarios_ask_the_learner_once_whatever_their_chunks(monkeypatch):
    data = wells(0, 120)
    model, history = model_of(data, "blend", trees=30), np.where(np.arange(40) < 4, data.outcomes(), np.nan)
    forecaster, rows = Forecaster(model, 1, BAND), data.predictors

    def worked_out():
        total = totals(forecaster, rows, history, Rollup.of(model.schema, rows, None, False))
        return total.mean, total.quantiles, list(scenarios(forecaster, rows, history, 5, 1))

    whole, calls, predict = worked_out(), [], BlendLearner.predict
    monkeypatch.setattr("ftree_cli.forecasts.forecaster.CHUNK_CELLS", 2000)
    monkeypatch.setattr(BlendLearner, "predict", lambda *arguments: calls.append(1) or predict(*arguments))
    for chunked, expected in zip(worked_out(), whole, strict=True):
        np.testing.assert_allclose(chunked, expected, rtol=1e-9)
    assert len(calls) == 2


def test_a_training_row_is_forecast_without_itself_whether_or_not_its_predictors_changed():
    data = wells(0, 120)
    blend, values = model_of(data, "blend", trees=30).learner, data.predictors.values
    blend, places = replace(blend, shares=np.ones(2)), np.array([7, 3])
    found = unseen_forecasts(blend, places, values[places] + [[0], [0.01]], 1)

    def without(training, row):
        return blend.process.refitted(training, 1).predict(row[None], 1)[0]

    np.testing.assert_allclose(found[0], without(np.delete(np.arange(120), 7), values[7]), rtol=1e-3)
    folds = Sampler.of(data.predictors).folds(10, np.random.default_rng(1))
    (training,) = (fold.training for fold in folds if 3 in fold.held_out)
    np.testing.assert_allclose(found[1], without(training, values[3] + 0.01))


def test_a_tail_solves_the_modified_hyperbolic_equation():
    t, exponent, terminal = np.arange(40.0), 0.625, -np.log(0.9) / 12
    grid, usual = Grid("number", t, axis=named_axis("month")), (1 + exponent * 0.2 * t) ** (-1 / exponent)
    tail = Tail.of("oil", grid, usual, Horizon(400, 0.1))
    expected = solve_ivp(
        lambda _, rate: -rate * max(0.2 * rate[0] ** exponent, terminal),
        (0, 400),
        [1.0],
        t_eval=np.arange(40, 401),
        rtol=1e-9,
        atol=1e-14,
    ).y
    np.testing.assert_allclose(tail.beyond(5 * usual[None], np.empty(0), ())[0], 5 * expected, rtol=1e-4)
    with pytest.raises(UsageError, match="water does not decline"):
        Tail.of("water", grid, usual[::-1], Horizon(400))


def test_an_economic_limit_ends_rates_and_totals(model):
    rows, name = wells(1, 8).predictors, next(iter(model.schema.grids))
    endless = Forecaster(model, 1, BAND, response=name, horizon=Horizon(300))
    limited = replace(endless, horizon=Horizon(300, economic_limit=10))
    for whole, ended in zip(endless.forecast(rows), limited.forecast(rows), strict=True):
        np.testing.assert_array_equal(ended, np.where(whole >= 10, whole, 0))
    total, (low, high) = replace(limited, cumulative=True, per="step").forecast(rows)
    np.testing.assert_allclose(total, limited.forecast(rows)[0].cumsum(axis=1))
    assert (low[:, -1] == low[:, -2]).all() and (low <= total).all() and (total <= high).all()


def test_totals_hold_their_bands_whatever_the_chunks(model, monkeypatch):
    new, forecaster = wells(2, 4800, pad=4), Forecaster(model, 1, BAND)
    rollup = Rollup.of(forecaster.schema, new.predictors, [f"{row // 12:03}" for row in range(4800)], False)
    found, truth = (
        totals(forecaster, new.predictors, None, rollup),
        new.outcomes().reshape(400, 12, 40).sum(axis=1),
    )
    assert 0.72 < ((found.quantiles[0] <= truth) & (truth <= found.quantiles[1])).mean() < 0.88
    monkeypatch.setattr(forecasting, "CHUNK_CELLS", 40 * 1001)
    np.testing.assert_allclose(totals(forecaster, new.predictors, None, rollup).quantiles, found.quantiles)


def test_samples_follow_the_quantiles_and_add_up_to_the_totals_band(model):
    rows, forecaster = wells(3, 12, pad=4).predictors, Forecaster(model, 1, BAND)
    drawn = np.array(list(scenarios(forecaster, rows, None, 3000, 1)))
    np.testing.assert_allclose(np.quantile(drawn, BAND, axis=1), forecaster.forecast(rows)[1], rtol=0.05)
    band = totals(forecaster, rows, None, Rollup.of(forecaster.schema, rows, None, False)).quantiles[:, 0]
    np.testing.assert_allclose(
        np.ptp(np.quantile(drawn.sum(axis=0), BAND, axis=0), axis=0), np.ptp(band, axis=0), rtol=0.15
    )


def test_many_wells_do_not_average_away_the_doubt_about_their_tails(model):
    rows, forecaster = wells(4, 400).predictors, Forecaster(model, 1, BAND, horizon=Horizon(240))
    total = totals(forecaster, rows, None, Rollup.of(forecaster.schema, rows, None, False))
    kept = np.ptp(total.quantiles[:, 0], axis=0) / np.ptp(forecaster.forecast(rows)[1], axis=0).sum(axis=0)
    assert kept[19] < 0.1 and kept[240] > 0.5
