"""Groups, dates, weights, gaps, blends, curve predictors and plans, as whole commands."""

import numpy as np
import pandas as pd

from tests.bench.harness import show

MONTHS = 60
FOREST = ["--type", "randomforest"]
AGES = ["--step", "month"]
BANDS = ["--quantiles", "0.1,0.9"]
MODEL, TABLE = ["-o", "m.json"], ["-o", "out.parquet"]
PLAN, PRODUCING = ["blend.json", "new.csv"], ["blend.json", "facts.csv", "--history", "history.parquet"]
ROLES, BY_DATE = ["--group", "pad", "--date", "online", "--weight", "share"], ["--start", "online"]
BLEND = ["--type", "blend", *AGES, "--group", "pad", "--drop", "online,share", "-o", "blend.json"]
LOGS = ["--curve-predictor", "log.parquet"]
COMMANDS = {
    "`fit`, a default forest": ["fit", "x.csv", "y.parquet", *FOREST, *MODEL],
    "`fit --group --date --weight`": ["fit", "facts.csv", "y.parquet", *FOREST, *ROLES, *MODEL],
    "`fit --group --date --weight`, one tree": ["fit", "facts.csv", "y.parquet", *ROLES, *MODEL],
    "`fit`, gaps": ["fit", "x.csv", "gaps.parquet", *FOREST, *MODEL],
    "`fit`, irregular times": ["fit", "x.csv", "visits.parquet", "--long", "id,t,y", *FOREST, *MODEL],
    "`fit --curve-predictor`": ["fit", "x.csv", "y.parquet", *LOGS, *FOREST, *MODEL],
    "`fit --type blend --group`": ["fit", "facts.csv", "y.parquet", *BLEND],
    "`predict --quantiles`": ["predict", *PLAN, *BANDS, *TABLE],
    "`predict --history --horizon`": ["predict", *PRODUCING, "--horizon", 240, *BANDS, *TABLE],
    "`predict --history --total calendar`": ["predict", *PRODUCING, "--total", "calendar", *BY_DATE, *BANDS],
    "`predict --total age --samples 100`": ["predict", *PLAN, "--total", "age", "--samples", 100, *TABLE],
    "`score --known`": ["score", *PLAN, "new.parquet", "--known", 6],
    "`score --by`": ["score", *PLAN, "new.parquet", "--by", "pad"],
    "`effects --of --with`": ["effects", "blend.json", "--of", "x3", "--with", "x4"],
    "`report --history`": ["report", *PRODUCING, *BY_DATE, "-o", "page.html"],
}


def run(bench, sizes=(178, 5000)):
    table, sizes = {work: [] for work in COMMANDS}, [bench.size(rows) for rows in sizes]
    for rows in sizes:
        write_inputs(bench, rows)
        for work, command in COMMANDS.items():
            table[work].append(show(bench.ftree(*command, budget=0)))
    title = f"Simulated wells of {MONTHS} months; forecasts are the blend's, for as many wells"
    bench.heading(title, "Command", *(f"{rows:,} curves" for rows in sizes))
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
    bench.write_curves("history.parquet", np.where(ages < rng.integers(3, 30, (rows, 1)), y, np.nan))
    x, y, facts = wells(rows, rng)
    bench.write_predictors("new.csv", x, prefix="new", **facts)
    bench.write_curves("new.parquet", y, prefix="new")
