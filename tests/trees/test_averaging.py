"""Predictions equal the plain mean of each leaf's members."""

from dataclasses import replace

import numpy as np
import pytest

from ftree_cli.trees import averaging
from ftree_cli.trees.neighbours import heaviest_neighbours
from tests.reference import dataset, fit, mixed_data, path_of, tree_prediction


@pytest.mark.parametrize(("gaps", "as_format_1"), [(0.0, False), (0.6, False), (0.6, True)])
@pytest.mark.parametrize("shrink", [0.0, 7.0])
def test_means_per_tree_in_all_and_out_of_bag(gaps, as_format_1, shrink, monkeypatch):
    monkeypatch.setattr(averaging, "MOST_ROUTED_AT_ONCE", 150)
    data = mixed_data(0, rows=40, points=70, gaps=gaps)
    model = fit(data, type="randomforest", trees=7, mtry=2, min_bucket=2, shrink=shrink)
    model = replace(model, descriptions={}, filled=None) if as_format_1 else model
    rows, trees, (curves,) = data.predictors.values, model.forest.trees(), model.completed.responses
    each = np.array([[tree_prediction(tree, curves, row, shrink) for tree in trees] for row in rows])
    np.testing.assert_allclose(model.averager.predict_per_tree(rows, 2), each, atol=1e-12)
    np.testing.assert_allclose(model.predict(rows, 2), each.mean(axis=1), atol=1e-12)
    is_out = np.array([[row not in tree.members for tree in trees] for row in range(len(rows))])
    with np.errstate(invalid="ignore"):
        expected = (each * is_out[..., None]).sum(axis=1) / is_out.sum(axis=1)[:, None]
    np.testing.assert_allclose(model.averager.predict_out_of_bag(rows, 2), expected, atol=1e-12)


@pytest.mark.parametrize("shrink", [0.0, 7.0])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_few_rows_get_the_forecasts_that_they_would_among_many(shrink, is_weighted, monkeypatch):
    data = mixed_data(0, rows=40, points=70)
    model, rows = fit(data, type="bagging", trees=7, min_bucket=2, shrink=shrink), data.predictors.values
    averager = replace(model.averager, weights=np.linspace(0.1, 1.9, 40) if is_weighted else None)
    among_many = averager.predict(rows, 1)
    monkeypatch.delattr(averaging.Averager, "_average")
    monkeypatch.setattr(averaging, "is_quicker", lambda *sizes: True)
    in_pairs = np.vstack([averager.predict(pair, 1) for pair in np.split(rows, 20)])
    np.testing.assert_allclose(in_pairs, among_many, atol=1e-12)


def test_stretched_forecasts_of_a_positive_response_stay_within_its_range():
    data = dataset(mixed_data(1).predictors.values, np.abs(mixed_data(1).outcomes()))
    y, settings = data.outcomes(), {"type": "bagging", "trees": 20, "min_bucket": 1}
    plain, stretched = (
        fit(data, stretch=s, **settings).predict(data.predictors.values, 1) for s in (1.0, 1.5)
    )
    assert (stretched.std(axis=0) > 1.2 * plain.std(axis=0)).all()
    assert (stretched >= y.min() - 1e-12).all() and (stretched <= y.max() + 1e-12).all()


def test_the_neighbours_weights_reproduce_the_forecast():
    data = mixed_data(2)
    model, new = fit(data, type="bagging", trees=9, min_bucket=3), mixed_data(3).predictors.values
    neighbours, weights = heaviest_neighbours(model.forest, new, 60, 2)
    np.testing.assert_allclose(
        np.einsum("rk,rkt->rt", weights, data.outcomes()[neighbours]), model.predict(new, 1)
    )
    assert (np.diff(weights) <= 0).all()
    np.testing.assert_array_equal(heaviest_neighbours(model.forest, new, 3, 1)[1], weights[:, :3])
    shared = {row for tree in model.forest.trees() for row in tree.members_of(path_of(tree, new[0])[-1])}
    assert set(neighbours[0, weights[0] > 0]) == shared
