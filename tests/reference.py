"""Plain, slow definitions to test the engines against, and small data sets to run both on."""

import itertools

import numpy as np
from scipy.spatial.distance import cdist

from ftree_cli.data import Dataset, Grid, Predictor, Predictors, Response
from ftree_cli.models.tree_fitting import TreeOptions, fit_trees
from ftree_cli.trees.criteria import Criterion
from ftree_cli.trees.nodes import LEAF


def dataset(x, *curves, levels=None, t=None):
    """`levels` gives the number of categories by column; the others are numbers."""
    levels = levels or {}
    columns = tuple(
        Predictor(f"x{j}", "category", tuple(f"c{k:02}" for k in range(levels[j])))
        if j in levels
        else Predictor(f"x{j}")
        for j in range(x.shape[1])
    )
    predictors = Predictors(
        [f"w{row}" for row in range(len(x))], columns, np.ascontiguousarray(x, float), "id"
    )
    grids = [Grid("number", np.arange(y.shape[1], dtype=float) if t is None else t) for y in curves]
    responses = (Response(f"y{k}", grids[k], np.ascontiguousarray(y, float)) for k, y in enumerate(curves))
    return Dataset(predictors, tuple(responses))


def mixed_data(seed, rows=60, points=5, gaps=0.0):
    """A smooth number, a tied one, one with missing values, and a category with missing values."""
    rng = np.random.default_rng(seed)
    x = np.c_[rng.random(rows), rng.integers(0, 4, rows), rng.normal(size=rows), rng.integers(0, 4, rows)]
    y = x @ rng.normal(size=(4, points)) + np.outer(x[:, 0] * x[:, 1], np.ones(points))
    y += rng.normal(size=(rows, points))
    x[:, 2:][rng.random((rows, 2)) < 0.15] = np.nan
    y[:, 1:][rng.random((rows, points - 1)) < gaps] = np.nan
    return dataset(x, y, levels={3: 4})


def fitting(data, cost="l2square", jobs=1, **settings):
    options = TreeOptions(cost if isinstance(cost, Criterion) else Criterion(cost), **settings)
    return fit_trees(data, options, jobs)


def fit(data, cost="l2square", jobs=1, **settings):
    return fitting(data, cost, jobs, **settings).learner


def residuals(y):
    shifted = y - np.nan_to_num(np.fmin.reduce(y))  # equal values then leave exactly nothing
    return shifted - np.nansum(shifted, axis=0) / np.maximum((~np.isnan(y)).sum(axis=0), 1)


def cost_function(name, response):
    """The cost of a list of rows, straight from its definition."""
    y, t = response.values, response.grid.points
    if name == "mahalanobis":
        inverse = np.linalg.inv(np.atleast_2d(np.cov(y.T)))
        return lambda rows: np.einsum("is,st,it", residuals(y[rows]), inverse, residuals(y[rows]))
    distances = cdist(y, y, lambda a, b: np.sqrt(np.nanmean((a - b) ** 2) * len(a)))
    return {
        "l2square": lambda rows: np.nansum(residuals(y[rows]) ** 2),
        "sse": lambda rows: np.trapezoid(np.nansum(residuals(y[rows]) ** 2, axis=0), t),
        "l2norm": lambda rows: np.linalg.norm(residuals(y[rows]), axis=1).sum(),
        "rdist": lambda rows: distances[np.ix_(rows, rows)].sum(axis=1).min(),
        "wss": lambda rows: distances[np.ix_(rows, rows)].sum(),
    }[name]


def every_split(values, is_category):
    """Which rows go left, for each split that one predictor allows."""
    is_missing, known = np.isnan(values), np.unique(values[~np.isnan(values)])
    if is_category:
        sides = [
            np.isin(values, s) for k in range(1, len(known) + 1) for s in itertools.combinations(known, k)
        ]
    else:
        sides = [values <= value for value in known]
    return sides + [side | is_missing for side in sides if is_missing.any()]


def best_gains(predictors, rows, cost, min_bucket):
    """Each predictor's best gain in a node, by exhaustive search. `rows` has one entry per draw."""
    gains, whole = np.full(len(predictors.columns), -np.inf), cost(rows)
    for j, column in enumerate(predictors.columns):
        for left in every_split(predictors.values[rows, j], column.kind == "category"):
            if min(len(set(rows[left])), len(set(rows[~left]))) >= min_bucket:
                gains[j] = max(gains[j], whole - cost(rows[left]) - cost(rows[~left]))
    return gains


def turns_left(tree, node, value):
    if np.isnan(value):
        return bool(node["missing_left"])
    return value in tree.levels_of(node) if np.isnan(node["threshold"]) else value < node["threshold"]


def path_of(tree, row):
    path = [0]
    while (node := tree.nodes[path[-1]])["predictor"] != LEAF:
        path.append(node["left"] + (not turns_left(tree, node, row[node["predictor"]])))
    return path


def tree_prediction(tree, response, row, shrink=0.0):
    """A value counts by its certainty, and a node with under one in all takes the rest from its parent."""
    y = np.nan_to_num(response.values)
    weights = ~np.isnan(response.values) if response.certainty is None else response.certainty.astype(float)
    value = mean = np.nanmean(response.values, axis=0)
    step = 1.0
    for node in path_of(tree, row):
        rows = tree.members_of(node)
        counts = weights[rows].sum(axis=0)
        lacking = np.maximum(1 - counts, 0) if node else counts == 0
        below = ((weights[rows] * y[rows]).sum(axis=0) + lacking * mean) / (counts + lacking)
        value, mean = value + step * (below - mean), below
        step = 1 / (1 + shrink / np.maximum(counts, 1))
    return value
