"""Curves as predictors: files and ranges of columns, in training and in new rows."""

import numpy as np
import pandas as pd
import pytest

from ftree_cli.datasets.loading import read_dataset, read_new_rows

IDS, T = [f"s{row}" for row in range(30)], np.arange(900, 940, 5)
CURVES = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 8)).cumsum(axis=1).round(3), IDS, T)
TABLE = pd.DataFrame({"y": CURVES[915], "dose": np.arange(30.0)}).rename_axis("sample")
WIDE = TABLE.join(CURVES.add_prefix("nm_"))


@pytest.fixture
def files(save):
    save("x.csv", TABLE.to_csv())
    save("wide.csv", WIDE.rename_axis("id").to_csv())
    save("nir.csv", CURVES[::-1].T.rename_axis("t").to_csv())
    save("long.csv", CURVES.stack().rename_axis(["sample", "t"]).rename("nir").to_csv())
    return save


def read(table, *curves, **options):
    return read_dataset(table, [], target=["y"], curve_predictor=curves, **options)


def test_every_layout_gives_the_same_columns(files):
    data = read("x.csv", "nir.csv")
    assert list(data.schema.inputs) == ["dose", "nir"] and data.schema.id_column == "sample"
    assert data.schema.names[1:] == [f"nir at {t}" for t in T]
    np.testing.assert_array_equal(data.predictors.values[:, 1:], CURVES)
    files("falling.csv", TABLE.join(CURVES.iloc[:, ::-1]).rename_axis("id").to_csv())
    for other in (
        read("wide.csv", "nir=nm_900:nm_935"),
        read("falling.csv", "nir=935:900"),
        read("x.csv", "long.csv", long="sample,t,nir"),
    ):
        assert other.schema.names == data.schema.names
        np.testing.assert_array_equal(other.predictors.values, data.predictors.values)


def test_curves_alone_can_predict(files):
    for options in ({"drop": ["dose"]}, {"keep": ["nir"]}):
        schema = read("x.csv", "nir.csv", **options).schema
        assert list(schema.inputs) == ["nir"]
    rows = read_new_rows(files("new.csv", "sample\ns4\ns2\n"), schema, curve_predictor=["nir.csv"])
    np.testing.assert_array_equal(rows.values, CURVES.iloc[[4, 2]])


def test_a_range_is_found_again_by_name(files, caplog, refusal):
    data = read("wide.csv", "nm_900:nm_935")
    assert list(data.schema.inputs) == ["dose", "nm"]
    rows = read_new_rows(files("new.csv", WIDE.iloc[:, ::-1].to_csv()), data.schema)
    np.testing.assert_array_equal(rows.values, data.predictors.values)
    rows = read_new_rows("x.csv", data.schema, id_column="sample", curve_predictor=["nir.csv"])
    np.testing.assert_array_equal(rows.values, data.predictors.values)
    rows = read_new_rows(files("new.csv", WIDE.drop(columns="nm_910").to_csv()), data.schema)
    assert "lacks 1 column of 'nm'" in caplog.text and np.corrcoef(rows.values[:, 3], CURVES[910])[0, 1] > 0.8
    assert "'nm_900' to 'nm_935'" in refusal(read_new_rows, "x.csv", data.schema)


def test_numbers_as_headers_may_be_respelled(files):
    table = TABLE.rename_axis("id")
    data = read(files("whole.csv", table.join(CURVES).to_csv()), "900.0:935.0")
    rows = read_new_rows(files("new.csv", table.join(CURVES.add_suffix(".0")).to_csv()), data.schema)
    np.testing.assert_array_equal(rows.values, data.predictors.values)


def test_several_curves_are_matched_by_name(files, refusal):
    files("uv.csv", (CURVES**2).T.rename_axis("t").to_csv())
    data = read("wide.csv", "uv.csv", "nm_900:nm_935", "nir.csv")
    rows = read_new_rows("wide.csv", data.schema, curve_predictor=["nir.csv", "uv.csv"])
    np.testing.assert_array_equal(rows.values, data.predictors.values)
    assert "the curve 'uv'" in refusal(read_new_rows, "wide.csv", data.schema, curve_predictor=["nir.csv"])


def test_a_row_without_a_curve_is_missing(files, caplog):
    files("some.csv", CURVES[2:].T.rename_axis("t").to_csv())
    data = read("x.csv", "some.csv")
    assert "missing for 2 ids with no curve: 's0', 's1'" in caplog.text
    assert np.isnan(data.predictors.values[:2, 1:]).all() and not np.isnan(data.predictors.values[2:]).any()
    rows = read_new_rows("x.csv", data.schema, curve_predictor=["some.csv"])
    np.testing.assert_array_equal(rows.values, data.predictors.values)
    assert list(read("x.csv", "some.csv", drop=["dose"]).predictors.ids) == IDS[2:]


def test_irregular_times_go_onto_the_stored_axis(files):
    rng = np.random.default_rng(0)
    records = pd.DataFrame({"sample": np.repeat(IDS, 15), "t": rng.uniform(0, 10, 450).round(3)})
    records["v"] = 20 + TABLE.y.to_numpy().repeat(15) * (1 + records.t / 10)
    data = read("x.csv", files("v.csv", records.to_csv(index=False)), long="sample,t,v")
    records["t"] = rng.uniform(0.2, 9.8, 450).round(3)
    records["v"] = 20 + TABLE.y.to_numpy().repeat(15) * (1 + records.t / 10)
    later = [files("v.csv", records[15:].to_csv(index=False))]
    rows = read_new_rows("x.csv", data.schema, curve_predictor=later, long="sample,t,v")
    assert np.isnan(rows.values[0, 1:]).all()
    apart = np.abs(rows.values - data.predictors.values)[1:].mean(axis=0)
    assert (apart < 0.1 * data.predictors.values.std(axis=0)).all()


def test_only_equal_curves_make_replicates(files):
    files("twice.csv", CURVES.iloc[np.arange(30) // 2].set_axis(IDS).T.rename_axis("t").to_csv())
    groups = read("x.csv", "twice.csv", drop=["dose"]).predictors.groups
    assert (groups[::2] == groups[1::2]).all() and len(set(groups)) == 15
    assert read("x.csv", "nir.csv", drop=["dose"]).predictors.groups is None


@pytest.mark.parametrize("role", ["event", "exposure", "weight", "group"])
def test_a_column_of_a_range_has_no_other_role(files, refusal, role):
    assert f"--{role} cannot name it" in refusal(read, "wide.csv", "nm_900:nm_935", **{role: "nm_935"})


def test_refusals(files, refusal):
    assert "neither a file nor two columns" in refusal(read, "wide.csv", "nm_900:nm_999")
    assert "--target cannot name it" in refusal(read, "wide.csv", "y:nm_935")
    assert "at least two columns" in refusal(read, "wide.csv", "nm_900:nm_900")
    assert "shares its name" in refusal(read, "x.csv", "dose=nir.csv")
    assert "both a response and" in refusal(read_dataset, "x.csv", ["nir.csv"], curve_predictor=["nir.csv"])
    schema, strangers = read("x.csv", "nir.csv").schema, files("new.csv", "sample,dose\nq,1\n")
    assert "--curve-predictor FILE" in refusal(read_new_rows, "x.csv", schema)
    assert "no curve for any row" in refusal(read_new_rows, strangers, schema, curve_predictor=["nir.csv"])
    plain = read("wide.csv", keep=["dose"]).schema
    assert "has no curve as a" in refusal(read_new_rows, "wide.csv", plain, curve_predictor=["nir.csv"])
