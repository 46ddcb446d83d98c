"""Workbooks, archives, folders and pipes give what a plain file would, or are refused within their limits."""

import datetime
import io
import os
import re
import resource
import threading
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from ftree_cli.datasets.loading import read_curve_sets
from ftree_cli.tables.dialect import Dialect
from ftree_cli.tables.reader import read_table

RECORDS = pd.DataFrame(
    {
        "well": ["007"] * 3 + ["Añelo"] * 3,
        "date": pd.to_datetime(["2020-11-01", "2020-12-01", "2021-01-01"] * 2),
        "oil": [90.5, 70, 56, 60, 50.25, 42],
    }
)
CSV = RECORDS.to_csv(index=False)


def check(*paths, **dialect):
    dialects = dict.fromkeys(paths, Dialect(**dialect))
    ids, (oil,) = read_curve_sets(paths, long="well,date,oil", dialects=dialects)
    assert dict(zip(ids, oil.values.tolist(), strict=True)) == {
        "007": [90.5, 70, 56],
        "Añelo": [60, 50.25, 42],
    }


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return content.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content := io.BytesIO())
    return content.getvalue()


ROWS = [["Monthly report"], [], list(RECORDS), *RECORDS.astype(object).to_numpy().tolist()]


def test_the_only_sheet_in_use_is_read(save):
    check(save("book.xlsx", workbook(Oil=ROWS)))


def test_one_of_several_sheets_must_be_named(save, refusal):
    save("book.xlsx", workbook(Notes=[["a", "b"], [1, 2]], Oil=ROWS))
    assert re.search("'Notes', 'Oil'.*--sheet", refusal(check, "book.xlsx"))
    assert "no sheet 'Gas'" in refusal(check, "book.xlsx", sheet="Gas")
    check("book.xlsx", sheet="oil")
    check("book.xlsx#Oil")


def test_a_sheet_s_times_and_errors_keep_their_meaning(save, refusal):
    rows = [["t", "a"], [datetime.time(0, 15), 1], [datetime.timedelta(hours=25), 2]]
    assert read_curve_sets([save("a.xlsx", workbook(A=rows))])[1][0].grid.points.tolist() == [0.25, 25]
    message = refusal(read_curve_sets, [save("b.xlsx", workbook(A=[["t", "a"], [1, 5], [2, "#DIV/0!"]]))])
    assert "row 3" in message and "#DIV/0!" in message


def test_the_only_file_of_an_archive_is_read(save):
    check(save("a.zip", zipped({"out/oil.csv": CSV, "__MACOSX/out/._oil.csv": "\0"})))
    check(save("b.zip", zipped({"oil.parquet": RECORDS.to_parquet()})))
    check(save("c.zip", zipped({"oil.xlsx": workbook(Oil=ROWS)})))


def test_one_of_several_files_must_be_named(save, refusal):
    save("all.zip", zipped({"readme.txt": "Hello", "oil.csv": CSV}))
    assert "all.zip#" in refusal(check, "all.zip")
    check("all.zip#oil.csv")


@pytest.mark.parametrize("content", [workbook(Oil=ROWS), zipped({"oil.csv": CSV})], ids=["workbook", "zip"])
def test_a_container_that_is_cut_short_is_refused(save, refusal, content):
    assert "damaged" in refusal(check, save("cut", content[:-30]))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(save, refusal, encoding):
    assert "--encoding" in refusal(check, save("oil.csv", CSV.encode(encoding)))
    check("oil.csv", encoding=encoding)


@pytest.mark.parametrize("key", ["well", "year"])
def test_a_parquet_folder_is_one_table(save, key):
    RECORDS.assign(year=RECORDS["date"].dt.year).to_parquet("parts", partition_cols=[key], index=False)
    check("parts")


@pytest.mark.parametrize("parts", [[[0, 1, 2], [3, 4, 5]], [[0, 1, 3, 4], [2, 5]], [[0, 2, 4], [1, 3, 5]]])
def test_parts_that_are_named_one_by_one_are_one_response(save, parts):
    check(
        *(
            save(f"part-{n}.parquet", RECORDS.iloc[rows].to_parquet(index=False))
            for n, rows in enumerate(parts)
        )
    )


def test_files_with_the_same_records_stay_separate_responses(save):
    paths = [save("run1.csv", CSV), save("run2.csv", CSV)]
    assert [each.name for each in read_curve_sets(paths, long="well,date,oil")[1]] == ["oil", "oil_2"]


def test_wide_parts_are_not_taken_for_responses(save, refusal):
    paths = [save(f"p{t}.parquet", pd.DataFrame({"t": [t], "a": [1.0]}).to_parquet()) for t in (0, 1)]
    assert "folder" in refusal(read_curve_sets, paths)


def test_float32_has_its_shortest_digits_by_every_path(save):
    values = np.r_[0.7, 1e-30, 3e30, np.random.default_rng(0).lognormal(0, 6, 2000)].astype(np.float32)
    pq.write_table(pa.table({"a": values, "b": values}), "y.parquet")
    table, expected = read_table("y.parquet"), [float(str(value)) for value in values]
    assert table.column(0).numbers().tolist() == table.numbers([0, 1])[1].tolist() == expected


def test_parquet_is_recognised_on_a_pipe_that_starts_with_one_byte(save):
    os.mkfifo("pipe")

    def dribble():
        with open("pipe", "wb", buffering=0) as pipe:
            for byte in RECORDS.to_parquet():
                pipe.write(bytes([byte]))
                os.sched_yield()

    threading.Thread(target=dribble, daemon=True).start()
    check("pipe")


def with_claimed_size(content, name, size):
    """The archive, whose directory gives this member another unpacked size."""
    buffer = io.BytesIO(content)
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.getinfo(name).file_size = size
        archive.comment = b"rewrites the directory"
    return buffer.getvalue()


def with_cell(reference):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active[reference] = 1
    book.save(content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: with_claimed_size(zipped({"a.csv": CSV}), "a.csv", 17 * 10**9), "16,000,000,000 bytes"),
        (lambda: with_claimed_size(zipped({"a.csv": CSV}), "a.csv", 10**10), "of memory"),
        (lambda: with_claimed_size(workbook(Oil=ROWS), "xl/workbook.xml", 3 * 10**9), "in a workbook"),
        (lambda: with_cell("XFD1048576"), "stray cells"),
    ],
    ids=["archive", "archive-beyond-memory", "workbook", "far-cell"],
)
def test_what_is_too_large_is_refused_under_a_cap_on_memory(sh, make, cause):
    (sh.folder / "large").write_bytes(make())
    cap = (3 * 2**30, 3 * 2**30)
    assert cause in sh.refused(
        "distmat", "large", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, cap)
    )
