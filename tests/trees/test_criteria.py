"""The transforms behind `mahalanobis` and `--components`."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.covariance import ledoit_wolf
from sklearn.decomposition import PCA

from ftree_cli.errors import FtreeError
from ftree_cli.trees.components import principal_scores
from ftree_cli.trees.criteria import Criterion
from ftree_cli.trees.whitening import whiten, whiten_by
from tests.reference import dataset, fit, mixed_data


def test_a_singular_covariance_is_shrunk_as_ledoit_and_wolf_do():
    rng = np.random.default_rng(0)
    y = rng.normal(size=(20, 1)) + rng.normal(size=(20, 50)) * rng.uniform(0.1, 9, 50)
    standard = y / y.std(axis=0)
    inverse = np.linalg.inv(ledoit_wolf(standard)[0] * 20 / 19)
    np.testing.assert_allclose(pdist(whiten(y)[0]), pdist(standard, "mahalanobis", VI=inverse), rtol=1e-7)


def test_an_indefinite_sigma_inv_loses_its_negative_part():
    y = np.random.default_rng(0).normal(size=(6, 2))
    np.testing.assert_allclose(pdist(whiten_by(y, np.diag([4.0, -1.0]))[0]), 2 * pdist(y[:, :1]))


@pytest.mark.parametrize("shape", [(40, 9), (9, 40)])
def test_principal_scores_agree_with_scikit_learn(shape):
    y = np.random.default_rng(0).normal(5, 1, shape)
    np.testing.assert_allclose(abs(principal_scores(y, 3)[0]), abs(PCA(3).fit_transform(y)), atol=1e-9)


def test_all_components_give_the_tree_of_the_whole_curves():
    data = mixed_data(0, rows=100)
    whole, scored = fit(data, "sse"), fit(data, Criterion("sse", components=5))
    np.testing.assert_array_equal(scored.forest.members, whole.forest.members)
    np.testing.assert_allclose(scored.forest.nodes["cost"], whole.forest.nodes["cost"])


@pytest.mark.parametrize("unit", [1e-170, 1e151])
def test_values_that_cannot_be_squared_are_refused(unit):
    data = mixed_data(0)
    with pytest.raises(FtreeError, match="Rescale"):
        fit(dataset(data.predictors.values, unit * data.outcomes()))


def test_a_forest_too_large_for_memory_is_refused_before_it_grows():
    with pytest.raises(FtreeError, match=r"100,000 trees .* GB"):
        fit(mixed_data(0, rows=200_000, points=1), type="bagging", trees=100_000, min_bucket=1)
