"""Spectra as predictors, beside partial least squares, on the sets tecator and soil_nir under --data."""

import logging
from itertools import product

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold

from ftree_cli.datasets.loading import read_dataset, read_new_rows
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.forecasts.validation import validated
from ftree_cli.models.blend_fitting import fit_blend
from ftree_cli.models.rule_fitting import fit_rules
from ftree_cli.models.tree_fitting import TreeOptions, fit_trees
from ftree_cli.rules.settings import RuleSettings
from ftree_cli.trees.criteria import Criterion

SETS = ("tecator", "soil_nir")


def run(bench):
    logging.getLogger("ftree_cli").setLevel(logging.ERROR)
    bench.heading(
        "RMSE from a spectrum, in five shuffled folds that keep equal spectra together",
        *("Outcome", "Shape", "Partial least squares", "Blend", "Forest", "Rules"),
        *("Blend's own estimate", "Its 80% band covers"),
    )
    for folder in (path for root, name in product(bench.data, SETS) for path in root.rglob(name)):
        table = pd.read_csv(folder / "predictors.csv", index_col=0)
        spectra = pd.read_csv(folder / "curves.csv", index_col=0).T
        for outcome in table:
            y = table[outcome].dropna()
            x = spectra.loc[y.index].to_numpy()
            *forecasts, low, high, estimates = cross_validate(bench, x, y, str(folder / "curves.csv"))
            errors = [np.sqrt(np.mean((each - y) ** 2)) for each in forecasts]
            figures = [f"{error:.3f}" for error in (*errors, estimates.mean())]
            covered = ((low <= y) & (y <= high)).mean()
            bench.row(f"{folder.name}/{outcome}", f"{len(x)} x {x.shape[1]}", *figures, f"{covered:.1%}")


def cross_validate(bench, x, y, curves):
    """Each fold reads its own files, so that the form is chosen without the held-out rows."""
    found, jobs = np.empty((7, len(y))), bench.jobs
    old, new = str(bench.folder / "old.csv"), str(bench.folder / "new.csv")
    groups = np.unique(x, axis=0, return_inverse=True)[1]
    for train, test in GroupKFold(5, shuffle=True, random_state=0).split(x, groups=groups):
        y.iloc[train].to_csv(old)
        y.iloc[test].to_csv(new)
        found[0, test] = partial_least_squares(x[train], y.iloc[train]).predict(x[test]).ravel()

        def read(components):
            data = read_dataset(
                old, [], target=[y.name], curve_predictor=[curves], curve_components=components
            )
            return data, read_new_rows(new, data.schema, curve_predictor=[curves])

        options = TreeOptions(Criterion("l2square"), "randomforest")
        data, rows = read(components=True)
        blend = validated(fit_blend(fit_trees(data, options, jobs), 1, jobs), 1, jobs)
        mean, band = Forecaster(blend, jobs, [0.1, 0.9]).forecast(rows)
        found[1, test], found[4:6, test] = mean[:, 0], band[..., 0]
        found[6, test] = blend.errors.scores["held-out"][y.name]["rmse"]
        data, rows = read(components=False)
        found[2, test] = fit_trees(data, options, jobs).learner.predict(rows.values, jobs)[:, 0]
        found[3, test] = fit_rules(data, RuleSettings(), jobs=jobs).learner.predict(rows.values, jobs)[:, 0]
    return found


def partial_least_squares(x, y):
    folds, counts = KFold(5, shuffle=True, random_state=0), {"n_components": range(1, 31)}
    return GridSearchCV(PLSRegression(scale=False), counts, cv=folds, scoring="neg_mean_squared_error").fit(
        x, y
    )
