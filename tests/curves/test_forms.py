"""The forms of a curve predictor, their choice, and the filling of its gaps."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

from ftree_cli.curves.features import CurveFeatures
from ftree_cli.curves.form_choice import PENALTIES, chosen_form, held_out_errors
from ftree_cli.curves.forms import Form, anchors_on, candidate_forms
from ftree_cli.data import Dataset, Grid, Predictors, Response
from ftree_cli.sampling import Sampler

T = np.linspace(900, 1000, 101)
GRID = Grid("number", T)


def peak(at, width=4.0):
    return np.exp(-(((T - at) / width) ** 2))


def outcomes(y, **facts):
    rows = Predictors([str(row) for row in range(len(y))], (), np.empty((len(y), 0)), **facts)
    return Dataset(rows, (Response("y", Grid.labelled("scalar", ["y"]), y[:, None]),))


@pytest.mark.parametrize("width", [0.5, 3.0])
def test_derivatives_of_a_parabola_are_exact_on_an_uneven_grid(width):
    t = np.sort(np.random.default_rng(0).uniform(0, 10, 40))
    grid, anchors = Grid("number", t), np.arange(40)
    np.testing.assert_allclose(
        Form(False, 2, width).values(1.5 * t[None] ** 2 - t, grid, anchors), 3, rtol=1e-6
    )
    np.testing.assert_allclose(Form(False, 1, width).values(7 - 2 * t[None], grid, anchors), -2, rtol=1e-6)
    assert not Form(False, 1, width).values(np.full((1, 40), 0.1), grid, anchors).any()


def test_standardising_removes_offset_and_gain():
    curves = np.array([peak(930), 5 + 3 * peak(930), np.full(101, 0.1)])
    values = Form(True, 0, 0.0).values(curves, GRID, np.arange(101))
    np.testing.assert_allclose(values[:2], [(peak(930) - peak(930).mean()) / peak(930).std()] * 2, atol=1e-12)
    assert not values[2].any()


@pytest.mark.parametrize("points", [2, 3, 7, 50, 51, 1000])
def test_every_form_is_finite_at_any_length(points):
    grid, curves = Grid("number", np.arange(float(points))), np.random.default_rng(0).normal(size=(3, points))
    for form in candidate_forms(grid):
        assert np.isfinite(form.values(curves, grid, anchors_on(grid))).all()
    assert 2 <= len(anchors_on(grid)) <= 50


def test_held_out_errors_are_those_of_refitting():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(40, 3)), rng.uniform(0.2, 3, 40)
    kernel, y = np.exp(-np.square(x[:, None] - x).sum(axis=2) / 4), x[:, :2] ** 2 + rng.normal(size=(40, 2))
    folds, expected = Sampler(np.arange(40) // 2, 20).folds(5, rng), np.empty((len(PENALTIES), 40))
    for penalty, errors in zip(PENALTIES, expected, strict=True):
        for old, new in folds:
            ridge = KernelRidge(penalty, kernel="precomputed").fit(kernel[old][:, old], y[old], weights[old])
            errors[new] = np.square(ridge.predict(kernel[new][:, old]) - y[new]).sum(axis=1)
    best = expected[(expected @ weights).argmin()]
    np.testing.assert_allclose(held_out_errors(kernel, y, weights, folds), best, rtol=1e-6)


def test_the_choice_follows_the_outcome_and_the_weights():
    rng = np.random.default_rng(0)
    amount, level, gain = rng.uniform(0.5, 2, 160), rng.normal(size=160), rng.lognormal(0, 0.7, 160)
    curves = level[:, None] + gain[:, None] * (amount[:, None] * peak(930) + peak(970))
    assert chosen_form(curves, GRID, outcomes(amount), 1, 1).standardised
    assert not chosen_form(curves, GRID, outcomes(level), 1, 1).standardised
    is_first = np.arange(160) < 80
    mixed = np.where(is_first, (amount - amount.mean()) / amount.std(), level)
    for heavy in (True, False):
        data = outcomes(mixed, weights=np.where(is_first == heavy, 1, 1e-9))
        assert chosen_form(curves, GRID, data, 1, 1).standardised == heavy


def test_too_few_groups_keep_the_raw_curve():
    rng = np.random.default_rng(0)
    amount = rng.uniform(0.5, 2, 60)
    curves = rng.lognormal(0, 1, (60, 1)) * (amount[:, None] * peak(930) + peak(970))
    assert chosen_form(curves, GRID, outcomes(amount), 1, 1).standardised
    assert (
        chosen_form(curves, GRID, outcomes(amount, groups=np.arange(60) % 4), 1, 1)
        == candidate_forms(GRID)[0]
    )


def test_a_gap_barely_moves_a_derivative():
    rng = np.random.default_rng(0)
    curves = rng.normal(size=(80, 18)) @ np.array([peak(at, 10) for at in np.linspace(890, 1010, 18)])
    curve = Response("x", GRID, curves)
    features = CurveFeatures.fit(curve, (), outcomes(curves[:, 30]), False, 1, 1)
    features, gappy = replace(features, form=Form(False, 2, 1.5)), curves.copy()
    gappy[:, 40:43], gappy[0] = np.nan, np.nan
    whole, filled = features.values(curve), features.values(replace(curve, values=gappy))
    assert np.isnan(filled[0]).all()
    assert (np.abs(filled - whole)[1:].mean(axis=0) < 0.1 * whole.std(axis=0)).all()
    assert np.array_equal(features.values(curve.take(np.array([7]))), whole[[7]])
