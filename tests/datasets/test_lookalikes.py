"""Good data that looks like something else is read as what it is, or the doubt is reported."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ftree_cli.datasets.appending import with_column
from ftree_cli.datasets.loading import read_curve_sets, read_dataset

RANKS = "x,rank\n0.5,3\n1.5,1\n2.5,2\n"
NUMBERED = "t,1,2,3\n0,10,20,30\n1,11,21,31\n"


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_a_comma_in_a_note_does_not_turn_decimals_into_thousands(save, delimiter):
    rows = [
        ["y", "x", "note"],
        *([f"2.{100 + row}", str(row), ""] for row in range(20)),
        ["2.083", "9", '"3,4"'],
    ]
    data = read_dataset(save("x.csv", "\n".join(map(delimiter.join, rows))), [], target=["y"], drop=["note"])
    assert data.outcomes()[-1, 0] == 2.083


def test_shuffled_row_numbers_are_ids_only_with_a_notice(save, caplog):
    files = save("x.csv", RANKS), [save("y.csv", NUMBERED)]
    assert read_dataset(*files, drop=["rank"]).outcomes()[:, 0].tolist() == [10, 20, 30] and not caplog.text
    assert read_dataset(*files).outcomes()[:, 0].tolist() == [30, 10, 20] and "id_column" in caplog.text


def test_years_can_be_the_ids_of_curves_in_rows(save):
    curves = save("y.csv", "year,1,2\n1990,1,2\n1991,3,4\n1992,5,6\n")
    data = read_dataset(save("x.csv", "year,x\n1990,1\n1991,5\n1992,2\n"), [curves])
    assert (list(data.predictors.ids), data.outcomes()[2].tolist()) == (["1990", "1991", "1992"], [5, 6])


def test_float32_predictors_equal_their_digits(save):
    pq.write_table(pa.table({"x": pa.array([0.7, 0.1], pa.float32()), "y": [1.0, 2.0]}), "x.parquet")
    assert read_dataset("x.parquet", [], target=["y"]).predictors.values[:, 0].tolist() == [0.7, 0.1]


def test_an_empty_row_is_reported_where_position_matters(save, caplog):
    read_dataset(save("x.csv", "id,x,y\na,1,2\n,,\nb,3,4\n"), [], target=["y"])
    assert not caplog.text
    read_dataset(save("x.csv", "x,y\n1,2\n,\n3,4\n"), [], target=["y"])
    assert "line 3" in caplog.text


def test_a_falling_first_column_is_never_guessed_in_silence(save, caplog, refusal):
    curves = save("y.csv", "hPa,Oslo,Rome\n1000,10,20\n850,2,12\n500,7,3\n")
    assert "could be t" in refusal(read_dataset, save("x.csv", "id,x\nOslo,1\nRome,2\n"), [curves])
    read_curve_sets([curves])
    assert "If it is t" in caplog.text


def test_a_point_named_mean_is_no_total_by_chance(save):
    lines = ["t,a,b,c,d,e", "min,1,1,1,1,1", "mid,2,2,2,2,2", "max,6,7,8,9,9", "mean,3,2,2,2,2"]
    assert read_curve_sets([save("y.csv", "\n".join(lines))])[1][0].grid.labels[-1] == "mean"


def test_an_appended_column_shares_the_notation_of_the_rest(save):
    table = with_column(save("x.csv", "id;x\na;2,75\nb;3,5\n"), "order", ["a", "b"], np.array([1.5, 2]))
    assert table["x"].to_pylist() == ["2.75", "3.5"]
