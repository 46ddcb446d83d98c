"""Runs that nobody watches: pipes, signals, full disks and bare environments."""

import os
import pty
import resource
import shlex
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

from ftree_cli import __version__

# Starts a write, says so, and then stays in a kernel for ever.
STUCK_MIDWAY = """
import numba
from ftree_cli.commands.process import prepare_process, reported_failures
from ftree_cli.tables.destinations import open_output

@numba.njit("float64(float64)", nogil=True)
def spin(value):
    while value >= 0:
        value = (value + 1) % 7
    return value

prepare_process()
with reported_failures(), open_output("out.csv") as stream:
    stream.write(b"new")
    stream.flush()
    print("writing", flush=True)
    spin(0.0)
"""


@pytest.fixture
def expected(sh):
    """What `distmat y.csv` prints: more than a pipe holds."""
    sh.write_curves("y.csv", np.random.default_rng(0).random((100, 3)))
    return sh.ok("distmat", "y.csv").stdout


def bash(sh, line):
    script = f'ftree() {{ {shlex.join(sh.command)} "$@"; }}; set -o pipefail; {line}'
    return subprocess.run(["bash", "-c", script], cwd=sh.folder, capture_output=True, text=True, timeout=300)


def test_help_imports_nothing_heavy(sh):
    done = sh.ok("fit", "--help", env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported and not imported & {"numba", "pandas", "pyarrow", "sklearn"}
    assert sh.ok("--version").stdout == f"ftree {__version__}\n"


def test_failures_have_a_status_and_one_line(sh):
    assert (
        sh.refused("distmat", "absent.csv") == "Error: Cannot read absent.csv: No such file or directory.\n"
    )
    assert "--format" in sh.refused("distmat", "absent.csv", "--format", "xml", status=2)
    assert "no/d.csv" in sh.refused("distmat", "absent.csv", "-o", "no/d.csv")


def test_pipes_in_and_out(sh, expected):
    chain = "gzip <y.csv | ftree distmat - -o /dev/stdout >>log && ftree distmat <(cat y.csv) -o >(cat)"
    done = bash(sh, f"echo before >log; {chain}")
    assert (done.returncode, done.stdout) == (0, expected)
    assert (sh.folder / "log").read_text() == "before\n" + expected


def test_parquet_through_a_named_pipe(sh, expected):
    os.mkfifo(sh.folder / "d.parquet")
    done = bash(sh, "ftree distmat y.csv -o d.parquet & cat d.parquet | ftree reorder --distance -")
    assert (done.returncode, done.stdout) == (0, sh.ok("reorder", "y.csv").stdout)


def test_a_closed_pipe_is_silent(sh, expected):
    done = bash(sh, "ftree distmat y.csv -q | head -n 1")
    assert (done.returncode, done.stdout, done.stderr) == (141, expected.splitlines(True)[0], "")


def test_a_full_disk_leaves_the_old_file(sh, expected):
    def fill_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    (sh.folder / "d.csv").write_text("old")
    assert "Cannot write d.csv" in sh.refused("distmat", "y.csv", "-o", "d.csv", preexec_fn=fill_disk)
    assert (sh.folder / "d.csv").read_text() == "old"
    assert sorted(os.listdir(sh.folder)) == ["d.csv", "y.csv"]


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)]
)
def test_a_signal_stops_a_kernel_and_leaves_the_old_file(tmp_path, number, status):
    (tmp_path / "out.csv").write_text("old")
    with subprocess.Popen(
        [sys.executable, "-c", STUCK_MIDWAY],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs ignore it
    ) as process:
        try:
            assert process.stdout.readline() == b"writing\n"
            time.sleep(0.1)  # lets it enter the kernel
            process.send_signal(number)
            assert (process.wait(60), process.stdout.read()) == (status, b"")
        finally:
            process.kill()
    assert (tmp_path / "out.csv").read_text() == "old"
    assert number == signal.SIGKILL or os.listdir(tmp_path) == ["out.csv"]


def test_eight_first_runs_at_once_share_one_cache(sh, expected):
    environment = {**os.environ, "FTREE_CACHE_DIR": str(sh.folder / "cache")}
    options = {"cwd": sh.folder, "env": environment, "stderr": subprocess.PIPE, "text": True}
    runs = [
        subprocess.Popen([*sh.command, "distmat", "y.csv", "-o", f"{n}.csv"], **options) for n in range(8)
    ]
    messages = [run.communicate(timeout=300)[1] for run in runs]
    assert [run.returncode for run in runs] == [0] * 8, messages
    assert {(sh.folder / f"{n}.csv").read_text() for n in range(8)} == {expected}
    assert any("Compiling" in message for message in messages)
    assert "Compiling" not in sh.ok("distmat", "y.csv", env=environment).stderr


def test_an_unwritable_cache_costs_nothing_but_time(sh, expected):
    environment = {
        **os.environ,
        "FTREE_CACHE_DIR": str(sh.folder / "y.csv" / "cache"),
        "TMPDIR": str(sh.folder),
    }
    done = sh.ok("distmat", "y.csv", "-q", env=environment)
    assert (done.stdout, done.stderr) == (expected, "")


@pytest.mark.parametrize("environment", [{}, {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}])
def test_a_bare_environment_still_gets_utf_8(sh, environment):
    (sh.folder / "y.csv").write_text("t,Neuquén,井,Río\n0,0,3,\n", encoding="utf-8")
    done = sh.ok("distmat", "y.csv", "-q", env=environment)
    assert done.stdout.startswith("id,Neuquén,井\n") and "'Río'" in done.stderr


@pytest.mark.parametrize("format", [[], ["--format", "csv"]])
def test_a_terminal_gets_no_escapes_from_names(sh, format):
    (sh.folder / "y.csv").write_text("t,\x1b]0;title\x07,[red]b\n0,0,3\n")
    screen, terminal = pty.openpty()
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb") as stdout:
        subprocess.run(
            [*sh.command, "distmat", "y.csv", "-q", *format], cwd=sh.folder, stdout=stdout, check=True
        )
        text = shown.read(10_000).decode()
    assert "\x1b]" not in text and r"\x1b]0;title\x07" in text and "[red]b" in text
    assert ("─" in text) == (not format)
