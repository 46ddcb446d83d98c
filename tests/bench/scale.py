"""Groups, dates, weights, gaps, blends, curve predictors and plans, as whole commands at three sizes."""

import numpy as np
import pandas as pd

from tests.bench.harness import show

SIZES = (178, 5000, 50_000)
MONTHS = 60
FOREST = ["--type", "randomforest"]
AGES = ["--step", "month"]
BANDS = ["--quantiles", "0.1,0.9"]
MODEL, TABLE = ["-o", "m.json"], ["-o", "out.parquet"]
PLAN = ["blend.json", "new.csv"]
HISTORY = ["--history", "history.parquet"]
COMMANDS = {
    "`fit`, a default forest": ["fit", "x.csv", "y.parquet", *FOREST, *MODEL],
    "`fit --group --date --weight`": [
        *("fit", "facts.csv", "y.parquet", *FOREST),
        *("--group", "pad", "--date", "online", "--weight", "share", *MODEL),
    ],
    "`fit`, gaps": ["fit", "x.csv", "gaps.parquet", *FOREST, *MODEL],
    "`fit`, irregular times": ["fit", "x.csv", "visits.parquet", "--long", "id,t,y", *FOREST, *MODEL],
    "`fit --curve-predictor`": [
        "fit",
        "x.csv",
        "y.parquet",
        "--curve-predictor",
        "log.parquet",
        *FOREST,
        *MODEL,
    ],
    "`fit --type blend --group`": [
        *("fit", "facts.csv", "y.parquet", "--type", "blend", *AGES),
        *("--group", "pad", "--drop", "online,share", "-o", "blend.json"),
    ],
    "`predict --quantiles`": ["predict", *PLAN, *BANDS, *TABLE],
    "`predict --history --horizon`": ["predict", *PLAN, *HISTORY, "--horizon", 240, *BANDS, *TABLE],
    "`predict --total calendar`": [
        "predict",
        *PLAN,
        "--total",
        "calendar",
        "--start",
        "online",
        *BANDS,
        *TABLE,
    ],
    "`predict --total age --samples 100`": ["predict", *PLAN, "--total", "age", "--samples", 100, *TABLE],
    "`score --known`": ["score", *PLAN, "new.parquet", "--known", 6],
    "`report`, with histories": ["report", *PLAN, *HISTORY, "--start", "online", "-o", "page.html"],
}


def run(bench):
    table = {work: [] for work in COMMANDS}
    for rows in SIZES:
        write_inputs(bench, bench.size(rows))
        for work, command in COMMANDS.items():
            table[work].append(show(bench.ftree(*command, budget=1e-9)))
    sizes = (f"{bench.size(rows):,} curves" for rows in SIZES)
    bench.heading(
        f"Simulated wells of {MONTHS} months; forecasts are the blend's, for as many", "Command", *sizes
    )
    for work, cells in table.items():
        bench.row(work, *cells)


def wells(rows, rng):
    """Pads of about five wells share their rock. Rates build up, decline, and suffer outages."""
    pads = np.sort(rng.integers(rows // 5, size=rows))
    x = np.c_[rng.random((rows // 5, 3))[pads], rng.random((rows, 7))]
    level = x[:, 0] + np.sin(3 * x[:, 1]) * x[:, 3] + 0.2 * rng.normal(size=(rows // 5))[pads]
    ages, pace = np.arange(MONTHS), 0.05 + 0.2 * x[:, 4:5] * rng.lognormal(0, 0.2, (rows, 1))
    rates = 400 * np.exp(level)[:, None] * (1 - 0.5 * np.exp(-ages)) / (1 + 0.9 * pace * ages) ** 1.1
    rates *= rng.lognormal(0, 0.1, rates.shape) * np.where(rng.random(rates.shape) < 0.03, 0.3, 1)
    online = np.datetime64("2015-01") + pads * 48 // (rows // 5)
    return (
        x,
        rates,
        {"pad": [f"p{pad}" for pad in pads], "online": online.astype("datetime64[D]").astype(str)},
    )


def write_inputs(bench, rows):
    rng, ages = np.random.default_rng(2), np.arange(MONTHS)
    x, y, facts = wells(rows, rng)
    bench.write_predictors("x.csv", x)
    bench.write_predictors("facts.csv", x, **facts, share=rng.uniform(0.2, 1, rows))
    bench.write_curves("y.parquet", y)
    bench.write_curves("gaps.parquet", np.where(ages < rng.integers(6, 90, (rows, 1)), y, np.nan))
    bench.write_curves(
        "log.parquet", x[:, :1] * np.sin(ages / 9) + 0.1 * rng.normal(size=y.shape).cumsum(axis=1)
    )
    times = np.sort(rng.uniform(0, MONTHS - 1, (rows, 12)))
    values = [np.interp(at, ages, curve) for at, curve in zip(times, y, strict=True)]
    ids = np.repeat([f"w{row}" for row in range(rows)], 12)
    bench.write("visits.parquet", pd.DataFrame({"id": ids, "t": times.ravel(), "y": np.ravel(values)}))
    x, y, facts = wells(rows, rng)
    bench.write_predictors("new.csv", x, **facts)
    bench.write_curves("new.parquet", y)
    bench.write_curves("history.parquet", np.where(ages < rng.integers(3, 30, (rows, 1)), y, np.nan))
