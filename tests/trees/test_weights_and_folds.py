"""Weights, groups, folds, and categories of many levels."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from ftree_cli.errors import FtreeError
from ftree_cli.sampling import Fold
from ftree_cli.trees.criteria import Criterion
from ftree_cli.trees.nodes import LEAF
from tests.reference import best_gains, dataset, fit, fitting, mixed_data


def with_rows(data, **facts):
    return replace(data, predictors=replace(data.predictors, **facts))


@pytest.mark.parametrize(("points", "gaps"), [(1, 0.0), (5, 0.0), (5, 0.3)])
def test_trees_with_weights_of_many_magnitudes_equal_an_exhaustive_search(points, gaps):
    weights = 10 ** np.random.default_rng(0).uniform(-4, 4, 60)
    data = with_rows(mixed_data(1, points=points, gaps=gaps), weights=weights)
    model = fit(data, type="bagging", trees=2, min_bucket=3)
    y = model.completed.outcomes()
    np.testing.assert_allclose(model.weights, weights / weights.mean(), atol=1e-12)

    def cost(rows):
        w, values = model.weights[rows, None] * ~np.isnan(y[rows]), np.nan_to_num(y[rows])
        return (w * (values - (w * values).sum(axis=0) / np.maximum(w.sum(axis=0), 1e-300)) ** 2).sum()

    for tree in model.forest.trees():
        for node in np.flatnonzero(tree.nodes["predictor"] != LEAF):
            rows = tree.members_of(node).astype(int)
            best = best_gains(data.predictors, rows, cost, 3).max()
            assert tree.gains()[node] == pytest.approx(best, abs=1e-9 * cost(rows))


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_a_weighted_tree_agrees_with_scikit_learn(scale):
    rng = np.random.default_rng(0)
    x, y, weights = rng.integers(0, 500, (200, 3)).astype(float), rng.normal(size=(200, 2)), rng.random(200)
    model = fit(with_rows(dataset(x, y), weights=scale * weights), cp=0.0)
    peer = DecisionTreeRegressor(min_samples_split=20, min_samples_leaf=7).fit(x, y, weights)
    np.testing.assert_allclose(model.predict(x, 1), peer.predict(x), atol=1e-10)


def test_a_custom_cost_refuses_weights():
    with pytest.raises(FtreeError, match="custom cost"):
        fit(with_rows(mixed_data(0), weights=np.arange(1.0, 61)), Criterion("custom", function=np.var))


@pytest.mark.parametrize("settings", [{}, {"cp": "auto"}, {"type": "randomforest", "trees": 30}])
def test_groups_are_held_out_together(settings):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(40), 10)
    data = dataset(rng.random((40, 2))[groups], rng.normal(size=(40, 3))[groups])
    rows, forecasts = fitting(with_rows(data, groups=groups), **settings).held_out(1)
    assert np.mean((forecasts - data.outcomes()[rows]) ** 2) > 0.9 * data.outcomes().var(axis=0).mean()
    assert not len(fitting(with_rows(data, groups=0 * groups), **settings).held_out(1).rows)


@pytest.mark.parametrize("cost", ["sse", "mahalanobis"])
@pytest.mark.parametrize("settings", [{}, {"type": "bagging", "trees": 5, "min_bucket": 5, "stretch": 1.2}])
def test_held_out_curves_do_not_reach_a_folds_forecasts(cost, settings):
    data, fold = mixed_data(0, rows=90, points=20), Fold(np.arange(60), np.arange(60, 90))
    y = data.outcomes().copy()
    y[60:] = 50 - 3 * y[60:, ::-1]
    altered = dataset(data.predictors.values, y, levels={3: 4})
    first, second = (fitting(d, cost, **settings).predict_folds([fold], 1)[0] for d in (data, altered))
    np.testing.assert_allclose(first, second, atol=1e-9)


def test_many_levels_without_an_effect_part_only_the_best_single_level():
    rng = np.random.default_rng(0)
    level, groups = rng.integers(0, 40, 300), np.repeat(np.arange(300), 3)
    data = dataset(level[groups, None], rng.normal(size=(300, 3))[groups], levels={0: 40})
    (tree,) = fit(with_rows(data, groups=groups), "sse", max_depth=1, cp=0.0, min_bucket=1).forest.trees()
    y, codes = data.outcomes() * np.sqrt([0.5, 1, 0.5]), level[groups]
    costs = [sum(y[s].var(axis=0).sum() * s.sum() for s in (codes == k, codes != k)) for k in range(40)]
    assert tree.levels_of(tree.nodes[0]).tolist() == [np.argmin(costs)]
