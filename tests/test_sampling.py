"""Groups stay together, folds cover the rows, and forward folds never train on the future."""

import numpy as np
import pytest

from ftree_cli.sampling import Sampler, enough_folds


def sampler(groups, dates=None):
    codes, groups = np.unique(groups, return_inverse=True)
    return Sampler(groups, len(codes), dates)


@pytest.mark.parametrize("seed", range(5))
def test_no_sample_parts_a_group(seed):
    rng = np.random.default_rng(seed)
    rows = sampler(rng.integers(0, 40, 300) ** 2 // 30)
    for drawn in (rows.bootstrap(rng), rows.subsample(0.4, rng)):
        assert len(set(zip(rows.groups, drawn, strict=True))) == rows.group_count
    folds = rows.folds(5, rng)
    assert sorted(np.concatenate([fold.held_out for fold in folds])) == list(range(300))
    for fold in folds:
        assert len(fold.training) + len(fold.held_out) == 300
        assert not set(rows.groups[fold.training]) & set(rows.groups[fold.held_out])


def test_each_fold_gets_its_share_of_a_rare_class():
    strata = (np.arange(200) % 20 == 0).astype(int)
    folds = sampler(np.arange(200)).folds(5, np.random.default_rng(0), strata)
    assert [strata[fold.held_out].sum() for fold in folds] == [2] * 5
    assert len(enough_folds(folds, 80)) == 2


@pytest.mark.parametrize(("groups", "folds"), [(1, 0), (2, 2), (9, 5)])
def test_few_groups_give_fewer_folds(groups, folds):
    assert len(sampler(np.arange(30) % groups).folds(5, np.random.default_rng(0))) == folds


def test_forward_folds_test_on_the_next_dates():
    dates = np.random.default_rng(0).permutation(100) + 0.0
    found = [
        (dates[fold.training].max(), *np.sort(dates[fold.held_out])[[0, -1]])
        for fold in sampler(np.arange(100), dates).forward_folds()
    ]
    assert found == [(49, 50, 69), (64, 65, 84), (79, 80, 99)]


def test_a_date_stays_on_one_side_and_one_date_gives_no_fold():
    years = np.repeat([2020.0, 2021, np.nan], 30)
    (fold,) = sampler(np.arange(90), years).forward_folds()
    assert (list(fold.training), list(fold.held_out)) == (list(range(30)), list(range(30, 60)))
    assert sampler(np.arange(90), np.ones(90)).forward_folds() == []


def test_a_group_that_straddles_the_cut_is_not_tested_unless_most_do():
    dates = np.arange(100.0)
    assert sampler(np.arange(100) // 4, dates).forward_folds()[0].held_out[0] == 52
    assert sampler(np.arange(100) % 4, dates).forward_folds()[0].held_out[0] == 50


def test_the_standard_error_counts_groups_and_not_their_rows():
    values = np.random.default_rng(0).normal(size=40)
    found = sampler(np.arange(200) // 5).standard_error(values.repeat(5))
    assert found == pytest.approx(values.std(ddof=1) / np.sqrt(40))
