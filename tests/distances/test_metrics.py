"""Every metric against SciPy or its plain definition."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from ftree_cli.data import Grid, Response
from ftree_cli.distances import names
from ftree_cli.distances.metrics import (
    METRICS,
    Distance,
    Observations,
    distance_matrix,
    measure_curves,
    pair_count,
)
from ftree_cli.errors import FtreeError

POINTWISE = [metric for metric in METRICS if metric not in names.GEOMETRIC_METRICS]


def curves_of(*arrays, t=None, prefix="w"):
    arrays = [np.array(values, float) for values in arrays]
    grids = [np.arange(values.shape[1]) if t is None else t for values in arrays]
    responses = [
        Response("y", Grid("number", np.array(t, float)), y) for t, y in zip(grids, arrays, strict=True)
    ]
    return Observations([f"{prefix}{row}" for row in range(len(arrays[0]))], responses)


def measure(values, metric, t=None, jobs=1, **options):
    return measure_curves(curves_of(values, t=t), Distance(metric, **options), jobs=jobs)


def rough_curves(count, points, gaps, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(count, points)).cumsum(axis=1)
    values[:, 2:][rng.random((count, points - 2)) < 0.2] = 0
    if gaps:  # so few that every pair shares enough
        values[:, 2:][rng.random((count, points - 2)).argsort(axis=1) < points // 8] = np.nan
    return values, rng.uniform(0.2, 3, points).cumsum()


def by_definition(x, y, t, metric, power=2.0):
    shared = ~np.isnan(x + y)
    weights = np.trapezoid(np.eye(len(t)), t)
    x, y, scale = x[shared], y[shared], 1 / shared.mean()
    on = (x != 0) | (y != 0)
    return {
        "euclidean": lambda: np.sqrt(scale * np.sum((x - y) ** 2)),
        "manhattan": lambda: scale * np.sum(abs(x - y)),
        "maximum": lambda: np.max(abs(x - y)),
        "canberra": lambda: len(t) * np.mean(abs(x - y)[on] / (abs(x) + abs(y))[on]),
        "binary": lambda: np.mean(((x != 0) != (y != 0))[on]),
        "minkowski": lambda: (scale * np.sum(abs(x - y) ** power)) ** (1 / power),
        "l2": lambda: np.sqrt(np.ptp(t) * np.average((x - y) ** 2, weights=weights[shared])),
        "correlation": lambda: 1 - np.corrcoef(x, y)[0, 1],
    }[metric]()


def test_every_name_has_a_metric():
    assert tuple(METRICS) == names.METRICS


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    ("metric", "options"),
    [(metric, {}) for metric in POINTWISE] + [("minkowski", {"power": power}) for power in (0.5, 1, 3.5)],
)
def test_metrics_follow_their_definitions(metric, options, gaps):
    values, t = rough_curves(11, 19, gaps)
    expected = [[by_definition(x, y, t, metric, **options) for y in values] for x in values]
    np.testing.assert_allclose(measure(values, metric, t, **options), expected, rtol=1e-11, atol=1e-14)


@pytest.mark.parametrize(
    ("metric", "reference"),
    [
        ("euclidean", "euclidean"),
        ("manhattan", "cityblock"),
        ("maximum", "chebyshev"),
        ("canberra", "canberra"),
        ("correlation", "correlation"),
    ],
)
def test_many_tiles_agree_with_scipy(metric, reference):
    values = np.random.default_rng(1).normal(size=(530, 21))
    np.testing.assert_allclose(measure(values, metric), cdist(values, values, reference), 1e-11, 1e-14)


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("metric", METRICS)
def test_matrices_are_exactly_symmetric_on_any_threads(metric, gaps):
    values, t = rough_curves(270, 13, gaps)
    values[269] = values[1] = values[0]
    found = measure(values, metric, t)
    assert (found == found.T).all()
    assert found[0, 269] == found[0, 1] == 0 == found.diagonal().max()
    assert found.tobytes() == measure(values, metric, t, jobs=3).tobytes()


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize(
    ("offset", "scale", "outlier"), [(1e9, 1, 1), (0, 1e150, 1), (0, 1, 1e150), (0, 1, 1e9)]
)
def test_euclidean_keeps_twelve_digits(offset, scale, outlier, gaps):
    rng = np.random.default_rng(2)
    sizes = np.logspace(-9, 0, 90)[:, None]
    values = rough_curves(3, 600, gaps)[0].repeat(30, axis=0) + 20 * sizes * rng.normal(size=(90, 600))
    values = values * scale / 100 + offset
    values[7] *= outlier
    expected = np.sqrt(np.nanmean((values[:, None] - values) ** 2, axis=2)) * np.sqrt(600)
    np.testing.assert_allclose(measure(values, "euclidean"), expected, rtol=1e-12)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize("metric", ["euclidean", "l2", "dtw", "minkowski"])
def test_powers_neither_overflow_nor_underflow(metric, unit):
    values, _ = rough_curves(6, 9, gaps=True)
    expected = measure(values, metric, power=40) * unit
    np.testing.assert_allclose(measure(values * unit, metric, power=40), expected, rtol=1e-12)


@pytest.mark.parametrize("metric", ["hausdorff", "modified-hausdorff", "frechet"])
def test_units_do_not_decide_geometric_distances(metric):
    values, t = rough_curves(8, 30, gaps=True)
    np.testing.assert_allclose(measure(values * 159 + 1e4, metric, t * 30 + 2e3), measure(values, metric, t))


@pytest.mark.parametrize("metric", [name for name in METRICS if name != "correlation"])
@pytest.mark.parametrize("shape", [(1, 4), (3, 1), (3, 4)])
def test_curves_of_zeros_are_no_distance_apart(metric, shape):
    assert (measure(np.zeros(shape), metric) == np.zeros((shape[0], shape[0]))).all()


@pytest.mark.parametrize("last", [0.1, np.nan])
def test_a_flat_curve_has_no_correlation(last):
    with pytest.raises(FtreeError, match="'w0' and 'w1' have no correlation: the second"):
        measure([[1, 2, 4, 3], [0.1, 0.1, 0.1, last]], "correlation")


def test_responses_are_scaled_weighted_and_added():
    rng = np.random.default_rng(3)
    oil, gas = rng.random((9, 5)), 1e4 * rng.random((9, 7))
    curves = curves_of(oil, gas, np.ones((9, 2)))
    parts = [cdist(values, values) / cdist(values, values).max() for values in (oil, gas)]
    found = distance_matrix(curves.responses, curves.ids, "euclidean", weights=[2, 0.5, 1])
    np.testing.assert_allclose(found, 2 * parts[0] + 0.5 * parts[1])


@pytest.mark.parametrize("metric", METRICS)
def test_new_curves_are_measured_on_the_scale_of_the_known(metric):
    oil, gas = (rough_curves(12, 10, gaps=False, seed=seed)[0] for seed in (4, 5))
    stranger = 50 * rough_curves(1, 10, gaps=True)[0]
    known, new = curves_of(oil, gas), curves_of(np.r_[oil[:3], stranger], np.r_[gas[:3], stranger])
    counted = []
    found = measure_curves(known, Distance(metric), new, advance=counted.append)
    assert found[:12].tobytes() == measure_curves(known, Distance(metric)).tobytes()
    np.testing.assert_allclose(found[12:15], found[:3], rtol=1e-10)
    assert sum(counted) == pair_count(known, new)


def test_hopeless_sizes_are_refused():
    with pytest.raises(FtreeError, match="window"):
        measure(np.zeros((100, 50_000)), "dtw")
    with pytest.raises(FtreeError, match=r"needs 8,000\.0 GB"):
        measure(np.zeros((1_000_000, 1)), "euclidean")


@pytest.mark.parametrize("metric", METRICS)
def test_an_empty_curve_is_singled_out(metric):
    with pytest.raises(FtreeError, match="'w0' and 'w1' have no distance: the second has no value"):
        measure([[1, 2], [np.nan, np.nan]], metric)
