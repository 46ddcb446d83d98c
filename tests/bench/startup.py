"""What a scheduled job waits for: one forecast from a large model, and the first run's compiler."""

import shutil
import sys
from pathlib import Path

from tests.bench.harness import decline_curves, show

FTREE = [sys.executable, "-m", "ftree_cli"]
BANDS = ["--quantiles", "0.1,0.9", "-o", "forecast.csv"]
DEMO = [
    ["fit", "predictors.csv", "oil.csv", "--type", "blend", "-o", "oil.json"],
    ["predict", "oil.json", "new_wells.csv", *BANDS],
]
ONCE = 1e-9  # a budget that allows a single run


def run(bench):
    one_row(bench)
    first_run(bench)


def one_row(bench):
    x, y = decline_curves(bench.size(5000), 600)
    bench.write_predictors("one.csv", x[:1] / 2)

    def forecast(rows, curves, *options):
        bench.write_predictors("x.csv", x[:rows])
        bench.write_curves(curves, y[:rows])
        bench.process([*FTREE, "fit", "x.csv", curves, *options, "-o", "m.json"], ONCE)
        size = (bench.folder / "m.json").stat().st_size / 1e6
        return bench.ftree("predict", "m.json", "one.csv", *BANDS, budget=6), f"{size:.1f} MB"

    bench.heading("One row with bands", "Model", "`predict`", "Over the small tree", "File", "Targets")
    small, size = forecast(178, "y.csv")
    bench.row(f"One tree, {min(178, len(y))} x 600", show(small), "", size, "")
    for kind, curves, model in [
        ("randomforest", "y.csv", "Default forest"),
        ("blend", "y.csv", "Default blend"),
        ("randomforest", "y.parquet", "Default forest, from values of 17 digits"),
    ]:
        large, size = forecast(len(y), curves, "--type", kind)
        ratio = f"{large.seconds / small.seconds:.2f}"
        bench.row(f"{model}, {len(y):,} x 600", show(large), ratio, size, "3 and 70 MB")


def first_run(bench):
    shutil.copytree(Path(__file__).parents[2] / "sample_data", bench.folder, dirs_exist_ok=True)

    def seconds(commands, cache, budget=ONCE):
        cache = str(bench.folder / cache)
        runs = [
            bench.process([*FTREE, *command, "--jobs", bench.jobs], budget, FTREE_CACHE_DIR=cache)
            for command in commands
        ]
        return f"{sum(run.seconds for run in runs):.3g} s"

    bench.heading("The first run", "Work", "Kernel cache", "Time", "Target")
    bench.row("The demo's `fit` and `predict`", "Empty", seconds(DEMO, "first"), "8 s")
    bench.row("The same", "Left by that run", seconds(DEMO, "first", budget=3), "")
    bench.row("`ftree compile`", "Empty", seconds([["compile"]], "ahead"), "")
    bench.row("The demo's first run after it", "Full", seconds(DEMO, "ahead"), "")
