"""A row of weight k counts as k copies of it."""

from dataclasses import replace

import numpy as np
import pytest

from ftree_cli.models.tree_importance import tree_importance
from ftree_cli.trees.components import principal_scores
from ftree_cli.trees.criteria import Criterion
from ftree_cli.trees.neighbours import heaviest_neighbours
from ftree_cli.trees.whitening import whiten
from tests.reference import dataset, fit, fitting, mixed_data

COUNTS = np.random.default_rng(0).integers(1, 5, 60)
OWNERS = np.arange(60).repeat(COUNTS)
# Sizes count rows, so they must not bind.
SHALLOW = {"max_depth": 2, "min_split": 2, "min_bucket": 1, "cp": 0.0}
BAGGED = SHALLOW | {"type": "bagging", "trees": 8}


def weighted_and_repeated(responses=1):
    """A row's copies form a group, so both get the same bootstrap samples and folds."""
    x = np.nan_to_num(mixed_data(0).predictors.values)
    data = dataset(x, *(10**seed * mixed_data(seed).outcomes() for seed in range(responses)))
    copies = data.take(OWNERS)
    return (
        replace(data, predictors=replace(data.predictors, weights=COUNTS / 7)),
        replace(copies, predictors=replace(copies.predictors, groups=OWNERS)),
    )


@pytest.mark.parametrize("responses", [1, 2])
@pytest.mark.parametrize(
    "criterion",
    [*map(Criterion, ("sse", "mahalanobis", "l2norm", "rdist", "wss")), Criterion("sse", components=2)],
    ids=lambda criterion: criterion.name,
)
def test_every_cost_gives_the_same_tree(criterion, responses):
    first, second = (fit(data, criterion, **SHALLOW) for data in weighted_and_repeated(responses))
    costs = [model.forest.nodes["cost"] for model in (first, second)]
    np.testing.assert_allclose(costs[0] / costs[0][0], costs[1] / costs[1][0], atol=1e-9)
    rows = first.data.predictors.values
    np.testing.assert_allclose(first.predict(rows, 1), second.predict(rows, 1))


def test_whitening_and_components():
    y, weights = mixed_data(0).outcomes(), COUNTS / COUNTS.mean()
    white = whiten(y, weights)[0][OWNERS]
    np.testing.assert_allclose(np.cov(white.T, bias=True), np.eye(5) * 59 / 60, atol=1e-9)
    np.testing.assert_allclose(principal_scores(y, 3, weights)[0][OWNERS], principal_scores(y[OWNERS], 3)[0])


def test_pruning():
    first, second = (fitting(data, **SHALLOW | {"cp": "auto"}) for data in weighted_and_repeated())
    np.testing.assert_allclose(first.pruning.cp, second.pruning.cp)
    np.testing.assert_array_equal(first.pruning.leaves, second.pruning.leaves)


def test_neighbours():
    first, second = (fit(data, **BAGGED) for data in weighted_and_repeated())
    row = first.data.predictors.values[:1]
    (own,), (shares,) = heaviest_neighbours(first.forest, row, 60, 1, first.weights)
    (copies,), (parts,) = heaviest_neighbours(second.forest, row, len(OWNERS), 1)
    np.testing.assert_allclose(np.bincount(own, shares, 60), np.bincount(OWNERS[copies], parts, 60))


@pytest.mark.parametrize("by_time", [False, True])
@pytest.mark.parametrize(("method", "settings"), [("sensitivity", SHALLOW), ("gain", BAGGED)])
def test_importance(method, settings, by_time):
    first, second = (
        tree_importance(fit(data, **settings), method, by_time, 1, 1).values
        for data in weighted_and_repeated()
    )
    np.testing.assert_allclose(first / first.sum(), second / second.sum())


def test_permutation_importance_follows_the_heavy_rows():
    """Copies would be shuffled one by one, so they are no reference here."""
    x = np.random.default_rng(0).random((300, 3))
    is_heavy = x[:, 2] > 0.5
    data = dataset(x, np.where(is_heavy, x[:, 0], 3 * x[:, 1])[:, None])
    data = replace(data, predictors=replace(data.predictors, weights=np.where(is_heavy, 1000.0, 1.0)))
    model = fit(data, type="bagging", trees=20, min_bucket=2)
    for by_time in (False, True):
        rises = tree_importance(model, "permutation", by_time, 1, 1).values.ravel()
        assert rises[0] > 3 * rises[1]
