"""After `ftree compile`, no command compiles anything. If one does, add it to a scene of the rehearsal."""

import importlib
import os
import pkgutil
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numba.extending import is_jitted

import ftree_cli
from ftree_cli.commands import first_fit, rehearsal
from ftree_cli.distances.names import METRICS
from ftree_cli.kernel_cache import KERNEL_PACKAGES
from ftree_cli.trees.names import COSTS

SAMPLES = Path(__file__).parents[2] / "sample_data"
FOREST = "--type randomforest --trees 12"
USES = [
    "predict m.json {x} --quantiles 0.1,0.9",
    "predict m.json one.csv",
    "predict m.json {x} --explain",
    "importance m.json",
    "effects m.json {x} --of depth_m",
    "score m.json",
    "show m.json",
]
# Other data than the rehearsal's: an array of one row or column, or from Parquet, may have another layout.
FITS = [
    *(f"fit {{x}} {curves} {kind}" for curves in ("oil.csv", "gaps.csv") for kind in ("", FOREST)),
    "fit {x} oil.parquet gas.csv --type blend --trees 12 --weight stages",
    f"fit {{x}} oil.csv --keep depth_m {FOREST}",
    f"fit {{x}} oil.csv --components 1 --categorical stages --group spacing_m {FOREST}",
    f"fit {{x}} --target stages --categorical lateral_m {FOREST}",
    "fit {x} --target stages --cp auto",
    "rules {x} oil.csv --max-terms 5",
    "rules {x} gaps.csv --weight stages --max-terms 5",
    "rules {x} --target stages --keep depth_m",
    "rules {x} --target porosity_pct --categorical stages --monotone toc_pct=up",
]
LINES = [
    *(line for fit in FITS for line in (f"{fit} -o m.json", *USES)),
    *(f"fit {{x}} gaps.csv --cost {cost} {kind} -o m.json" for cost in COSTS for kind in ("", FOREST)),
    "importance m.json --by-time",
    "predict m.json new_wells.csv --per-tree",
    "predict m.json new_wells.csv --history new_oil.csv --samples 2",
    "effects m.json {x} --interactions --sample 20",
    "rules {x} gaps.csv --from-model m.json --max-terms 5",
    f"fit {{x}} --target bench {FOREST} -o m.json",
    "importance m.json",
    "fit {x} --target stages --curve-predictor gas.csv --type blend --trees 12 -o m.json",
    "importance m.json --by-stretch",
    "fit field_wells.csv field_production.csv --long {long} -o m.json",
    "report m.json field_plan.csv -o report.html",
    *(f"rules {{x}} --target bench --select {select}" for select in ("auto", "lasso", "search")),
    *(f"rules {{x}} --target stages --family {family} --exposure depth_m" for family in ("gamma", "tweedie")),
    "rules survival.csv --target stages --event failed",
    *(f"distmat {curves} --metric {metric}" for metric in METRICS for curves in ("oil.parquet", "gaps.csv")),
    "distmat oil.csv gaps.csv --metric frechet --window 3 --mds 2",
    "reorder oil.csv --place new_oil.csv",
]
RUN_EACH_LINE = """
import sys
from ftree_cli.commands.app import build_app
from ftree_cli.kernels import on_first_compile

on_first_compile(lambda _: print("Compiled by:", line, file=sys.stderr))
app = build_app()
for line in sys.stdin:
    app([*line.split(), "--quiet"], standalone_mode=False)
"""
# Ends the command if it asks for a lock that it holds.
LOCKING_ONCE = """
import contextlib, os
from ftree_cli import __main__, kernel_cache

held, locked = set(), kernel_cache.locked

@contextlib.contextmanager
def locked_once(key):
    if key in held:
        os._exit(9)
    held.add(key)
    with locked(key):
        yield
    held.remove(key)

kernel_cache.locked = locked_once
__main__.main()
"""


def kernels():
    modules = pkgutil.walk_packages(ftree_cli.__path__, "ftree_cli.")
    values = [value for module in modules for value in vars(importlib.import_module(module.name)).values()]
    values += [method for value in values if isinstance(value, type) for method in vars(value).values()]
    return {f"{value.__module__}.{value.__qualname__}" for value in values if is_jitted(value)}


def stored(cache):
    return {path.name.partition("-")[0] for path in cache.glob("*/*") if path.stat().st_size}


@pytest.fixture
def samples(sh):
    """The samples, with a point for each month, and a copy with gaps."""
    shutil.copytree(SAMPLES, sh.folder, dirs_exist_ok=True)
    for name in ("oil", "gas", "new_oil"):
        pd.read_csv(SAMPLES / f"{name}.csv")[::30].to_csv(sh.folder / f"{name}.csv", index=False)
    oil = pd.read_csv(sh.folder / "oil.csv", index_col=0)
    oil.copy().reset_index().to_parquet(sh.folder / "oil.parquet")
    oil.mask(np.random.default_rng(0).random(oil.shape) < 0.2).to_csv(sh.folder / "gaps.csv")
    wells = pd.read_csv(SAMPLES / "predictors.csv")
    wells.assign(failed=np.minimum(wells.index % 4, 1)).to_csv(sh.folder / "survival.csv", index=False)
    pd.read_csv(SAMPLES / "new_wells.csv")[:1].to_csv(sh.folder / "one.csv", index=False)


def test_every_kernel_is_in_a_package_whose_edits_renew_the_cache():
    assert {name.split(".")[1] for name in kernels()} <= set(KERNEL_PACKAGES)


def test_the_helper_of_a_first_fit_leaves_it_the_cost(tmp_path, monkeypatch):
    (tmp_path / "random.py").write_text("raise SystemExit('the working folder was imported from')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("FTREE_CACHE_DIR", "cache")
    assert rehearsal.start_module(first_fit.__name__).communicate()[1] == ""
    names = stored(tmp_path / "cache")
    assert {"ftree_cli.store.tree_writer._write", "ftree_cli.trees.grower.grow"} <= names
    assert not any("Cost." in name for name in names)


def test_a_fit_that_lacks_one_kernel_does_not_wait_for_its_own_lock(sh, samples):
    fit = f"fit predictors.csv oil.csv {FOREST} --jobs 2 -o m.json".split()
    environment = os.environ | {"FTREE_CACHE_DIR": "cache"}
    sh.ok(*fit, env=environment)
    for name in ("_route", "_fill_lists", "_add_trees"):
        for path in sh.folder.glob(f"cache/*/*.{name}-*"):
            path.unlink()
        done = subprocess.run(
            [sys.executable, "-c", LOCKING_ONCE, *fit], cwd=sh.folder, env=environment, capture_output=True
        )
        assert done.returncode == 0 and b"Compiling" in done.stderr


def test_nothing_compiles_afterwards(sh, samples):
    environment = os.environ | {"FTREE_CACHE_DIR": "cache"}
    done = sh.ok("compile", "-q", env=environment)
    assert (done.stdout, done.stderr) == ("", "")
    assert stored(sh.folder / "cache") == kernels()

    long = ",".join(pd.read_csv(SAMPLES / "field_production.csv").columns[:3])
    done = subprocess.run(
        [sys.executable, "-c", RUN_EACH_LINE],
        input="\n".join(LINES).format(x="predictors.csv", long=long),
        cwd=sh.folder,
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    assert done.returncode == 0 and "Compiled by" not in done.stderr, done.stderr
