"""Curves are never turned sideways, never lose their first row, and are never paired by chance."""

import numpy as np
import pandas as pd
import pytest

from ftree_cli.datasets.loading import read_curve_sets, read_dataset
from ftree_cli.tables.dialect import Dialect

SPECTRA = np.round(np.outer([2.1, 5.3, 3.2], np.linspace(1, 1.1, 6)), 3)
WAVES = list(range(900, 960, 10))
IN_ROWS = {
    "pandas-index": pd.DataFrame(SPECTRA, columns=WAVES).to_csv(),
    "pandas-defaults": pd.DataFrame(SPECTRA).to_csv(),
    "no-ids": pd.DataFrame(SPECTRA, columns=WAVES).to_csv(index=False),
    "named-points": pd.DataFrame(SPECTRA).add_prefix("abs_").to_csv(index=False),
    "named-points-and-index": pd.DataFrame(SPECTRA).add_prefix("abs_").to_csv(),
    "days": pd.DataFrame(SPECTRA, pd.date_range("2022-05-01", periods=3, name="date")).to_csv(),
    "named-hours": pd.DataFrame(SPECTRA, pd.date_range("2022-05-01", periods=3, name="date"))
    .add_prefix("h")
    .to_csv(),
    "years": pd.DataFrame(SPECTRA, pd.RangeIndex(2001, 2004, name="year"), range(1, 7)).to_csv(),
    "batches": pd.DataFrame(SPECTRA, pd.Index([7, 3, 12], name="batch"), WAVES).to_csv(),
    "measurement-first": pd.DataFrame(SPECTRA, pd.Index([9.5, 3.1, 4.2], name="fat"), WAVES).to_csv(),
}


def read(path, layout=None, **dialect):
    ids, (response,) = read_curve_sets([path], dialects={path: Dialect(**dialect)}, **layout or {})
    return ids, response


@pytest.mark.parametrize("case", IN_ROWS)
def test_curves_that_could_be_rows_need_the_option(save, refusal, case):
    assert "--orient" in refusal(read, save("y.csv", IN_ROWS[case]))
    np.testing.assert_array_equal(read("y.csv", orient="rows")[1].values, SPECTRA)


def test_the_values_tell_unnamed_curves_from_their_transpose(save, refusal, caplog):
    rng = np.random.default_rng(0)
    curves = rng.normal(size=(12, 30)).cumsum(axis=1).round(3)
    assert "--orient" in refusal(
        read, save("y.csv", pd.DataFrame(curves).add_prefix("v").to_csv(index=False))
    )
    found = read(save("y.csv", pd.DataFrame(curves.T).add_prefix("w").to_csv(index=False)))[1]
    assert found.values.tolist() == curves.tolist() and not caplog.text
    read(save("y.csv", pd.DataFrame(rng.random((30, 30))).add_prefix("w").to_csv(index=False)))
    assert "If each row is one" in caplog.text


def test_the_option_can_also_choose_columns(save):
    ids, response = read(save("y.csv", IN_ROWS["pandas-index"]), orient="columns")
    assert (ids[0], response.values.T.tolist()) == ("900", SPECTRA.tolist())


def test_a_range_says_where_curves_are(save):
    save("y.csv", pd.DataFrame(SPECTRA).add_prefix("abs_").assign(fat=[22.5, 40.1, 8.4]).to_csv(index=False))
    ids, response = read("y.csv", {"curve": ["abs_0:abs_5"]})
    assert (ids, response.name, response.values.tolist()) == (["1", "2", "3"], "abs", SPECTRA.tolist())
    ids, response = read(
        save("y.csv", "hPa,a,b\n900,1,2\n850,3,4\n500,5,6\n"), {"curve": ["a:b"]}, orient="columns"
    )
    assert (ids, response.grid.points.tolist()) == (["a", "b"], [500, 850, 900])


@pytest.mark.parametrize(
    "text",
    ["571,372,305,219\n390,266,141,147\n608,340,173,179\n", "A1,571,372,305,219\nA2,390,266,141,147\n"],
)
def test_a_first_row_of_whole_numbers_is_not_taken_for_a_header(save, refusal, text):
    assert "--no-header" in refusal(read, save("y.csv", text))
    assert "--orient" in refusal(read, "y.csv", header=False) or text.startswith("A1")
    assert read("y.csv", header=False, orient="rows")[1].values[0].tolist() == [571, 372, 305, 219]


def test_serial_numbers_still_head_columns(save):
    assert read(save("y.csv", "161512,161009,163000\n9,8,7\n4,5,6\n"))[0] == ["161512", "161009", "163000"]
    assert read(save("y.csv", "month,1,2,3\n1,9,8,7\n2,4,5,6\n"))[0] == ["1", "2", "3"]


def test_text_beside_curves_in_rows_is_left_out(save, caplog):
    save("y.csv", "Name,Code,Series,2001,2002,Note\nNorland,NOL,Births,1,2,a\nSudia,SUD,Births,3,4,b\n")
    data = read_dataset(save("x.csv", "Code,x\nSUD,1\nNOL,2\n"), ["y.csv"])
    assert (list(data.predictors.ids), data.outcomes().tolist()) == (["SUD", "NOL"], [[3, 4], [1, 2]])
    assert "'Name', 'Series', 'Note'" in caplog.text


def test_remarks_beside_curves_in_columns_are_left_out(save, caplog):
    assert read(save("y.csv", "t,a,b,Remarks\n0,1,2,checked\n1,3,4,\n"))[0] == ["a", "b"]
    assert "'Remarks'" in caplog.text


@pytest.mark.parametrize("first", [np.linspace(0.1, 0.9, 30).round(3), np.arange(30) * 7 + 1])
def test_three_chance_matches_make_no_id_column(save, first):
    outputs = pd.DataFrame(
        np.random.default_rng(0).random((30, 3)) * first[-1], columns=["slight", "moderate", "severe"]
    )
    outputs.loc[:2, "slight"] = first[-3:]
    save("x.csv", pd.DataFrame({"strength": first}).to_csv(index=False))
    data = read_dataset("x.csv", [save("y.csv", outputs.to_csv(index=False))])
    assert data.predictors.names == ["strength"]
    np.testing.assert_array_equal(data.outcomes(), outputs)


def test_a_few_small_numbers_make_no_id_column(save, refusal):
    save("x.csv", "stages\n" + "".join(f"{count}\n" for count in range(10, 40)))
    assert "--id" in refusal(read_dataset, "x.csv", [save("y.csv", "t,31,35,39\n0,1,2,3\n")])


@pytest.mark.parametrize("header", ["well", "pozo", "id"])
def test_ids_that_match_nothing_are_paired_by_position_only_on_request(save, refusal, header):
    save("x.csv", f"{header},x\n" + "".join(f"Well-{row},{row}\n" for row in range(12)))
    save("y.csv", pd.DataFrame([range(12)]).add_prefix("w").rename_axis("t").to_csv())
    assert "--by-position" in refusal(read_dataset, "x.csv", ["y.csv"])
    assert read_dataset("x.csv", ["y.csv"], by_position=True).outcomes().ravel().tolist() == list(range(12))


def test_curves_that_are_only_numbered_pair_by_position_with_a_notice(save, caplog):
    data = read_dataset(save("x.csv", "well,x\n17,0.5\n18,0.7\n"), [save("y.csv", "t,V1,V2\n0,1,2\n")])
    assert data.outcomes().ravel().tolist() == [1, 2] and "by position" in caplog.text


@pytest.mark.parametrize("text", ["t,a,b\n1,1,5\n0,2,6\n1,3,\n", "id,0,1\na,2,1\nb,6,5\na,,3\n"])
def test_repeats_in_a_wide_file_can_be_added(save, refusal, text):
    assert "--repeats sum" in refusal(read, save("y.csv", text))
    assert read("y.csv", {"repeats": "sum"})[1].values.tolist() == [[2, 4], [6, 5]]
