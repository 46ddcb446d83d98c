"""Cost-complexity pruning, and the pilots that tune a forest."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor

from ftree_cli.trees.pruning import collapse_points
from tests.reference import dataset, fit


def steps(seed, rows=400, noise=1.0):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 1000, (rows, 8)).astype(float)
    truth = np.outer(3.0 * (x[:, 0] > 500) + 2.0 * (x[:, 0] > 500) * (x[:, 1] > 300), [1, 2, 1])
    return x, truth + noise * rng.normal(size=truth.shape), truth


@pytest.mark.parametrize("seed", range(3))
def test_collapse_points_agree_with_scikit_learn(seed):
    x, y, _ = steps(seed)
    points = collapse_points(fit(dataset(x, y), cp=0.0).forest.trees()[0])
    path = DecisionTreeRegressor(min_samples_split=20, min_samples_leaf=7).cost_complexity_pruning_path(x, y)
    np.testing.assert_allclose(np.unique(points), path.ccp_alphas / y.var(axis=0).mean(), rtol=1e-7)


@pytest.mark.parametrize("cost", ["l2square", "rdist"])
def test_cross_validation_finds_the_planted_tree(cost):
    x, y, truth = steps(0)
    model = fit(dataset(x, y), cost, cp="auto")
    assert len(model.forest.nodes) == 5
    assert np.abs(model.predict(x, 1) - truth).mean() < 0.15


def test_pilots_choose_large_leaves_for_noise_and_many_predictors_for_a_sparse_signal():
    x, noisy, _ = steps(1, rows=800, noise=6.0)
    settings = fit(dataset(x, noisy), type="randomforest", trees=300).settings
    assert settings.min_bucket >= 8
    assert fit(dataset(x, x[:, :1] + x[:, 1:2]), type="randomforest", trees=300).settings.mtry >= 5


def test_settings_that_the_user_gives_are_obeyed():
    x, y, _ = steps(1)
    settings = fit(dataset(x, y), type="randomforest", trees=5, mtry=3, min_split=20).settings
    assert (settings.mtry, settings.min_bucket, settings.cp, settings.shrink, settings.stretch) == (
        3,
        7,
        0,
        0,
        1,
    )
