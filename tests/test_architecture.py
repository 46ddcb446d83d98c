"""Imports point one way, and the help needs none of the heavy libraries."""

import re
import subprocess
import sys
from pathlib import Path

import ftree_cli

LAYERS = {
    "__main__": 7,
    "commands": 6,
    "files": 5,
    "reports": 5,
    "models": 4,
    "rules": 3,
    "trees": 2,
    "distances": 1,
}


def test_no_module_imports_from_a_layer_above():
    root = Path(ftree_cli.__file__).parent
    for path in root.rglob("*.py"):
        own, source = (
            LAYERS.get(path.relative_to(root).parts[0].removesuffix(".py"), 0),
            path.read_text("utf-8"),
        )
        for imported in re.findall(r"from ftree_cli\.(\w+)", source):
            assert LAYERS.get(imported, 0) <= own, f"{path} imports {imported}"
        assert own >= LAYERS["files"] or not re.search(r"(from|import) (typer|rich|pyarrow)", source), path


def test_the_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ftree_cli", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "--min-bucket" in done.stdout
    assert not re.search(r"\| +(numba|numpy|pandas|sklearn|pyarrow)$", done.stderr, re.M)
