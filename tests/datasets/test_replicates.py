"""Replicates and repeated visits are found in simulated tables, and designs and chance ties are not."""

import itertools
import logging

import numpy as np
import pytest

from ftree_cli.datasets.loading import read_dataset
from ftree_cli.datasets.replicates import find_replicates


def repeated(subjects, sizes, *varying):
    owners = np.repeat(np.arange(len(subjects)), sizes)
    return np.column_stack([subjects[owners], *varying]), owners


def factorial(*levels):
    return np.array(list(itertools.product(*levels)), float)


def patients(rng, count):
    return np.c_[
        rng.integers(20, 80, count), rng.normal(170, 9, count).round(), rng.normal(75, 12, count).round(1)
    ]


def visits(rng, count, subjects=patients):
    rows = 5 * count
    varying = np.tile(np.arange(5), count), rng.normal(120, 15, rows).round(), rng.random(rows)
    return repeated(subjects(rng, count), 5, *varying)


def two_units(rng):
    celsius = rng.normal(15, 8, 600).round(1)
    return np.c_[celsius, (celsius * 1.8 + 32).round(1)]


def with_ratio(rng):
    _, height, weight = patients(rng, 3000).round().T
    return np.c_[height, weight, weight / height**2, rng.random(3000)]


def seasons(rng):
    day = np.arange(1500) % 365
    return np.c_[day, np.sin(day / 58.1), np.cos(day / 58.1), rng.random(1500)]


def correlated(rng):
    return (10 * (rng.normal(size=(3000, 1)) + 0.2 * rng.normal(size=(3000, 4)))).round()


TOGETHER = {
    "triplicates": lambda rng: repeated(rng.random((100, 3)), 3),
    "few triplicates": lambda rng: repeated(rng.random((12, 3)), 3),
    "one measurement": lambda rng: repeated(rng.random((80, 1)), 3),
    "a measurement and a switch": lambda rng: repeated(np.c_[rng.random(80), rng.integers(2, size=80)], 2),
    "some duplicates": lambda rng: repeated(rng.random((300, 4)), 1 + (np.arange(300) < 30)),
    "uneven sizes": lambda rng: repeated(patients(rng, 200), rng.integers(1, 8, 200)),
    "many triplicates": lambda rng: repeated(rng.random((20_000, 3)), 3),
    "visits": lambda rng: visits(rng, 150),
    "few visits": lambda rng: visits(rng, 30),
    "two baselines": lambda rng: visits(rng, 150, lambda *args: patients(*args)[:, 1:]),
    "coarse baselines": lambda rng: visits(rng, 1000, lambda *args: patients(*args).round()),
}
APART = {
    "no ties": lambda rng: rng.random((300, 4)),
    "factorial": lambda rng: repeated(factorial(range(3), range(4), range(2)), 5)[0],
    "fine factorial": lambda rng: repeated(factorial(2.0 ** np.arange(12), rng.random(11)), 3)[0],
    "nearly full factorial": lambda rng: rng.integers(12, size=(2000, 3)),
    "one whole number": lambda rng: rng.integers(20, 80, (500, 1)),
    "step test": lambda rng: repeated(rng.random((2, 3)), 40)[0],
    "rounded": lambda rng: patients(rng, 3000).round(),
    "chance twins": lambda rng: np.c_[rng.integers(2, size=200), rng.normal(0, [2, 25], (200, 2)).round()],
    "correlated": lambda rng: np.c_[correlated(rng), rng.random(3000)],
    "two units": two_units,
    "two units among others": lambda rng: np.c_[two_units(rng), rng.random(600)],
    "a ratio": with_ratio,
    "seasons": seasons,
    "panel": lambda rng: repeated(rng.random((25, 3)), 200, np.tile(np.arange(200), 25))[0],
    "zeros": lambda rng: rng.random((400, 3)) * (rng.random((400, 1)) < 0.7),
    "missing": lambda rng: np.where(rng.random((400, 1)) < 0.15, np.nan, rng.random((400, 3))),
    "one row": lambda rng: rng.random((1, 3)),
}


@pytest.mark.parametrize("kind", TOGETHER)
def test_rows_of_one_subject_share_a_group(kind):
    rng = np.random.default_rng(0)
    values, owners = TOGETHER[kind](rng)
    order = rng.permutation(len(owners))
    groups = find_replicates(values[order], np.ones(values.shape[1], bool)).groups
    assert len(set(zip(owners[order], groups, strict=True))) == owners.max() + 1
    assert len(set(groups)) > 0.97 * (owners.max() + 1)


@pytest.mark.parametrize("kind", APART)
def test_designs_and_chance_ties_are_independent_rows(kind):
    values = APART[kind](np.random.default_rng(0)).astype(float)
    assert find_replicates(values, np.ones(values.shape[1], bool)) is None


def test_categories_alone_make_no_replicates():
    values, _ = repeated(np.random.default_rng(0).integers(50, size=(100, 2)).astype(float), 3)
    assert find_replicates(values, np.zeros(2, bool)) is None


def test_the_summary_says_how_to_overrule_them(save, caplog):
    caplog.set_level(logging.INFO, "ftree_cli")
    values, _ = repeated(np.random.default_rng(0).random((30, 2)), 3)
    save("x.csv", "id,a,b,y\n" + "".join(f"s{row},{a},{b},{row}\n" for row, (a, b) in enumerate(values)))
    assert read_dataset("x.csv", [], target=["y"], group="id").predictors.groups is None and not caplog.text
    rows = read_dataset("x.csv", [], target=["y"]).predictors
    assert len(set(rows.groups)) == 30 and rows.roles.group is None
    assert "90 rows are replicates, in 30 groups" in caplog.text and "'id'" in caplog.text


def test_visits_with_two_whole_baselines_are_held_out_together():
    values, owners = visits(np.random.default_rng(0), 150, lambda *args: patients(*args)[:, :2])
    groups = find_replicates(values, np.ones(values.shape[1], bool)).groups
    assert len(set(zip(owners, groups, strict=True))) == 150


@pytest.mark.parametrize("has_baseline", [True, False])
def test_a_column_of_patients_gives_the_groups_or_is_suggested(save, caplog, has_baseline):
    caplog.set_level(logging.INFO, "ftree_cli")
    rng, owners = np.random.default_rng(0), np.arange(60).repeat(4)
    ages = rng.integers(20, 80, 240)[owners if has_baseline else slice(None)]
    save(
        "x.csv", "patient,age,y\n" + "".join(f"p{p:02},{a},{p}\n" for p, a in zip(owners, ages, strict=True))
    )
    groups = read_dataset("x.csv", [], target=["y"]).predictors.groups
    assert np.array_equal(groups, owners) if has_baseline else groups is None
    assert ("agree on 'patient'" if has_baseline else "'patient' has many levels") in caplog.text
