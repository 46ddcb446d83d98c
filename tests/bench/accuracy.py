"""Held-out accuracy of the default forest beside scikit-learn's, on every curve set found under --data.

A curve set is a folder with predictors.csv and curve files that have the same ids.
"""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold

from ftree_cli.datasets.loading import read_dataset
from ftree_cli.forecasts.forecaster import Forecaster
from tests.reference import fit


def run(bench):
    logging.getLogger("ftree_cli").setLevel(logging.ERROR)
    bench.heading(
        "Accuracy of the default forest, in five shuffled folds",
        *(
            "Curves",
            "Shape",
            "R²",
            "scikit-learn's R²",
            "Squared error, ftree / scikit-learn",
            "80% band covers",
        ),
    )
    sets, ratios = dict(curve_sets(bench.data)), []
    for name, data in sets.items():
        y, (mean, peer, low, high) = data.outcomes(), cross_validate(data, bench.jobs)
        errors = [((y - forecast) ** 2).sum() for forecast in (mean, peer, y.mean(axis=0))]
        ratios.append(errors[0] / errors[1])
        explained = [f"{1 - error / errors[2]:.3f}" for error in errors[:2]]
        covered = ((low <= y) & (y <= high)).mean()
        bench.row(name, f"{len(y)} x {y.shape[1]}", *explained, f"{ratios[-1]:.3f}", f"{covered:.1%}")
    if ratios:
        bench.row("Mean", "", "", "", f"{np.mean(ratios):.3f}", "")
    bench.heading("Half of the training curves cut short", "Curves", "RMSE using them", "RMSE dropping them")
    for name, data in sets.items():
        bench.row(name, *(f"{error:.4g}" for error in with_short_curves(data, bench.jobs)))


def curve_sets(folders):
    for predictors in sorted(path for folder in folders for path in folder.rglob("predictors.csv")):
        ids = pd.read_csv(predictors, dtype=str).iloc[:, 0].tolist()
        for curves in sorted(predictors.parent.glob("*.csv")):
            if pd.read_csv(curves, nrows=0).columns[1:].tolist() == ids:
                data = read_dataset(str(predictors), [str(curves)])
                if not data.responses[0].has_gaps:  # scikit-learn takes none
                    yield f"{curves.parent.name}/{curves.stem}", data


def folds(data):
    return KFold(5, shuffle=True, random_state=0).split(data.predictors.values)


def cross_validate(data, jobs):
    x, y = data.predictors.values, data.outcomes()
    categories = [j for j, column in enumerate(data.predictors.columns) if column.levels]
    one_hot = pd.get_dummies(pd.DataFrame(x), columns=categories).to_numpy(float)
    found = np.empty((4, *y.shape))
    for train, test in folds(data):
        model = fit(data.take(train), "sse", jobs, type="randomforest")
        found[0, test], found[2:, test] = Forecaster(model, jobs, [0.1, 0.9]).forecast(x[test])
        peer = RandomForestRegressor(random_state=0, n_jobs=jobs).fit(one_hot[train], y[train])
        found[1, test] = peer.predict(one_hot[test])
    return found


def with_short_curves(data, jobs):
    rng, x, y = np.random.default_rng(0), data.predictors.values, data.outcomes()
    is_cut = rng.permutation(len(y)) < len(y) // 2
    lengths = np.where(is_cut, rng.integers(1, y.shape[1], len(y)), y.shape[1])
    short = replace(data.responses[0], values=np.where(np.arange(y.shape[1]) < lengths[:, None], y, np.nan))
    errors = np.empty((2, *y.shape))
    for train, test in folds(data):
        for way, rows in enumerate((train, train[~is_cut[train]])):
            model = fit(replace(data, responses=(short,)).take(rows), "sse", jobs, type="randomforest")
            errors[way, test] = model.predict(x[test], jobs) - y[test]
    return np.sqrt((errors**2).mean(axis=(1, 2)))
