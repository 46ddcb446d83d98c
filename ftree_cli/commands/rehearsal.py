"""Runs the commands on a little simulated data, so that every kernel compiles for the types that it meets.

Numba compiles in one thread, so each scene runs in a process of its own:
`python -m ftree_cli.commands.rehearsal SCENE`.
"""

import contextlib
import gc
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from ftree_cli import kernel_cache
from ftree_cli.distances.names import METRICS
from ftree_cli.memory import available_memory
from ftree_cli.trees.names import COSTS

ROOM_FOR_TWO_COMPILERS = 2**30  # bytes
BESIDE_A_FIT = "ensembles"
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
        *_fitted("fit x.csv gaps.csv", "", FOREST),
        *USES_OF_TREES,
        "importance model.json --by-time",
        *_fitted("fit x.csv y.csv", *(f"--cost {cost} {kind}" for cost in COSTS for kind in ("", FOREST))),
        *_fitted("fit x.csv y.csv", "--categorical count"),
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
        *_fitted("fit x.csv --target count --curve-predictor gaps.csv", FOREST),
    ],
    "distances": [
        *(f"distmat {curves} --metric {metric}" for metric in METRICS for curves in ("y.csv", "gaps.csv")),
        "distmat gaps.csv --metric dtw --window 2",
        "reorder y.csv",
    ],
    # A cost from a file compiles nothing, so this scene has only what an ensemble needs besides its cost.
    BESIDE_A_FIT: _fitted(
        "fit x.csv y.csv --keep a --cost cost.py:spread", "--type bagging --trees 9 --min-bucket 20"
    ),
}


def start(scene: str) -> "subprocess.Popen[str]":
    """The process prints only why it failed, to its `stderr`."""
    return subprocess.Popen(
        [sys.executable, "-m", __name__, scene],
        cwd=Path(__file__).parents[2],  # `-m` imports from there, and the user's folder may hold a random.py
        env=os.environ | {"FTREE_CACHE_DIR": str(kernel_cache.preferred_folder().absolute())},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def compile_alongside() -> None:
    """While a first fit compiles its cost, let another CPU compile the kernels that it needs next."""
    from ftree_cli.kernels import on_first_compile

    def start_helper() -> None:
        if kernel_cache.writable_folder() and available_memory() > ROOM_FOR_TWO_COMPILERS:
            with contextlib.suppress(OSError):  # without it the fit compiles them itself
                start(BESIDE_A_FIT)

    on_first_compile(start_helper)


def _play(scene: str) -> None:
    if scene == BESIDE_A_FIT:
        from ftree_cli.trees.batches import compile_growing

        compile_growing()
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
    gc.disable()  # the compiler makes many objects, and little garbage
    _play(sys.argv[1])
