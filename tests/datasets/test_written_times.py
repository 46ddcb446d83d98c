"""Months and times of day, however they are written."""

import pandas as pd
import pytest

from ftree_cli.datasets.loading import read_curve_sets, read_dataset, read_outcomes
from ftree_cli.tables.dialect import Dialect

PLATE = "Time,A1,A2\n0:00:00,1,5\n0:15:00,2,6\n24:30:00,3,7\n"


def months(write, header="t"):
    starts = {"A": "2020-11-01", "B": "2021-04-01"}
    lines = [
        f"{well},{write(date)},{age}"
        for well, start in starts.items()
        for age, date in enumerate(pd.date_range(start, periods=14, freq="MS"))
    ]
    return "\n".join([f"well,{header.replace('+', ',')},oil", *lines])


@pytest.mark.parametrize(
    ("header", "format"),
    [
        ("t", "%Y%m"),
        ("t", "%Y%m.0"),
        ("date", "%Y%m%d"),
        ("date", "%-m/%-d/%Y"),
        ("date", "%d/%m/%Y"),
        ("year+month", "%Y,%-m"),
        ("year+month", "%Y,%b"),
        ("year+month+day", "%Y,%m,15"),
    ],
)
def test_months_are_aligned_by_age(save, header, format):
    save("y.csv", months(lambda date: date.strftime(format), header))
    _, (oil,) = read_curve_sets(["y.csv"], long=f"well,{header},oil")
    assert [oil.grid.points.tolist(), *oil.values.tolist()] == [list(range(14))] * 3


def test_firsts_of_one_year_stay_ambiguous(save, refusal):
    save("y.csv", "well,date,oil\n" + "".join(f"A,{month}/1/2020,1\n" for month in range(1, 9)))
    assert "--date-format" in refusal(read_curve_sets, ["y.csv"], long="well,date,oil")


def test_compact_months_can_stay_numbers(save):
    save("y.csv", "t,a\n202212,1\n202301,2\n")
    assert read_curve_sets(["y.csv"])[1][0].grid.column().tolist() == ["2022-12-01", "2023-01-01"]
    _, (kept,) = read_curve_sets(["y.csv"], dialects={"y.csv": Dialect(date_format="none")})
    assert kept.grid.points.tolist() == [202212, 202301]


def test_a_start_can_be_a_compact_month(save):
    save("y.csv", months(lambda date: f"{date:%Y%m}"))
    data = read_dataset(
        save("x.csv", "well,on\nA,202010\nB,202103\n"), ["y.csv"], long="well,t,oil", start="on"
    )
    assert data.responses[0].grid.points.tolist() == list(range(1, 15))


def test_year_and_month_can_stand_before_curves_in_columns(save):
    ids, (found,) = read_curve_sets([save("y.csv", "Year,Month,a,b\n2020,12,1,2\n2021,1,3,4\n")])
    assert (ids, found.grid.column().tolist()) == (["a", "b"], ["2020-12-01", "2021-01-01"])


@pytest.mark.parametrize(("step", "points"), [(None, [0, 0.25, 24.5]), ("minute", [0, 15, 1470])])
def test_clock_times_are_durations(save, step, points):
    files = save("x.csv", "well,dose\nA1,1\nA2,0\n"), [save("y.csv", PLATE)]
    data = read_dataset(*files, step=step)
    assert (data.responses[0].grid.points.tolist(), data.responses[0].grid.axis.unit) == (
        points,
        step or "hour",
    )
    assert read_outcomes(*files, data.schema).outcomes().tolist() == [[1, 2, 3], [5, 6, 7]]
