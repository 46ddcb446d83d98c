"""Which rows are outside the training data, and by how much."""

from dataclasses import replace

import numpy as np
import pytest

from ftree_cli.bands.domain import Domain, held_out_excess
from ftree_cli.sampling import Fold
from tests.reference import dataset

RNG = np.random.default_rng(0)
LENGTHS = RNG.uniform(1000, 3000, 300)


def domain(*columns, **facts):
    x = np.column_stack(columns).astype(float)
    return Domain.of(replace(dataset(x, x).predictors, **facts), list(range(len(columns))))


def is_far(column, values, **facts):
    return domain(column, **facts).is_far(np.array(values, float)[:, None])[:, 0].tolist()


def test_excess_is_the_distance_from_the_range_in_standard_deviations():
    found = domain(LENGTHS).excess(np.array([[2000.0], [5000], [0], [np.nan]]))[:, 0]
    np.testing.assert_allclose(found, [0, 2000 / LENGTHS.std(), 1000 / LENGTHS.std(), 1], atol=0.03)


def test_an_unusual_combination_of_usual_values_is_outside():
    found = domain(LENGTHS, LENGTHS + RNG.normal(0, 50, 300)).excess(np.array([[2800.0, 2800], [2800, 1200]]))
    assert found[0].max() == 0 and found[1].min() > 1


def test_what_was_often_missing_is_ordinary_when_missing():
    assert domain(np.where(np.arange(300) % 3, LENGTHS, np.nan)).excess(np.array([[np.nan]])) == 0


def test_a_level_that_a_fold_lacks_is_missing_to_it():
    levels = np.array([[0.0], [1], [1], [2]])
    fold = Fold(np.array([0, 1]), np.array([2, 3]))
    assert held_out_excess(dataset(levels, levels, levels={0: 3}).predictors, [0], fold).tolist() == [
        [0],
        [1],
    ]


def test_other_units_are_far_in_both_directions():
    assert is_far(LENGTHS, [900, 3400, 2500 * 3.28, 2.5, np.nan]) == [False, False, True, True, False]
    assert is_far(RNG.uniform(1.5e6, 4e7, 300), [1e6, 8000]) == [False, True]
    assert is_far(RNG.random(300), [1e-9, 0]) == [False, False]


def test_one_typo_in_training_does_not_make_other_units_familiar():
    assert is_far(np.r_[LENGTHS, 276_939], [2500, 8200]) == [False, True]


def test_the_next_years_are_not_far():
    days = np.arange(300.0)
    assert is_far(2020 + days // 150, [2022, 2023, 2204]) == [False, False, True]
    assert is_far(days, [700], dates=days) == [False] and is_far(days, [700]) == [True]


def test_a_predictor_does_not_rise_with_two_dates_by_the_order_of_their_rows():
    dates = np.arange(300.0) // 150
    lengths = np.r_[np.sort(LENGTHS[:150])[::-1], LENGTHS[150:]]
    assert is_far(lengths, [8200], dates=dates) == [True]
    assert is_far(np.sort(LENGTHS), [8200], dates=dates) == [False]


def test_a_lone_value_is_not_kept():
    found = domain(np.r_[4321.987, np.full(30, np.nan)])
    assert found.low == found.high == 0


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("column", [[0, 0, 0], [np.nan] * 3, [-1e308, 0, 1e308], [0, 1e-320, 2e-320]])
def test_odd_columns_hold_their_own_rows(column):
    found, rows = domain(np.array(column)), np.array(column, float)[:, None]
    assert not found.is_far(rows).any() and not found.excess(rows).any()
