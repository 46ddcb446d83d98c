"""Curves that share few points or none, and curves at irregular times."""

import logging
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.distance import cdist, squareform

from ftree_cli.data import Grid, Records, Response
from ftree_cli.distances.metrics import METRICS, Distance, Observations, measure_curves
from ftree_cli.errors import FtreeError
from tests.distances.test_metrics import POINTWISE, curves_of, measure

T = np.arange(24.0)
RANDOM = np.random.default_rng(0)
SIZES, RATES = RANDOM.uniform(50, 400, 90), RANDOM.uniform(0.05, 0.3, 90)
TRUTH = SIZES[:, None] / (1 + RATES[:, None] * T)
STARTS = RANDOM.integers(0, 17, (90, 1))
STRETCHES = np.where((STARTS <= T) & (STARTS + 8 > T), TRUTH, np.nan)
STRETCHES[:15] = TRUTH[:15]


def visits(count):
    rows = np.repeat(np.arange(count), 4)
    places = np.random.default_rng(1).uniform(0, 23, (count, 4))
    places = np.sort(places, axis=1).ravel()
    records = Records(rows, places, SIZES[rows] / (1 + RATES[rows] * places))
    response = Response("y", Grid("number", T), records.on_grid(records.values, (count, 24)), records)
    return Observations([f"w{row}" for row in range(count)], [response])


def relative_error(found, expected):
    return np.abs(found - expected).sum() / expected.sum()


@pytest.mark.parametrize("metric", [name for name in POINTWISE if name not in ("binary", "correlation")])
def test_completed_distances_are_near_the_true_ones(metric):
    limit = 0.25 if metric == "maximum" else 0.15  # it rests on the peak, which most curves miss
    assert relative_error(measure(STRETCHES, metric), measure(TRUTH, metric)) < limit
    assert relative_error(measure_curves(visits(90), Distance(metric)), measure(TRUTH, metric)) < limit


def test_only_pairs_that_share_too_little_are_completed(caplog):
    values = TRUTH[:20].copy()
    values[0, 18:] = values[1, 17:] = np.nan
    with caplog.at_level(logging.INFO, "ftree_cli"):
        found = measure(values, "euclidean")
    assert "completed for 19 of 190 pairs" in caplog.text
    np.testing.assert_allclose(found[0, 2:], cdist(TRUTH[:1, :18], TRUTH[2:20, :18])[0] * np.sqrt(24 / 18))
    np.testing.assert_allclose(found[2:, 2:], cdist(TRUTH[2:20], TRUTH[2:20]))
    assert relative_error(found[1, 2:], cdist(TRUTH[1:2], TRUTH[2:20])[0]) < 0.02


def test_a_value_that_one_curve_alone_has_still_counts():
    values = STRETCHES.copy()
    values[1:, -1], values[0, -1] = np.nan, 1e4
    assert measure(values, "maximum")[0, 15:].min() > 5e3


def test_binary_completes_the_on_and_off_pattern():
    is_early = np.arange(90)[:, None] % 2 == 0
    truth = TRUTH * ((T % 6 < 3) == is_early)
    found = measure(np.where(np.isnan(STRETCHES), np.nan, truth), "binary")
    assert relative_error(found, measure(truth, "binary")) < 0.05


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("count", [2, 3, 9, 40])
def test_small_sets_of_irregular_curves_are_measured(metric, count):
    found = measure_curves(visits(count), Distance(metric))
    assert np.isfinite(found).all()
    assert metric in ("binary", "correlation") or squareform(found).min() > 0
    assert found.tobytes() == measure_curves(visits(count), Distance(metric), jobs=3).tobytes()


@pytest.mark.parametrize("metric", [name for name in METRICS if name != "binary"])
def test_two_curves_that_do_not_overlap_are_measured(metric):
    assert 0 < measure([[1, 3, np.nan, np.nan], [np.nan, np.nan, 9, 2]], metric)[0, 1] < np.inf


@pytest.mark.parametrize("metric", ["euclidean", "canberra", "dtw", "hausdorff"])
@pytest.mark.parametrize("known", [curves_of(TRUTH), curves_of(STRETCHES), visits(90)])
@pytest.mark.parametrize("new", [curves_of(STRETCHES[10:30]), visits(20)])
def test_a_new_curve_affects_no_other_distance(metric, known, new):
    new = replace(new, ids=[f"new{row}" for row in range(20)])
    found = measure_curves(known, Distance(metric), new)
    assert found[:90].tobytes() == measure_curves(known, Distance(metric)).tobytes()
    alone = Observations(new.ids[-1:], [new.responses[0].take(np.array([19]))])
    np.testing.assert_allclose(measure_curves(known, Distance(metric), alone)[-1], found[-1], 1e-9, 1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "frechet"])
def test_a_known_irregular_curve_gets_its_own_distances_back(metric):
    known = visits(40)
    found = measure_curves(
        known, Distance(metric), Observations(["w7"], [known.responses[0].take(np.array([7]))])
    )
    assert (found[-1] == found[7]).all()


def test_an_empty_new_curve_is_not_invented():
    with pytest.raises(FtreeError, match="'new0' and 'w0' have no distance: the first has no value"):
        measure_curves(curves_of(STRETCHES), Distance(), curves_of([np.nan * T], prefix="new"))
