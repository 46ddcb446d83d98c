"""A run replaces all of its output files, or none."""

import errno
import os
from pathlib import Path

import pytest

from ftree_cli.errors import FtreeError
from ftree_cli.tables.destinations import open_output
from ftree_cli.tables.drafts import all_or_none

NAMES = ["a.csv", "fresh.csv", "b.csv"]
OLD = {"a.csv": "old", "b.csv": "old"}


def write_all():
    for name in NAMES:
        with open_output(name) as stream:
            stream.write(b"new")


def files():
    return {name: Path(name).read_text() for name in os.listdir()}


def refuse(*_):
    raise OSError(errno.EPERM, "Operation not permitted")


@pytest.fixture(autouse=True, params=["hard links", "no hard links"])
def old_files(save, monkeypatch, request):
    for name, content in OLD.items():
        save(name, content)
    if request.param == "no hard links":
        monkeypatch.setattr(os, "link", refuse)


def test_files_appear_when_the_run_ends():
    with all_or_none():
        write_all()
        assert {name: text for name, text in files().items() if not name.startswith(".")} == OLD
    assert files() == dict.fromkeys(NAMES, "new")


def test_a_failure_after_the_last_write_replaces_nothing():
    with pytest.raises(ZeroDivisionError), all_or_none():
        write_all()
        raise ZeroDivisionError
    assert files() == OLD


@pytest.mark.parametrize("name", NAMES)
def test_a_rename_that_fails_undoes_the_others(name, monkeypatch):
    replace = os.replace

    def fail_for_one_draft(source, target):
        is_the_one = os.path.basename(target) == name and Path(source).read_text() == "new"
        (refuse if is_the_one else replace)(source, target)

    monkeypatch.setattr(os, "replace", fail_for_one_draft)
    with pytest.raises(FtreeError, match=f"Cannot write {name}"), all_or_none():
        write_all()
    assert files() == OLD
