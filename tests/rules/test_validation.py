"""Held-out forecasts, groups, row weights, and categories with many levels."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.metrics import log_loss, mean_squared_error, r2_score

from ftree_cli.data import Predictor
from ftree_cli.errors import FtreeError
from ftree_cli.forecasts.validation import held_out_scores
from ftree_cli.models.rule_borrowing import borrowed_trees
from ftree_cli.models.rule_fitting import fit_rules
from ftree_cli.models.tree_fitting import TreeOptions, fit_trees
from ftree_cli.rules.categories import has_level_effect
from ftree_cli.rules.proposals import at_most
from ftree_cli.rules.settings import RuleSettings
from ftree_cli.rules.targets import encode
from ftree_cli.sampling import Fold, Sampler
from ftree_cli.trees.criteria import Criterion
from tests.rules.examples import dataset, fitted

CREWS = Predictor("crew", "category", tuple(f"c{level}" for level in range(60)))


@pytest.mark.parametrize("outcome", ["number", "class", "classes", "count", "curve"])
@pytest.mark.parametrize("select", ["search", "lasso", "relaxed", "forward"])
def test_held_out_and_refitted_forecasts_have_the_errors_of_new_rows(outcome, select):
    x, y = make_friedman1(3600, n_features=5, noise=2, random_state=0)
    y, family = {
        "number": (y, None),
        "class": (y > 14, None),
        "classes": (np.digitize(y, [12, 17]), "multinomial"),
        "count": (np.round(np.abs(y)), "poisson"),
        "curve": (100 + np.outer(y, np.arange(12)), None),
    }[outcome]
    fitting = fit_rules(dataset(x[:600], y[:600]), RuleSettings(select=select, max_terms=15), family)
    truth = np.eye(int(y.max()) + 1)[y.astype(int)] if "class" in outcome else y.reshape(len(y), -1)
    np.testing.assert_array_equal(fitting.data.outcomes(), truth[:600])
    actual = mean_squared_error(truth[600:], fitting.learner.predict(x[600:], 1))
    rows, forecasts = fitting.held_out(1)
    assert rows.tolist() == list(range(600))
    assert mean_squared_error(truth[:600], forecasts) == pytest.approx(actual, rel=0.25)
    folds = Sampler.of(fitting.data.predictors).folds(3, np.random.default_rng(0))
    refitted = np.vstack(fitting.predict_folds(folds, 1))
    expected = truth[np.concatenate([fold.held_out for fold in folds])]
    assert mean_squared_error(expected, refitted) == pytest.approx(actual, rel=0.3)


def test_a_refit_knows_nothing_of_the_range_of_later_rows():
    x = np.arange(200.0)[:, None]
    fitting, folds = fit_rules(dataset(x, x), RuleSettings()), [Fold(np.arange(100), np.arange(100, 200))] * 2
    forecasts = fitting.predict_folds(folds, 1)
    np.testing.assert_allclose(forecasts, 98, atol=3)
    np.testing.assert_array_equal(fitting.predict_folds(folds, 2), forecasts)


@pytest.mark.parametrize("kind", ["single", "bagging"])
def test_given_trees_do_not_flatter_the_rows_that_they_saw(kind):
    rng = np.random.default_rng(0)
    x = np.c_[rng.random((200, 10)), rng.integers(3, size=200)]
    x[::7, 1::9] = np.nan
    columns = (*(Predictor(f"x{index}") for index in range(10)), Predictor("zone", "category", tuple("abc")))
    data = dataset(x, rng.normal(size=200), columns=columns)
    trees = fit_trees(data, TreeOptions(Criterion("sse"), kind, 100, min_bucket=3), 1).learner
    data = data.take(rng.permutation(200)[:190])
    given = borrowed_trees(trees, data, 3, "model.json", 1)

    def held_out_r2(given_trees):
        fitting = fit_rules(data, RuleSettings(), None, given_trees)
        return r2_score(data.outcomes(), fitting.held_out(1).forecasts)

    assert held_out_r2(given) < 0.02 < held_out_r2(lambda rows: trees.forest) - 0.03


@pytest.mark.parametrize("change", ["sorted", "rounded", "rounded and sorted", "rounded with its outcome"])
def test_given_trees_know_their_rows_in_a_changed_table(change):
    rng = np.random.default_rng(0)
    x = rng.integers(3, size=(200, 4)) if change == "sorted" else rng.random((200, 4))
    y = rng.normal(size=200)
    trees = fit_trees(dataset(x, y), TreeOptions(Criterion("sse"), "bagging", 3), 1).learner
    order = np.argsort(y) if "sorted" in change else np.arange(200)
    changed = dataset(x[order].round(3), y[order].round(3) if "outcome" in change else y[order])
    grown, expected = (
        borrowed_trees(trees, data, 3, "model.json", 1)(rows)
        for data, rows in ((changed, np.arange(0, 200, 2)), (dataset(x, y), order[::2]))
    )
    assert grown.nodes.tobytes() == expected.nodes.tobytes() != trees.forest.nodes.tobytes()


@pytest.mark.parametrize("family", ["poisson", "tweedie"])
def test_a_single_claim_earns_no_rule(family):
    x = np.random.default_rng(0).normal(size=(300, 1))
    assert not fitted(dataset(x, 1e6 * (np.arange(300) == 5)), family).terms


def test_rare_claims_are_validated_on_all_their_rows():
    rng = np.random.default_rng(0)
    data = dataset(rng.integers(2, size=(6000, 1)), rng.poisson(0.03, 6000))
    assert len(fit_rules(data, RuleSettings(terms="linear"), "poisson").held_out(1).rows) == 6000


def test_hazards_are_relative_to_the_average_row_in_every_fold():
    rng = np.random.default_rng(0)
    x, weights = rng.random((500, 2)), rng.uniform(1, 3, 500)
    data = dataset(x, rng.exponential(np.exp(-3 * x[:, 0] - (x[:, 1] > 0.5))), weights=weights)
    data = replace(data, responses=(replace(data.responses[0], events=rng.random(500) < 0.8),))
    fitting = fit_rules(data, RuleSettings(), "cox")
    assert weights @ np.log(fitting.learner.predict(x, 1)[:, 0]) == pytest.approx(0, abs=1e-6)
    assert np.log(fitting.held_out(1).forecasts).mean() == pytest.approx(0, abs=0.05)


def test_a_fold_that_holds_out_all_rows_of_the_given_trees_has_no_rules():
    x = np.arange(100.0)[:, None]
    data = dataset(x, 5 * (x > 74))
    trees = fit_trees(data.take(np.arange(50, 100)), TreeOptions(Criterion("sse")), 1).learner
    given = borrowed_trees(trees, data, 3, "model.json", 1)
    fitting = fit_rules(data, RuleSettings(), None, given)
    assert fitting.learner.terms[0].text(data.schema.columns) == "x0 >= 75"
    np.testing.assert_allclose(
        fitting.predict_folds([Fold(np.arange(50), np.arange(50, 100))], 1), 0, atol=1e-9
    )


def visits(patients, rng):
    """Eight per patient, whose own risk no predictor explains."""
    x = np.c_[rng.normal(size=(patients, 4)).repeat(8, axis=0), rng.normal(size=8 * patients)]
    log_odds = x[:, 0] + 0.7 * x[:, 4] + 2 * rng.normal(size=patients).repeat(8)
    return x, rng.logistic(size=len(x)) < log_odds


def test_the_held_out_log_loss_is_that_of_new_patients():
    rng, ratios = np.random.default_rng(0), []
    for _ in range(4):
        (x, y), (new_x, new_y) = visits(150, rng), visits(1000, rng)
        fitting = fit_rules(dataset(x, y, groups=np.arange(150).repeat(8)), RuleSettings())
        assert len(fitting.learner.terms) <= 15
        actual = log_loss(new_y, fitting.learner.predict(new_x, 1))
        ratios.append(log_loss(y, fitting.held_out(1).forecasts) / actual)
    assert np.mean(ratios) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("groups", [2, 3, 4])
@pytest.mark.parametrize("select", ["auto", "skope"])
def test_a_few_groups_are_enough(groups, select):
    x = np.random.default_rng(0).integers(0, 10, (400, 3))
    y = (x[:, 0] > 4) & (x[:, 1] > 2)
    model = fitted(dataset(x, y, groups=np.arange(400) % groups), select=select)
    assert (model.predict(1.0 * x, 1).argmax(axis=1) == y).all()


def test_one_group_is_refused():
    with pytest.raises(FtreeError, match="one group"):
        fitted(dataset(np.arange(20)[:, None], np.arange(20), groups=np.zeros(20, int)))


def test_a_cap_on_rows_keeps_groups_whole_unless_few_would_be_left():
    rows, rng = np.arange(12_000), np.random.default_rng(0)
    assert set(np.bincount(at_most(6000, rows, Sampler(rows // 3, 4000), rng) // 3)) == {0, 3}
    np.testing.assert_allclose(
        np.bincount(at_most(6000, rows, Sampler(rows % 4, 4), rng) % 4), 1500, rtol=0.1
    )


@pytest.mark.parametrize("outcome", ["number", "class", "skope", "count", "gaps"])
def test_heavy_rows_decide_the_fit_on_any_scale(outcome):
    rng = np.random.default_rng(0)
    x, is_heavy = rng.integers(0, 10, (600, 3)), np.arange(600) % 3 == 0
    wanted = (x[:, 0] > 4) & (x[:, 1] > 2)
    y = np.where(is_heavy, wanted, x[:, 2] > 4) + (0 if outcome in ("class", "skope") else 2)
    if outcome == "gaps":
        y = np.where(rng.random((600, 12)) < 0.2, np.nan, np.outer(y, np.arange(12)))
    weights = np.where(is_heavy, 1000.0, 1.0) * rng.uniform(1, 2, 600)
    family, select = "poisson" if outcome == "count" else None, "skope" if outcome == "skope" else "auto"
    fittings = [
        fit_rules(dataset(x, y, weights=scale * weights), RuleSettings(1, select=select), family)
        for scale in (1, 1e-200, 3e200)
    ]
    model = fittings[0].learner
    assert [term.text(model.schema.columns) for term in model.terms] == ["x0 >= 5 & x1 >= 3"]
    assert model.means[0] == pytest.approx(np.average(wanted, weights=weights))
    (found,) = held_out_scores(fittings[0], *fittings[0].held_out(1)).values()
    assert found.get("accuracy", 1) > 0.99 and found.get("r2", 1) > 0.9
    for other in fittings[1:]:
        np.testing.assert_allclose(other.learner.effects, model.effects, atol=1e-4)


def test_term_statistics_and_importance_are_weighted():
    x, y = make_friedman1(300, noise=1, random_state=0)
    copies = np.random.default_rng(0).integers(1, 6, 300)
    model, repeated = fitted(dataset(x, y, weights=1.0 * copies)), x.repeat(copies, axis=0)
    values = model.term_values(repeated)
    np.testing.assert_allclose(model.means, values.mean(axis=1))
    np.testing.assert_allclose(model.deviations, values.std(axis=1))
    np.testing.assert_allclose(model.term_importance(), (model.effects * values).std(axis=1))
    assert model.predict(repeated, 1).mean() == pytest.approx(np.average(y, weights=copies))


def test_weighted_curves_are_encoded_as_repeated_ones():
    rng = np.random.default_rng(0)
    curves, copies = rng.normal(size=(80, 12)).cumsum(axis=1), rng.integers(1, 6, 80)
    data = dataset(np.zeros((80, 1)), curves)
    found = encode(data, "gaussian", RuleSettings(), copies / copies.mean())
    expected = encode(data.take(np.arange(80).repeat(copies)), "gaussian", RuleSettings(), None)
    np.testing.assert_allclose(found.basis, expected.basis, atol=1e-8)
    np.testing.assert_allclose(found.offset, expected.offset, atol=1e-8)


def with_crews(seed, effect):
    """A model of 600 rows, and its R2 on new rows with and without the crews."""
    rng = np.random.default_rng(seed)
    x = np.c_[rng.random((2600, 2)), rng.integers(60, size=2600)]
    skill = rng.normal(size=60)[x[:, 2].astype(int)]
    y = 4 * (x[:, 0] > 0.5) + 3 * x[:, 1] + effect(skill, x) + rng.normal(0, 2, 2600)
    model = fitted(dataset(x[:600], y[:600], columns=(Predictor("a"), Predictor("b"), CREWS)))
    blind = fitted(dataset(x[:600, :2], y[:600]))
    return model, *(r2_score(y[600:], each.predict(x[600:], 1)) for each in (model, blind))


@pytest.mark.parametrize("seed", range(3))
def test_a_category_of_noise_is_left_out_with_its_levels(seed):
    model, r2, blind_r2 = with_crews(seed, lambda skill, x: 0)
    assert r2 > blind_r2 - 0.01 and model.used_predictors == [0, 1]
    assert model.schema.columns[2] == Predictor("crew", "category", ())


@pytest.mark.parametrize("effect", [lambda skill, x: 2 * skill, lambda skill, x: 8 * skill * (x[:, 1] - 0.5)])
def test_a_category_that_sets_the_level_or_a_slope_is_found(effect):
    model, r2, blind_r2 = with_crews(0, effect)
    assert r2 > blind_r2 + 0.1 and model.schema.columns[2] == CREWS


@pytest.mark.parametrize("size", [1, 5])
def test_noise_seldom_passes_for_an_effect_even_when_groups_share_it(size):
    rng, sampler = np.random.default_rng(0), Sampler(np.arange(200).repeat(size), 200)
    draws = ((1.0 * rng.integers(20, size=200), rng.normal(size=(1, 200))) for _ in range(500))
    passes = [
        has_level_effect(codes.repeat(size), y.repeat(size, axis=1), None, sampler) for codes, y in draws
    ]
    assert np.mean(passes) < 0.02
