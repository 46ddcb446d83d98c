"""RuleFit beside imodels, beside LightGBM with adelie's lasso, and beside a random forest."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold

from ftree_cli.data import Dataset, Grid, Predictor, Predictors, Response
from ftree_cli.datasets.loading import read_dataset
from ftree_cli.models.rule_families import with_family
from ftree_cli.models.rule_fitting import fit_rules
from ftree_cli.rules.settings import RuleSettings
from tests.bench.harness import Measure, show

PEER_PYTHON = Path(sys.prefix, "peers", "bin", "python")  # see rule_peers.py
IMODELS_SCRIPT = """
import pandas as pd
from imodels import RuleFitRegressor
frame = pd.read_csv("friedman.csv", index_col="id")
model = RuleFitRegressor(random_state=0).fit(frame.drop(columns="y"), frame["y"])
pd.DataFrame({"rule": map(str, model.rules_)}).to_csv("terms.csv")
"""
# By folder: the curve files, and the options for reading.
REAL_SETS = {
    "bike_daily": ([], {"target": ["cnt"]}),
    "titanic": ([], {"target": ["Survived"], "drop": ["PassengerId", "Name", "Ticket", "Cabin"]}),
    "penguins": ([], {"target": ["species"]}),
    "shale_wells": ([], {"target": ["cum360_oil_bbl"]}),
    "bike_hourly": (["curves.csv"], {}),
}
SEEDS = 3


def run(bench):
    bench.heading("RuleFit on Friedman #1, validation included")
    note = "The peers are left out. `make bench` installs them where it finds Python 3.12."
    if PEER_PYTHON.exists():
        against_imodels(bench)
        note = against_lightgbm_and_adelie(bench)
    x, y = friedman(bench.size(200_000))
    bench.write_predictors("large.csv", x, y=y)
    large = bench.ftree("rules", "large.csv", "--target", "y", "-o", "large.json")
    bench.row(f"Whole command, {len(y):,} rows", "", show(large), "", "", "under 2,000 MB")
    print(f"\n{note}")
    accuracy(bench)


def friedman(rows, seed=0):
    return datasets.make_friedman1(rows, noise=1, random_state=seed)


def as_dataset(x, y):
    columns = tuple(Predictor(f"x{index}") for index in range(x.shape[1]))
    predictors = Predictors([str(row) for row in range(len(x))], columns, np.ascontiguousarray(x))
    return Dataset(predictors, (Response("y", Grid.labelled("scalar", ["y"]), 1.0 * y[:, None]),))


def fit(bench, data, **settings):
    return fit_rules(data, RuleSettings(**settings), jobs=bench.jobs).learner


def time_fit(bench, x, y):
    data = as_dataset(x, y)
    fit(bench, data)  # loads the kernels
    return bench.time(lambda: fit(bench, data))


def run_peer(bench, name, x, y, new_x):
    """Its time to fit, its number of terms and its forecasts."""
    np.savez(bench.folder / "peer.npz", x=x, y=y, new_x=new_x, trees=bench.size(500), jobs=bench.jobs)
    script = Path(__file__).with_name("rule_peers.py")
    # Without this variable adelie pins its process to one core.
    bench.process([PEER_PYTHON, "-P", script, name], budget=1e-9, OMP_PROC_BIND="false")
    with np.load(bench.folder / "peer_results.npz") as results:
        return Measure(float(results["seconds"])), int(results["terms"]), results["forecasts"]


def against_imodels(bench):
    small, large = friedman(bench.size(2000)), friedman(bench.size(20_000))
    theirs, *_ = run_peer(bench, "imodels", *small, small[0])
    peer = f"imodels, {len(small[1]):,} rows"
    for (x, y), target in ((small, 10), (large, 1)):
        bench.compare(f"Fitting, {len(y):,} rows", peer, time_fit(bench, x, y), theirs, target)
    bench.write_predictors("friedman.csv", small[0], y=small[1])
    ours = bench.ftree("rules", "friedman.csv", "--target", "y", "-o", "friedman.json")
    work = f"Whole command, {len(small[1]):,} rows"
    bench.compare(work, "pandas + imodels", ours, bench.process([PEER_PYTHON, "-c", IMODELS_SCRIPT]), 3)


def against_lightgbm_and_adelie(bench):
    (x, y), (new_x, new_y) = friedman(bench.size(20_000)), friedman(5000, seed=1)
    theirs, terms, forecasts = run_peer(bench, "adelie", x, y, new_x)
    bench.compare(f"Fitting, {len(y):,} rows", "LightGBM + adelie", time_fit(bench, x, y), theirs, 2)
    model = fit(bench, as_dataset(x, y))
    our_r2, their_r2 = r2_score(new_y, model.predict(new_x, 1)), r2_score(new_y, forecasts)
    return (
        f"On new rows, ftree has R^2 {our_r2:.3f} with {len(model.terms)} terms,"
        f" and LightGBM + adelie {their_r2:.3f} with {terms}."
    )


def accuracy(bench):
    seeds = range(SEEDS if bench.scale >= 1 else 1)
    title = f"RuleFit on held-out rows, mean over five folds and {len(seeds)} shuffles"
    bench.heading(title, "Data", "Metric", "Default", "Terms", "--max-terms 10", "Random forest")
    cut = bench.size(2000)
    samples = [as_dataset(*friedman(cut + 5000, seed)) for seed in seeds]
    splits = [(data.take(np.arange(cut)), data.take(np.arange(cut, cut + 5000))) for data in samples]
    accuracy_row(bench, "Friedman #1 (5,000 new rows)", splits)
    for name, data in accuracy_sets(bench):
        rows = len(data.predictors.ids)
        data = with_family(
            data.take(np.linspace(0, rows - 1, min(bench.size(rows), rows)).astype(int)), None
        )[0]
        folds = (KFold(5, shuffle=True, random_state=seed).split(data.predictors.values) for seed in seeds)
        accuracy_row(bench, name, [(data.take(a), data.take(b)) for each in folds for a, b in each])


def accuracy_sets(bench):
    yield "diabetes", as_dataset(*datasets.load_diabetes(return_X_y=True))
    yield "breast cancer", as_dataset(*datasets.load_breast_cancer(return_X_y=True))
    for name, (curves, options) in REAL_SETS.items():
        for folder in [root / name for root in bench.data if (root / name).is_dir()][:1]:
            table = folder / ("predictors.csv" if curves else "table.csv")
            yield name, read_dataset(str(table), [str(folder / file) for file in curves], **options)


def accuracy_row(bench, name, splits):
    results = []
    for training, test in splits:
        models, rows = [fit(bench, training, max_terms=limit) for limit in (None, 10)], test.predictors.values
        predictions = [
            *(model.predict(rows, 1) for model in models),
            forest_predictions(bench, training, rows),
        ]
        (metric, default), (_, short), (_, forest) = (score(test.responses[0], each) for each in predictions)
        results.append((default, len(models[0].terms), short, forest))
    default, terms, short, forest = np.mean(results, axis=0)
    bench.row(name, metric, f"{default:.3f}", f"{terms:.0f}", f"{short:.3f}", f"{forest:.3f}")


def forest_predictions(bench, training, rows):
    (response,), x = training.responses, training.predictors.values
    if response.grid.kind != "class":
        forest = RandomForestRegressor(n_jobs=bench.jobs, random_state=0).fit(x, response.values.squeeze())
        return forest.predict(rows).reshape(len(rows), -1)
    forest = RandomForestClassifier(n_jobs=bench.jobs, random_state=0).fit(x, response.values.argmax(axis=1))
    chances = pd.DataFrame(forest.predict_proba(rows), columns=forest.classes_)
    return chances.reindex(columns=range(len(response.grid)), fill_value=0).to_numpy()


def score(response, predicted):
    if response.grid.kind != "class":
        return "R^2", r2_score(response.values, predicted, multioutput="variance_weighted")
    if len(response.grid) == 2:
        return "AUC", roc_auc_score(response.values[:, 1], predicted[:, 1])
    return "accuracy", (response.values.argmax(axis=1) == predicted.argmax(axis=1)).mean()
