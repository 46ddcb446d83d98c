"""What is wrong or ambiguous gets a message that names the file, the place and the cause."""

import gzip
from dataclasses import replace
from pathlib import Path

import pytest

from ftree_cli.datasets.loading import read_dataset
from ftree_cli.errors import UsageError
from ftree_cli.tables import limits, records, table

PREDICTORS = "id,depth,zone\nw1,1.5,a\nw2,2.5,b\nw3,3.5,a\n"
CURVES = "t,w1,w2,w3\n0,1,2,3\n1,4,5,6\n2,7,8,9\n"


def with_depths(*cells, delimiter=","):
    rows = [("id", "depth"), *((f"w{row}", cell) for row, cell in enumerate(cells, 1))]
    return "".join(delimiter.join(row) + "\n" for row in rows)


BAD_PREDICTORS = {
    "stray-word": (with_depths("1", "deep", "3"), "line 3", "'depth'", "'deep'", "--categorical"),
    "stray-word-first": (with_depths("deep", "2", "3"), "line 2", "'deep'"),
    "stray-words-first": ("id,a,b\nw1,ND,ND\nw2,1,2\nw3,3,4\n", "line 2", "'ND'"),
    "spreadsheet-error": (with_depths("1", "#DIV/0!", "3"), "line 3", "#DIV/0!"),
    "dash": (with_depths("1", "-", "3"), "line 3", "'-'"),
    "units": (with_depths("1.5 m", "2.5 m", "1.5 m"), "line 2", "'1.5 m'"),
    "percent": (with_depths("10%", "20%", "10%"), "'10%'"),
    "currency": (with_depths("$10", "$20", "$10"), "'$10'"),
    "brackets": (with_depths("(68.524029)", "(68.565668)", "(68.4)"), "'(68.524029)'"),
    "infinity": (with_depths("1", "-Inf", "3"), "line 3", "infinite"),
    "mostly-infinite": (with_depths("inf", "inf", "3"), "line 2", "infinite"),
    "overflow": (with_depths("1", "1e999", "3"), "line 3", "infinite"),
    "decimals-or-thousands": (with_depths("1.234", "2.345", "3", delimiter=";"), "'1.234'", "thousands"),
    "tabbed-thousands": (with_depths("1,234", "2,345", "3", delimiter="\t"), "'1,234'", "thousands"),
    "mixed-marks": (with_depths("1.5", "2.5", '"3,5"'), "line 4", "'3,5'"),
    "day-or-month": (with_depths("01/02/2024", "03/04/2024", ""), "line 2", "day-first", "YYYY-MM-DD"),
    "day-and-month": (with_depths("13/02/2024", "01/02/2024", "02/13/2024"), "line 4", "02/13/2024"),
    "short-year": (with_depths("13/02/24", "14/02/24", "15/02/24"), "four-digit year"),
    "no-such-day": (with_depths("2024-02-28", "2024-02-30", "2024-03-01"), "line 3", "not a date"),
    "no-such-month": (with_depths("2024-02-28", "2024-13-01", "2024-03-01"), "line 3", "not a date"),
    "word-among-dates": (with_depths("2024-02-28", "soon", "2024-03-01"), "'soon'", "not a date"),
    "duplicate-id": (PREDICTORS.replace("w3", "w1"), "line 4", "'w1'", "line 2"),
    "empty-id": (PREDICTORS.replace("w2", ""), "line 3", "id is empty"),
    "duplicate-header": (PREDICTORS.replace("zone", "depth"), "'depth'"),
    "short-row": (PREDICTORS.replace("2.5,", ""), "line 3", "2 cells", "3"),
    "long-row": (PREDICTORS.replace("2.5", "2,5"), "line 3", "4 cells"),
    "unquoted-decimal-commas": (PREDICTORS.replace(".", ","), "line 2", "4 cells"),
    "header-lacks-a-name": ("id\tdepth\nw1\t1\t5\nw2\t2\t6\nw3\t3\t7\n", "line 2", "3 cells"),
    "truncated": (PREDICTORS[:-5], "line 4", "cut short"),
    "open-quote": (PREDICTORS.replace("b", '"b'), "line 3", "quotation mark"),
    "quotes-that-swallow-a-row": (PREDICTORS.replace(",a", ',"a'), "line 2", "quotation mark"),
    "empty": ("", "empty"),
    "blank": ("\n ,\n", "empty"),
    "header-only": ("id,depth\n", "no rows"),
    "no-header": ("1.5,7.25\n2.5,3.5\n3.5,1\n4.5,2\n", "column names"),
    "no-common-id": (PREDICTORS.replace("w", "v"), "y.csv", "'v1'", "'w1'"),
    "no-predictor": ("id\nw1\nw2\nw3\n", "no column left"),
    "latin-1": (PREDICTORS.replace("a", "é").encode("latin-1"), "UTF-8"),
    "utf-16": (PREDICTORS.encode("utf-16"), "UTF-8"),
    "zero-filled": (PREDICTORS + "\0" * 20, "NUL"),
    "truncated-zip": (b"PK\x03\x04\x14\x00", "zip", "cut short"),
    "model": ('{"format": "ftree-model"}', "model", "order"),
    "truncated-gzip": (gzip.compress(PREDICTORS.encode())[:-6], "gzip", "cut short"),
    "truncated-parquet": (b"PAR1\x15\x04\x15", "Parquet", "cut short"),
}
BAD_CURVES = {
    "stray-word": (CURVES.replace("5", "shut in"), "line 3", "'w2'", "'shut in'"),
    "infinity": (CURVES.replace("5", "inf"), "line 3", "'w2'", "infinite"),
    "huge": (CURVES.replace("5", "-1e151"), "'w2'", "1e+150"),
    "duplicate-id": (CURVES.replace("w3", "w1"), "'w1'"),
    "duplicate-t": (CURVES.replace("\n2,", "\n0,"), "line 4", "twice"),
    "missing-t": (CURVES.replace("\n1,", "\n,"), "line 3", "t is missing"),
    "word-in-t": (CURVES.replace("\n1,", "\none,"), "line 3", "'one'"),
    "unnamed-column": (CURVES.replace("w2", ""), "column 3", "no header"),
    "long-without-the-option": ("well,t,rate\nw1,0,1\nw1,1,2\nw2,0,3\n", "--long"),
}


@pytest.mark.parametrize("case", BAD_PREDICTORS)
def test_a_bad_predictor_file(save, refusal, case):
    content, *words = BAD_PREDICTORS[case]
    files = [] if case == "no-header" else [save("y.csv", CURVES)]
    message = refusal(read_dataset, save("x.csv", content), files, target=None if files else ["7.25"])
    assert all(word in message for word in ["x.csv", *words]), message


@pytest.mark.parametrize("case", BAD_CURVES)
def test_a_bad_curve_file(save, refusal, case):
    content, *words = BAD_CURVES[case]
    message = refusal(read_dataset, save("x.csv", PREDICTORS), [save("y.csv", content)])
    assert all(word in message for word in ["y.csv", *words]), message


def test_files_in_the_wrong_order(save, refusal):
    assert "predictors first" in refusal(read_dataset, save("y.csv", CURVES), [save("x.csv", PREDICTORS)])
    long = save("long.csv", "well,t,rate\nw1,0,1\nw1,1,2\n")
    assert "predictors first" in refusal(read_dataset, long, ["x.csv"], long="well,t,rate")


@pytest.mark.parametrize(("path", "cause"), [("absent.csv", "No such file"), (".", "directory")])
def test_a_path_that_cannot_be_read(save, refusal, path, cause):
    assert cause in refusal(read_dataset, path, [], target=["y"])


@pytest.mark.parametrize(
    "options",
    [
        {"target": ["depth"], "drop": ["depth"]},
        {"target": ["id"]},
        {"target": ["depth"], "ordered": ["zone"]},
        {"target": ["depth"], "keep": ["id"]},
        {"target": ["depth"], "keep": ["zone"], "drop": ["Zone"]},
        {"target": ["depth"], "keep": ["zone"], "group": "zone"},
        {"target": ["depth"], "weight": "id"},
        {"target": ["depth"], "weight": "zone", "group": "zone"},
        *({"target": ["depth"], role: "depth"} for role in ("group", "date", "weight")),
        {"curve_paths": ["y.csv"], "long": "a,b"},
    ],
)
def test_options_that_do_not_go_together(save, options):
    with pytest.raises(UsageError):
        read_dataset(save("x.csv", PREDICTORS), **{"curve_paths": [], **options})


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("fit x.csv -o m.json", "either curve files"),
        ("rules x.csv y.csv --target a", "either curve files"),
        ("fit x.csv --target a --long a,b,c -o m.json", "none is given"),
        ("rules x.csv --target a --long a,b,c", "none is given"),
        ("importance m.json --long a,b,c", "none is given"),
        ("fit x.csv --target a --curve b:c -o m.json", "--curve-predictor"),
        ("fit x.csv --long a,b,c --curve b:c -o m.json", "cannot go with"),
        ("distmat y.csv --calendar", "goes with --long"),
    ],
)
def test_usage_is_checked_before_any_file_is_read(sh, arguments, words):
    assert words in sh.refused(*arguments.split(), status=2)


@pytest.mark.parametrize(
    ("module", "limit"),
    [(table, "MAX_ROWS"), (table, "MAX_COLUMNS"), (records, "MAX_CELLS"), (records, "MAX_BYTES")],
)
def test_a_limit_is_named(save, refusal, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, replace(getattr(limits, limit), most=2))
    message = refusal(read_dataset, save("x.csv", PREDICTORS), [], target=["depth"])
    assert f"x.csv is over the limit of 2 {getattr(limits, limit).what}" in message


def test_the_docs_state_every_limit():
    page = (Path(__file__).parents[2] / "docs" / "inputs.md").read_text(encoding="utf-8")
    stated = [limit for limit in vars(limits).values() if isinstance(limit, limits.Limit)]
    assert [limit for limit in stated if f"{limit.most:,} {limit.what}" not in page] == []


def test_too_many_categories(save, refusal):
    text = "zone,y\n" + "".join(f"z{row // 2},1\n" for row in range(20_002))
    assert "10,000 categories" in refusal(read_dataset, save("x.csv", text), [], target=["y"])
