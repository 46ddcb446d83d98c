"""Every command with several outputs replaces all of them or none."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

# Each of the files that a command writes, in turn, is the one that cannot be written.
COMMANDS = [
    "fit x.csv y.csv -o out.json --oob out.csv",
    "rules x.csv y.csv -o out.json --effect-curves out.tsv --plot out.png --table out.csv",
    "predict m.json x.csv --plot out.png -o out.csv",
    "importance m.json --plot out.png -o out.csv",
    "effects m.json x.csv --of a --plot out.png -o out.csv",
    "show m.json --plot out.png -o out.csv",
    "distmat y.csv --plot out.png -o out.csv",
    "reorder y.csv --plot out.png -o out.csv",
]
STOPPED_BETWEEN_RENAMES = """
import os, signal
from ftree_cli.commands.process import prepare_process, reported_failures
from ftree_cli.tables.destinations import open_output

def replace_and_stop(source, target, replace=os.replace):
    os.replace = replace
    replace(source, target)
    signal.raise_signal(signal.SIGTERM)

prepare_process()
os.replace = replace_and_stop
with reported_failures():
    for name in ("a.csv", "b.csv"):
        with open_output(name) as stream:
            stream.write(b"new")
"""


@pytest.fixture
def model(sh):
    a = np.random.default_rng(0).random(40)
    sh.write("x.csv", a=a)
    sh.write_curves("y.csv", np.outer(a, [3, 2, 1]))
    sh.ok("fit", "x.csv", "y.csv", "-o", "m.json")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
@pytest.mark.parametrize("line", COMMANDS, ids=lambda line: line.split()[0])
def test_one_full_disk_leaves_every_old_file(sh, model, line):
    outputs = [sh.folder / word for word in line.split() if word.startswith("out.")]
    for full in outputs:
        for path in outputs:
            path.unlink(missing_ok=True)
            path.symlink_to("/dev/full") if path == full else path.write_text("old")
        assert f"Cannot write {full.name}" in sh.refused(*line.split())
        assert {path.read_text() for path in outputs if path != full} == {"old"}
        assert not list(sh.folder.glob(".*"))


@pytest.mark.parametrize("line", ["predict m.json x.csv", "show m.json --format table"])
def test_a_reader_that_leaves_early_does_not_cost_the_plot(sh, model, line):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as closed_pipe:
        command = [*sh.command, *line.split(), "--plot", "out.png", "-q"]
        done = subprocess.run(command, cwd=sh.folder, stdout=closed_pipe, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, b"")
    assert (sh.folder / "out.png").read_bytes().startswith(b"\x89PNG")


def test_a_signal_between_two_renames_puts_the_first_back(tmp_path):
    for name in ("a.csv", "b.csv"):
        (tmp_path / name).write_text("old")
    done = subprocess.run([sys.executable, "-c", STOPPED_BETWEEN_RENAMES], cwd=tmp_path)
    assert done.returncode == 128 + signal.SIGTERM
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.csv": "old", "b.csv": "old"}
