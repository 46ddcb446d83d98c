"""Whole fits: what they find, and that the finished terms are the ones that were fitted."""

import copy
import itertools
import json

import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.metrics import r2_score

from ftree_cli.data import Predictor
from ftree_cli.errors import FtreeError, UsageError
from ftree_cli.models.rule_fitting import fit_rules
from ftree_cli.rules.bitsets import unpack
from ftree_cli.rules.losses import Loss
from ftree_cli.rules.proposals import proposed_pool
from ftree_cli.rules.settings import RuleSettings
from ftree_cli.rules.terms import term_values
from ftree_cli.rules.training import Rows, TrainingSet
from ftree_cli.store.model_file import DAMAGE
from ftree_cli.store.rule_codec import fields_of, learner_from
from tests.rules.examples import dataset, fitted


@pytest.fixture(scope="module")
def mixed():
    """Every kind of predictor, most with gaps."""
    rng, rows = np.random.default_rng(0), 500
    columns = (
        Predictor("depth"),
        Predictor("zone", "category", tuple("abcdefghijklmn")),
        Predictor("grade", "ordered", ("low", "mid", "high")),
        Predictor("spud", "date"),
        Predictor("tiny"),
    )
    dates = 1.5e9 + 86_400 * rng.integers(2000, size=rows)
    x = np.c_[
        rng.normal(size=rows),
        rng.integers(14, size=rows),
        rng.integers(3, size=rows),
        dates,
        rng.random(rows),
    ]
    y = 2 * x[:, 0] + 3 * (x[:, 1] % 3 == 0) * (x[:, 2] > 0) + dates / 3e7 + np.sin(9 * x[:, 4])
    x[:, 4] *= 1e-9
    x[:, :3][rng.random((rows, 3)) < 0.1] = np.nan
    return dataset(x, y + 4 * np.isnan(x[:, 0]) + rng.normal(0, 0.2, rows), columns=columns)


@pytest.fixture(scope="module")
def mixed_model(mixed):
    return fitted(mixed)


@pytest.mark.parametrize("terms", ["both", "linear"])
def test_every_candidates_conditions_select_its_rows(mixed, terms):
    training = TrainingSet(mixed.predictors, Loss(mixed.outcomes().T.copy()), RuleSettings(terms=terms))
    pool = proposed_pool(Rows(training, np.arange(500)), np.random.default_rng(0))[0]
    flags = unpack(pool.design.bits, 500)
    assert len(np.unique(flags ^ flags[:, :1], axis=0)) == len(flags) >= 16
    assert 0 < flags.sum(axis=1).min() <= flags.sum(axis=1).max() < 500
    for index, expected in enumerate(flags):
        rule = training.writer.rule(pool.candidates, index)
        assert (term_values(rule, mixed.predictors.values.T) == expected).all()
        assert not any(each.missing for each in rule.conditions if each.predictor > 2)


def test_the_model_is_in_the_users_units(mixed, mixed_model):
    values = mixed_model.term_values(mixed.predictors.values)
    np.testing.assert_allclose(mixed_model.means, values.mean(axis=1))
    np.testing.assert_allclose(mixed_model.deviations, values.std(axis=1))
    predicted = mixed_model.predict(mixed.predictors.values, 1)
    assert predicted.mean() == pytest.approx(mixed.outcomes().mean())
    assert r2_score(mixed.outcomes(), predicted) > 0.9


@pytest.mark.parametrize("of", [[0], [1], [3, 0], [0, 1, 2, 4]])
def test_partial_dependence_equals_the_plain_average(mixed, mixed_model, of):
    background, points = mixed.predictors.values[:80], mixed.predictors.values[100:120]
    for point, found in zip(points, mixed_model.partial_dependence(background, of, points, 1), strict=True):
        rows = background.copy()
        rows[:, of] = point[of]
        np.testing.assert_allclose(found, mixed_model.predict(rows, 1).mean(axis=0))


def test_importance_follows_its_definition(mixed, mixed_model):
    rows = mixed.predictors.values
    whole, local = np.zeros(5), np.zeros((500, 5))
    for term, (weight,) in zip(mixed_model.terms, mixed_model.effects, strict=True):
        contributions = weight * term_values(term, rows.T) / len(term.predictors)
        whole[term.predictors] += contributions.std()
        local[:, term.predictors] += np.abs(contributions - contributions.mean())[:, None]
    np.testing.assert_allclose(mixed_model.importance(None), whole)
    np.testing.assert_allclose(mixed_model.local_importance(rows), local, atol=1e-9)
    np.testing.assert_allclose(mixed_model.importance(rows[:7]), local[:7].mean(axis=0))


def test_the_model_survives_json_and_does_not_depend_on_threads(mixed, mixed_model):
    text = json.dumps(fields_of(mixed_model), allow_nan=False)
    loaded, rows = learner_from(json.loads(text), mixed.schema, ()), mixed.predictors.values
    assert (loaded.predict(rows, 1) == mixed_model.predict(rows, 1)).all()
    assert json.dumps(fields_of(loaded)) == text
    assert json.dumps(fields_of(fit_rules(mixed, RuleSettings(), jobs=3).learner)) == text


def test_a_damaged_document_is_refused_or_still_works(mixed):
    document, refusals = fields_of(fitted(mixed, max_terms=6)), 0

    def places(node):
        for key in node if isinstance(node, dict) else range(len(node)):
            yield (key,)
            if isinstance(node[key], dict | list):
                yield from ((key, *rest) for rest in places(node[key]))

    for place, junk in itertools.product(places(document), [None, "x", -1, [], {}, [[1]], 1e300, True]):
        node = damaged = copy.deepcopy(document)
        for key in place[:-1]:
            node = node[key]
        node[place[-1]] = junk
        try:
            model = learner_from(damaged, mixed.schema, ())
        except DAMAGE:
            refusals += 1
        else:
            assert np.isfinite(model.predict(mixed.predictors.values[:5], 1)).all()
            assert all(term.text(mixed.schema.columns) for term in model.terms)
    assert refusals > 300


@pytest.mark.parametrize(("max_terms", "least"), [(200, 0.945), (None, 0.94), (10, 0.9)])
def test_friedman_1_is_fitted_well_and_validated_honestly(max_terms, least):
    x, y = make_friedman1(7000, noise=1, random_state=0)
    fitting = fit_rules(dataset(x[:2000], y[:2000]), RuleSettings(max_terms=max_terms))
    held_out = r2_score(y[2000:], fitting.learner.predict(x[2000:], 1))
    assert held_out > least
    assert r2_score(y[:2000], fitting.held_out(1).forecasts) == pytest.approx(held_out, abs=0.015)


@pytest.mark.parametrize("select", ["search", "lasso", "relaxed", "forward"])
def test_each_selector_uses_most_of_a_budget(mixed, select):
    model = fitted(mixed, select=select, max_terms=8)
    assert 6 <= len(model.terms) <= 8 and model.settings["selected_by"] == select


def test_noise_earns_few_terms():
    rng = np.random.default_rng(0)
    assert sum(len(fitted(dataset(rng.random((200, 8)), rng.normal(size=200))).terms) for _ in range(6)) <= 10


def test_a_count_is_multiplied_by_the_exponential_of_a_weight():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 10, (2000, 3))
    y = rng.poisson(2 * 3.0 ** ((x[:, 0] > 4) & (x[:, 1] > 2)) * np.exp(0.1 * x[:, 2]))
    model = fitted(dataset(x, y), "poisson", max_terms=2)
    assert [term.text(model.schema.columns) for term in model.terms] == [
        "x0 >= 5 & x1 >= 3",
        "clip(x2, 0, 9)",
    ]
    np.testing.assert_allclose(np.exp(model.effects[:, 0]), [3, np.exp(0.1)], rtol=0.04)


def test_class_probabilities_are_calibrated():
    chances = np.array([[0.6, 0.3, 0.1], [0.1, 0.2, 0.7]])
    y = np.concatenate([np.repeat([1, 2, 3], (600 * row).astype(int)) for row in chances])
    model = fitted(dataset(np.repeat([0, 1], 600)[:, None], y), "multinomial")
    assert model.schema.grids["y0"].labels == ("1", "2", "3")
    np.testing.assert_allclose(model.predict(np.array([[0.0], [1.0]]), 1), chances, atol=0.02)


def test_skope_keeps_precise_unlike_rules_for_the_positive_class():
    x = np.random.default_rng(0).integers(0, 10, (1500, 4))
    y = (x[:, 0] > 6) & (x[:, 1] < 4) | (x[:, 2] > 8)
    model = fitted(dataset(x, y), select="skope", min_precision=0.9)
    assert {term.text(model.schema.columns) for term in model.terms[:2]} == {"x0 >= 7 & x1 < 4", "x2 >= 9"}
    assert (model.effects > 0).all()
    assert (model.term_values(1.0 * x) @ y / (1500 * model.means) > 0.85).all()


@pytest.mark.parametrize("select", ["search", "lasso", "forward"])
@pytest.mark.parametrize("outcome", ["number", "class", "curve"])
def test_monotone_predictors_move_the_prediction_one_way(outcome, select):
    rng = np.random.default_rng(1)
    x = rng.random((300, 3))
    y = 2 * x[:, 0] - 2 * x[:, 1] + np.sin(12 * x[:, 0]) * x[:, 2] + np.sin(9 * x[:, 1])
    y = {"number": y, "class": y > 0, "curve": np.outer(y, np.linspace(1, -0.5, 12))}[outcome]
    model = fitted(dataset(x, y), monotone={"x0": "up", "x1": "down"}, select=select)
    for predictor, sign in ((0, 1), (1, -1)):
        moved = x.copy()
        moved[:, predictor] += 0.15
        steps = (
            sign
            * (model.predict(moved, 1) - model.predict(x, 1))[:, -1 if outcome == "class" else slice(None)]
        )
        assert steps.min() >= -1e-9 and steps.max() > 0.01


def test_short_curves_neither_shrink_late_effects_nor_bias_the_level():
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 40)
    x = rng.integers(0, 10, (400, 3))
    truth = 100 - 50 * t + np.outer(x[:, 0] > 4, 30 * (t > 0.6)) + np.outer(x[:, 1], 3 * (1 - t))
    curves = truth + rng.normal(0, 1, truth.shape)
    lengths = np.where(rng.random(400) < 0.3 + 0.05 * x[:, 0], rng.integers(1, 24, 400), 40)
    curves[np.arange(40) >= lengths[:, None]] = np.nan
    np.testing.assert_allclose(fitted(dataset(x, curves)).predict(1.0 * x, 1), truth, atol=2)


def test_responses_in_small_units_are_not_drowned():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 10, (300, 3))
    large, small = 1e9 + 1e6 * np.outer(x[:, 0] > 4, np.arange(20)), 1e-6 * (x[:, 1:2] > 6)
    model = fitted(dataset(x, large, small), max_terms=2)
    predicted = model.predict(1.0 * x, 1)
    np.testing.assert_allclose(predicted[:, :20], large, atol=1e5)
    np.testing.assert_allclose(predicted[:, 20:], small, atol=1e-8)
    np.testing.assert_allclose(model.importance(None)[0], model.importance(None)[1], rtol=0.01)


@pytest.mark.parametrize("scale", [1e-150, 1e140])
def test_units_do_not_change_the_fit(scale):
    x, y = make_friedman1(200, noise=1, random_state=0)
    expected = fitted(dataset(x, y), max_terms=5).predict(x, 1)
    found = fitted(dataset(x * scale, y * scale), max_terms=5).predict(x * scale, 1)
    np.testing.assert_allclose(found / scale, expected, rtol=1e-3)


@pytest.mark.parametrize(
    ("x", "y"),
    [
        (np.arange(30.0), np.full(30, 0.1)),
        (np.ones(30), np.arange(30.0)),
        (np.full(30, np.nan), np.arange(30.0)),
    ],
)
def test_nothing_to_learn_gives_the_mean(x, y):
    model = fitted(dataset(x[:, None], y))
    assert not model.terms
    np.testing.assert_allclose(model.predict(x[:, None], 1), y.mean())
    assert model.importance(None).tolist() == [0]


@pytest.mark.parametrize("count", [3, 123_456_789])
def test_a_constant_count_gives_that_count(count):
    x = np.random.default_rng(0).random((50, 2))
    model = fitted(dataset(x, np.full(50, count)), "poisson")
    assert not model.terms
    np.testing.assert_allclose(model.predict(x, 1), count)


@pytest.mark.parametrize("y", [[0] * 39 + [1], [0] * 20 + [1] * 19 + [2], [0, 0, 1, 1, 1]])
def test_a_class_with_few_rows_keeps_a_sensible_probability(y):
    x = np.arange(1.0 * len(y))[:, None]
    chances = fitted(dataset(x, y), "multinomial" if 2 in y else None).predict(x, 1)
    np.testing.assert_allclose(chances.mean(axis=0), np.bincount(y) / len(y), atol=0.02)
    assert chances.min() > 0


@pytest.mark.parametrize(
    ("y", "family", "settings", "error", "message"),
    [
        ([1, 2, 3, 4], None, {}, FtreeError, "5 rows"),
        ([1] * 6, "binomial", {}, FtreeError, "two classes"),
        ([1, 2, 3] * 2, "binomial", {}, FtreeError, "multinomial"),
        ([1, -2, 3] * 2, "poisson", {}, FtreeError, "negative"),
        ([1, 0, 3] * 2, "gamma", {}, FtreeError, "above 0.*tweedie"),
        ([1, 0] * 3, None, {"positive": "2"}, FtreeError, "has the classes"),
        ([1, 2, 3] * 2, "gaussian", {"positive": "2"}, UsageError, "two classes"),
        ([[1, 2]] * 6, "poisson", {}, UsageError, "takes a single"),
        ([1, 2, 3] * 2, None, {"select": "skope"}, UsageError, "two classes"),
        ([1, 2, 3] * 2, None, {"monotone": {"z": "up"}}, FtreeError, "no such predictor"),
    ],
)
def test_what_cannot_be_fitted_is_explained(y, family, settings, error, message):
    with pytest.raises(error, match=message):
        fitted(dataset(np.arange(len(y))[:, None], y), family, **settings)


def test_a_lone_row_of_one_of_two_classes_is_not_memorised():
    x = np.random.default_rng(0).normal(size=(200, 3))
    assert not fitted(dataset(x, 1.0 * (np.arange(200) == 7)), None).terms
