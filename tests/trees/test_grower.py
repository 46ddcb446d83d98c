"""Every node of every tree holds the split that an exhaustive float64 search finds."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from ftree_cli.trees.criteria import Criterion, squared_cost
from ftree_cli.trees.ensemble import FEWEST_PROJECTED_TREES, GrowthSetup, grow_bootstrapped, grow_single
from ftree_cli.trees.nodes import LEAF
from ftree_cli.trees.workspace import Limits
from tests.reference import best_gains, cost_function, dataset, fit, mixed_data, turns_left

COSTS = ["l2square", "sse", "mahalanobis", "l2norm", "rdist", "wss"]
SIZES = {"min_split": 8, "min_bucket": 3}


def assert_exhaustive(model, cost, tolerance=1e-10):
    predictors, settings = model.data.predictors, model.settings
    for tree in model.forest.trees():
        least = settings.cp * cost(tree.members)
        for index, node in enumerate(tree.nodes):
            rows = tree.members_of(index).astype(int)
            slack = tolerance * cost(rows) + 1e-20
            assert node["cost"] == pytest.approx(cost(rows), abs=slack)
            gains = best_gains(predictors, rows, cost, settings.min_bucket)
            if node["predictor"] == LEAF:
                assert len(set(rows)) < settings.min_split or gains.max() <= least + slack
                continue
            left, right = (tree.members_of(node["left"] + side).astype(int) for side in (0, 1))
            values = predictors.values[:, node["predictor"]]
            assert sorted(left) == sorted(row for row in rows if turns_left(tree, node, values[row]))
            assert len(set(rows)) >= settings.min_split
            assert min(len(set(left)), len(set(right))) >= settings.min_bucket
            assert cost(rows) - cost(left) - cost(right) == pytest.approx(gains.max(), abs=slack)
            assert gains.max() > least
            if model.rivals is not None:
                np.testing.assert_allclose(model.rivals["gain"][index].clip(0), gains.clip(0), atol=slack)


def awkward(data, kind):
    y = data.responses[0].values.copy()
    if kind == "ties":
        y = np.round(y / 3)
    elif kind == "offset":
        y += 1e9
    elif kind == "outliers":
        y[::17] += 1e7
    elif kind == "tiny":
        y *= 1e-9
    grid = replace(data.responses[0].grid, points=np.cumsum(np.arange(1.0, y.shape[1] + 1)))
    return replace(data, responses=(replace(data.responses[0], values=y, grid=grid),))


@pytest.mark.parametrize("kind", ["plain", "ties", "offset", "outliers", "tiny"])
@pytest.mark.parametrize("cost", COSTS)
def test_trees_equal_an_exhaustive_search(cost, kind):
    if (cost, kind) == ("mahalanobis", "outliers"):
        pytest.skip("a covariance this near to singular is shrunk")
    data = awkward(mixed_data(len(cost) + len(kind), rows=50), kind)
    reference = cost_function(cost, data.responses[0])
    assert_exhaustive(fit(data, cost, cp=0.002, **SIZES), reference)
    assert_exhaustive(fit(data, cost, type="bagging", trees=2, **SIZES), reference)


@pytest.mark.parametrize("cost", ["l2square", "sse", "rdist", "wss"])
@pytest.mark.parametrize("kind", ["plain", "ties", "offset"])
def test_trees_on_gappy_curves_equal_an_exhaustive_search_of_the_filled_ones(cost, kind):
    model = fit(awkward(mixed_data(3, rows=50, gaps=0.4), kind), cost, type="bagging", trees=2, **SIZES)
    assert_exhaustive(model, cost_function(cost, model.completed.responses[0]))


@pytest.mark.parametrize("seed", range(4))
def test_a_scalar_target_equals_an_exhaustive_search(seed):
    data = mixed_data(seed, points=1)
    model = fit(data, type="bagging", trees=2, min_split=2, min_bucket=1)
    assert_exhaustive(model, cost_function("l2square", data.responses[0]))


def test_a_custom_cost_is_searched_exhaustively():
    def spread(curves):
        return np.abs(curves - np.median(curves, axis=0)).sum()

    data = mixed_data(0, rows=40)
    model = fit(data, Criterion("custom", function=spread), type="bagging", trees=2, **SIZES)
    assert_exhaustive(model, lambda rows: spread(data.responses[0].values[rows]))


@pytest.mark.parametrize("cost", ["l2square", "l2norm"])
def test_several_responses_have_an_equal_say(cost):
    first, second = mixed_data(1, rows=40), mixed_data(2, rows=40, points=3)
    data = dataset(first.predictors.values, first.outcomes(), 1e6 * second.outcomes(), levels={3: 4})
    parts = [cost_function(cost, response) for response in data.responses]
    everyone = np.arange(40)
    assert_exhaustive(
        fit(data, cost, **SIZES), lambda rows: sum(part(rows) / part(everyone) for part in parts)
    )


def assert_screening_changes_nothing(setup):
    screened = setup.screened(trees=100)
    exact, quick = (
        each.with_costs([grown.tree for grown in grow_bootstrapped(each, range(4))], 2)
        for each in (setup, screened)
    )
    for field in ("predictor", "threshold", "missing_left", "stop"):
        np.testing.assert_array_equal(quick.nodes[field], exact.nodes[field])
    np.testing.assert_array_equal(quick.members, exact.members)
    np.testing.assert_array_equal(quick.levels, exact.levels)
    np.testing.assert_allclose(quick.nodes["cost"], exact.nodes["cost"], rtol=1e-9)


@pytest.mark.parametrize("kind", ["plain", "ties", "offset", "outliers", "tiny", "near ties"])
@pytest.mark.parametrize(
    ("rows", "points", "min_bucket"), [(300, 70, 1), (5000, 9, 7), (600, 131, 3), (90, 1100, 1)]
)
def test_screening_in_float32_changes_no_tree(kind, rows, points, min_bucket):
    data = awkward(mixed_data(5, rows, points), kind)
    y = data.outcomes()
    if kind == "near ties":  # float32 sees ties where float64 sees a winner
        y = np.round(y[:, :1] / 4) + 1e-9 * y
    limits = Limits(2, 2 * min_bucket, min_bucket, 100)
    assert_screening_changes_nothing(GrowthSetup.of(squared_cost(y), data, limits, seed=0))


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("noise", [0.0, 0.02, 3.0])
def test_a_signal_outside_the_leading_components_is_found(noise, is_weighted):
    """Twelve strong directions owe nothing to the predictors, which act along a weak thirteenth."""
    rng = np.random.default_rng(0)
    x, directions = rng.random((2500, 4)), np.linalg.qr(rng.normal(size=(160, 13)))[0].T
    scores = np.c_[rng.normal(size=(2500, 12)) * np.geomspace(30, 2, 12), 3.0 * (x[:, 0] > x[:, 1])]
    y = scores @ directions + noise * rng.normal(size=(2500, 160))
    data = dataset(x, y)
    if is_weighted:
        data = replace(data, predictors=replace(data.predictors, weights=rng.lognormal(0, 3, 2500)))
    assert_screening_changes_nothing(GrowthSetup.of(squared_cost(y), data, Limits(3, 10, 5, 100), seed=0))


def test_a_forest_on_long_curves_equals_an_exhaustive_search():
    data = mixed_data(7, rows=40, points=130)
    model = fit(data, "sse", type="bagging", trees=FEWEST_PROJECTED_TREES, **SIZES)
    assert_exhaustive(model, cost_function("sse", data.responses[0]))


@pytest.mark.parametrize("leaves", [2, 5, 13])
def test_best_first_growth_agrees_with_scikit_learn(leaves):
    rng = np.random.default_rng(leaves)
    x, y = rng.integers(0, 500, (200, 3)).astype(float), rng.normal(size=(200, 2))
    setup = GrowthSetup.of(squared_cost(y), dataset(x, y), Limits(3, 10, 5, 100, max_leaves=leaves), seed=0)
    tree = grow_single(setup).tree
    peer = DecisionTreeRegressor(max_leaf_nodes=leaves, min_samples_leaf=5).fit(x, y).apply(x)
    ours = {frozenset(tree.members_of(leaf)) for leaf in np.flatnonzero(tree.nodes["predictor"] == LEAF)}
    assert ours == {frozenset(np.flatnonzero(peer == leaf)) for leaf in set(peer)}


def test_many_levels_are_cut_along_their_first_principal_direction():
    rng = np.random.default_rng(0)
    level = rng.integers(0, 40, 600)
    y = (rng.normal(size=(40, 3)) * [3, 1, 1])[level] + rng.normal(size=(600, 3))
    means = np.array([y[level == k].mean(axis=0) for k in range(40)])
    direction = np.linalg.eigh(np.cov(means[level].T))[1][:, -1]
    data = dataset(level[:, None], y, levels={0: 40})
    along = dataset((means @ direction)[level, None], y)
    expected = best_gains(along.predictors, np.arange(600), cost_function("l2square", data.responses[0]), 7)
    assert fit(data, max_depth=1).forest.trees()[0].gains()[0] == pytest.approx(expected[0])


def test_the_first_of_tied_predictors_wins_alone_but_not_in_an_ensemble():
    x = np.repeat(np.arange(40.0)[:, None], 2, axis=1)
    data = dataset(x, np.c_[x[:, 0] > 19, x[:, 0] > 19])
    assert fit(data).forest.nodes["predictor"].tolist() == [0, LEAF, LEAF]
    assert {0, 1} <= set(fit(data, type="bagging", trees=20, **SIZES).forest.nodes["predictor"])


@pytest.mark.parametrize("cost", COSTS)
def test_equal_curves_are_never_split(cost):
    data = dataset(np.arange(30.0)[:, None], np.tile([0.1, 0.7, 1e9 / 3], (30, 1)))
    assert len(fit(data, cost, type="bagging", trees=3, min_bucket=1).forest.nodes) == 3


def test_what_a_node_never_saw_follows_its_larger_side():
    x = np.repeat([0.0, 1.0], [40, 20])
    data = dataset(x[:, None], np.c_[x, x], levels={0: 3})
    np.testing.assert_array_equal(fit(data).predict(np.array([[2.0], [np.nan]]), 1), 0)
    np.testing.assert_array_equal(fit(dataset(x[:, None], np.c_[x, x])).predict(np.array([[np.nan]]), 1), 0)
