"""Classical scaling of Euclidean distances is principal component analysis."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import PCA

from ftree_cli.distances.scaling import classical_scaling


@pytest.mark.parametrize("count", [12, 700])
def test_coordinates_are_principal_components_with_fixed_signs(count):
    points = np.random.default_rng(0).normal(size=(count, 6)) * np.arange(1, 7)
    found = classical_scaling(cdist(points, points), 3)
    scores = PCA(3).fit_transform(points)
    np.testing.assert_allclose(found, scores * np.sign(scores.max(0) + scores.min(0)), atol=1e-9)


@pytest.mark.parametrize("count", [12, 700])
def test_a_circle_has_two_equal_axes_and_no_third(count):
    angles = np.arange(count) * 2 * np.pi / count
    circle = np.c_[np.cos(angles), np.sin(angles)]
    distances = cdist(circle, circle)
    found = classical_scaling(distances, 2)
    np.testing.assert_allclose(cdist(found, found), distances, atol=1e-9)
    more = classical_scaling(distances, 4)
    assert not more[:, 2:].any()
    assert more.tobytes() == classical_scaling(distances, 4).tobytes()


def test_negative_eigenvalues_of_other_metrics_are_passed_over():
    points = np.random.default_rng(1).normal(size=(600, 3)) * [3, 2, 1]
    distances = cdist(points, points, "cityblock")
    centring = np.eye(600) - 1 / 600
    expected = np.linalg.eigvalsh(-centring @ distances**2 @ centring / 2)[::-1][:6]
    np.testing.assert_allclose((classical_scaling(distances, 6) ** 2).sum(axis=0), expected)


@pytest.mark.parametrize("count", [1, 600])
def test_identical_curves_all_lie_at_the_origin(count):
    assert (classical_scaling(np.zeros((count, count)), 2) == np.zeros((count, 2))).all()
