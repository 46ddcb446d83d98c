"""Curves with gaps: accuracy on the real sets under --data, and time and memory on simulated ones."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from ftree_cli.datasets.loading import read_dataset
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.sampling import Sampler
from tests.bench.harness import decline_curves, show
from tests.fitted import model_of
from tests.reference import dataset, fit


def run(bench):
    logging.getLogger("ftree_cli").setLevel(logging.ERROR)
    for folder in bench.data:
        if (folder / "infant_length").exists():
            infants(folder / "infant_length", bench)
        if (folder / "shale").exists():
            wells(folder / "shale", bench)
    speed(bench)


def cross_validated(data, jobs):
    """The default forest's means, and its 0.1 and 0.9 quantiles, in five shuffled folds."""
    found, ungrouped = np.empty((3, *data.outcomes().shape)), replace(data.predictors, groups=None)
    for training, rows in Sampler.of(ungrouped).folds(5, np.random.default_rng(0)):
        forecaster = Forecaster(model_of(data.take(training), "forest", jobs, trees=500), jobs, [0.1, 0.9])
        found[0, rows], found[1:, rows] = forecaster.forecast(data.predictors.take(rows))
    return found


def infants(folder, bench):
    bench.heading(
        "infant_length, judged at the visits within both grids", "Fitted on", "RMSE", "80% band covers"
    )
    table = str(folder / "predictors.csv")
    raw = read_dataset(table, [str(folder / "long.csv")], long="id,t,value", repeats="mean")
    binned = read_dataset(table, [str(folder / "curves.csv")])
    (visits,), ends = raw.responses, binned.responses[0].grid.points[[0, -1]]
    times = np.interp(visits.records.places, np.arange(len(visits.grid)), visits.grid.points)
    is_inside = (times >= ends[0]) & (times <= ends[1])
    for name, data in (("Raw visit times", raw), ("Binned times", binned)):
        points = data.responses[0].grid.points
        records = replace(visits.records, places=np.interp(times, points, np.arange(len(points))))
        mean, low, high = records.read_off(cross_validated(data, bench.jobs))[:, is_inside]
        actual = records.values[is_inside]
        bench.row(
            name,
            f"{np.sqrt(np.mean((mean - actual) ** 2)):.3f}",
            f"{((low <= actual) & (actual <= high)).mean():.1%}",
        )


def wells(folder, bench):
    bench.heading(
        "shale, with gaps",
        "Curves",
        "RMSE",
        "In the last fifth",
        "80% band covers",
        "Steps that rise in the last fifth",
    )
    for name in ("oil_gaps", "gas_gaps"):
        data = read_dataset(str(folder / "predictors_gaps.csv"), [str(folder / f"{name}.csv")])
        y, (mean, low, high) = data.outcomes(), cross_validated(data, bench.jobs)
        tail = np.s_[:, -y.shape[1] // 5 :]
        errors = (f"{np.sqrt(np.nanmean(part)):.1f}" for part in ((mean - y) ** 2, ((mean - y) ** 2)[tail]))
        covered = ((low <= y) & (y <= high)).sum() / (~np.isnan(y)).sum()
        bench.row(name, *errors, f"{covered:.1%}", f"{(np.diff(mean[tail]) > 0).mean():.0%}")


def speed(bench):
    bench.heading("Time and memory", "Work", "With gaps", "Complete", "Ratio", "Target")
    rng, (x, y) = np.random.default_rng(0), decline_curves(bench.size(50_000), 600)
    short = np.where(np.arange(600) < rng.integers(30, 900, (len(y), 1)), y, np.nan)
    settings = {"type": "randomforest", "trees": 100, "mtry": 4, "min_bucket": 7}
    fit(dataset(x[:99], short[:99]), "sse", **settings)
    times = [
        bench.time(lambda: fit(dataset(x, curves), "sse", bench.jobs, **settings)) for curves in (short, y)
    ]
    ratio = f"{times[0].seconds / times[1].seconds:.2f}"
    bench.row(f"Filling and growing 100 trees, {len(y):,} x 600", *map(show, times), ratio, "at most 1.5")

    x = rng.random((bench.size(100_000), 5))
    ages = rng.uniform(0, 4, (len(x), 10))
    values = 2 + x[:, :1] * ages + rng.normal(0, 0.3, ages.shape)
    bench.write_predictors("x.csv", x)
    bench.write(
        "y.csv",
        pd.DataFrame(
            {
                "id": np.repeat([f"w{row}" for row in range(len(x))], 10),
                "t": ages.ravel(),
                "y": values.ravel(),
            }
        ),
    )
    arguments = "x.csv", "y.csv", "--long", "id,t,y", "--repeats", "mean", "-o", "model.json"
    for name, command in (("A default forest", ["fit", "--type", "randomforest"]), ("`rules`", ["rules"])):
        bench.row(
            f"{name} on {ages.size:,} irregular records",
            show(bench.ftree(*command, *arguments)),
            "",
            "",
            "under 2,000 MB",
        )
