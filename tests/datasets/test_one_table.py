"""One table with predictors and curves gives what two files would, when fitting and afterwards."""

import numpy as np
import pandas as pd
import pytest

from ftree_cli.datasets.loading import read_curve_sets, read_dataset, read_new_rows, read_outcomes

PATIENTS = pd.DataFrame({"patient": ["p1", "p2", "p3"], "arm": ["A", "B", "A"], "age": [40, 51.5, 62]})
SCORES = [[20, 19, 17], [30, 25, 21], [10, 11, 12]]
WIDE = PATIENTS.join(pd.DataFrame(SCORES, columns=["0", "2", "8"]))
LONG = WIDE.melt(list(PATIENTS), var_name="week", value_name="score")
LAYOUTS = {"long": (LONG, {"long": "patient,week,score"}), "wide": (WIDE, {"curve": ["0:8"]})}


def check(data):
    rows = data.predictors
    assert (list(rows.ids), rows.names) == (["p1", "p2", "p3"], ["arm", "age"])
    assert rows.values.tolist() == [[0, 40], [1, 51.5], [0, 62]]
    assert (data.responses[0].grid.points.tolist(), data.outcomes().tolist()) == ([0, 2, 8], SCORES)


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_next_such_file_needs_no_option(save, name):
    frame, layout = LAYOUTS[name]
    data = read_dataset(save("x.csv", frame.to_csv(index=False)), [], **layout)
    check(data)
    check(read_outcomes("x.csv", [], data.schema))
    save("patients.csv", PATIENTS.to_csv(index=False))
    check(read_outcomes("patients.csv", ["x.csv"], data.schema))
    for path in ("x.csv", "patients.csv"):
        assert read_new_rows(path, data.schema).values.tolist() == data.predictors.values.tolist()


def test_a_later_table_may_have_only_the_first_points(save, refusal):
    schema = read_dataset(save("x.csv", "x,m1,m2,m3\n1,9,8,7\n2,6,5,4\n"), [], curve=["m1:m3"]).schema
    found = read_outcomes(save("next.csv", "x,M1,M2\n1,3,2\n"), [], schema)
    np.testing.assert_array_equal(found.outcomes(), [[3, 2, np.nan]])
    assert "Give their files" in refusal(read_outcomes, save("bare.csv", "x\n1\n"), [], schema)


def test_what_varies_within_an_id_is_no_predictor(save, caplog, refusal):
    frame = LONG.assign(
        pulse=range(9), event=[None] * 8 + ["fall"], age=LONG["age"].where(LONG["week"] == "0")
    )
    check(read_dataset(save("x.csv", frame.to_csv()), [], long="patient,week,score", id_column="patient"))
    assert "'pulse', 'event'" in caplog.text
    message = refusal(read_dataset, "x.csv", [], long="patient,week,score", keep=["pulse"])
    assert all(word in message for word in ["line 5", "line 2", "'pulse'", "'p1'"])


def test_a_slip_in_one_record_does_not_cost_a_predictor(save, refusal):
    text = "id,arm,t,y\n" + "".join(f"p{row},{'ab'[row % 2]},{t},1\n" for row in range(20) for t in range(3))
    data = read_dataset(save("x.csv", text.replace("p0,a,0", "p0,A.,0")), [], long="id,t,y")
    assert (data.schema.columns[0].levels, data.predictors.values[0, 0]) == (("a", "b"), 0)
    message = refusal(read_dataset, save("x.csv", text.replace("p0,a,1", "p0,q,1")), [], long="id,t,y")
    assert "line 3" in message and "--drop" in message


def test_a_long_table_can_hold_a_target_and_its_curve_predictor(save):
    save("x.csv", LONG.to_csv(index=False))
    data = read_dataset("x.csv", [], target=["age"], curve_predictor=["x.csv"], long="patient,week,score")
    assert (data.outcomes().ravel().tolist(), list(data.schema.inputs)) == ([40, 51.5, 62], ["arm", "score"])


def series(start, count, step, **options):
    times = pd.date_range(start, periods=count, freq=step, **options)
    return pd.DataFrame({"time": times, "meter": 4711, "kw": np.arange(count) + 1.0})


@pytest.mark.parametrize(
    ("period", "frame", "ids", "t"),
    [
        ("day", series("2022-05-01", 8, "6h"), ["2022-05-01", "2022-05-02"], [0, 6, 12, 18]),
        ("day", series("2022-05-01", 4, "12h", tz="Asia/Tokyo"), ["2022-05-01", "2022-05-02"], [0, 12]),
        ("week", series("2022-05-02", 14, "D"), ["2022-05-02", "2022-05-09"], list(range(7))),
        ("year", series("2019-01-01", 24, "MS"), ["2019-01-01", "2020-01-01"], list(range(12))),
    ],
)
@pytest.mark.parametrize("as_parquet", [False, True])
def test_a_series_is_cut_into_periods(save, period, frame, ids, t, as_parquet):
    content = frame.to_parquet() if as_parquet else frame.to_csv(index=False)
    found, (kw,) = read_curve_sets([save("load", content)], period=period)
    assert (found, kw.grid.points.tolist(), kw.values.ravel().tolist()) == (ids, t, frame["kw"].tolist())


def test_periods_find_their_rows_however_dates_are_spelled(save):
    save("load.csv", series("2022-05-13", 4, "12h").to_csv(index=False))
    data = read_dataset(
        save("days.csv", "day,temp\n14/05/2022,9\n13/05/2022,11\n"), ["load.csv"], period="day"
    )
    assert (data.predictors.names, data.outcomes().tolist()) == (["temp"], [[3, 4], [1, 2]])


def test_a_series_alone_is_predicted_from_its_calendar_and_remembers_its_step(save):
    save("load.csv", series("2022-04-30", 96, "30min").to_csv(index=False))
    data = read_dataset("load.csv", [], period="day", step="hour", repeats="sum")
    assert data.predictors.names == ["meter", "month", "weekday"]
    assert (data.schema.columns[2].levels, data.predictors.values[:, 1].tolist()) == (("Sat", "Sun"), [4, 5])
    assert data.outcomes()[0, :2].tolist() == [1 + 2, 3 + 4]
    np.testing.assert_array_equal(read_outcomes("load.csv", [], data.schema).outcomes(), data.outcomes())
    rows = read_new_rows(save("next.csv", "time,meter\n2022-05-07,4711\n"), data.schema)
    assert (list(rows.ids), rows.values.tolist()) == (["2022-05-07"], [[4711, 5, 0]])


def test_the_hour_that_repeats_in_autumn_is_averaged(save, caplog):
    save("load.csv", series("2022-10-30", 25, "h", tz="Europe/Paris").to_csv(index=False))
    assert read_curve_sets(["load.csv"], period="day")[1][0].values[0, :4].tolist() == [1, 2, 3.5, 5]
    assert "clock goes back" in caplog.text


@pytest.mark.parametrize(("header", "name"), [(",kw", "kw"), ('time,"Load, kW"', "Load, kW")])
def test_a_model_reads_its_series_again_whatever_the_headers(save, header, name):
    records = "2024-05-03 00:00,3\n2024-05-03 12:00,9\n2024-05-04 00:00,2\n2024-05-04 12:00,5\n"
    schema = read_dataset(save("meter.csv", f"{header}\n{records}"), [], period="day").schema
    (response,) = read_outcomes("meter.csv", [], schema).responses
    assert (response.name, response.values.tolist()) == (name, [[3, 9], [2, 5]])
    assert list(read_new_rows(save("new.csv", "time\n2024-05-10\n"), schema).ids) == ["2024-05-10"]


def test_a_long_column_whose_name_holds_a_comma_is_quoted(save):
    save("x.csv", 'id,x,t,"Oil, m3"\na,1,0,5\na,1,1,4\nb,2,0,7\nb,2,1,6\n')
    (response,) = read_dataset("x.csv", [], long='id,t,"Oil, m3"').responses
    assert (response.name, response.values.tolist()) == ("Oil, m3", [[5, 4], [7, 6]])
