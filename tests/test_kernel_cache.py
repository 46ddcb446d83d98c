"""The cache of kernels heals, trusts no stranger, and is never what stops a run."""

import errno
import fcntl
import os
import subprocess
import sys

import numpy as np
import pytest

from ftree_cli import kernel_cache

DISTMAT = "distmat", "y.csv", "--metric", "manhattan"
# Each makes Numba look as a later release might.
CHANGES_TO_NUMBA = {
    "a class is gone": "del numba.core.codegen.JITCodeLibrary",
    "a method is gone": "del numba.core.compiler.CompileResult._reduce",
    "the cache is called otherwise": "numba.core.compiler.CompileResult._rebuild = lambda: None",
    "an option is gone": "numba.core.cpu.CPUTargetOptions = object",
    "an untested release": "numba.version_info = numba.version_info._replace(short=(9, 9))",
}


def flip_a_byte(content):
    middle = len(content) // 8  # in the machine code, where a pickle would not notice
    return content[:middle] + bytes([content[middle] ^ 0x40]) + content[middle + 1 :]


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache, for this process and for commands."""
    (tmp_path / "tmp").mkdir()
    monkeypatch.setenv("FTREE_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    monkeypatch.setattr("tempfile.tempdir", None)
    monkeypatch.setattr(kernel_cache, "writable_folder", kernel_cache.writable_folder.__wrapped__)
    return tmp_path / "cache"


@pytest.fixture
def expected(sh, cache):
    sh.write_curves("y.csv", np.random.default_rng(0).random((5, 4)))
    return sh.ok(*DISTMAT).stdout


def entries(folder):
    return [path for path in folder.rglob("*") if path.is_file() and path.stat().st_size]


@pytest.mark.parametrize(
    "damage",
    [lambda content: b"", lambda content: content[: len(content) // 2], flip_a_byte],
    ids=["emptied", "truncated", "flipped"],
)
def test_a_damaged_kernel_is_compiled_again_once(sh, cache, expected, damage):
    assert entries(cache)
    for path in entries(cache):
        path.write_bytes(damage(path.read_bytes()))
    runs = [sh.ok(*DISTMAT) for _ in range(2)]
    assert [(run.stdout, "Compiling" in run.stderr) for run in runs] == [(expected, True), (expected, False)]


def test_kernels_that_swapped_files_are_compiled_again(sh, cache, expected):
    sh.ok(*DISTMAT[:-1], "dtw")
    paths = entries(cache)
    contents = [path.read_bytes() for path in paths]
    assert len(paths) > 1
    for path, content in zip(paths, contents[1:] + contents[:1], strict=True):
        path.write_bytes(content)
    assert sh.ok(*DISTMAT).stdout == expected


def test_no_flipped_byte_and_no_other_kernel_gets_through(cache):
    kernel_cache.write("first ()", b"one")
    kernel_cache.write("second ()", b"two")
    first, second = sorted(entries(cache))
    whole = first.read_bytes()
    assert kernel_cache.read("first ()") == b"one"
    for place in range(len(whole)):
        first.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        assert kernel_cache.read("first ()") is None
    first.write_bytes(second.read_bytes())
    assert kernel_cache.read("first ()") is None


@pytest.mark.parametrize("bit", [0o020, 0o002])
@pytest.mark.parametrize("level", [0, 1, 2], ids=["file", "folder", "root"])
def test_what_others_can_write_is_not_loaded(cache, level, bit):
    kernel_cache.write("kernel ()", b"code")
    (entry,) = entries(cache)
    path = (entry, *entry.parents)[level]
    path.chmod(path.stat().st_mode | bit)
    assert kernel_cache.read("kernel ()") is None


def test_what_another_user_owns_is_not_loaded(cache, monkeypatch):
    kernel_cache.write("kernel ()", b"code")
    (entry,) = entries(cache)
    if os.geteuid() == 0:
        monkeypatch.setattr(kernel_cache, "_user", lambda: 1000)
        assert kernel_cache.read("kernel ()") == b"code", "every user trusts root"
        os.chown(entry, 1001, -1)
    else:
        monkeypatch.setattr(kernel_cache, "_user", lambda: os.geteuid() + 1)
    assert kernel_cache.read("kernel ()") is None


def test_a_shared_folder_gives_way_to_a_private_one(sh, cache, expected):
    cache.chmod(0o777)
    runs = [sh.ok(*DISTMAT) for _ in range(2)]
    assert [(run.stdout, "Compiling" in run.stderr) for run in runs] == [(expected, True), (expected, False)]
    assert f"Other users can write to {cache}" in runs[0].stderr and entries(sh.folder / "tmp")
    assert "FTREE_CACHE_DIR" in sh.refused("compile")


def test_a_lax_umask_makes_no_shared_folder(sh, cache):
    sh.write_curves("y.csv", np.eye(3))
    sh.ok(*DISTMAT, umask=0)
    assert entries(cache) and "Compiling" not in sh.ok(*DISTMAT).stderr


def test_a_cache_that_cannot_be_written_is_still_read(cache, monkeypatch):
    kernel_cache.write("kernel ()", b"code")
    monkeypatch.setattr(kernel_cache, "writable_folder", lambda: None)
    assert kernel_cache.read("kernel ()") == b"code"


@pytest.mark.parametrize("fault", [errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP, errno.EWOULDBLOCK])
def test_a_lock_that_fails_or_is_never_released_stops_nothing(cache, monkeypatch, fault):
    def refuse(*_):
        raise OSError(fault, os.strerror(fault))

    monkeypatch.setattr(fcntl, "flock", refuse)
    monkeypatch.setattr(kernel_cache, "LOCK_SECONDS", 0.05)
    with kernel_cache.locked("kernel ()"):
        kernel_cache.write("kernel ()", b"code")
    assert kernel_cache.read("kernel ()") == b"code"


@pytest.mark.parametrize("change", CHANGES_TO_NUMBA)
def test_a_change_in_the_private_parts_of_numba_costs_only_time(sh, cache, expected, change):
    script = f"import numba; {CHANGES_TO_NUMBA[change]}; from ftree_cli.__main__ import main; main()"
    for folder in (cache, sh.folder / "empty"):
        environment = os.environ | {"FTREE_CACHE_DIR": str(folder)}
        done = subprocess.run(
            [sys.executable, "-c", script, *DISTMAT, "-q"],
            cwd=sh.folder,
            env=environment,
            capture_output=True,
        )
        assert (done.stdout.decode(), done.stderr) == (expected, b"")
