"""Groups, dates and weights, of training rows and of new ones."""

import logging
from dataclasses import replace

import numpy as np
import pytest

from ftree_cli.data import Predictor, date_texts
from ftree_cli.datasets.loading import read_dataset, read_new_rows, read_outcomes
from ftree_cli.row_roles import RowRoles

DAYS = ["2024-03-01", "2024-01-01", "2024-02-01"]
OTHER_DAYS = ["2020-01-01", "2020-01-02", "2020-01-03"]
LONG = (
    "id,t,v\nb,2024-02-01,1\nb,2024-01-01,2\nc,2024-02-01,3\na,2024-04-01,4\na,2024-03-01,5\nz,2001-01-01,6\n"
)


@pytest.fixture
def table(save, caplog):
    caplog.set_level(logging.INFO, "ftree_cli")

    def table(**columns):
        count = len(next(iter(columns.values())))
        columns = {"x": range(count), "y": range(count)} | columns
        lines = [columns, *zip(*columns.values(), strict=True)]
        return save("x.csv", "".join(",".join(map(str, line)) + "\n" for line in lines))

    return table


def learn(path, **options):
    return read_dataset(path, [], target=["y"], **options)


@pytest.mark.parametrize("labels", [["p", "q", "p"], [2, 1, "2.0"], [DAYS[0], DAYS[1], DAYS[0]], [1, "x", 1]])
def test_any_column_holds_groups(table, caplog, labels):
    rows = learn(table(pad=[*labels, "", "", "N/A"]), group="Pad").predictors
    assert rows.groups[0] == rows.groups[2] and len(set(rows.groups)) == 5
    assert (rows.names, rows.roles.group) == (["x"], "pad")
    assert "line 5" in caplog.text and "3 rows" in caplog.text


def test_one_group_is_refused_and_many_are_not(table, refusal):
    assert "one group" in refusal(learn, table(pad="ppp"), group="pad")
    assert learn(table(pad=np.arange(22_000) // 2), group="pad").predictors.groups.max() == 10_999


def test_rows_of_weight_zero_teach_no_levels(table, caplog):
    data = learn(table(w=[0.5, 0, 2, ""], rock="pqrs", y=["a", "b", "c", ""]), weight="w")
    assert (data.predictors.ids, data.predictors.weights.tolist()) == (["1", "3"], [0.5, 2])
    assert data.schema.columns == (Predictor("x"), Predictor("rock", "category", ("p", "r")))
    assert data.schema.grids["y"].labels == ("a", "c") and "1 row of weight 0" in caplog.text


@pytest.mark.parametrize(
    ("weights", "line", "cause"),
    [
        ([1, ""], 3, "missing"),
        ([1, -1], 3, "negative"),
        ([0, 0], 2, "all others are 0"),
        ([1, "heavy"], 3, "not a number"),
        ([1, 1e-13], 3, "1e+12"),
        ([1e308, 1e308], 2, "beyond"),
    ],
)
def test_bad_weights_are_refused_by_line(table, refusal, weights, line, cause):
    message = refusal(learn, table(w=weights), weight="w")
    assert f"line {line}, column 'w'" in message and cause in message


def test_outcomes_are_weighted_when_the_table_has_weights(table, save):
    curves = [save("v.csv", "t,c,b,a\n0,3,2,1\n")]
    schema = read_dataset(table(id="abc", w=[1, 1, 1]), curves, weight="w").schema
    data = read_outcomes(table(id="abc", W=[2, 0, 3]), curves, schema)
    assert (data.predictors.weights.tolist(), data.outcomes().tolist()) == ([2, 3], [[1], [3]])
    assert read_outcomes(table(id="abc"), curves, schema).predictors.weights is None
    assert len(read_new_rows(table(w=[0, ""]), schema).ids) == 2


def test_keep_chooses_predictors_whatever_they_look_like(table, caplog):
    path = table(well_id=range(12), top_depth=range(12), name=list("abcdefghijkl"), bad=["inf"] * 12)
    assert learn(path, keep=["name,Top Depth", "well_id"]).predictors.names == [
        "well_id",
        "top_depth",
        "name",
    ]
    assert not caplog.text


@pytest.mark.parametrize(
    ("columns", "options", "name", "source"),
    [
        ({"spud": DAYS}, {}, "spud", "column"),
        ({"id": DAYS, "spud": OTHER_DAYS}, {}, None, "ids"),
        ({"id": DAYS}, {"date": "id"}, None, "ids"),
        ({"spud": DAYS, "audit": [DAYS[0]] * 3}, {}, "spud", "column"),
        ({"spud": DAYS, "frac": OTHER_DAYS}, {"date": "Spud"}, "spud", "column"),
        ({"spud": DAYS}, {"date": "spud", "drop": ["spud"]}, "spud", "column"),
        ({"spud": DAYS}, {"date": "spud", "keep": ["x"]}, "spud", "column"),
        ({"spud": DAYS}, {"date": "spud", "categorical": ["spud"]}, "spud", "column"),
    ],
)
def test_old_and_new_rows_take_dates_from_one_place(table, columns, options, name, source):
    data = learn(table(**columns), **options)
    assert data.schema.roles == RowRoles(date=name, date_source=source)
    new, known = read_new_rows("x.csv", data.schema), read_outcomes("x.csv", [], data.schema).predictors
    assert [date_texts(rows.dates) for rows in (data.predictors, new, known)] == [DAYS] * 3


def test_numbers_order_rows_and_words_do_not(table, refusal):
    data = learn(table(id=[7, 5, 6]), date="id")
    assert data.predictors.dates.tolist() == read_new_rows("x.csv", data.schema).dates.tolist() == [7, 5, 6]
    assert "line 2" in refusal(learn, table(when=["early", "late"]), date="when")


@pytest.mark.parametrize(
    "columns",
    [
        {"id": ["01/02/2024", "01/03/2024"]},
        {"id": [DAYS[0], "control"]},
        {"spud": [DAYS[0]] * 2},
        {"closed": [*DAYS[:2], "", "", ""]},
        {"spud": DAYS, "frac": OTHER_DAYS},
    ],
)
def test_a_doubtful_order_is_none(table, caplog, columns):
    rows = learn(table(**columns)).predictors
    assert (rows.dates, rows.roles) == (None, RowRoles())
    assert ("choose one" in caplog.text) == ("frac" in columns)


def test_new_rows_need_no_date_that_is_no_predictor(table, caplog):
    schema = learn(table(spud=DAYS), date="spud", keep=["x"]).schema
    assert read_new_rows(table(id="ab"), schema).dates is None and not caplog.text
    assert read_new_rows(table(spud=["01/02/2024"]), schema).dates is None and "undated" in caplog.text


def test_first_records_order_rows_that_have_no_other_date(table, save):
    files = table(id="abc"), [save("v.csv", LONG)]
    data = read_dataset(*files, long="id,t,v")
    known = read_outcomes(*files, data.schema, long="id,t,v").predictors
    assert date_texts(data.predictors.dates) == date_texts(known.dates) == DAYS
    assert data.schema.roles.date_source == "first records"
    assert read_new_rows("x.csv", data.schema).dates is None
    weighted = read_dataset(table(id="abc", w=[1, 0, 1]), ["v.csv"], long="id,t,v", weight="w")
    assert date_texts(weighted.predictors.dates) == DAYS[::2]
    assert read_dataset(table(id="abc", spud=DAYS), ["v.csv"], long="id,t,v").schema.roles.date == "spud"


def test_a_category_without_levels_takes_those_of_the_new_rows(table, caplog):
    schema = learn(table(rock="pq")).schema
    schema = replace(schema, columns=(Predictor("x"), Predictor("rock", "category")))
    rows = read_new_rows(table(rock="srs"), schema)
    assert (rows.columns[1].levels, rows.values[:, 1].tolist()) == (("r", "s"), [1, 0, 1])
    assert not caplog.text


def test_the_options_reach_the_reader(sh):
    sh.write("x.csv", a=range(6), b=range(6), pad=list("ppqqrr"), w=[1, 1, 1, 1, 2, 0], y=range(6))
    roles = ("--group", "pad", "--date", "b", "--weight", "w", "--keep", "a")
    assert "1 row of weight 0" in sh.ok("fit", "x.csv", "--target", "y", *roles, "-o", "model.json").stderr
    sh.write("new.csv", a=[1])
    assert len(sh.table("predict", "model.json", "new.csv")) == 1
