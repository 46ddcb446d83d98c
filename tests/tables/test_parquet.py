"""Parquet's types and pandas' indexes give what CSV would."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ftree_cli.datasets.loading import read_curve_sets, read_dataset

DAYS = [datetime.date(2020, 1, 31), None, datetime.date(2021, 2, 1)]
MOMENTS = pd.to_datetime(DAYS)


@pytest.mark.parametrize(
    ("stored", "written"),
    [
        (pa.array(["b", None, " a"]).dictionary_encode(), "b,,a"),
        (pa.array([Decimal("0.10"), None, Decimal("-1234.56")]), "0.1,,-1234.56"),
        (pa.array([True, None, False]), "true,,false"),
        (pa.array([1, None, 200], pa.uint8()), "1,,200"),
        (pa.array([0.5, np.nan, 2], pa.float32()), "0.5,,2"),
        (pa.array(["1.5", None, "2"]), "1.5,,2"),
        (pa.array(pd.to_timedelta(["1D", None, "36h"])), "1,,1.5"),
        (pa.array(DAYS), "2020-01-31,,2021-02-01"),
        (pa.array(MOMENTS.as_unit("ns")), "2020-01-31,,2021-02-01"),
        (pa.array(MOMENTS.tz_localize("UTC").tz_convert("Asia/Tokyo")), "2020-01-31,,2021-02-01"),
    ],
)
def test_a_stored_type_reads_as_its_text_does(save, stored, written):
    pq.write_table(pa.table({"x": stored, "y": [1, 2, 3]}), "no-extension", row_group_size=2)
    save("x.csv", "x,y\n" + "".join(f"{cell},1\n" for cell in written.split(",")))
    found, expected = (read_dataset(path, [], target=["y"]).predictors for path in ["no-extension", "x.csv"])
    assert found.columns == expected.columns
    np.testing.assert_array_equal(found.values, expected.values)


@pytest.mark.parametrize(
    ("index", "ids"),
    [
        (pd.Index(["a", "b"]), ["a", "b"]),
        (pd.Index([42123456789012.0, 7.0], name="well"), ["42123456789012", "7"]),
        (pd.RangeIndex(5, 7, name="id"), ["5", "6"]),
        (pd.to_datetime(["2011-01-01", "2011-01-08"]), ["2011-01-01", "2011-01-08"]),
    ],
)
def test_a_pandas_index_holds_the_ids(save, index, ids):
    pd.DataFrame({"x": [0.5, 1.5]}, index=index).to_parquet("x.parquet")
    data = read_dataset("x.parquet", [save("y.csv", f"t,{ids[1]},{ids[0]}\n0,2,1\n")])
    assert (list(data.predictors.ids), data.predictors.names) == (ids, ["x"])
    assert data.outcomes().ravel().tolist() == [1, 2]


@pytest.mark.parametrize("row_group_size", [2, 10])
@pytest.mark.parametrize("t", [pd.RangeIndex(3, name="t"), pd.RangeIndex(2, 8, 2), pd.Index([0.5, 1, 4])])
def test_a_pandas_index_holds_t(save, t, row_group_size):
    columns = {
        "w1": np.array([16_777_217, 2, 3], np.int32),
        "w2": np.array([0.5, np.nan, 1], np.float32),
        "w3": pd.array([None, 5, 6], "Int16"),
    }
    pd.DataFrame(columns, index=t).to_parquet("y.parquet", row_group_size=row_group_size)
    ids, (response,) = read_curve_sets(["y.parquet"])
    assert (ids, response.grid.points.tolist()) == (list(columns), t.tolist())
    np.testing.assert_array_equal(response.values, [[16_777_217, 2, 3], [0.5, np.nan, 1], [np.nan, 5, 6]])


def test_a_nested_column_matters_only_when_it_is_used(save, refusal):
    pq.write_table(pa.table({"x": [1, 2], "tags": [[1], [2]], "y": [3, 4]}), "x.parquet")
    assert "'tags' holds list" in refusal(read_dataset, "x.parquet", [], target=["y"])
    assert read_dataset("x.parquet", [], target=["y"], drop=["tags"]).predictors.names == ["x"]


def test_an_infinity_is_placed_by_its_row(save, refusal):
    pq.write_table(pa.table({"t": [0, 1], "a": [1.0, 2.0], "b": [1.0, np.inf]}), "y.parquet")
    assert "y.parquet, row 2, column 'b'" in refusal(read_curve_sets, ["y.parquet"])
