"""Tables with one row per id and time."""

import numpy as np
import pandas as pd
import pytest

from ftree_cli.datasets.loading import read_curve_sets

NAN = np.nan


@pytest.fixture
def read(save):
    """Read these times of each id, shuffled, with values that count each id's records."""

    def read(calendar=False, **times):
        rows = [f"{id_},{time},{count}" for id_ in times for count, time in enumerate(times[id_])]
        text = "\n".join(["well,date,rate", *np.random.default_rng(0).permutation(rows)])
        ids, (response,) = read_curve_sets([save("long.csv", text)], long="well,date,rate", calendar=calendar)
        return response.grid, response.values[np.argsort(ids)]

    return read


def every(step, start, count=14, **options):
    return pd.date_range(start, periods=count, freq=step, **options)


@pytest.mark.parametrize(
    "times",
    [
        *(
            lambda start, step=step: every(step, start)
            for step in ["MS", "ME", "QS", "YE", "D", "W", "28D", "30D"]
        ),
        *(lambda start, step=step: every(step, start) for step in ["h", "36h", "15min", "s", "250ms", "BME"]),
        lambda start: [pd.Timestamp(start) + pd.DateOffset(months=age) for age in range(14)],
        lambda start: [start, *every("MS", start, 13)],
        lambda start: every("D", start, tz="Europe/London"),
        lambda start: every("MS", start, tz="Europe/London"),
        lambda start: every("D", start) + pd.to_timedelta(np.arange(14) * 37 % 50, "min"),
    ],
)
def test_age_counts_in_the_data_s_own_step(read, times):
    grid, values = read(a=times("2020-01-30"), b=times("2021-03-20"))
    assert (grid.kind, grid.points.tolist()) == ("number", list(range(14)))
    assert values.tolist() == [list(range(14))] * 2


def test_a_skipped_month_is_a_gap(read):
    _, values = read(a=["2020-01-01", "2020-03-01"], b=["2020-06-01", "2020-07-01", "2020-08-01"])
    np.testing.assert_array_equal(values, [[0, NAN, 1], [0, 1, 2]])


def test_the_calendar_keeps_dates(read):
    grid, values = read(calendar=True, a=["2020-01-01", "2020-02-01"], b=["2020-02-01"])
    assert (grid.kind, grid.column().tolist()) == ("date", ["2020-01-01", "2020-02-01"])
    np.testing.assert_array_equal(values, [[0, 1], [NAN, 0]])


def test_numbers_stay_as_they_are(read):
    grid, values = read(a=[1, 2.5], b=[2.5, 10])
    assert grid.points.tolist() == [1, 2.5, 10]
    np.testing.assert_array_equal(values, [[0, 1, NAN], [NAN, 0, 1]])


def test_dates_saved_as_numbers_are_refused(read, refusal):
    assert "YYYY-MM-DD" in refusal(read, a=[43800, 43831], b=[43831, 43862])


def test_a_repeated_record_is_refused(read, refusal):
    message = refusal(read, a=["2020-01-01", "2020-02-01"], b=["2020-02-01", "2020-02-01"])
    assert all(word in message for word in ["long.csv", "'b'", "2020-02-01", "also on line"])


def test_each_value_column_is_a_response(save):
    save("long.csv", "note,Well,t,oil,gas\nx,007,0,1,10\n1,007,1,2,\n")
    ids, (oil, gas) = read_curve_sets(["long.csv"], long="well,t,oil,gas")
    assert (ids, oil.name, gas.name) == (["007"], "oil", "gas")
    np.testing.assert_array_equal(np.r_[oil.values, gas.values], [[1, 2], [10, NAN]])
