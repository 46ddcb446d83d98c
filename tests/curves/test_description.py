"""The description recovers curves from their observed points, and its parts agree with plain references."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from ftree_cli.curves.description import Description
from ftree_cli.curves.factors import Factors, Observed
from ftree_cli.curves.smoothing import smoothed
from ftree_cli.data import Grid, Response
from ftree_cli.sampling import Sampler

pytestmark = pytest.mark.filterwarnings("error")
T = np.arange(40.0)


def described(values, grid=None):
    response = Response("y", grid or Grid("number", np.arange(values.shape[1] + 0.0)), values)
    description = Description.fit(response, Sampler(np.arange(len(values)), len(values)))
    return description, description.completed(response)


@pytest.mark.parametrize("count", [1, 2, 3, 30])
def test_the_smoother_solves_its_penalised_least_squares(count):
    rng = np.random.default_rng(count)
    curves, weights, widths = rng.normal(size=(4, count)), rng.random(count), 3 * rng.random(count)
    weights /= weights.mean()
    first, second, tensions = (
        np.diff(np.eye(count), axis=0),
        np.diff(np.eye(count), 2, axis=0),
        rng.random(count),
    )
    penalty = second.T * widths[1:-1] ** 4 @ second + first.T * tensions[1:] ** 2 @ first
    expected = np.linalg.solve(np.diag(weights) + penalty, (weights * curves).T).T
    np.testing.assert_allclose(smoothed(curves, weights, widths, tensions), expected, atol=1e-6)


def test_the_posterior_is_the_conditional_normal():
    rng = np.random.default_rng(0)
    factors = Factors(rng.normal(size=6), rng.normal(size=(2, 6)), rng.random(6) + 0.1)
    covariance = factors.loadings.T @ factors.loadings + np.diag(factors.noise)
    curve, seen = multivariate_normal(factors.mean, covariance).rvs(random_state=0), np.arange(6) % 2 == 0
    weights = np.linalg.solve(covariance[seen][:, seen], covariance[seen][:, ~seen])
    scores = factors.posterior(Observed.of(np.where(seen, curve, np.nan)[None])).scores
    expected = factors.mean[~seen] + (curve - factors.mean)[seen] @ weights
    np.testing.assert_allclose(factors.curves(scores)[0, ~seen], expected)


def test_a_few_noisy_points_per_curve_give_the_curves_and_the_noise():
    rng = np.random.default_rng(1)
    truth = np.sin(T / 6) + rng.normal(size=(400, 1)) + np.outer(rng.normal(size=400), np.cos(T / 12))
    is_seen = rng.random(truth.shape) < 0.2
    description, (filled, certainty) = described(
        np.where(is_seen, truth + rng.normal(0, 0.2, truth.shape), np.nan)
    )
    assert np.std((filled - truth)[~is_seen]) < 0.25
    assert description.unit * np.sqrt(description.factors.noise.mean()) == pytest.approx(0.2, rel=0.15)
    assert (certainty[is_seen] == 1).all() and (certainty[~is_seen] < 1).all()


def test_the_mean_follows_the_curves_and_not_which_survive():
    rng = np.random.default_rng(2)
    size = rng.uniform(100, 1000, 300)
    truth = np.outer(size, 1 / (1 + T / 8))
    values = np.where((T < 20) | (size[:, None] > 700), truth * rng.normal(1, 0.03, truth.shape), np.nan)
    np.testing.assert_allclose(described(values)[1].filled.mean(axis=0), truth.mean(axis=0), rtol=0.04)


def test_a_spike_that_all_curves_share_is_kept():
    rng = np.random.default_rng(3)
    truth = np.outer(rng.uniform(1, 2, 200), np.where(T == 17, 10.0, 1.0))
    values = np.where(rng.random(truth.shape) < 0.5, truth + rng.normal(0, 0.05, truth.shape), np.nan)
    np.testing.assert_allclose(described(values)[1].filled[:, 16:19], truth[:, 16:19], rtol=0.2)


@pytest.mark.parametrize("reaching", [1, 4, 12])
def test_one_wild_tail_lifts_no_other(reaching):
    rng = np.random.default_rng(4)
    truth = np.outer(rng.uniform(500, 1500, 150), 1 / (1 + T / 7))
    values = truth * rng.normal(1, 0.08, truth.shape)
    values[reaching:, 28:] = np.nan
    values[0, 28:] *= 8
    np.testing.assert_allclose(
        described(values)[1].filled[:, 28:].mean(axis=0), truth[:, 28:].mean(axis=0), rtol=0.12
    )


def test_drawn_gaps_have_the_spread_of_real_ones():
    rng = np.random.default_rng(5)
    truth = np.cumsum(rng.normal(size=(1500, 12)), axis=1)
    values = np.where((np.arange(12) < 4) | (np.arange(1500)[:, None] < 400), truth, np.nan)
    drawn = described(values)[0].simulated(values, rng)
    assert drawn[400:].sum(axis=1).std() == pytest.approx(truth[400:].sum(axis=1).std(), rel=0.08)


@pytest.mark.parametrize("scale", [1e-120, 1.0, 1e140])
@pytest.mark.parametrize("kind", ["number", "label"])
@pytest.mark.parametrize(
    "values",
    [
        [[1, np.nan]],
        [[1, np.nan], [np.nan, 2]],
        [[0, 0, np.nan]] * 12 + [[0, 0, 0]],
        [[3], [np.nan], [5]] * 5,
        [[1, 2, 3], [np.nan] * 3] * 8,
    ],
    ids=["one curve", "no overlap", "zeros", "one point", "empty rows"],
)
def test_odd_sets_are_filled_within_their_range(values, kind, scale):
    values = scale * np.array(values, float)
    filled = described(values, Grid(kind, np.arange(values.shape[1] + 0.0)))[1].filled
    assert 0 <= filled.min() <= filled.max() <= 1.5 * np.nanmax(values) + 1e-9 * scale
