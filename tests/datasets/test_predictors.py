"""What columns mean when fitting, and again when predicting."""

import numpy as np
import pytest

from ftree_cli.data import date_texts
from ftree_cli.datasets.appending import with_column
from ftree_cli.datasets.loading import read_dataset, read_new_rows
from ftree_cli.tables.writer import write_table

NAN = np.nan


@pytest.fixture
def learn(save):
    """Read these columns, beside a numeric target."""

    def learn(options=(), **columns):
        rows = zip(*columns.values(), strict=True)
        lines = [",".join([*columns, "y"]), *(",".join([*map(str, row), "1"]) for row in rows)]
        return read_dataset(save("x.csv", "\n".join(lines)), [], **{"target": ["y"], **dict(options)})

    return learn


@pytest.mark.parametrize(
    ("cells", "levels", "values"),
    [
        (["b", "a", "", "N/A"], ("a", "b"), [1, 0, NAN, NAN]),
        (["NA", "EU", "NA"], ("EU", "NA"), [1, 0, 1]),
        (["NA", "Europe", "None"], ("Europe", "NA", "None"), [1, 0, 2]),
        (["TRUE", "true", "NA"], ("false", "true"), [1, 1, NAN]),
        (["36 months", "60 months"], ("36 months", "60 months"), [0, 1]),
        (["<0.5", "0.5-1", ">1"], ("0.5-1", "<0.5", ">1"), [1, 0, 2]),
        (["A", "B", "C", "1"], ("1", "A", "B", "C"), [1, 2, 3, 0]),
    ],
)
def test_text_becomes_sorted_levels(learn, cells, levels, values):
    predictors = learn(x=cells).predictors
    assert (predictors.columns[0].kind, predictors.columns[0].levels) == ("category", levels)
    np.testing.assert_array_equal(predictors.values[:, 0], values)


def test_na_is_missing_where_numbers_use_it_unless_it_is_one_of_the_codes(learn):
    _, sex, region = learn(
        mass=[1, "NA", 3], sex=["male", "NA", "female"], region=["NA", "EU", "NA"]
    ).schema.columns
    assert (sex.levels, region.levels) == (("female", "male"), ("EU", "NA"))


def test_declared_categories_and_orders(learn):
    options = {"categorical": ["Pad,api"], "ordered": ["size=low,mid,high"]}
    predictors = learn(
        options, pad=[10, "9.0", 9], api=["007", "x", "7"], size=["high", "Low", ""]
    ).predictors
    assert [column.levels for column in predictors.columns] == [
        ("9", "10"),
        ("007", "7", "x"),
        ("low", "mid", "high"),
    ]
    np.testing.assert_array_equal(predictors.values.T, [[1, 0, 0], [0, 2, 1], [2, 0, NAN]])


def test_a_level_missing_from_the_order_is_refused(learn, refusal):
    assert "line 3, column 'size': 'huge'" in refusal(learn, {"ordered": ["size=a,b"]}, size=["a", "huge"])


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-31", "2024-02-01"],
        ["2024/1/31", "2024/2/1"],
        ["31/01/2024", "01/02/2024"],
        ["1/31/2024", "2/1/2024 12:00 AM"],
        ["31.01.2024", "01.02.2024"],
        ["31 Jan 2024", '"February 1, 2024"'],
        ["31-JAN-2024", "2024-02"],
        ["2024-01-31T00:00:00Z", "2024-02-01T03:00:00+03:00"],
    ],
)
def test_dates_in_any_spelling(learn, cells):
    predictors = learn(day=cells).predictors
    assert predictors.columns[0].kind == "date"
    assert date_texts(predictors.values[:, 0]) == ["2024-01-31", "2024-02-01"]


def test_columns_that_only_identify_rows_are_left_out(learn, caplog):
    rows = range(30)
    columns = {
        "PassengerId": rows,
        "name": [f"name {row}" for row in rows],
        "ticket": [f"PC {row}" if row % 3 == 0 else 1000 + row for row in rows],
        "nothing": ["NA"] * 30,
    }
    kept = {"days": rows, "pad_id": [row // 3 for row in rows], "pad": [f"PAD {row // 2}" for row in rows]}
    assert learn(**columns, **kept).predictors.names == list(kept)
    assert all(f"left out '{name}'" in caplog.text for name in columns)
    assert learn({"categorical": ["name"]}, name=columns["name"]).predictors.names == ["name"]


def test_categories_that_look_alike_get_a_notice(learn, caplog):
    assert len(learn(zone=["North", "north", "South"]).schema.columns[0].levels) == 3
    assert "'North', 'north'" in caplog.text


def test_dropped_columns_cannot_cause_errors(learn):
    assert learn({"drop": ["bad"]}, a=[1, 2, 3], bad=[1, "inf", "x"]).predictors.names == ["a"]


def test_targets_are_numbers_or_classes(save, caplog):
    text = "id,x,count,won,kind\na,1,0,yes,2\nb,2,,NA,\nc,3,1,no,10\nd,4,1,,2\n"
    data = read_dataset(save("x.csv", text), [], target=["count", "won", "kind"], categorical=["kind"])
    assert list(data.predictors.ids) == ["a", "c", "d"] and "'b'" in caplog.text
    grids = [(grid.kind, grid.labels) for grid in data.schema.grids.values()]
    assert grids == [("scalar", ("count",)), ("class", ("no", "yes")), ("class", ("2", "10"))]
    np.testing.assert_array_equal(data.outcomes(), [[0, 0, 1, 1, 0], [1, 1, 0, 0, 1], [1, NAN, NAN, 1, 0]])


def test_new_rows_are_matched_by_name_and_encoded_as_before(learn, save, caplog):
    options = {"id_column": "well"}
    schema = learn(options, well="ab", top_depth=[1, 2], zone=["NA", "EU"], open=["true", "false"]).schema
    text = "junk,OPEN,junk,Zone,Top Depth,WELL\ninf,1,1,NA,5,007\nx,False,2,eu,NA,8\n1,,3,moon,7,9\n"
    rows = read_new_rows(save("new.csv", text), schema)
    assert list(rows.ids) == ["007", "8", "9"]
    np.testing.assert_array_equal(rows.values, [[5, 1, 1], [NAN, 0, 0], [7, NAN, NAN]])
    assert len(caplog.messages) == 1 and "'moon'" in caplog.text


def test_one_column_cannot_serve_two_predictors(learn, save, refusal):
    schema = learn(a=[1, 2], A=[3, 4]).schema
    assert "'A'" in refusal(read_new_rows, save("new.csv", "a,b\n1,2\n"), schema)


def test_an_empty_line_in_a_single_column_keeps_its_row(learn, save):
    rows = read_new_rows(save("new.csv", "a\n1\n\n3\n\n"), learn(a=[1, 2]).schema)
    np.testing.assert_array_equal(rows.values[:, 0], [1, NAN, 3])


def test_an_appended_column_leaves_the_cells_as_they_were(save, tmp_path, caplog):
    save("x.csv", 'depth,well,note\n1.50,007,"a, b"\nNA,008,\n1e3,009,x\n')
    write_table(with_column("x.csv", "order", ["009", "007"], np.array([1, 2])), "out.csv")
    assert (
        tmp_path / "out.csv"
    ).read_text() == 'depth,well,note,order\n1.50,007,"a, b",2\nNA,008,,\n1e3,009,x,1\n'
    assert "'008'" in caplog.text
