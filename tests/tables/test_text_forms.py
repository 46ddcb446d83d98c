"""Files as people save them give the clean file's result."""

import gzip
import re
import subprocess
import sys
import unicodedata

import numpy as np
import pytest

from ftree_cli.datasets.loading import read_dataset

PREDICTORS = "id,depth,zone\n007,1250.5,Neuquén\n008,,Río Negro\n009,-3.25,Neuquén\n010,4,Río Negro\n"
CURVES = "t,007,008,009,010\n0,1.5,2.5,3.5,4.5\n1,5,,7,1008.25\n2.5,9,10,11,12\n4,1,2,3,4\n"


def each_line(change):
    return lambda text: "".join(change(number, line) + "\n" for number, line in enumerate(text.splitlines()))


def each_cell(change):
    return each_line(lambda _, line: ",".join(map(change, line.split(","))))


def below_header(make_row):
    return lambda text: text.replace("\n", f"\n{make_row(text.splitlines()[0].split(','))}\n", 1)


def european(text):
    return text.replace(",", ";").replace(".", ",")


def grouped(text, separator):
    return re.sub(r"\b1(\d{3}[.,]\d+)", rf'"1{separator}\1"', text)


FORMS = {
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal-commas": european,
    "tabs-and-decimal-commas": lambda text: european(text).replace(";", "\t"),
    "quoted-decimal-commas": each_cell(lambda cell: f'"{cell.replace(".", ",")}"'),
    "thousands-commas": lambda text: grouped(text, ","),
    "thousands-points": lambda text: grouped(european(text), "."),
    "thousands-spaces": lambda text: grouped(european(text), "\u00a0"),
    "thousands-apostrophes": lambda text: grouped(text, "'"),
    "true-minus": lambda text: text.replace("-", "\u2212"),
    "byte-order-mark": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no-last-line-end": str.rstrip,
    "separate-accents": lambda text: unicodedata.normalize("NFD", text),
    "gzip": lambda text: gzip.compress(text.encode()),
    "title": lambda text: "Field export 2026\n\n" + text,
    "padded-title": lambda text: "Field export" + "," * text.splitlines()[0].count(",") + "\n" + text,
    "excel-separator-line": lambda text: "sep=;\n" + european(text),
    "units": below_header(lambda names: "," + "m," * (len(names) - 2) + "(text)"),
    "totals": lambda text: text + "Total" + ",9" + "," * (text.splitlines()[0].count(",") - 1) + "\n",
    "empty-rows": lambda text: text.replace("\n", "\n\n  \n,,\n"),
    "empty-columns": each_line(lambda _, line: f",{line},,"),
    "delimiter-after-rows": each_line(lambda number, line: line + "," * bool(number)),
    "delimiter-after-header": each_line(lambda number, line: line + "," * (not number)),
    "spaces": each_cell(lambda cell: f" {cell}\u00a0"),
    "all-quoted": each_cell(lambda cell: f'"{cell}"'),
    "r-write-csv": each_line(lambda number, line: f'"{number or ""}",{line}'),
    "r-write-table": each_line(
        lambda number, line: f'"{number}" ' * bool(number) + " ".join(f'"{cell}"' for cell in line.split(","))
    ),
    "r-write-table-tabs": each_line(
        lambda number, line: f"{number}\t" * bool(number) + line.replace(",", "\t")
    ),
    "pandas-index-saved-twice": each_line(
        lambda number, line: f"{number - 1 if number else 'Unnamed: 0'},{line}"
    ),
    "reversed-columns": each_line(lambda _, line: ",".join(line.split(",")[::-1])),
    **{
        f"missing-{marker}": each_cell(lambda cell, marker=marker: cell or marker)
        for marker in ["NA", "N/A", "(N/A)", "#N/A", "null", "NaN", "None", "?"]
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_an_ordinary_form_gives_the_clean_result(save, form):
    change = FORMS[form]
    data = read_dataset(save("x.CSV", change(PREDICTORS)), [save("oil.CSV", change(CURVES))])
    predictors, (oil,) = data.predictors, data.responses
    assert list(predictors.ids) == ["007", "008", "009", "010"]
    assert sorted(predictors.names) == ["depth", "zone"]
    depth, zone = map(predictors.names.index, ["depth", "zone"])
    assert predictors.columns[zone].levels == ("Neuquén", "Río Negro")
    np.testing.assert_array_equal(predictors.values[:, depth], [1250.5, np.nan, -3.25, 4])
    assert (oil.name, oil.grid.points.tolist()) == ("oil", [0, 1, 2.5, 4])
    expected = [[1.5, 5, 9, 1], [2.5, np.nan, 10, 2], [3.5, 7, 11, 3], [4.5, 1008.25, 12, 4]]
    np.testing.assert_array_equal(oil.values, expected)


def test_group_names_above_the_header_are_passed_over(save):
    data = read_dataset(save("x.csv", "Well,,Rock,\nid,a,b,y\nw1,1,2,3\nw2,4,5,6\n"), [], target=["y"])
    assert data.predictors.names == ["a", "b"]


@pytest.mark.parametrize(
    ("last", "rows"),
    [
        (",12,15", 3),
        ("Sum,12,15\nMean,4,5", 3),
        ("Total (3 wells),12,15", 3),
        ("Total,12.1,15.2", 3),
        ("Total,2,6", 4),
        ("Total Austral,,5", 4),
    ],
)
def test_a_totals_row_is_known_by_its_sums(save, caplog, last, rows):
    text = f"operator,a,y\nShell,3,4\nYPF,4,5\nShell,5,6\n{last}\n"
    assert len(read_dataset(save("x.csv", text), [], target=["y"]).predictors.ids) == rows
    assert ("line 5" in caplog.text) == (rows == 3)


def test_whole_thousands_in_a_comma_file_come_with_a_notice(save, caplog):
    data = read_dataset(save("x.csv", 'a,y\n"1,500",1\n"2,500",2\n'), [], target=["y"])
    assert data.predictors.values.ravel().tolist() == [1500, 2500]
    assert "1,500 as 1500" in caplog.text


def test_clean_files_are_read_and_written_without_pandas(save):
    save("x.csv", "id,day,zone\n007,2020-01-31,a\n008,,b\n009,2021-01-01,a\n010,2021-01-02,b\n")
    save("y.csv", CURVES)
    script = """
import sys
from ftree_cli.datasets.loading import read_dataset
from ftree_cli.tables.writer import write_table, write_wide
for source, copy in [("y.csv", "y.parquet"), ("y.parquet", "copy.csv")]:
    data = read_dataset("x.csv", [source])
    ids, (response,) = data.predictors.ids, data.responses
    write_wide("t", response.grid.column(), ids, response.values.T, copy)
    write_table({"id": ids, "first": response.values[:, 1]}, "table-" + copy)
print("pandas" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"
