"""The process's algebra, against dense matrices, SciPy and scikit-learn."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime, rosen, rosen_der
from scipy.stats import multivariate_normal, skew
from sklearn.gaussian_process.kernels import DotProduct, Matern, RationalQuadratic

from ftree_cli.processes import posterior
from ftree_cli.processes.algebra import minimise, whitener
from ftree_cli.processes.covariance import TrainingRows
from ftree_cli.processes.encoding import Encoding
from ftree_cli.processes.likelihood import Prior, negative_log_likelihood
from ftree_cli.processes.posterior import System, members

PRIOR = Prior(np.array([0, 1, 2, 2]), numbers=2, has_groups=True)


def example(count=90):
    rng = np.random.default_rng(0)
    features = np.c_[rng.normal(size=(count, 2)), np.eye(2)[rng.integers(0, 2, count)]]
    rows = TrainingRows(features, rng.uniform(0.5, 2, count), rng.integers(0, count // 2, count))
    return rng.normal(size=PRIOR.moments.shape[1]) / 2, rows, rng.normal(size=(count, 2)) + features[:, :2]


def test_the_whitener_inverts_the_cholesky_factor():
    matrix = np.cov(np.random.default_rng(0).normal(size=(131, 400)))
    assert whitener(matrix.copy()) == pytest.approx(np.linalg.inv(np.linalg.cholesky(matrix)))


def test_the_minimiser_solves_rosenbrocks_problem():
    point = minimise(lambda x: (rosen(x), rosen_der(x)), np.zeros(5), 300, 1e-14)
    assert point == pytest.approx(1, abs=1e-4)


def test_the_covariance_is_a_sum_of_scikit_learns_kernels():
    parameters, rows, _ = example()
    covariance, points = PRIOR.covariance(parameters), rows.features
    expected = (
        covariance.smooth_variance * RationalQuadratic(alpha=2)(points * covariance.smooth_scales)
        + covariance.rough_variance * Matern(nu=0.5)(points * covariance.rough_scales)
        + DotProduct()(points * covariance.slopes)
    )
    found = covariance.between(points, points)
    assert found == pytest.approx(expected, abs=0.011 * covariance.rough_variance)  # the rounded cusp


def test_the_likelihood_and_its_gradient():
    parameters, rows, targets = example()
    counts = np.array([1.0, 0.3])

    def reference(at):
        covariance = PRIOR.covariance(at)
        points = covariance.warped(rows.features)
        matrix = covariance.add_noise(covariance.between(points, points), rows)
        variances = (targets * np.linalg.solve(matrix, targets)).mean(axis=0)
        pairs = zip(targets.T, variances, strict=True)
        return -counts @ [multivariate_normal.logpdf(y, cov=variance * matrix) for y, variance in pairs]

    (loss, gradient), (other, _) = (
        negative_log_likelihood(PRIOR.covariance(at), rows, targets, counts)
        for at in (parameters, -parameters)
    )
    assert loss - other == pytest.approx(reference(parameters) - reference(-parameters))
    assert PRIOR.parameter_gradient(gradient) == pytest.approx(
        approx_fprime(parameters, reference, 1e-6), abs=1e-3
    )


@pytest.mark.parametrize("most_exact", [1000, 10])
def test_forecasts_weights_and_held_out_errors_match_dense_algebra(monkeypatch, most_exact):
    for name, value in (("MOST_EXACT_ROWS", most_exact), ("MOST_CELL_ROWS", 25), ("INDUCING_ROWS", 12)):
        monkeypatch.setattr(posterior, name, value)
    parameters, rows, targets = example()
    covariance = PRIOR.covariance(parameters)
    system, new = System(covariance, rows), rows.features[:20] + 0.1
    found, points = system.posterior(targets), covariance.warped(np.vstack([rows.features, new]))
    cells = system.partition.cells_of(points)
    assert (cells[:90] == found.cells).all() and cells.max() == (0 if most_exact > 90 else 3)

    full, inducing = covariance.between(points, points), found.inducing
    through = full[:, inducing] @ np.linalg.solve(full[np.ix_(inducing, inducing)], full[inducing])
    is_near = cells[:, None] == cells
    cross = np.where(is_near, full, through)[90:, :90]
    matrix = np.where(is_near[:90, :90], covariance.add_noise(full[:90, :90], rows), through[:90, :90])
    weights = cross @ np.linalg.inv(matrix)
    assert found.predict(rows.features, new) == pytest.approx(weights @ targets, abs=1e-5)
    for queries, training, found_weights in system.row_weights(new):
        assert found_weights == pytest.approx(weights[np.ix_(queries, training)], abs=1e-5)

    groups = [group for _, group in members(rows.groups)]
    errors = system.held_out_errors(found, [group for group in groups if len(group) > 1])
    for group in groups:
        rest = np.setdiff1d(np.arange(90), group)
        forecasts = matrix[np.ix_(group, rest)] @ np.linalg.solve(matrix[np.ix_(rest, rest)], targets[rest])
        assert errors[group] == pytest.approx(targets[group] - forecasts, abs=1e-5)


def test_a_missing_number_follows_the_other_predictors():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 1)) + 0.2 * rng.normal(size=(400, 2))
    gappy = values.copy()
    gappy[:100, 0] = np.nan
    encoding = Encoding.fit(gappy, np.zeros(2, bool))
    errors = (encoding.features(gappy) - encoding.features(values))[:100, 0]
    assert np.sqrt(np.mean(errors**2)) < 0.35  # the median's is 1


def test_only_long_tails_are_compressed():
    values = np.random.default_rng(0).normal(size=(500, 2))
    values[:, 1] = np.exp(2 * values[:, 1])
    features = Encoding.fit(values, np.zeros(2, bool)).features(values)
    assert np.corrcoef(features[:, 0], values[:, 0])[0, 1] == pytest.approx(1)
    assert abs(skew(features[:, 1])) < 1 < skew(values[:, 1])
