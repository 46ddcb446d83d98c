"""An output that holds the rows of its inputs is no more readable than they are."""

import os
import subprocess
import tempfile
from pathlib import Path

import pytest

from ftree_cli.tables.destinations import open_output
from ftree_cli.tables.permissions import permitted_mode


@pytest.fixture
def source(monkeypatch):
    """An input that everyone can read. pytest's own folders are private."""
    umask = os.umask(0o022)
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, monkeypatch.context() as patch:
        os.chmod(folder, 0o755)
        patch.chdir(folder)
        Path("data").mkdir()
        Path("data/x.csv").write_text("id,x\na,1\nb,2\n")
        yield "data/x.csv"
    os.umask(umask)


def mode(path):
    return os.stat(path).st_mode & 0o777


@pytest.mark.parametrize("old_mode", [None, 0o644])
@pytest.mark.parametrize(
    ("file_mode", "folder_mode", "expected"),
    [
        (0o644, 0o755, 0o644),
        (0o444, 0o711, 0o644),
        (0o640, 0o755, 0o640),
        (0o644, 0o750, 0o640),
        (0o600, 0o755, 0o600),
        (0o644, 0o700, 0o600),
    ],
)
def test_the_draft_and_the_output_follow_the_input(source, old_mode, file_mode, folder_mode, expected):
    os.chmod(source, file_mode)
    os.chmod("data", folder_mode)
    os.symlink(source, "link.csv")
    if old_mode:
        Path("out").touch(old_mode)
    with open_output("out", sources=["link.csv"]):
        assert list(map(mode, Path().glob(".ftree-*"))) == [expected]
    assert mode("out") == expected


def test_the_draft_is_private_from_its_creation(source, monkeypatch):
    os.chmod(source, 0o600)
    monkeypatch.setattr(os, "chmod", lambda *_: None)
    with open_output("out", sources=[source]):
        pass
    assert mode("out") == 0o600


def test_group_bits_count_for_the_same_group_only(source):
    other_group = os.stat(source).st_gid + 1
    assert permitted_mode(0o664, other_group, [source]) == 0o664
    os.chmod(source, 0o640)
    assert permitted_mode(0o664, other_group, [source]) == 0o600


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('"$@" data/x.csv -o out', 0o644),
        ('"$@" - -o out < data/x.csv', 0o644),
        ('cat data/x.csv | "$@" - -o out', 0o600),
        ('chmod 600 data/x.csv; "$@" - < data/x.csv > out', 0o600),
    ],
)
def test_appending_to_a_table_keeps_it_private(sh, source, line, expected):
    Path("y.csv").write_text("t,a,b\n0,1,2\n1,2,4\n")
    subprocess.run(["sh", "-c", line, "sh", *sh.command, "reorder", "y.csv", "-q", "--append"], check=True)
    assert mode("out") == expected and "order" in Path("out").read_text()
