"""Chooses a curve predictor's form by the cross-validated error of kernel ridge regression.

It serves as a proxy for every learner: its kernel has a linear and a local part, and one eigendecomposition
gives its held-out errors for every fold and penalty.
"""

import numpy as np

from ftree_cli.curves.forms import Form, anchors_on, candidate_forms, z_scores
from ftree_cli.data import Dataset, Floats, Grid, Predictors
from ftree_cli.sampling import Fold, Sampler
from ftree_cli.threads import map_in_order

MOST_ROWS = 500
FOLDS = 10
FEWEST_GROUPS = 10
MOST_TARGETS = 8
PENALTIES = 10.0 ** np.arange(-5, 2)
LENGTH_SCALE, LINEAR_SHARE = 3.0, 0.3


def chosen_form(curves: Floats, grid: Grid, data: Dataset, seed: int, jobs: int) -> Form:
    """The raw form, unless another wins by a standard error. Each row of `curves` is complete or all NaN."""
    forms, random = candidate_forms(grid), np.random.default_rng(seed)
    rows = np.sort(random.permutation(np.flatnonzero(~np.isnan(curves[:, 0])))[:MOST_ROWS])
    curves, data = curves[rows], data.take(rows)
    sampler = Sampler.of(data.predictors)
    if sampler.group_count < FEWEST_GROUPS:
        return forms[0]
    given = data.predictors.weights
    weights = np.ones(len(rows)) if given is None else np.maximum(given / given.max(), 1e-12)
    weights = weights / weights.mean()
    folds, targets, others = sampler.folds(FOLDS, random), _targets(data), _products(data.predictors)

    def errors_of(form: Form) -> Floats:
        scores = z_scores(form.values(curves, grid, anchors_on(grid)))
        return held_out_errors(_kernel(others + scores @ scores.T / scores.shape[1]), targets, weights, folds)

    errors = np.array(list(map_in_order(errors_of, forms, jobs)))
    totals = errors @ weights
    is_raw = [form.is_raw for form in forms]
    best, raw = totals.argmin(), np.where(is_raw, totals, np.inf).argmin()
    gains = errors[raw] - errors[best]
    return forms[best if np.average(gains, weights=weights) > sampler.standard_error(gains, weights) else raw]


def held_out_errors(kernel: Floats, targets: Floats, weights: Floats, folds: list[Fold]) -> Floats:
    """Each row's squared error when its fold is held out, under the best penalty.

    With P the inverse of the penalised kernel, the residuals of a fold f are inv(P[f, f]) @ (P @ y)[f].
    """
    roots = np.sqrt(weights)[:, None]
    values, vectors = np.linalg.eigh(kernel * roots * roots.T)
    rotated, errors = vectors.T @ (roots * targets), np.empty((len(PENALTIES), len(kernel)))
    for penalty, row in zip(PENALTIES, errors, strict=True):
        for _, held in folds:
            scaled = vectors[held] / (values + penalty)
            residuals = np.linalg.solve(scaled @ vectors[held].T, scaled @ rotated) / roots[held]
            row[held] = np.square(residuals).sum(axis=1)
    return errors[(errors @ weights).argmin()]


def _kernel(products: Floats) -> Floats:
    """Matérn 3/2, plus a linear kernel, plus a constant."""
    squares = np.diag(products)
    distances = np.sqrt(3 * np.maximum(squares[:, None] + squares - 2 * products, 0)) / LENGTH_SCALE
    return (1 + distances) * np.exp(-distances) + LINEAR_SHARE * products + 1


def _products(predictors: Predictors) -> Floats:
    """Inner products of the rows' other predictors, which together weigh as much as the curve."""
    is_category = predictors.level_counts > 0
    scores = z_scores(predictors.values[:, ~is_category])
    products = scores @ scores.T
    for codes in np.nan_to_num(predictors.values[:, is_category], nan=-1).T:
        products += codes[:, None] == codes
    return products / max(len(predictors.columns), 1)


def _targets(data: Dataset) -> Floats:
    """The leading principal component scores of the responses, each scaled to the same total variance."""
    parts = []
    for response in data.responses:
        is_known = ~np.isnan(response.values)
        means = response.values.sum(axis=0, where=is_known) / np.maximum(is_known.sum(axis=0), 1)
        centred = np.where(is_known, response.values - means, 0.0)
        parts.append(centred / (np.linalg.norm(centred) or 1.0))
    targets = np.hstack(parts)
    if targets.shape[1] <= MOST_TARGETS:
        return targets
    variances, axes = np.linalg.eigh(targets @ targets.T)
    return (axes * np.sqrt(np.abs(variances)))[:, -MOST_TARGETS:]
