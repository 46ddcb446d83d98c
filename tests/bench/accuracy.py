"""Held-out accuracy of the blend and the forest beside scikit-learn's forest and CatBoost.

It takes every curve set under --data: a folder with predictors.csv and curve files that have the same ids.
"""

import logging
from dataclasses import replace

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from scipy.stats import gmean
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import KFold

from ftree_cli.datasets.loading import read_dataset
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.trees.sizing import fewest_trees
from tests.bench.validation import dated_or_grouped, splits
from tests.fitted import model_of
from tests.reference import fit

# These come from the same rows as another set, so the headline means leave them out.
FURTHER_RESPONSES = {
    "bike_hourly/casual",
    "bike_hourly/registered",
    "canadian_weather/precipitation",
    "shale/water",
}
# A set with more curves than this is tested on two of its five folds.
MANY_CURVES = 500


def run(bench):
    logging.getLogger("ftree_cli").setLevel(logging.ERROR)
    sets = dict(curve_sets(bench.data))
    in_shuffled_folds(bench, sets)
    on_later_rows(bench)
    bench.heading("Half of the training curves cut short", "Curves", "RMSE using them", "RMSE dropping them")
    for name, data in sets.items():
        bench.row(name, *(f"{error:.4g}" for error in with_short_curves(data, bench.jobs)))


def in_shuffled_folds(bench, sets):
    bench.heading(
        "Ratios of squared error, in shuffled folds",
        *("Curves", "Shape", "Blend's R²", "Blend / forest", "Blend / scikit-learn", "Blend / CatBoost"),
        *("Forest / scikit-learn", "Blend's 80% band covers", "Forest's covers"),
    )
    found = {}
    for name, data in sets.items():
        (blend, forest, covered), y = ours(data, folds(data), bench.jobs), data.outcomes()
        scikit, catboost, spread = sum(peer_errors(data, *fold, bench.jobs) for fold in folds(data))
        found[name] = [blend / forest, blend / scikit, blend / catboost, forest / scikit, *covered]
        bench.row(name, f"{len(y)} x {y.shape[1]}", f"{1 - blend / spread:.3f}", *cells([found[name]]))
    headline = [row for name, row in found.items() if name not in FURTHER_RESPONSES]
    for label, rows in (("without further responses", headline), ("all", list(found.values()))):
        if rows:
            bench.row(f"Geometric mean, {label}", f"{len(rows)} sets", "", *cells(rows))


def on_later_rows(bench):
    bench.heading(
        "Ratios of squared error, on later rows",
        *("Curves", "Blend / forest", "Blend's 80% band covers", "Forest's covers"),
    )
    found = []
    for name, data in (pair for folder in bench.data for pair in dated_or_grouped(folder)):
        if later := splits(data, "later"):
            blend, forest, covered = ours(data, later, bench.jobs)
            found.append([blend / forest, *covered])
            bench.row(name, *cells(found[-1:]))
    if found:
        bench.row("Geometric mean", *cells(found))


def cells(rows):
    """Geometric means of the ratios, and plain means of the two coverages that follow them."""
    *ratios, by_blend, by_forest = np.transpose(rows)
    return [*(f"{gmean(each):.3f}" for each in ratios), f"{by_blend.mean():.1%}", f"{by_forest.mean():.1%}"]


def curve_sets(folders):
    for predictors in sorted(path for folder in folders for path in folder.rglob("predictors.csv")):
        ids = pd.read_csv(predictors, dtype=str).iloc[:, 0].tolist()
        for curves in sorted(predictors.parent.glob("*.csv")):
            if pd.read_csv(curves, nrows=0).columns[1:].tolist() == ids:
                data = read_dataset(str(predictors), [str(curves)])
                if not data.responses[0].has_gaps:  # scikit-learn takes none
                    yield f"{curves.parent.name}/{curves.stem}", data


def folds(data):
    found = list(KFold(5, shuffle=True, random_state=0).split(data.predictors.values))
    return found[:2] if len(data.predictors.values) > MANY_CURVES else found


def ours(data, folds, jobs):
    """The squared errors of the blend and of the forest, and the shares that their 80% bands cover."""
    y, errors, covered = data.outcomes(), np.zeros(2), np.zeros(2)
    for train, test in folds:
        for way, learner in enumerate(("blend", "forest")):
            trees = fewest_trees(len(train)) if learner == "blend" else None
            model = model_of(data.take(train), learner, jobs, trees=trees)
            mean, (low, high) = Forecaster(model, jobs, [0.1, 0.9]).forecast(data.predictors.take(test))
            errors[way] += np.nansum((y[test] - mean) ** 2)
            covered[way] += ((low <= y[test]) & (y[test] <= high)).sum()
    return *errors, covered / sum(np.isfinite(y[test]).sum() for _, test in folds)


def peer_errors(data, train, test, jobs):
    """The squared errors of scikit-learn's forest, of CatBoost on 16 components, and of the mean curve."""
    x, y = pd.DataFrame(data.predictors.values), data.outcomes()
    categories = [j for j, column in enumerate(data.predictors.columns) if column.levels]
    one_hot = pd.get_dummies(x, columns=categories).to_numpy(float)
    forest = RandomForestRegressor(random_state=0, n_jobs=jobs).fit(one_hot[train], y[train])
    components = PCA(min(16, *y[train].shape), random_state=0).fit(y[train])
    unit = y[train].std()  # CatBoost complains of large targets
    boosted = CatBoostRegressor(
        iterations=600,
        learning_rate=0.05,
        loss_function="MultiRMSE",
        thread_count=jobs,
        verbose=False,
        allow_writing_files=False,
    ).fit(one_hot[train], components.transform(y[train]) / unit)
    forecasts = (
        forest.predict(one_hot[test]),
        components.inverse_transform(boosted.predict(one_hot[test]) * unit),
        y[train].mean(axis=0),
    )
    return np.array([((y[test] - forecast) ** 2).sum() for forecast in forecasts])


def with_short_curves(data, jobs):
    rng, x, y = np.random.default_rng(0), data.predictors.values, data.outcomes()
    is_cut = rng.permutation(len(y)) < len(y) // 2
    lengths = np.where(is_cut, rng.integers(1, y.shape[1], len(y)), y.shape[1])
    short = replace(data.responses[0], values=np.where(np.arange(y.shape[1]) < lengths[:, None], y, np.nan))
    errors = np.full((2, *y.shape), np.nan)
    for train, test in folds(data):
        for way, rows in enumerate((train, train[~is_cut[train]])):
            model = fit(replace(data, responses=(short,)).take(rows), "sse", jobs, type="randomforest")
            errors[way, test] = model.predict(x[test], jobs) - y[test]
    return np.sqrt(np.nanmean(errors**2, axis=(1, 2)))
