"""The leaf order against enumeration, and the placing of new curves."""

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, squareform

from ftree_cli.distances.clustering import cluster
from ftree_cli.distances.leaf_order import optimal_order
from ftree_cli.distances.names import LINKAGES
from ftree_cli.distances.placement import place, positions


def ordered(distances, linkage="complete", jobs=1):
    return optimal_order(distances, cluster(distances, linkage), jobs)


def length(distances, order):
    return distances[order[:-1], order[1:]].sum()


def allowed_orders(node):
    if node.is_leaf():
        return [[node.id]]
    pairs = [(a, b) for a in allowed_orders(node.left) for b in allowed_orders(node.right)]
    return [a + b for a, b in pairs] + [b + a for a, b in pairs]


def shortest_by_recurrence(distances, node):
    """A cluster's leaves, and the shortest allowed path between each two of them."""
    if node.is_leaf():
        return [node.id], np.zeros((1, 1))
    (a, within_a), (b, within_b) = (
        shortest_by_recurrence(distances, part) for part in (node.left, node.right)
    )
    across = np.array(
        [((row[:, None] + distances[np.ix_(a, b)]).min(0) + within_b).min(1) for row in within_a]
    )
    return a + b, np.block([[within_a + np.inf, across], [across.T, within_b + np.inf]])


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("linkage", LINKAGES)
def test_the_order_is_the_shortest_allowed(linkage, ties):
    rng = np.random.default_rng(0)
    for count in [*range(2, 12)] * 3:
        points = rng.integers(0, 3, (count, 2)) if ties else rng.normal(size=(count, 4))
        distances = cdist(points, points)
        allowed = allowed_orders(hierarchy.to_tree(hierarchy.linkage(squareform(distances), linkage)))
        order = ordered(distances, linkage)
        assert order.tolist() in allowed
        assert length(distances, order) == pytest.approx(min(length(distances, other) for other in allowed))
        assert order[0] < order[-1]


@pytest.mark.parametrize("linkage", LINKAGES)
def test_large_orders_are_optimal_on_any_threads_and_never_longer_than_scipys(linkage):
    points = np.random.default_rng(1).normal(size=(600, 2))
    distances = cdist(points, points)
    merges = hierarchy.linkage(squareform(distances), linkage)
    order = ordered(distances, linkage)
    shortest = shortest_by_recurrence(distances, hierarchy.to_tree(merges))[1].min()
    scipys = hierarchy.leaves_list(hierarchy.optimal_leaf_ordering(merges, squareform(distances)))
    assert sorted(order) == list(range(600))
    assert length(distances, order) == pytest.approx(shortest, rel=1e-12)
    assert length(distances, order) <= length(distances, scipys) + 1e-9
    assert (order == ordered(distances, linkage, jobs=3)).all()


def test_a_chain_deeper_than_the_recursion_limit_is_sorted():
    line = np.arange(1500.0) ** 2
    assert (ordered(np.abs(line[:, None] - line), "single") == np.arange(1500)).all()


@pytest.mark.parametrize("count", [1, 2, 40])
def test_identical_curves_each_get_a_place(count):
    assert sorted(ordered(np.zeros((count, count)))) == list(range(count))


@pytest.mark.parametrize("unit", [2.0**-600, 2.0**600])
def test_the_unit_does_not_matter(unit):
    points = np.random.default_rng(2).normal(size=(30, 3))
    distances = cdist(points, points)
    assert (ordered(distances * unit, "ward") == ordered(distances, "ward")).all()


def test_new_points_on_a_line_are_interpolated_and_stay_inside_the_scale():
    known, new = np.array([20.0, 0, 30, 10]), np.array([2.5, 18, 30, 15])
    found = place(np.abs(new[:, None] - known), np.argsort(known), "abcd", "wxyz")
    np.testing.assert_allclose(found, [1.25, 2.8, 4, 2.51])
    beyond = place(np.abs(np.array([[-50], [99]]) - known), np.argsort(known), "ab", "wxyz")
    assert 1 <= beyond[0] < 1.5 and 3.5 < beyond[1] <= 4


def test_known_curves_return_to_their_own_places_even_as_duplicates():
    points = np.array([[0.0], [5], [0], [0], [9]])
    distances = cdist(points, points)
    order = ordered(distances)
    assert (place(distances, order, "abcde", "abcde") == positions(order)).all()


def test_a_reused_id_does_not_attract_another_curve():
    assert place(np.array([[7.0, 0.0]]), np.arange(2), "a", "ab") == [2]
