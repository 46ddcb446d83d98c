"""Every `sh` block in the README and the docs runs, page by page, beside a copy of the samples."""

import os
import re
import runpy
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SCRIPTS = {
    page.name: "".join(blocks)
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"^```sh\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S))
}


@pytest.mark.parametrize("page", SCRIPTS)
def test_the_commands_run(page, tmp_path):
    if "jq " in SCRIPTS[page] and not shutil.which("jq"):
        pytest.skip("needs jq")
    shutil.copytree(ROOT / "sample_data", tmp_path / "sample_data")
    environment = os.environ | {"PATH": sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"]}
    done = subprocess.run(
        ["bash", "-ec", SCRIPTS[page]], cwd=tmp_path, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0 and "Error" not in done.stderr, done.stderr


def test_the_samples_are_what_their_generator_writes(tmp_path):
    runpy.run_path(str(ROOT / "sample_data/generate.py"))["main"](tmp_path)
    for written in tmp_path.iterdir():
        assert written.read_bytes() == (ROOT / "sample_data" / written.name).read_bytes(), written.name
