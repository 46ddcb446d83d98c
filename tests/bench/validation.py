"""The printed error beside the actual one, and the 80% band's coverage, for random, grouped and later rows.

It takes each curve set under --data whose meta.csv gives dates or groups, and the wells of `vaca_muerta` and
`shale`, whose dates and pads are in their own tables.
"""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd

from ftree_cli.datasets.loading import read_dataset
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.forecasts.scores import scores
from ftree_cli.sampling import Fold, Sampler
from tests.fitted import model_of

TESTED_FOLDS = 3  # of five
LEARNERS = {"forest": {"trees": 500}, "tree": {}, "rules": {}}


def run(bench):
    logging.getLogger("ftree_cli").setLevel(logging.ERROR)
    sets = dict(pair for folder in bench.data for pair in dated_or_grouped(folder))
    means = []
    bench.heading(
        "Errors and bands of the default forest",
        "Rows",
        "Curves",
        "Printed RMSE",
        "Actual RMSE",
        "80% band covers",
    )
    for kind in ("random", "grouped", "later"):
        for learner in LEARNERS:
            found = {
                name: trial(data, kind, learner, bench) for name, data in sets.items() if splits(data, kind)
            }
            for name, (printed, actual, covered) in found.items() if learner == "forest" else ():
                bench.row(kind, name, f"{printed:.4g}", f"{actual:.4g}", f"{covered:.1%}")
            if found:
                printed, actual, covered = np.array(list(found.values())).T
                ratio = np.exp(np.log(printed / actual).mean())
                means.append((kind, learner, f"{ratio:.2f}", f"{covered.mean():.1%}", f"{covered.min():.1%}"))
    bench.heading(
        "Means over the sets", "Rows", "Learner", "Printed / actual RMSE", "80% band covers", "Worst"
    )
    for row in means:
        bench.row(*row)


def dated_or_grouped(folder):
    for meta in sorted(folder.glob("*/meta.csv")):
        data = read_dataset(str(meta.parent / "predictors.csv"), [str(meta.parent / "curves.csv")])
        yield meta.parent.name, with_meta(data, pd.read_csv(meta, dtype=str, index_col=0))
    if (bikes := folder / "bike_hourly").exists():
        yield bikes.name, read_dataset(str(bikes / "predictors.csv"), [str(bikes / "curves.csv")])
    if (wells := folder / "vaca_muerta").exists():
        files = str(wells / "predictors.csv"), [str(wells / "cumulative_long.csv")]
        yield wells.name, read_dataset(*files, long="id,day,cum_oil", group="pad")
    if (wells := folder / "shale").exists():
        files = str(wells / "predictors_gaps.csv"), [str(wells / "production_long.csv")]
        yield wells.name, read_dataset(*files, long="well_id,date,oil_rate_bpd")


def with_meta(data, meta):
    meta, predictors = meta.loc[data.predictors.ids], data.predictors
    if "date" in meta:
        predictors = replace(
            predictors, dates=pd.to_datetime(meta["date"]).to_numpy("datetime64[s]").astype(float)
        )
    if "group" in meta:
        predictors = replace(
            predictors, groups=meta["group"].factorize()[0], roles=replace(predictors.roles, group="group")
        )
    return replace(data, predictors=predictors)


def splits(data, kind):
    """Later rows are the next fifth after 60% and after 80% of the rows in date order."""
    rows, dates = data.predictors, data.predictors.dates
    if kind == "later":
        ends = [] if dates is None else np.quantile(dates, [[0.6, 0.8], [0.8, 1]], method="lower")
        folds = [
            Fold(np.flatnonzero(dates <= cut), np.flatnonzero((dates > cut) & (dates <= end)))
            for cut, end in ends
        ]
        return [fold for fold in folds if len(fold.held_out)]
    if kind == "grouped" and not rows.roles.group:
        return []
    sampler = Sampler.of(rows if kind == "grouped" else replace(rows, groups=None))
    return sampler.folds(5, np.random.default_rng(0))[:TESTED_FOLDS]


def trial(data, kind, learner, bench):
    folds, found = splits(data, kind), []
    if kind != "grouped":  # as a user who gives no --group
        data = replace(data, predictors=replace(data.predictors, groups=None))
    for fold in folds:
        model, new = (
            model_of(data.take(fold.training), learner, bench.jobs, **LEARNERS[learner]),
            data.take(fold.held_out),
        )
        (printed,) = model.errors.scores["later" if kind == "later" else "held-out"].values()
        actual = scores(new.responses[0], *Forecaster(model, bench.jobs, [0.1, 0.9]).forecast(new.predictors))
        found.append((printed["rmse"] ** 2, actual["rmse"] ** 2, actual["coverage"]))
    printed, actual, covered = np.average(found, axis=0, weights=[len(fold.held_out) for fold in folds])
    return np.sqrt(printed), np.sqrt(actual), covered
