"""Rule text is short, round and exact."""

import math

import numpy as np
import pytest

from ftree_cli.conditions import Condition, merge, roundest, rule_text, value_text
from ftree_cli.data import Predictor

NUMBER, DATE = Predictor("x"), Predictor("spud date", "date")
ZONE = Predictor("zone", "category", ("a", "b", "c, d", "e", "f"))


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        (4, 5, 5),
        (5, 6, 6),
        (-3, 0.2, 0),
        (0, 1, 1),
        (12.87, 13.41, 13),
        (0.51, 0.58, 0.55),
        (3_412_000, 3_577_123, 3_500_000),
        (-68.57, -68.52, -68.55),
        (1.1e-9, 2.3e-9, 2e-9),
        (1_700_000_000, 1_700_000_001, 1_700_000_001),
        (0.1, math.nextafter(0.1, 1), math.nextafter(0.1, 1)),
    ],
)
def test_the_roundest_number(low, high, expected):
    assert roundest(float(low), float(high), NUMBER) == expected


def test_no_coarser_number_fits_the_gap():
    rng = np.random.default_rng(0)
    for low, gap in zip(
        rng.integers(-5000, 5000, 500).tolist(), rng.integers(1, 400, 500).tolist(), strict=True
    ):
        found = round(1000 * roundest(low / 1000, (low + gap) / 1000, NUMBER))
        step = max(s for s in (1, 10, 100, 1000) if any(v % s == 0 for v in range(low + 1, low + gap + 1)))
        assert low < found <= low + gap and found % step == 0


@pytest.mark.parametrize(
    ("low", "high", "expected"),
    [
        ("2019-11-20", "2020-02-03", "2020-01-01"),
        ("2020-03-20", "2020-04-03", "2020-04-01"),
        ("2020-03-20", "2020-03-21", "2020-03-21"),
        ("1960-03-20T10:00:01", "1960-03-20T10:00:02", "1960-03-20T10:00:02"),
    ],
)
def test_the_roundest_date(low, high, expected):
    seconds = np.array([low, high], "datetime64[s]").astype(float)
    assert value_text(roundest(*seconds, DATE), DATE) == expected


@pytest.mark.parametrize(
    ("conditions", "text"),
    [
        ([Condition(0, low=1), Condition(0, high=5), Condition(0, low=2.5)], "2.5 <= x < 5"),
        ([Condition(0, high=5, missing=True), Condition(0, high=7, missing=True)], "(x < 5 or missing)"),
        ([Condition(0, high=5, missing=True), Condition(0)], "x < 5"),
        ([Condition(0, low=math.inf, missing=True)], "x is missing"),
        ([Condition(0), Condition(1, low=0)], "x is not missing & `spud date` >= 1970-01-01"),
        ([Condition(2, levels=frozenset({0, 2}))], 'zone in (a, "c, d")'),
        ([Condition(2, levels=frozenset({0, 2, 3, 4}))], "zone not in (b)"),
    ],
)
def test_text(conditions, text):
    assert rule_text(merge(conditions), [NUMBER, DATE, ZONE]) == text
