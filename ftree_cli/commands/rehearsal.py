"""Runs the commands on a little simulated data, so that every kernel compiles for the types that it meets.

Numba compiles in one thread, so each scene runs in a process of its own:
`python -m ftree_cli.commands.rehearsal SCENE`.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from ftree_cli import kernel_cache
from ftree_cli.distances.names import METRICS
from ftree_cli.trees.names import COSTS

ROWS, POINTS = 60, 12
FOREST = "--type randomforest --trees 20"
USES_OF_ANY_MODEL = [
    "predict model.json x.csv --quantiles 0.1,0.9",
    "predict model.json x.csv --explain",
    "importance model.json",
    "effects model.json x.csv --of a,level",
    "effects model.json x.csv --interactions",
    "show model.json",
]
USES_OF_TREES = [*USES_OF_ANY_MODEL, "importance model.json --method gain --by-time"]


def _fitted(command: str, *choices: str) -> list[str]:
    return [f"{command} {choice} -o model.json" for choice in choices]


# The longest come first, so that the processes end together.
SCENES = {
    "curves": [
        *_fitted("fit x.csv y.csv", "--cp auto"),
        "importance model.json --by-time",
        *_fitted("fit x.csv y.csv", "--type blend --trees 20 --weight b", FOREST),
        *USES_OF_TREES,
        "importance model.json --by-time",
        "predict model.json x.csv --samples 2",
        *_fitted("fit x.csv gaps.csv", "", FOREST),
        *USES_OF_TREES,
        "importance model.json --by-time",
        *_fitted("fit x.csv y.csv", *(f"--cost {cost} {kind}" for cost in COSTS for kind in ("", FOREST))),
    ],
    "rules": [
        *_fitted("rules x.csv --target level", "", "--weight b"),
        *_fitted("rules x.csv --target flag", "", "--select skope"),
        *_fitted("rules x.csv --target count", "--family poisson", "--monotone a=up", "--select forward"),
        *_fitted("rules x.csv y.csv", "--select lasso", "--select relaxed", "--select forward", "--weight b"),
        *_fitted("rules x.csv gaps.csv", ""),
        *USES_OF_ANY_MODEL,
    ],
    "numbers": [
        *_fitted("fit x.csv --target count", "", FOREST),
        *USES_OF_ANY_MODEL,
        "rules x.csv --target count --from-model model.json",
        *_fitted("fit x.csv", "--target a --categorical count", "y.csv --keep a --cost cost.py:spread"),
        *_fitted("fit x.csv --target count --curve-predictor gaps.csv", FOREST),
    ],
    "distances": [
        *(f"distmat {curves} --metric {metric}" for metric in METRICS for curves in ("y.csv", "gaps.csv")),
        "distmat gaps.csv --metric dtw --window 2",
        "reorder y.csv",
    ],
}


def start_module(name: str, *arguments: str) -> subprocess.Popen[str]:
    """The process prints only why it failed, to its `stderr`."""
    return subprocess.Popen(
        [sys.executable, "-m", name, *arguments],
        cwd=Path(__file__).parents[2],  # `-m` imports from there, and the user's folder may hold a random.py
        env=os.environ | {"FTREE_CACHE_DIR": str(kernel_cache.preferred_folder().absolute())},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def _play(scene: str) -> None:
    from ftree_cli.commands.app import build_app

    app = build_app()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        _write_inputs()
        for line in SCENES[scene]:
            app([*line.split(), "--quiet", "--jobs", "1"], standalone_mode=False)
    if kernel_cache.failures:
        sys.exit(kernel_cache.failures[0])


def _write_inputs() -> None:
    import numpy as np

    from ftree_cli.tables.writer import write_table, write_wide

    random, ids, t = np.random.default_rng(0), [f"w{row}" for row in range(ROWS)], np.arange(POINTS)
    a, b = random.uniform(1, 2, (2, ROWS))
    curves = np.outer(10 / (1 + t), a * a) * random.uniform(0.9, 1.1, (POINTS, ROWS))
    levels = {"level": np.array(list("pqr"))[np.arange(ROWS) % 3], "flag": np.where(a > 1.5, "yes", "no")}
    write_table({"id": ids, "a": a, "b": b, "count": random.poisson(10 * a * a), **levels}, "x.csv")
    write_wide("t", t, ids, curves, "y.csv")
    write_wide("t", t, ids, np.where(random.random(curves.shape) < 0.15, np.nan, curves), "gaps.csv")
    Path("cost.py").write_text("def spread(curves):\n    return curves.var(axis=0).sum() * len(curves)\n")


if __name__ == "__main__":
    _play(sys.argv[1])
