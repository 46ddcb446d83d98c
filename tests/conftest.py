"""The `sh` fixture runs the real command, as a user would, in a scratch folder."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from ftree_cli.commands.option_names import with_option_names
from ftree_cli.errors import FtreeError
from ftree_cli.tables.faults import Faults


class Shell:
    command = (sys.executable, "-m", "ftree_cli")

    def __init__(self, folder):
        self.folder = folder

    def run(self, *args, stdin=None, **options):
        return subprocess.run(
            [*self.command, *map(str, args)],
            cwd=self.folder,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
            **options,
        )

    def ok(self, *args, **options):
        done = self.run(*args, **options)
        assert done.returncode == 0, done.stderr
        return done

    def refused(self, *args, status=1, **options):
        """The message of a run that must fail cleanly."""
        done = self.run(*args, **options)
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done.stderr

    def table(self, *args):
        text = self.ok(*args).stdout
        return pd.read_csv(io.StringIO(text), dtype={"id": str, "path": str})

    def curves(self, *args):
        """Column-stacked output, with one row per observation."""
        return self.table(*args).iloc[:, 1:].to_numpy(float).T

    def fit(self, *args):
        """Fit `model.json`, and return its content."""
        self.ok("fit", *args, "-o", "model.json")
        return json.loads((self.folder / "model.json").read_bytes())

    def write(self, name, **columns):
        """Save a predictor table with the ids w0, w1, ..."""
        frame = pd.DataFrame(columns)
        frame.insert(0, "id", [f"w{row}" for row in range(len(frame))])
        frame.to_csv(self.folder / name, index=False)

    def write_curves(self, name, curves, t=None):
        """Save each row of `curves` as a column, under the ids w0, w1, ..."""
        frame = pd.DataFrame(np.asarray(curves, float).T).add_prefix("w")
        frame.insert(0, "t", np.arange(len(frame)) if t is None else t)
        frame.to_csv(self.folder / name, index=False)


@pytest.fixture
def sh(tmp_path):
    return Shell(tmp_path)


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Write text or bytes under a name, and return the name."""
    monkeypatch.chdir(tmp_path)

    def save(name, content):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return save


@pytest.fixture
def refusal():
    """The message with which a call is refused."""

    def refusal(function, *args, **options):
        with pytest.raises(FtreeError) as caught:
            function(*args, **options)
        assert "\n" not in str(caught.value) or isinstance(caught.value, Faults)
        return with_option_names(str(caught.value))

    return refusal
