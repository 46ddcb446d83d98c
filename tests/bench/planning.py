"""Histories, tails and totals on the real sets under --data, and their time on simulated ones."""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import least_squares
from scipy.stats import gmean, median_abs_deviation
from sklearn.ensemble import RandomForestRegressor

from ftree_cli.datasets.loading import read_dataset
from ftree_cli.forecasts.decline import Horizon
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.forecasts.totals import Rollup, totals
from ftree_cli.trees.sizing import fewest_trees
from tests.bench.accuracy import FURTHER_RESPONSES, curve_sets, folds
from tests.bench.harness import decline_curves, show
from tests.bench.validation import splits
from tests.fitted import model_of

BAND, PROGRAMME = [0.1, 0.9], 20


def run(bench):
    logging.getLogger("ftree_cli").setLevel(logging.ERROR)
    histories(bench)
    for folder in bench.data:
        if (folder / "shale").exists():
            shale(folder / "shale", bench)
        if (folder / "vaca_muerta").exists():
            programmes(folder / "vaca_muerta", bench)
    speed(bench)


def histories(bench):
    """On one fold of a large set, and two of a small one."""
    columns = (f"{share}: {what}" for share in ("15%", "35%") for what in ("blend / scikit-learn", "covers"))
    bench.heading("Squared error with the first points known", "Curves", *columns)
    found = []
    for name, data in curve_sets(bench.data):
        if name not in FURTHER_RESPONSES:
            sums = sum(
                history_errors(data, *fold, bench.jobs) for fold in folds(data)[: len(folds(data)) // 2]
            )
            found.append(np.c_[sums[:, 0] / sums[:, 1], sums[:, 2] / sums[:, 3]])
            bench.row(
                name, *(cell for ratio, covered in found[-1] for cell in (f"{ratio:.3f}", f"{covered:.1%}"))
            )
    if found:
        means = zip(gmean(found)[:, 0], np.mean(found, axis=0)[:, 1], strict=True)
        bench.row("Mean", *(cell for ratio, covered in means for cell in (f"{ratio:.3f}", f"{covered:.1%}")))


def history_errors(data, train, test, jobs):
    y, found = data.outcomes(), []
    categories = [j for j, column in enumerate(data.predictors.columns) if column.levels]
    x = pd.get_dummies(pd.DataFrame(data.predictors.values), columns=categories).to_numpy(float)
    forecaster = Forecaster(
        model_of(data.take(train), "blend", jobs, trees=fewest_trees(len(train))), jobs, BAND
    )
    for share in (0.15, 0.35):
        known = round(share * y.shape[1])
        history = np.where(np.arange(y.shape[1]) < known, y[test], np.nan)
        mean, (low, high) = (
            part[..., known:] for part in forecaster.forecast(data.predictors.take(test), history)
        )
        both, rest = np.c_[x, y[:, :known]], y[test, known:]
        peer = RandomForestRegressor(random_state=0, n_jobs=jobs).fit(both[train], y[train, known:])
        errors = (np.square(each - rest).sum() for each in (mean, peer.predict(both[test])))
        found.append([*errors, ((low <= rest) & (rest <= high)).sum(), rest.size])
    return np.array(found)


def shale(folder, bench):
    data = read_dataset(str(folder / "predictors.csv"), [str(folder / "oil.csv")], step="month")
    (oil,), y, months = data.responses, data.outcomes(), (3, 6, 12)
    errors, tail = np.empty((len(months), 2, len(y))), np.empty((len(y), 12))
    early = replace(oil, grid=replace(oil.grid, points=oil.grid.points[:24]), values=y[:, :24].copy())
    fits = np.array(
        [arps_fit(curve, np.array([np.log(curve.max()), -2, 1]), np.full(3, 10.0)) for curve in y]
    )
    for train, test in folds(data):
        rows, forecaster = (
            data.predictors.take(test),
            Forecaster(model_of(data.take(train), "blend", bench.jobs), bench.jobs),
        )
        prior = np.median(fits[train], axis=0), median_abs_deviation(fits[train], scale="normal") + 0.05
        for index, known in enumerate(months):
            ours = forecaster.forecast(rows, np.where(np.arange(36) < known, y[test], np.nan))[0]
            theirs = np.array([arps(arps_fit(curve[:known], *prior), 36) for curve in y])
            theirs = (
                theirs[test] * y[train, known:].sum() / theirs[train, known:].sum()
            )  # allows for downtime
            errors[index][:, test] = [(each - y[test])[:, known:].sum(axis=1) for each in (ours, theirs)]
        short = model_of(replace(data, responses=(early,)).take(train), "blend", bench.jobs)
        tail[test] = Forecaster(short, bench.jobs, horizon=Horizon(oil.grid.points[-1])).forecast(rows)[0][
            :, 24:
        ]
    bench.heading(
        "shale's oil: RMSE of the remaining volume, in barrels", "Months known", "Blend", "Arps with priors"
    )
    for known, pair in zip(months, errors, strict=True):
        bench.row(known, *(f"{30.44 * np.sqrt(np.square(each).mean()):,.0f}" for each in pair))
    print(f"\nFrom 24 months, months 25 to 36 are off by {tail.sum() / y[:, 24:].sum() - 1:+.1%}.")


def arps(parameters, count):
    """From the third month, as the first two ramp up."""
    level, decline, exponent = parameters
    return np.exp(level) / (1 + exponent * np.exp(decline) * np.maximum(np.arange(count) - 2, 0)) ** (
        1 / exponent
    )


def arps_fit(curve, centre, spread):
    """The most probable decline, with robust errors of 25%, normal priors, and no say for downtime."""

    def residuals(parameters):
        misfit = np.log((arps(parameters, len(curve)) + 20) / (curve + 20))[1:] / 0.25
        return np.r_[np.arcsinh(misfit[curve[1:] > 0.05 * curve.max()]), (parameters - centre) / spread]

    return least_squares(residuals, centre, bounds=([-5, -8, 0.05], [15, 2, 2])).x


def programmes(folder, bench):
    files = str(folder / "predictors.csv"), [str(folder / "cumulative_long.csv")]
    data, rng = read_dataset(*files, long="id,day,cum_oil", group="pad"), np.random.default_rng(0)
    bench.heading(f"Programmes of {PROGRAMME} Vaca Muerta wells, in whole pads", "Wells", "80% band covers")
    for kind in ("grouped", "later"):
        covered = []
        for training, held_out in splits(data, kind):
            forecaster = Forecaster(model_of(data.take(training), "blend", bench.jobs), bench.jobs, BAND)
            pads, rows = data.predictors.groups[held_out], []
            for _ in range(200):
                rows.extend(held_out[np.argsort(rng.random(pads.max() + 1)[pads], kind="stable")[:PROGRAMME]])
            new, labels = data.take(np.array(rows)), [f"{row // PROGRAMME:03}" for row in range(len(rows))]
            low, high = totals(
                forecaster, new.predictors, None, Rollup.of(forecaster.schema, new.predictors, labels, False)
            ).quantiles
            truth = new.outcomes().reshape(200, PROGRAMME, -1).sum(axis=1)
            covered.extend(((low <= truth) & (truth <= high))[truth > 0])
        bench.row({"grouped": "Held-out pads", "later": "Later"}[kind], f"{np.mean(covered):.1%}")


def speed(bench):
    x, y = decline_curves(bench.size(10_000), 600)
    half, rng = len(y) // 2, np.random.default_rng(0)
    bench.write_predictors("x.csv", x[:half])
    bench.write_curves("y.csv", y[:half])
    bench.ftree(
        "fit", "x.csv", "y.csv", "--type", "randomforest", "--trees", 100, "-o", "model.json", budget=1e-9
    )
    seen = pd.DataFrame(
        np.where(np.arange(600) < rng.integers(0, 300, (half, 1)), y[half:], np.nan)[:, :300].T
    )
    bench.write("seen.csv", seen.add_prefix("n").set_axis(np.arange(1, 301)).rename_axis("t").reset_index())
    bench.write(
        "new.csv", pd.DataFrame(x[half:]).add_prefix("x").assign(id=[f"n{row}" for row in range(half)])
    )
    command = "predict", "model.json", "new.csv", "--quantiles", "0.1,0.9", "-o", "out.parquet"
    times = bench.ftree(*command, "--history", "seen.csv"), bench.ftree(*command)
    bench.heading("Time", "Work", "With histories", "Without", "Ratio", "Target")
    bench.row(
        f"`predict --quantiles`, {half:,} x 600",
        *map(show, times),
        f"{times[0].seconds / times[1].seconds:.2f}",
        "at most 2",
    )
