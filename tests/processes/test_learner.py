"""The process on simulated data sets, and in the model file."""

from dataclasses import replace

import numpy as np
import pytest

from ftree_cli.models import process, process_fitting
from ftree_cli.models.process_fitting import fit_process
from ftree_cli.processes import posterior
from ftree_cli.processes.encoding import Encoding
from ftree_cli.sampling import Fold
from ftree_cli.store.arrays import pack
from ftree_cli.store.fields import read
from ftree_cli.store.process_codec import StoredProcess, fields_of, learner_from
from tests.reference import dataset, mixed_data

T = np.linspace(0, 1, 8)


def smooth(x):
    return np.sin(3 * x[:, :1] + T) + x[:, 1:2] * T


def simulated(rows=120, noise=0.02):
    rng = np.random.default_rng(0)
    x = rng.random((rows, 3))
    return dataset(x, smooth(x) - 1 + noise * rng.normal(size=(rows, len(T))))


def with_facts(data, **facts):
    return replace(data, predictors=replace(data.predictors, **facts))


def rms(errors):
    return np.sqrt(np.mean(errors**2))


@pytest.fixture
def in_cells(monkeypatch):
    for name, value in (("MOST_EXACT_ROWS", 100), ("MOST_CELL_ROWS", 100), ("INDUCING_ROWS", 30)):
        monkeypatch.setattr(posterior, name, value)


@pytest.mark.parametrize("rows", [100, 700])
def test_a_smooth_surface_is_found_to_within_its_noise(in_cells, rows):
    data, new = simulated(rows), np.random.default_rng(1).random((200, 3))
    fitting = fit_process(data, 1, 1)
    assert rms(fitting.learner.predict(new, 1) - smooth(new) + 1) < 0.015
    assert rms(fitting.held_out(1, np.arange(rows)) - data.outcomes()) == pytest.approx(0.021, rel=0.15)


def test_many_rows_are_encoded_a_block_at_a_time(monkeypatch):
    learner, new = fit_process(simulated(), 1, 1).learner, np.random.default_rng(1).random((1000, 3))
    whole, encode, sizes = learner.predict(new, 1), Encoding.features, []
    monkeypatch.setattr(process, "FEATURE_CELLS", 900)
    monkeypatch.setattr(Encoding, "features", lambda own, rows: sizes.append(len(rows)) or encode(own, rows))
    assert learner.predict(new, 2) == pytest.approx(whole)
    assert max(sizes) < 400


def test_trends_go_on_but_not_below_zero():
    rng = np.random.default_rng(0)
    x = rng.random((80, 1))
    learner = fit_process(dataset(x, 1 + 5 * x + 0.05 * rng.normal(size=(80, 3))), 1, 1).learner
    above, below, extreme = learner.predict(np.array([[2.0], [-2.0], [1e308]]), 1)
    assert above == pytest.approx(11, rel=0.05) and (below == 0).all() and np.isfinite(extreme).all()


def test_only_a_response_with_multiplied_effects_is_compressed_and_it_keeps_its_mean():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(280, 4))
    total, noise = x.sum(axis=1, keepdims=True), rng.normal(size=(2, 280, 2))
    data = dataset(x, np.exp(total / 4 + 0.2 * noise[0]), np.maximum(6 + total + 0.05 * noise[1], 0))
    fitting = fit_process(data, 1, 1)
    assert (fitting.learner.components.scale.knees > 0).tolist() == [True, True, False, False]
    assert fitting.held_out(1, np.arange(280)).mean(0) == pytest.approx(data.outcomes().mean(0), rel=0.015)


@pytest.mark.parametrize("largest", [2000, 3])
def test_a_groups_shared_effect_does_not_flatter_its_errors(monkeypatch, largest):
    monkeypatch.setattr("ftree_cli.models.process.LARGEST_GROUP", largest)
    rng, groups = np.random.default_rng(0), np.arange(200) // 5
    x = rng.random((40, 2))[groups] + 1e-3 * rng.random((200, 2))
    y = rng.normal(size=(40, 2))[groups] + 0.1 * rng.normal(size=(200, 2))
    fitting = fit_process(with_facts(dataset(x, y), groups=groups), 1, 1)
    assert 0.9 < rms(fitting.held_out(1, np.arange(200)) - y) / y.std() < 1.15
    assert fitting.learner.predict(rng.random((200, 2)), 1).std() < 0.4


def test_a_fold_is_predicted_as_its_group_is_held_out():
    groups = np.arange(120) // 4
    fitting = fit_process(with_facts(simulated(), groups=groups), 1, 1)
    (refitted,) = fitting.predict_folds([Fold(np.arange(4, 120), np.arange(4))], 1)
    assert refitted == pytest.approx(fitting.held_out(1, np.arange(4)), abs=2e-3)


def test_light_rows_count_for_little_on_any_scale():
    data, is_light = simulated(), np.arange(120) < 30
    x, y = data.predictors.values, data.outcomes() + is_light[:, None] * 0.5
    small, large = (
        fit_process(with_facts(dataset(x, y), weights=np.where(is_light, 1e-3, 1) * unit), 1, 1).learner
        for unit in (1e-9, 1e9)
    )
    assert small.predict(x, 1) == pytest.approx(large.predict(x, 1), abs=1e-3)
    assert rms(small.predict(x, 1) - smooth(x) + 1) < 0.03


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([[1.0]], [[2.0, 3.0]]),
        ([[1.0], [2.0], [3.0]], [[0.0, 0.0]] * 3),
        ([[1.0, np.nan]] * 4, [[-5.0, 5.0]] * 4),
        ([[1e-300], [2e-300], [1e100]], [[1e100, 1e99]] * 3),
    ],
)
def test_constant_outcomes_are_forecast_as_they_are(x, y):
    x, y = np.array(x), np.array(y)
    assert fit_process(dataset(x, y), 1, 1).learner.predict(x + 1, 1) == pytest.approx(y)


def test_an_outcome_too_rare_for_the_pilot_is_fitted(monkeypatch):
    monkeypatch.setattr(process_fitting, "PILOT_ROWS", 5)
    x = np.arange(100.0)[:, None]
    forecasts = fit_process(dataset(x, x > 97), 1, 1).learner.predict(x, 1)
    assert forecasts[-1] > 0.5 > forecasts[:90].max()


def test_sampled_partial_dependence_is_close_to_the_definition(monkeypatch):
    data = simulated()
    learner, x = fit_process(data, 1, 1).learner, data.predictors.values
    expected = [learner.predict(np.c_[np.full(120, value), x[:, 1:]], 1).mean(axis=0) for value in x[:9, 0]]
    assert learner.partial_dependence(x, [0], x[:9], 1) == pytest.approx(np.array(expected))
    monkeypatch.setattr(process, "DEPENDENCE_CELLS", 1)
    assert learner.partial_dependence(x, [0], x[:9], 1) == pytest.approx(np.array(expected), abs=0.01)


def test_a_forecast_leans_on_rows_that_are_near_in_what_matters():
    data = simulated()
    x = data.predictors.values
    indices, weights = fit_process(data, 1, 1).learner.influences(x[:30], 3, 1)
    assert (np.diff(weights) <= 0).all() and (weights > 0).all()
    assert np.abs(x[indices, 0] - x[:30, :1]).mean() < 0.1


def test_shuffling_raises_the_error_by_twice_a_predictors_variance():
    x = np.random.default_rng(0).normal(size=(200, 3))
    y = x @ [[2.0, 0.0], [0.0, 1.0], [0.0, 0.0]]
    learner = fit_process(dataset(x, y), 1, 1).learner
    rises = learner.permutation_rises([[0], [1], [2], [0, 1]], y, np.full(2, 0.5), 1, 1)
    assert rises.by_point == pytest.approx(2 * y.var(0) * [[1, 0], [0, 1], [0, 0], [1, 1]], rel=0.1, abs=0.01)
    assert rises.by_row.mean(axis=1) == pytest.approx(rises.by_point.mean(axis=1))


@pytest.mark.parametrize("rows", [60, 400])
def test_the_stored_process_predicts_the_same_and_does_not_depend_on_jobs(in_cells, rows):
    data = mixed_data(0, rows)
    learner, x = fit_process(data, 1, 1).learner, data.predictors.values
    assert fields_of(learner) == fields_of(fit_process(data, 1, 2).learner)
    stored = read(StoredProcess, fields_of(learner))
    assert (learner_from(stored, data).predict(x, 2) == learner.predict(x, 1)).all()


def test_any_array_of_the_wrong_shape_is_refused():
    data = mixed_data(0)
    fields = fields_of(fit_process(data, 1, 1).learner)

    def arrays(record):
        for name, value in record.items():
            if isinstance(value, dict):
                yield from [(record, name)] if "shape" in value else arrays(value)

    for record, name in [*arrays(fields), *arrays(fields["posteriors"][0])]:
        sound = record[name]
        record[name] = pack(np.ones(np.add(sound["shape"], 1)))
        with pytest.raises(ValueError, match="process"):
            learner_from(read(StoredProcess, fields), data)
        record[name] = sound
