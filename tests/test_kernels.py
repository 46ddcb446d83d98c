"""Kernels compile once, and again whenever a source that they depend on changes."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import ftree_cli

CALLER = """
from ftree_cli.callee import answer
from ftree_cli.kernels import kernel

@kernel()
def ask():
    return answer()
"""
CALLEE = """
from ftree_cli.kernels import subroutine

@subroutine()
def answer():
    return {}
"""


def test_a_change_in_a_callee_is_never_served_from_the_cache(tmp_path):
    package = tmp_path / "ftree_cli"
    shutil.copytree(Path(ftree_cli.__file__).parent, package)
    (package / "caller.py").write_text(CALLER)

    def run():
        script = "import logging, ftree_cli.caller as c; logging.basicConfig(level='INFO'); print(c.ask())"
        environment = os.environ | {"FTREE_CACHE_DIR": str(tmp_path / "cache")}
        done = subprocess.run(
            [sys.executable, "-Bc", script], cwd=tmp_path, env=environment, capture_output=True
        )
        return int(done.stdout), b"Compiling" in done.stderr

    (package / "callee.py").write_text(CALLEE.format(1))
    assert [run(), run()] == [(1, True), (1, False)]
    (package / "callee.py").write_text(CALLEE.format(2))
    assert run() == (2, True)
    assert not list(package.rglob("*.nbi")), "the install itself is never written to"
