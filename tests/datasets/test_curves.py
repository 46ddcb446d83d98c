"""Curve files either way round, and how their curves find their rows."""

import numpy as np
import pytest

from ftree_cli.datasets.loading import read_curve_sets, read_dataset

VALUES = [[9, 4, 1], [8, 5, 2], [7, 6, 3]]


@pytest.mark.parametrize("has_predictors", [True, False])
@pytest.mark.parametrize(
    ("text", "t"),
    [
        ("t,a1,a2,a3\n0,9,8,7\n1,4,5,6\n5,1,2,3\n", [0, 1, 5]),
        ("t,a1,a2,a3\n5,1,2,3\n0,9,8,7\n1,4,5,6\n", [0, 1, 5]),
        (",a1,a2,a3\n0,9,8,7\n1,4,5,6\n2,1,2,3\n", [0, 1, 2]),
        ("depth,a1,a2,a3\n5,1,2,3\n1,4,5,6\n0,9,8,7\n", [0, 1, 5]),
        (",depth,a1,a2,a3\n0,0,9,8,7\n1,1,4,5,6\n2,5,1,2,3\n", [0, 1, 5]),
        ("a1,a2,a3\n9,8,7\n4,5,6\n1,2,3\n", [1, 2, 3]),
        (
            "date,a1,a2,a3\n2020-03-01,1,2,3\n2020-01-01,9,8,7\n2020-02-01,4,5,6\n",
            ["2020-01-01", "2020-02-01", "2020-03-01"],
        ),
        ("t,a1,a2,a3\noil,9,8,7\ngas,4,5,6\nwater,1,2,3\n", ["oil", "gas", "water"]),
        ("id,5,0,1\na1,1,9,4\na2,2,8,5\na3,3,7,6\n", [0, 1, 5]),
        (",0,0.5,1\na1,9,4,1\na2,8,5,2\na3,7,6,3\n", [0, 0.5, 1]),
        ("well,oil,gas,water\na1,9,4,1\na2,8,5,2\na3,7,6,3\n", ["oil", "gas", "water"]),
    ],
)
def test_every_layout_gives_the_same_curves(save, text, t, has_predictors):
    save("x.csv", "id,x\na1,1\na2,2\na3,3\n")
    if has_predictors:
        data = read_dataset("x.csv", [save("y.csv", text)])
        ids, (response,) = data.predictors.ids, data.responses
    else:
        ids, (response,) = read_curve_sets([save("y.csv", text)])
    assert list(ids) == ["a1", "a2", "a3"]
    assert (response.grid.column().tolist(), response.values.tolist()) == (t, VALUES)
    assert response.values.flags.c_contiguous


@pytest.mark.parametrize(
    "ids",
    [["1", "2", "3"], ["2011-01-01", "2011-01-08", "2011-01-09"], ["42123456789012", "42123456789013", "07"]],
)
@pytest.mark.parametrize("in_rows", [False, True])
def test_ids_that_look_like_times(save, ids, in_rows):
    save("x.csv", "x,well\n" + "".join(f"0.5,{id_}\n" for id_ in ids))
    grid = np.array([["well" if in_rows else "t", 1, 2, 3], *np.c_[ids, VALUES][::-1]])
    save("y.csv", "\n".join(map(",".join, grid if in_rows else grid.T)))
    data = read_dataset("x.csv", ["y.csv"])
    assert (list(data.predictors.ids), data.predictors.id_column) == (ids, "well")
    assert data.outcomes().tolist() == VALUES


def test_ids_that_r_or_pandas_respelled_still_match(save):
    save("x.csv", 'id,x\n161512.0,1\nSt. Johns,2\n"a,b",3\n')
    save("y.csv", "t,A.B,St..Johns,X161512\n0,7,8,9\n")
    assert read_dataset("x.csv", ["y.csv"]).outcomes().ravel().tolist() == [9, 8, 7]


def test_ids_that_differ_only_in_case_stay_apart(save):
    data = read_dataset(save("x.csv", "id,x\na,1\nA,2\nb,3\n"), [save("y.csv", "t,A,a,B\n0,1,2,3\n")])
    assert (list(data.predictors.ids), data.outcomes().ravel().tolist()) == (["a", "A"], [2, 1])


def test_rows_without_ids_match_by_position(save, refusal):
    save("oil.csv", "t,b,a\n0,1,2\n")
    save("gas.csv", "t,a,b\n0,20,10\n")
    data = read_dataset(save("x.csv", "x\n0.5\n0.7\n"), ["oil.csv", "gas.csv"])
    assert (list(data.predictors.ids), data.outcomes().tolist()) == (["1", "2"], [[1, 10], [2, 20]])
    assert "3 rows for 2 curves" in refusal(read_dataset, save("x.csv", "x\n0.5\n0.7\n0.9\n"), ["oil.csv"])


def test_whatever_is_left_out_is_named(save, caplog):
    save("x.csv", "id,zone\nw3,a\nlonely,rare\nempty,rare\nw1,b\n")
    save("y.csv", "t,spare,w1,w3,empty\n0,1,2,3,\n1,1,,,\n2,1,4,,\n")
    data = read_dataset("x.csv", ["y.csv"])
    assert (list(data.predictors.ids), data.schema.columns[0].levels) == (["w3", "w1"], ("a", "b"))
    assert data.responses[0].grid.points.tolist() == [0, 2]
    np.testing.assert_array_equal(data.outcomes(), [[3, np.nan], [2, 4]])
    assert all(f"'{name}'" in caplog.text for name in ["lonely", "spare", "empty", "1"])


def test_several_files_share_their_common_ids(save, tmp_path):
    (tmp_path / "old").mkdir()
    paths = [save("oil.csv", "t,a,b,c\n0,1,2,3\n"), save("old/oil.tsv", "t\tc\ta\n5\t30\t10\n")]
    ids, responses = read_curve_sets(paths)
    assert (ids, [response.name for response in responses]) == (["a", "c"], ["oil", "oil_2"])
    assert np.hstack([response.values for response in responses]).tolist() == [[1, 10], [3, 30]]


def test_a_first_column_that_could_be_t_or_a_curve(save, refusal):
    assert "could be t" in refusal(read_curve_sets, [save("y.csv", "Oslo,Rome,Bern\n1,2,3\n2,4,5\n9,8,7\n")])
    assert read_curve_sets([save("y.csv", "Oslo,Rome,Bern\n9,2,3\n2,4,5\n1,8,7\n")])[0][0] == "Oslo"


@pytest.mark.parametrize("text", ["0,1.5,2.5\n1,3,4\n2,5,6\n", "0,16,25\n1,3,4\n2,5,6\n"])
def test_curves_without_a_header_are_refused(save, refusal, text):
    assert "Add a header" in refusal(read_curve_sets, [save("y.csv", text)])


@pytest.mark.parametrize(("last", "ids"), [(6, ["a", "b", "c"]), (7, ["a", "b", "c", "Total"])])
def test_a_totals_column_is_known_by_its_sums(save, last, ids):
    assert read_curve_sets([save("y.csv", f"t,a,b,c,Total\n0,1,2,3,{last}\n1,4,,5,9\n")])[0] == ids


def test_very_large_values_load(save):
    _, (response,) = read_curve_sets([save("y.csv", f"t,a\n0,{3.0**299!r}\n")])
    assert response.values.item() == 3.0**299
