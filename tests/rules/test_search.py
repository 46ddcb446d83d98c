"""The search for short lists against brute force, and the lists that it gives."""

import itertools

import numpy as np
import pytest
from sklearn.datasets import make_friedman1

from ftree_cli.conditions import roundest
from ftree_cli.data import Predictor
from ftree_cli.models.rule_fitting import fit_rules
from ftree_cli.rules.bins import Binning, binned
from ftree_cli.rules.scans import BOUND_DISCOUNT, MAJORITY_DISCOUNT, Constraints, Scan, scan_rows
from ftree_cli.rules.settings import RuleSettings
from ftree_cli.rules.span import Span, add_term, remove_term
from ftree_cli.rules.terms import Linear
from tests.rules.examples import dataset, fitted

ROWS = 200


def squared_error(terms, targets, weights):
    matrix, scaled = np.array(terms, float).T * np.sqrt(weights)[:, None], (targets * np.sqrt(weights)).T
    return np.square(scaled - matrix @ np.linalg.lstsq(matrix, scaled)[0]).sum()


def span_of(terms, targets, weights):
    span = Span.empty(targets, weights, np.full(ROWS, 1 / ROWS), np.zeros(ROWS), 10)
    assert all(add_term(span, count, 1.0 * values) for count, values in enumerate(terms))
    return span


@pytest.mark.parametrize("seed", range(3))
def test_the_span_keeps_a_least_squares_fit_as_terms_come_and_go(seed):
    rng = np.random.default_rng(seed)
    terms = [np.ones(ROWS), *rng.normal(size=(2, ROWS)), *(rng.random((4, ROWS)) < 0.3)]
    targets, weights = rng.normal(size=(2, ROWS)), rng.uniform(0.5, 2, ROWS)
    span = span_of(terms, targets, weights)
    assert not add_term(span, len(terms), terms[1] - 2.0 * terms[4])
    for place in (3, 1, 4):
        whole = squared_error(terms, targets, weights)
        without = [squared_error(terms[:k] + terms[k + 1 :], targets, weights) for k in range(len(terms))]
        assert span.squared_error() == pytest.approx(whole)
        np.testing.assert_allclose(span.removal_costs(len(terms)), np.array(without) - whole, atol=1e-9)
        remove_term(span, len(terms), place)
        del terms[place]


@pytest.mark.parametrize("seed", range(5))
def test_a_scan_finds_the_best_condition_and_the_exact_gain_of_a_range(seed):
    rng = np.random.default_rng(seed)
    x = np.where(rng.random(ROWS) < 0.1, np.nan, rng.integers(12, size=ROWS))
    terms, weights = [np.ones(ROWS), rng.normal(size=ROWS), x > 3], rng.uniform(0.5, 2, ROWS)
    targets = np.nan_to_num(np.clip(x, 2, 8), nan=5) + rng.normal(size=(1, ROWS))
    binning, span = Binning.of(Predictor("x"), np.sort(x[~np.isnan(x)])), span_of(terms, targets, weights)
    whole = Linear(0, 0.0, 11.0, 5.0, True)
    bins, limits = binned(x[None], [binning], {0: whole}), Constraints(10.0, 0.0, np.zeros(1, int), True)
    scan = Scan.of(bins, span)

    def gain(values):
        return squared_error(terms, targets, weights) - squared_error([*terms, values], targets, weights)

    for within in (rng.random(ROWS) < 0.6, np.ones(ROWS, bool)):
        scan_rows(bins, span, len(terms), within, 0, np.full(1, np.inf), 1, bool(within.all()), limits, scan)
        sides = [side for cut in range(13) for side in (x < cut, x >= cut)]
        rules = [within & (side | gaps & np.isnan(x)) for side in sides for gaps in (False, True)]
        allowed = [rule for rule in rules if 10 <= rule.sum() <= ROWS - 10 and (rule != within).any()]
        best = max(gain(rule) * (MAJORITY_DISCOUNT if rule.mean() > 0.5 else 1) for rule in allowed)
        assert scan.conditions[0]["gain"] == pytest.approx(best)
    found, low, high = scan.ranges[0].item()
    values = whole.clipped(*binning.knots[[low, high]]).factor(0, x)
    assert found == pytest.approx(gain(values) * BOUND_DISCOUNT ** ((low > 0) + (high < binning.size)))


@pytest.mark.parametrize("scale", [1e-7, 1, 3e9])
def test_every_bin_starts_at_a_round_number_between_two_values(scale):
    known = np.sort(scale * np.random.default_rng(0).normal(size=40))
    cuts = Binning.of(Predictor("x"), known).knots[1:-1]
    assert (known[:-1] < cuts).all() and (cuts <= known[1:]).all()
    plainest = [roundest(low, high, Predictor("x")) for low, high in itertools.pairwise(known)]
    assert sum(len(repr(cut)) for cut in cuts.tolist()) <= 1.05 * sum(len(repr(cut)) for cut in plainest)


def test_two_seeds_give_much_the_same_short_list():
    data = dataset(*make_friedman1(1500, noise=1, random_state=0))
    models = [fitted(data, max_terms=10, seed=seed) for seed in (1, 2)]
    first, second = ([(each.kind, *each.predictors) for each in model.terms] for model in models)
    assert sum(min(first.count(term), second.count(term)) for term in set(first)) >= 7
    assert models[0].stabilities[:4].min() >= 0.8


def test_a_list_does_not_mix_a_predictor_with_its_copy_in_other_units():
    x, y = make_friedman1(1000, n_features=5, noise=1, random_state=0)
    model = fitted(dataset(np.c_[x, (17 * x).round(2)], y), max_terms=10)
    assert model.used_predictors == [0, 1, 2, 3, 4]


def test_stability_tells_a_real_rule_from_those_that_fit_noise():
    rng = np.random.default_rng(0)
    x = rng.random((6000, 6))
    model = fitted(dataset(x, 3 * (x[:, 0] > 0.7) + rng.normal(size=6000)), max_terms=1)
    assert model.stabilities.tolist() == [1]
    weak = fitted(dataset(*make_friedman1(200, noise=3, random_state=0)), select="lasso", max_terms=200)
    assert weak.stabilities[0] == 1 and weak.stabilities.min() <= 0.4


def test_the_default_is_shorter_than_the_best_and_nearly_as_good():
    x, y = make_friedman1(6000, noise=1, random_state=0)
    short, best = (fitted(dataset(x[:2000], y[:2000]), max_terms=limit) for limit in (None, 500))
    errors = [np.square(model.predict(x[2000:], 1)[:, 0] - y[2000:]).mean() for model in (short, best)]
    assert len(short.terms) <= 30 < len(best.terms) and errors[0] - errors[1] < 0.01 * y.var()


@pytest.mark.parametrize("select", ["auto", "lasso", "forward"])
@pytest.mark.parametrize(("share", "least"), [(None, 10), (0.1, 40)])
def test_no_rule_rests_on_a_few_outliers(select, share, least):
    rng = np.random.default_rng(0)
    x = rng.random((400, 3))
    y = 4 * (x[:, 1] > 0.5) + 30 * (x[:, 0] > np.sort(x[:, 0])[-4]) + rng.normal(size=400)
    model = fitted(dataset(x, y), terms="rules", select=select, min_support=share, max_terms=20)
    assert len(model.terms) and least <= round(400 * np.minimum(model.means, 1 - model.means).min())


@pytest.mark.parametrize(("rows", "noise"), [(500, 0.1), (3000, 0.3)])
def test_a_sharp_step_between_round_numbers_takes_one_rule(rows, noise):
    rng = np.random.default_rng(0)
    x = rng.random((rows, 5))
    truth = 3.0 * (x[:, 0] > 0.537) * (x[:, 1] < 0.713) + 2 * (x[:, 2] > 0.2861)
    model = fitted(dataset(x, truth + rng.normal(0, noise, rows)))
    assert len(model.terms) <= 3 and np.mean(np.abs(model.predict(x, 1)[:, 0] - truth) > 0.5) < 0.004


def test_one_rule_validates_as_well_as_the_lasso_on_a_step_in_curves_with_gaps():
    rng = np.random.default_rng(4)
    x = rng.random((600, 2))
    y = 3.0 * np.outer(x[:, 0] > 0.5, np.arange(12) >= 6) + rng.normal(0, 0.3, (600, 12))
    y[150:, 6:] = np.nan
    trials = fit_rules(dataset(x, y), RuleSettings()).trials
    of_lasso = min(trial.error for trial in trials if trial.parameters.selector == "lasso")
    assert min(trial.error for trial in trials if trial.size == 1) < 1.02 * of_lasso


def test_a_rare_class_may_have_a_smaller_rule():
    x = np.random.default_rng(0).integers(0, 15, (4000, 2))
    model = fitted(dataset(x, (x[:, 0] == 14) & (x[:, 1] == 0)))
    assert model.terms[0].text(model.schema.columns) == "x0 >= 14 & x1 < 1" and model.means[0] < 0.01


def test_a_rule_names_the_exception_and_its_weight_agrees_with_its_outcome():
    rng = np.random.default_rng(0)
    plan, calls = rng.random(3000) < 0.15, rng.integers(0, 10, 3000)
    left = rng.logistic(size=3000) < -3 + 2 * plan + 2.5 * (calls > 7)
    model = fitted(dataset(np.c_[plan, calls], left), terms="rules")
    assert [term.text(model.schema.columns) for term in model.terms] == ["x1 >= 8", "x0 == 1"]
    np.testing.assert_allclose(model.outcomes[:, 0], [left.mean(), left[calls > 7].mean(), left[plan].mean()])
    np.testing.assert_allclose([*model.intercept, *model.effects[:, 0]], [-3, 2.5, 2], atol=0.3)


@pytest.mark.parametrize("winsorize", [None, 0.025])
def test_a_long_tailed_trend_is_clipped_only_on_request(winsorize):
    rng = np.random.default_rng(0)
    x = rng.lognormal(size=(500, 1))
    model = fitted(dataset(x, 10 * x[:, 0] + rng.normal(size=500)), winsorize=winsorize, max_terms=1)
    top = x.max() if winsorize is None else np.quantile(x, 0.975)
    assert model.terms[0].high == pytest.approx(top, rel=0.1)


def test_a_flag_is_kept_where_lines_beat_rules():
    found = []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        x = np.c_[rng.integers(2, size=200), rng.normal(size=(200, 8))]
        y = 0.55 * x[:, 0] + 0.5 * x[:, 1:5].sum(axis=1) + rng.normal(size=200)
        found.append([0] in [term.predictors for term in fitted(dataset(x, y)).terms])
    assert sum(found) >= 7, found
