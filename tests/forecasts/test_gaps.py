"""Every learner and cost on curves with gaps, thin tails and irregular times."""

from dataclasses import replace

import numpy as np
import pytest

from ftree_cli.data import Records
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.forecasts.scores import scores
from ftree_cli.models.gaps import with_smoothing
from ftree_cli.store.model_file import load_model, save_model
from ftree_cli.trees.criteria import Criterion
from tests.fitted import LEARNERS, model_of
from tests.reference import dataset, fitting

pytestmark = pytest.mark.filterwarnings("error")


def band(model, data, **options):
    return Forecaster(model, 1, [0.1, 0.9], **options).forecast(data.predictors)


def visits(seed, rows=300):
    rng = np.random.default_rng(seed)
    dose, places = rng.random((rows, 1)), np.sort(rng.uniform(0, 30, (rows, 5)), axis=1)
    values = 2 + dose * places / 8 + rng.normal(0, 0.3, places.shape)
    records = Records(np.arange(rows).repeat(5), places.ravel(), values.ravel())
    data = dataset(dose, records.on_grid(records.values, (rows, 31)))
    return replace(data, responses=(replace(data.responses[0], records=records),))


@pytest.mark.parametrize("learner", LEARNERS)
def test_irregular_visits_give_smooth_forecasts_and_honest_errors(learner, tmp_path):
    save_model(model_of(visits(0), learner), str(tmp_path / "m.json"))
    model, new = load_model(str(tmp_path / "m.json")), visits(1, 1000)
    mean, quantiles = band(model, new)
    found = scores(new.responses[0], mean, quantiles)
    assert found["rmse"] < 0.35 and found["coverage"] == pytest.approx(0.8, abs=0.05)
    assert model.errors.scores["held-out"]["y0"]["rmse"] == pytest.approx(found["rmse"], rel=0.1)
    assert np.abs(np.diff(mean, 2)).mean() < 0.03


def declines(seed, rows):
    rng = np.random.default_rng(seed)
    x = rng.random((rows, 2))
    size = 500 + 1000 * x[:, 0] + rng.normal(0, 100, rows)
    return x, np.outer(size, 1 / (1 + 0.15 * np.arange(40))) * rng.normal(1, 0.08, (rows, 40))


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_thin_tail_carries_on_the_decline_with_a_widening_band(learner):
    (x, y), new = declines(0, 200), dataset(*declines(1, 500))
    y[1:, 28:], y[0, 28:] = np.nan, 8 * y[0, 28:]
    mean, (low, high) = band(model_of(dataset(x, y), learner), new)
    np.testing.assert_allclose(mean[:, 28:].mean(axis=0), new.outcomes()[:, 28:].mean(axis=0), rtol=0.08)
    assert (np.diff(mean[:, 29:]) < 0).mean() > 0.98
    assert (np.diff(((high - low) / mean).mean(axis=0)[28:]) > 0).all()


@pytest.mark.parametrize("learner", LEARNERS)
def test_totals_hold_when_training_curves_start_late(learner):
    (x, y), new = declines(2, 500), dataset(*declines(3, 2000))
    y[150:, :12] = np.nan
    low, high = band(model_of(dataset(x, y), learner), new, cumulative=True)[1][..., -1]
    totals = np.trapezoid(new.outcomes())
    assert ((low <= totals) & (totals <= high)).mean() == pytest.approx(0.8, abs=0.07)


@pytest.mark.parametrize("learner", LEARNERS)
def test_an_effect_that_only_long_curves_show_is_not_diluted(learner):
    rng = np.random.default_rng(4)
    x = rng.random((600, 2))
    y = 3.0 * np.outer(x[:, 0] > 0.5, np.arange(12) >= 6) + rng.normal(0, 0.3, (600, 12))
    y[150:, 6:] = np.nan
    low, high = model_of(dataset(x, y), learner).learner.predict(np.array([[0.2, 0.5], [0.8, 0.5]]), 1)
    np.testing.assert_allclose((high - low)[7:], 3, rtol=0.15)


@pytest.mark.parametrize(
    "criterion",
    [Criterion(name) for name in ("l2square", "mahalanobis", "l2norm", "rdist", "wss")]
    + [Criterion("sse", components=2)],
    ids=lambda criterion: criterion.name,
)
def test_every_cost_takes_curves_that_do_not_overlap(criterion):
    x, y = declines(5, 90)
    y[:30, 15:] = y[30:60, :25] = np.nan
    assert model_of(dataset(x, y), criterion=criterion).learner.forest.nodes["predictor"][0] == 0


@pytest.mark.parametrize("learner", LEARNERS)
def test_held_out_errors_on_pure_noise_are_no_better_than_the_mean(learner):
    rng = np.random.default_rng(6)
    y = np.where(rng.random((200, 150)) < 0.02, rng.normal(size=(200, 150)), np.nan)
    y[:, 0] = rng.normal(size=200)
    assert model_of(dataset(rng.random((200, 3)), y), learner).errors.scores["held-out"]["y0"][
        "rmse"
    ] > 0.93 * np.nanstd(y)


def test_a_curve_hardly_moves_its_own_held_out_forecast():
    """It is one of many in the description, and in no leaf that forecasts it."""
    x, y = declines(7, 150)
    y[np.arange(40) >= np.r_[40, np.random.default_rng(0).integers(5, 34, 149)][:, None]] = np.nan

    def own_forecast(curves):
        raw = fitting(dataset(x, curves), type="bagging", trees=60, min_bucket=5)
        return with_smoothing(raw, raw.held_out(1)).held_out(1).forecasts[0]

    moved = own_forecast(np.vstack([3 * y[:1], y[1:]])) - own_forecast(y)
    assert np.abs(moved / (2 * y[0])).max() < 0.03


@pytest.mark.parametrize(("spread", "wild"), [(7, 1), (3, 1000)])
def test_large_curves_do_not_swamp_the_forecasts_of_small_ones(spread, wild):
    rng = np.random.default_rng(8)
    x = rng.random((300, 2))
    truth = np.exp(spread * x[:, :1]) / (1 + np.arange(30) / 5) ** (0.5 + x[:, 1:])
    y = truth * rng.lognormal(0, 0.2, (300, 1)) * rng.lognormal(0, 0.1, truth.shape)
    y[5, 7], y[x[:, 0].argmax()] = np.nan, wild * y[x[:, 0].argmax()]
    is_small = x[:, 0] < 0.3
    forecasts = model_of(dataset(x, y), "forest", trees=50, stretch=1.0).learner.predict(x[is_small], 1)
    assert np.median(np.abs(forecasts / truth[is_small] - 1)) < 0.2


def test_a_response_that_one_row_has_gets_no_held_out_error():
    x, y = declines(9, 30)
    lone = np.where(np.arange(30)[:, None] == 0, y, np.nan)
    assert list(model_of(dataset(x, y, lone)).errors.scores["held-out"]) == ["y0"]
