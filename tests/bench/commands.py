"""Every command and cost as a whole process, with its peak memory, at three sizes."""

import numpy as np

from tests.bench.forests import OPTIONS
from tests.bench.harness import decline_curves, show

SIZES = (178, 5000, 50_000)
FOREST = [*OPTIONS, "--trees", 100]
# A matrix of all pairs takes 20 GB at the largest size.
PAIRWISE = ("rdist", "wss", "l2norm", "distmat", "reorder")
COMMANDS = {
    "`fit`, 100 trees, CSV": ["fit", "x.csv", "y.csv", *FOREST, "-o", "forest.json"],
    "`fit`, 100 trees, Parquet": ["fit", "x.parquet", "y.parquet", *FOREST, "-o", "m.json"],
    "`fit`, 100 trees, rough curves": ["fit", "x.csv", "rough.parquet", *FOREST, "-o", "m.json"],
    "`fit`, 100 trees, gaps": ["fit", "x.csv", "gaps.parquet", *FOREST, "-o", "m.json"],
    "`fit`, 100 trees, 200 predictors": [
        "fit",
        "wide.csv",
        "y.parquet",
        *FOREST,
        "--mtry",
        14,
        "-o",
        "m.json",
    ],
    "`fit`, 100 trees, categories": ["fit", "levels.csv", "y.parquet", *FOREST, "-o", "m.json"],
    **{
        f"`fit`, one {cost} tree": ["fit", "x.csv", "y.parquet", "--cost", cost, "-o", "m.json"]
        for cost in ("sse", "l2square", "mahalanobis", "l2norm", "rdist", "wss")
    },
    "`fit --cp auto`": ["fit", "x.csv", "y.parquet", "--cp", "auto", "-o", "m.json"],
    "`predict`, to CSV": ["predict", "forest.json", "x.csv", "-o", "out.csv"],
    "`predict`, to Parquet": ["predict", "forest.json", "x.csv", "-o", "out.parquet"],
    "`predict --quantiles`": [
        "predict",
        "forest.json",
        "x.csv",
        "--quantiles",
        "0.1,0.9",
        "-o",
        "out.parquet",
    ],
    "`predict --explain`": ["predict", "forest.json", "x.csv", "--explain"],
    "`score`": ["score", "forest.json", "x.csv", "y.parquet"],
    "`importance`": ["importance", "forest.json"],
    "`show`": ["show", "forest.json"],
    "`effects --of`": ["effects", "forest.json", "--of", "x0"],
    "`effects --interactions`": ["effects", "forest.json", "--interactions"],
    "`rules`": ["rules", "x.csv", "y.parquet"],
    "`distmat`": ["distmat", "y.parquet", "-o", "out.parquet"],
    "`reorder`": ["reorder", "y.parquet"],
}


def run(bench):
    table = {work: [] for work in COMMANDS}
    for rows in SIZES:
        write_inputs(bench, bench.size(rows))
        for work, command in COMMANDS.items():
            is_too_large = rows == SIZES[-1] and any(word in PAIRWISE for word in command)
            table[work].append("" if is_too_large else show(bench.ftree(*command, budget=1.0)))
    bench.heading(
        "Every command, on curves of 600 points", "Command", *(f"{bench.size(n):,} curves" for n in SIZES)
    )
    for work, cells in table.items():
        bench.row(work, *cells)


def write_inputs(bench, rows):
    rng, (x, y) = np.random.default_rng(1), decline_curves(rows, 600, seed=1)
    for kind in ("csv", "parquet"):
        bench.write_predictors(f"x.{kind}", x)
        bench.write_curves(f"y.{kind}", y)
    bench.write_curves("rough.parquet", decline_curves(rows, 600, seed=1, rough=True)[1])
    bench.write_curves(
        "gaps.parquet", np.where(np.arange(600) < rng.integers(100, 900, (rows, 1)), y, np.nan)
    )
    bench.write_predictors("wide.csv", np.c_[x, rng.random((rows, 187))])
    levels = {
        f"c{j}": [f"L{k}" for k in (x[:, j] * count).astype(int)]
        for j, count in enumerate((rows // 20, 30, 8, 4))
    }
    bench.write_predictors("levels.csv", x[:, 4:], **levels)
