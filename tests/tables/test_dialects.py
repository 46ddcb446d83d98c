"""What the content does not settle is refused with an option's name, and each option overrules a guess."""

import numpy as np
import pytest

from ftree_cli.commands.files import Files
from ftree_cli.datasets.loading import read_curve_sets, read_dataset
from ftree_cli.errors import UsageError
from ftree_cli.names import Names
from ftree_cli.tables.dialect import Dialect
from ftree_cli.tables.reader import read_table


@pytest.fixture
def read(save):
    def read(text, **dialect):
        table = read_table(save("x.csv", text), dialects={"x.csv": Dialect(**dialect)})
        return {header: table.column(index) for index, header in enumerate(table.headers)}

    return read


@pytest.mark.parametrize(
    ("text", "dialect", "expected"),
    [
        ("a;b\n1.234;1\n2.345;2\n", {"decimal": "."}, [1.234, 2.345]),
        ("a;b\n1.234;1\n2.345;2\n", {"decimal": ","}, [1234, 2345]),
        ('a,b\n"1,500",1\n"2,500",2\n', {"decimal": ","}, [1.5, 2.5]),
        ("a;b\n37.68;1\n1.001;2\n", {}, [37.68, 1.001]),
        ("a:b\n1:5\n2:6\n", {"delimiter": ":"}, [1, 2]),
        ("  a    b\n  1   50\n 20    6\n", {"delimiter": " "}, [1, 20]),
        ('x,y\n7,"8\na,b\n1,5\n2,6\n', {"skip": 2}, [1, 2]),
        ("k,a\nx,1\ny,2\nz,3\nTotal,6\n", {"header": True}, [1, 2, 3, 6]),
        ("".join(f"Setting {n},{n},\n" for n in range(90)) + "\nt,a,b\n1,1,5\n2,2,6\n3,3,7\n", {}, [1, 2, 3]),
        ("a,b\nm,kg\n" + "1,\n" * 40 + "2,5\n", {}, [1] * 40 + [2]),
    ],
    ids=[
        "points",
        "thousands",
        "commas",
        "one-mark",
        "colons",
        "lined-up",
        "skip",
        "totals",
        "preamble",
        "sparse-units",
    ],
)
def test_a_column_is_read_as_described(read, text, dialect, expected):
    assert read(text, **dialect)["a"].numbers().tolist() == expected


def test_a_file_without_a_header_keeps_its_first_row(read):
    assert read("5,6\n7,8\n", header=False)["column2"].numbers().tolist() == [6, 8]


@pytest.mark.parametrize(
    ("cells", "format", "first"),
    [
        ("01/02/2024 03/04/2024", "%d/%m/%Y", "2024-02-01"),
        ("01/02/2024 03/04/2024", "%m/%d/%Y", "2024-01-02"),
        ("13/02/24 14/02/24", "%d/%m/%y", "2024-02-13"),
    ],
)
def test_ambiguous_dates_need_their_format(read, refusal, cells, format, first):
    text = "\n".join(["a", *cells.split()])
    assert "--date-format" in refusal(read(text)["a"].dates)
    assert read(text, date_format=format)["a"].dates()[0] == np.datetime64(first, "s").astype(int)


def test_all_bad_columns_are_reported_at_once(save, refusal):
    save("x.csv", "id,a,b,c,y\nw1,1,2,3,4\nw2,oops,2,5,?!\nw3,3,2,7kg,6\nw4,4,3,9,7\n")
    message = refusal(read_dataset, "x.csv", [], target=["y"])
    assert all(word in message for word in ["3 columns", "'oops'", "'7kg'", "'?!'"])
    message = refusal(read_curve_sets, [save("y.csv", "t,a,b,c\n0,1,x,3\n1,y,5,6\n2,7,8,9\n")])
    assert "'x'" in message and "'y'" in message


def test_an_option_for_all_files_gives_way_in_a_file_that_rules_it_out(save):
    paths = [save("x.csv", "id,x\na,1.5\nb,2.5\n"), save("y.csv", "Export\nof,today\nt;a;b\n0;1,250;2,500\n")]
    dialects = Files(skip=["2"], delimiter=[";"], decimal=[","]).dialects(paths)
    data = read_dataset(paths[0], paths[1:], dialects=dialects)
    assert (data.predictors.values.ravel().tolist(), data.outcomes().ravel().tolist()) == (
        [1.5, 2.5],
        [1.25, 2.5],
    )


def test_an_option_can_name_its_file():
    dialects = Files(encoding=["utf-16", "y.csv=cp1252"], delimiter=["tab"]).dialects(["x.csv", "in/y.csv"])
    assert [(each.encoding, each.delimiter) for each in dialects.values()] == [
        ("utf-16", "\t"),
        ("cp1252", "\t"),
    ]


@pytest.mark.parametrize(
    "option",
    [
        {"encoding": ["klingon"]},
        {"encoding": ["base64"]},
        {"encoding": ["other.csv=cp1252"]},
        {"delimiter": [";;"]},
        {"decimal": [",", "."]},
        {"skip": ["-1"]},
        {"date_format": ["dd/mm/yyyy"]},
        {"date_format": ["%d/%d"]},
    ],
)
def test_a_malformed_option_is_a_usage_error(option):
    with pytest.raises(UsageError):
        Files(**option).dialects(["x.csv"])


def test_an_exact_name_beats_a_loose_one():
    names = Names(["Top Depth", "top_depth", "Zone.1"])
    assert [names.find(name) for name in ["top_depth", "TOP.DEPTH", "zone 1", "top"]] == [
        [1],
        [0, 1],
        [2],
        [],
    ]
