"""Kernels compile once, and again whenever a source that they depend on changes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import ftree_cli

CALLER = """
from ftree_cli.kernels import compiled_method, kernel

compiled_method("answer")

@kernel()
def ask(oracle):
    return oracle.answer()
"""
CALLEE = """
from typing import NamedTuple

class Oracle(NamedTuple):
    base: int

    def answer(self):
        return self.base + {}
"""
SCRIPT = """
import logging
from ftree_cli.trees.callee import Oracle
from ftree_cli.caller import ask
logging.basicConfig(level="INFO")
print(ask(Oracle(0)))
"""


def test_a_change_in_code_that_a_kernel_does_not_import_is_never_served_from_the_cache(tmp_path):
    package = tmp_path / "ftree_cli"
    shutil.copytree(Path(ftree_cli.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__"))
    (package / "caller.py").write_text(CALLER)

    def run():
        environment = os.environ | {"FTREE_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run(
            [sys.executable, "-Bc", SCRIPT], cwd=tmp_path, env=environment, capture_output=True
        )
        return int(done.stdout), b"Compiling" in done.stderr

    (package / "trees/callee.py").write_text(CALLEE.format(1))
    assert [run(), run()] == [(1, True), (1, False)]
    (package / "trees/callee.py").write_text(CALLEE.format(2))
    assert run() == (2, True)
    assert {path.suffix for path in package.rglob("*.*")} == {".py"}, "the install is never written to"
