"""Importance, partial dependence and H of tree models, against their definitions."""

import numpy as np
import pytest

from ftree_cli.forecasts.effects import dependence, interaction_strengths
from ftree_cli.models.tree_importance import tree_importance
from ftree_cli.trees.nodes import LEAF
from tests.reference import best_gains, cost_function, dataset, fit, mixed_data, tree_prediction

FOREST = {"type": "randomforest", "trees": 6, "mtry": 2, "min_bucket": 3}


def exhaustive_sensitivity(model, cost):
    cost = cost_function(cost, model.data.responses[0])
    nodes = [
        tree.members_of(node)
        for tree in model.forest.trees()
        for node in np.flatnonzero(tree.nodes["predictor"] != LEAF)
    ]
    gains = [
        best_gains(model.data.predictors, rows, cost, model.settings.min_bucket) / len(rows) for rows in nodes
    ]
    return np.clip(gains, 0, None).mean(axis=0)


@pytest.mark.parametrize("cost", ["l2square", "wss"])
@pytest.mark.parametrize("settings", [{}, {"type": "bagging", "trees": 3, "min_bucket": 5}])
def test_sensitivity_counts_every_predictor_at_every_node(cost, settings):
    model = fit(mixed_data(0), cost, **settings)
    found = tree_importance(model, "sensitivity", False, 0, 1).values
    np.testing.assert_allclose(found, exhaustive_sensitivity(model, cost), rtol=1e-5)


def test_a_forest_estimates_sensitivity_from_the_predictors_it_drew():
    model = fit(mixed_data(0), **FOREST | {"trees": 150, "min_bucket": 12})
    np.testing.assert_allclose(model.sensitivity, exhaustive_sensitivity(model, "l2square"), rtol=0.2)


@pytest.mark.parametrize("gaps", [0.0, 0.3])
@pytest.mark.parametrize(("method", "settings"), [("sensitivity", {}), ("gain", {}), ("gain", FOREST)])
def test_importance_by_time_adds_up_to_the_whole(method, settings, gaps):
    model = fit(mixed_data(1, gaps=gaps), **settings)
    whole, by_time = (tree_importance(model, method, by_time, 0, 2).values for by_time in (False, True))
    np.testing.assert_allclose(by_time.sum(axis=1), whole)


@pytest.mark.parametrize("gaps", [0.0, 0.3])
def test_permutation_is_the_rise_in_out_of_bag_error(gaps):
    data = mixed_data(2, gaps=gaps)
    model, x, y = fit(data, **FOREST), data.predictors.values, data.outcomes()
    (curves,) = model.completed.responses
    rises = np.full((4, 60, 6, 5), np.nan)
    for number, tree in enumerate(model.forest.trees()):
        left_out = np.setdiff1d(np.arange(60), tree.members)
        for row, donor in zip(
            left_out, np.random.default_rng([9, number]).permutation(left_out), strict=True
        ):
            usual = (y[row] - tree_prediction(tree, curves, x[row])) ** 2
            for j in range(4):
                altered = np.where(np.arange(4) == j, x[donor], x[row])
                rises[j, row, number] = (y[row] - tree_prediction(tree, curves, altered)) ** 2 - usual
    np.testing.assert_allclose(
        tree_importance(model, None, True, 9, 2).values, np.nanmean(rises, axis=(1, 2))
    )
    votes = (~np.isnan(rises[0, :, :, 0])).sum(axis=1)
    by_row = (np.trapezoid(np.nansum(rises, axis=2)) / 4)[:, votes > 0] / votes[votes > 0]
    found = tree_importance(model, None, False, 9, 2)
    np.testing.assert_allclose(found.values, by_row.mean(axis=1))
    np.testing.assert_allclose(found.standard_error, by_row.std(axis=1, ddof=1) / np.sqrt(by_row.shape[1]))


def brute_dependence(model, background, of, point):
    altered = background.copy()
    altered[:, of] = point
    return model.predict(altered, 1).mean(axis=0)


@pytest.mark.parametrize("of", [[0], [2], [3], [3, 1]])
def test_partial_dependence_equals_the_brute_force_average(of):
    model = fit(mixed_data(3, gaps=0.2), **FOREST, shrink=3.0, stretch=1.1)
    background = mixed_data(4).predictors.values
    found = dependence(model, mixed_data(4).predictors, of, 6, 2)
    for place in np.ndindex(found.values.shape[:-1]):
        point = [axis[k] for axis, k in zip(found.axes, place, strict=True)]
        np.testing.assert_allclose(
            found.values[place], brute_dependence(model, background, of, point), atol=1e-12
        )


@pytest.mark.parametrize("depth", [0, 1])
def test_h_is_zero_for_a_constant_or_additive_model(depth):
    model = fit(mixed_data(5), **FOREST | {"trees": 30, "mtry": 1}, max_depth=depth)
    assert {h for *_, h in interaction_strengths(model, model.data.predictors.values, 1)} == {0.0}


def test_h_follows_friedman_and_popescu():
    x = np.random.default_rng(0).uniform(-1, 1, (300, 3))
    model, sample = fit(dataset(x, (4 * x[:, :1] * x[:, 1:2] + x[:, 2:])), **FOREST), x[:40]

    def centred(of):
        values = np.array([brute_dependence(model, sample, of, row[of]) for row in sample])
        return values - values.mean(axis=0)

    found = {frozenset(names): h for *names, h in interaction_strengths(model, sample, 1)}
    whole, pair = centred([0, 1, 2]), centred([0, 1])
    norm = np.linalg.norm
    assert found[frozenset(["x0", "x1"])] == pytest.approx(
        norm(pair - centred([0]) - centred([1])) / norm(pair)
    )
    assert found[frozenset(["x2", None])] == pytest.approx(norm(whole - pair - centred([2])) / norm(whole))
