"""Times get a grid and a step, and later files follow them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from ftree_cli.datasets.loading import read_curve_sets, read_dataset, read_outcomes

NAN = np.nan
LONG = "id,t,y"
RANDOM = np.random.default_rng


@pytest.fixture
def long(save):
    """Save each id's times. The values count its records, unless they are given."""

    def long(times, values=None, name="y.csv"):
        rows = [
            f"w{row},{time},{count if values is None else values[row][count]}"
            for row, own in enumerate(times)
            for count, time in enumerate(own)
        ]
        return [save(name, "\n".join([LONG, *rows]))]

    return long


@pytest.fixture
def rows(save):
    """Predictors whose `began` is the start of `months(row)`."""
    return save("x.csv", "id,x,began\n" + "".join(f"w{row},{row},{months(row)[0]}\n" for row in range(8)))


def months(start, count=12):
    steps = (start + np.arange(count)).astype("m8[M]")
    return list(np.datetime_as_string((np.datetime64("2020-01") + steps).astype("M8[D]")))


def only(paths, **options):
    return read_curve_sets(paths, **{"long": LONG} | options)[1][0]


def times_of(response):
    return np.interp(response.records.places, np.arange(len(response.grid)), response.grid.points)


@pytest.mark.parametrize("count", [3, 12, 300])
def test_visits_near_a_schedule_keep_their_times_on_a_round_grid(long, count):
    times = (np.array([1, 2, 3, 6, 9, 12, 18, 24]) + RANDOM(0).uniform(-0.4, 0.4, (count, 8))).round(2)
    response = only(long(times, 2 * times))
    assert set(np.diff(response.grid.points)) == {0.5}
    np.testing.assert_allclose(times_of(response), times.ravel())
    np.testing.assert_allclose(response.records.values, 2 * times.ravel())
    assert np.nanmax(np.abs(response.values - 2 * response.grid.points)) <= 0.5 + 1e-9


def test_points_between_visits_stay_in_training_data(long, rows):
    times = np.array([1, 2, 3, 12]) + RANDOM(0).uniform(-0.1, 0.1, (8, 4))
    (response,) = read_dataset(rows, long(times), long=LONG).responses
    assert np.isnan(response.values).all(axis=0).any() and np.ptp(np.diff(response.grid.points)) < 1e-9


def test_a_wide_file_of_lone_times_is_read_as_the_long_one(long):
    times = np.sort(RANDOM(0).uniform(0, 4, (30, 6)))
    expected = only(long(times))
    pd.read_csv("y.csv").pivot(index="t", columns="id", values="y")[[f"w{i}" for i in range(30)]].to_csv(
        "w.csv"
    )
    np.testing.assert_allclose(only(["w.csv"], long=None).values, expected.values)


@pytest.mark.parametrize("kept", [0.15, 0.5, 1])
@pytest.mark.parametrize("points", [np.arange(60.0), np.geomspace(1, 500, 40).round(3)])
def test_a_shared_grid_stays_whatever_its_gaps(long, points, kept):
    response = only(long([points[own] for own in RANDOM(0).random((200, len(points))) < kept]))
    assert response.records is None and response.grid.points.tolist() == points.tolist()


def test_a_schedule_that_most_records_keep_is_the_grid(long):
    random = RANDOM(0)
    times = np.arange(24) + random.uniform(0, 0.5, (300, 24)) * (random.random((300, 24)) < 0.03)
    assert only(long(times)).grid.points.tolist() == list(range(25))


def test_a_wild_time_is_named_and_left_out_unless_the_step_is_given(long, caplog):
    times = np.sort(RANDOM(0).uniform(0, 4, (50, 6)))
    times[7, -1] = 999
    assert only(long(times)).grid.points[-1] == 4 and "'w7' at 999" in caplog.text
    assert only(["y.csv"], step="3").grid.points.tolist() == list(range(0, 1000, 3))


def test_a_mistyped_year_is_named(long, caplog):
    only(long([months(0), [*months(1), "2091-02-01"]]))
    assert "'w1'" in caplog.text and "far older" in caplog.text


def test_a_step_that_all_times_keep_needs_no_records(long):
    response = only(long([[1, 3, 5], [3, 5]]), step="2")
    assert response.records is None and response.grid.points.tolist() == [1, 3, 5]


def test_dated_visits_count_exact_months_on_request(long):
    days = np.cumsum(RANDOM(0).integers(20, 90, (20, 5)), axis=1)
    response = only(long(np.datetime64("2020-01-01") + days), step="month")
    assert set(np.diff(response.grid.points)) == {1}
    np.testing.assert_allclose(times_of(response), (days - days[:, :1]).ravel() / 30.4375, atol=1e-4)


@pytest.mark.parametrize(("how", "expected"), [("sum", [4, 5, NAN]), ("mean", [2, 5, NAN])])
def test_repeats_are_combined(long, refusal, how, expected):
    paths = long([[0, 0, 1, 1, 2, 2]], [[1, 3, 5, "", "", ""]])
    assert "--repeats" in refusal(only, paths)
    np.testing.assert_array_equal(only(paths, repeats=how).values, [expected])


@pytest.mark.parametrize(
    ("pace", "stray"), [("MS", "03-15"), ("QS", "02-01"), ("7D", "01-09"), ("D", "01-03 05:00")]
)
def test_a_stray_date_is_refused_by_name(long, refusal, pace, stray):
    times = [list(pd.date_range("2020-01-01", periods=12, freq=pace)) for _ in range(4)]
    times[2].append(pd.Timestamp(f"2020-{stray}"))
    message = refusal(only, long(times))
    assert "'w2'" in message and f"2020-{stray[:5]}" in message
    assert only(["y.csv"], repeats="mean").grid.points.tolist() == list(range(12))


def test_a_late_weekly_record_counts_as_its_week(long, caplog):
    times = np.datetime64("2020-01-06") + np.tile(7 * np.arange(12), (4, 1))
    times[1, 5] += np.timedelta64(2, "D")
    assert only(long(times)).values.tolist() == [list(range(12))] * 4 and "2020-02-12" in caplog.text


def test_a_schedule_with_one_early_visit_keeps_its_step(long):
    ages = [0, 1, *range(3, 150, 3)]
    assert only(long([np.array(months(row, 150))[ages] for row in range(5)])).grid.points.tolist() == ages


def test_age_counts_from_the_first_row_with_any_value(save):
    cells = zip(months(0, 4), [",", ",7", "1,8", "2,9"], strict=True)
    save("y.csv", "id,t,oil,gas\n" + "".join(f"a,{date},{values}\n" for date, values in cells))
    oil, gas = read_curve_sets(["y.csv"], long="id,t,oil,gas")[1]
    np.testing.assert_array_equal(np.r_[oil.values, gas.values], [[NAN, 1, 2], [7, 8, 9]])


def test_age_counts_from_a_start_column(long, rows, caplog):
    data = read_dataset(rows, long([months(2, 4)] * 4), long=LONG, start="began")
    assert (data.schema.roles.start, data.schema.roles.date) == ("began", "began")
    np.testing.assert_array_equal(data.outcomes()[[0, 3]], [[NAN, NAN, 0, 1, 2, 3], [1, 2, 3, NAN, NAN, NAN]])
    assert "'w3' at 2020-03-01" in caplog.text


@pytest.fixture
def monthly(long, rows):
    return read_dataset(rows, long([months(row) for row in range(8)]), long=LONG)


@pytest.mark.parametrize("ages", [slice(6, None), slice(1, None, 3), slice(4, 5)])
@pytest.mark.parametrize("source", ["training", "column"])
def test_later_records_keep_their_true_age(long, rows, monthly, caplog, ages, source):
    paths = long([months(row)[ages] for row in range(8)], [range(12)[ages]] * 8)
    known = {"training": monthly} if source == "training" else {"start": "began"}
    values = read_outcomes(rows, paths, monthly.schema, long=LONG, **known).outcomes()
    assert (values[:, ages] == np.arange(12)[ages]).all() and np.isfinite(values).sum() == values[
        :, ages
    ].size
    assert not caplog.text


@pytest.mark.parametrize(
    ("times", "doubt"),
    [(months, ""), (lambda row: months(row)[::3], "further apart"), (lambda row: months(9), "one date")],
)
def test_new_ids_start_at_their_first_value_and_doubt_is_voiced(long, rows, monthly, caplog, times, doubt):
    paths = long([times(row) for row in range(8)])
    others = replace(monthly, predictors=replace(monthly.predictors, ids=list("abcdefgh")))
    assert (read_outcomes(rows, paths, monthly.schema, others, long=LONG).outcomes()[:, 0] == 0).all()
    assert doubt in caplog.text and ("start" in caplog.text) == bool(doubt)


def test_a_model_without_starts_says_so_or_uses_its_column(long, rows, save, monthly, caplog, refusal):
    schema = read_dataset(rows, ["y.csv"], long=LONG, start="began", drop=["began"]).schema
    paths = long([months(row)[6:] for row in range(8)])
    assert (read_outcomes(rows, paths, schema, long=LONG).outcomes()[:, 6] == 0).all() and not caplog.text
    assert "--start" in refusal(read_outcomes, save("bare.csv", "id,x\nw0,1\n"), paths, schema, long=LONG)
    read_outcomes(rows, paths, monthly.schema, long=LONG)
    assert "keeps no start dates" in caplog.text


def test_days_fall_into_a_monthly_model_s_months_on_request(long, rows, monthly, refusal):
    paths = long([np.arange("2020-01-01", "2020-03-01", dtype="M8[D]")], [[1] * 60])
    arguments = rows, paths, monthly.schema, monthly
    assert "--repeats" in refusal(read_outcomes, *arguments, long=LONG)
    assert read_outcomes(*arguments, long=LONG, repeats="sum").outcomes()[0, :2].tolist() == [31, 29]


def test_days_add_up_to_calendar_months(long):
    paths = long([np.arange("2020-01-20", "2020-03-02", dtype="M8[D]")], [[1] * 42])
    response = only(paths, calendar=True, step="month", repeats="sum")
    assert response.values.tolist() == [[12, 29, 1]] and response.grid.column()[0] == "2020-01-01"


def test_numbers_are_ages_in_the_model_s_unit_or_a_named_one(long, rows, monthly, caplog):
    paths = long([[1, 2.5, 40]])
    for step, places in [(None, [1, 2.5]), ("quarter", [3, 7.5])]:
        (found,) = read_outcomes(rows, paths, monthly.schema, long=LONG, step=step).responses
        assert found.records.places.tolist() == places
    assert "left out 1 record" in caplog.text and "interpolated" in caplog.text


def test_dates_need_a_model_that_knows_its_unit(long, rows, refusal):
    counts, dates = long([range(12)] * 8), long([months(0)[::2]] * 8, name="y_new.csv")
    plain, named = (read_dataset(rows, counts, long=LONG, step=step).schema for step in (None, "month"))
    assert "--step month" in refusal(read_outcomes, rows, dates, plain, long=LONG)
    assert read_outcomes(rows, dates, named, long=LONG).outcomes()[0, ::2].tolist() == list(range(6))


def test_a_model_of_format_1_reads_each_file_in_its_own_step(long, rows, monthly):
    schema = replace(monthly.schema, grids={"y": replace(monthly.responses[0].grid, axis=None)})
    values = read_outcomes(rows, long([months(5)[::3]]), schema, long=LONG).outcomes()
    assert values[0, :4].tolist() == [0, 1, 2, 3]


def test_the_grid_is_finer_where_visits_crowd(save):
    hours = np.array([0.5, 1, 2, 4, 8, 24, 72, 168, 336]) * np.random.default_rng(0).uniform(
        0.8, 1.2, (40, 9)
    )
    lines = (f"p{row},{t},{np.exp(-t / 2)}\n" for row, own in enumerate(hours) for t in own)
    _, (response,) = read_curve_sets([save("dose.csv", "id,t,level\n" + "".join(lines))], long="id,t,level")
    on_grid = np.tile(np.exp(-response.grid.points / 2), (40, 1))
    assert len(response.grid) < 100
    np.testing.assert_allclose(response.records.read_off(on_grid), response.records.values, atol=0.03)
