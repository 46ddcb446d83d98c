"""Imports point one way, and the help needs none of the heavy libraries."""

import ast
import importlib.metadata
import re
import subprocess
import sys
import tomllib
from pathlib import Path

from typer.main import get_command

import ftree_cli
from ftree_cli.commands.app import build_app
from ftree_cli.commands.option_names import option_name

ROOT = Path(ftree_cli.__file__).parent
# From the bottom up. Top-level modules rank below them all.
LAYERS = ["curves", "distances", "trees", "rules", "processes", "bands", "models", "forecasts"]
LAYERS += ["tables", "datasets", "store", "reports", "commands", "__main__"]
SOURCES = {path.relative_to(ROOT): path.read_text("utf-8") for path in ROOT.rglob("*.py")}


def rank(name):
    return LAYERS.index(name) if name in LAYERS else -1


def test_no_module_imports_from_a_layer_above():
    for path, source in SOURCES.items():
        own = rank(path.parts[0].removesuffix(".py"))
        assert len(path.parts) == 1 or own >= 0, f"{path} is in no layer"
        for imported in re.findall(r"from ftree_cli\.(\w+)", source):
            assert rank(imported) <= own, f"{path} imports {imported}"
        assert own >= rank("tables") or not re.search(r"(from|import) (typer|rich|pyarrow)", source), path


def test_every_import_is_a_declared_dependency():
    imported = set()
    for node in (node for source in SOURCES.values() for node in ast.walk(ast.parse(source))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            names = [node.module] if isinstance(node, ast.ImportFrom) else [each.name for each in node.names]
            imported |= {name.partition(".")[0] for name in names}
    providers = importlib.metadata.packages_distributions()
    outside = imported - sys.stdlib_module_names - {"ftree_cli", "distributed"}  # the cluster extra
    declared = tomllib.loads((ROOT.parent / "pyproject.toml").read_text())["project"]["dependencies"]
    assert {providers[name][0].lower().replace("_", "-") for name in outside} <= {
        requirement.partition(">=")[0] for requirement in declared
    }


def test_only_commands_know_option_names():
    commands = get_command(build_app()).commands.values()
    options = {name for command in commands for parameter in command.params for name in parameter.opts}
    for path, source in SOURCES.items():
        assert path.parts[0] == "commands" or not re.search(r"--[a-z]{2}", source), path
        assert set(map(option_name, re.findall(r"\bsetting\(\W(\w+)\W\)", source))) <= options, path


def test_the_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ftree_cli", "fit", "--help"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "--min-bucket" in done.stdout
    assert not re.search(r"\| +(numba|numpy|pandas|sklearn|pyarrow)$", done.stderr, re.M)
