"""Output files appear whole or not at all."""

import gzip
import os
from pathlib import Path

import pytest

from ftree_cli.tables.destinations import check_outputs, open_output
from ftree_cli.tables.sources import read_bytes


def test_a_failed_write_leaves_the_old_file_and_nothing_else(save):
    save("out.csv", "old")
    with pytest.raises(ZeroDivisionError), open_output("out.csv") as stream:
        stream.write(b"new")
        raise ZeroDivisionError
    assert (os.listdir(), Path("out.csv").read_text()) == (["out.csv"], "old")


def test_a_link_is_followed_and_the_mode_kept(save):
    os.chmod(save("real.csv", "old"), 0o640)
    os.symlink("real.csv", "link.csv")
    with open_output("link.csv") as stream:
        stream.write(b"new")
    assert os.path.islink("link.csv")
    assert (Path("real.csv").read_text(), os.stat("real.csv").st_mode & 0o777) == ("new", 0o640)


def test_gzip_has_no_name_or_time_in_it(save):
    for name in ("a.json.gz", "b.json.GZ"):
        with open_output(name) as stream:
            stream.write(b"content")
    packed = Path("a.json.gz").read_bytes()
    assert packed == Path("b.json.GZ").read_bytes() and packed[4:8] == bytes(4)
    assert gzip.decompress(packed) == read_bytes("a.json.gz") == b"content"


@pytest.mark.parametrize(
    ("outputs", "inputs", "words"),
    [
        (["./x.csv"], ["x.csv"], "both an input and an output"),
        (["link.csv"], [None, "x.csv"], "both an input and an output"),
        (["a.csv", "./a.csv"], [], "two outputs"),
        (["-", "/dev/stdout"], [], "standard output"),
        ([], ["-", "-"], "standard input"),
        (["absent/a.csv"], [], "does not exist"),
        (["."], [], "folder"),
        (["a.xlsx"], [], ".xlsx"),
        ([""], [], "empty"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(save, refusal, outputs, inputs, words):
    os.symlink(save("x.csv", "data"), "link.csv")
    assert words in refusal(check_outputs, outputs, inputs)


def test_checking_leaves_no_trace(save):
    check_outputs(["a.csv", None, "-", os.devnull], ["-"])
    assert os.listdir() == []
