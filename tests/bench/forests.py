"""Trees and forests beside scikit-learn's, with the same settings."""

import numpy as np
from scipy.spatial.distance import pdist, squareform
from sklearn.ensemble import RandomForestRegressor

from ftree_cli.store.model_file import load_model
from ftree_cli.trees.criteria import Criterion
from tests.bench.harness import decline_curves, show
from tests.reference import dataset, fit

OURS = {"type": "randomforest", "mtry": 4, "min_split": 20, "min_bucket": 7}
OPTIONS = ["--type", "randomforest", "--mtry", 4, "--min-split", 20, "--min-bucket", 7]
THEIRS = {"max_features": 4, "min_samples_split": 20, "min_samples_leaf": 7, "random_state": 0}
PEER_FIT = """
import pickle, pandas as pd
from sklearn.ensemble import RandomForestRegressor
x, y = pd.read_csv("x.csv", index_col=0), pd.read_csv("y.csv", index_col=0)
forest = RandomForestRegressor({trees}, n_jobs={jobs}, **{settings}).fit(x, y[x.index].T)
with open("model.pickle", "wb") as file:
    pickle.dump((forest, y.index), file, protocol=5)
"""
PEER_PREDICT = """
import pickle, pandas as pd
with open("model.pickle", "rb") as file:
    forest, t = pickle.load(file)
x = pd.read_csv("x.csv", index_col=0)
pd.DataFrame(forest.predict(x).T, index=t, columns=x.index).to_{kind}("peer.{kind}")
"""


def run(bench):
    growing(bench)
    whole_commands(bench)
    scaling(bench)


def growing(bench):
    bench.heading("Growing a forest")
    for rows, points, trees, target, rough in [
        (178, 600, 500, 10, False),
        (5000, 600, 200, 15, False),
        (5000, 600, 100, 10, True),
        (5000, 100, 300, 10, False),
        (50_000, 100, 40, 10, False),
        (50_000, 1, 100, 4, False),
    ]:
        x, y = decline_curves(bench.size(rows), points, rough=rough)
        data, trees = dataset(x, y), bench.size(trees)
        fit(data.take(np.arange(60)), "sse", trees=1, **OURS)
        ours = bench.time(lambda: fit(data, "sse", bench.jobs, trees=trees, **OURS))
        peer = RandomForestRegressor(trees, n_jobs=bench.jobs, **THEIRS)
        theirs = bench.time(lambda: peer.fit(x, y.squeeze()))
        bench.compare(
            f"{len(y):,} x {points}{', rough' * rough}, {trees} trees", "scikit-learn", ours, theirs, target
        )

    x, y = decline_curves(bench.size(4000), 100)
    data, criterion = dataset(x, y), Criterion("rdist", distance=squareform(pdist(y)))
    fit(data, criterion, max_depth=0)
    ours, theirs = bench.time(lambda: fit(data, criterion)), bench.time(lambda: pdist(y))
    bench.compare(f"One rdist tree, {len(y):,} x 100, given the distances", "`pdist`", ours, theirs, 0.5)


def whole_commands(bench):
    bench.heading("Forests as whole commands")
    for rows, trees, target in [(178, 500, 2), (5000, 300, 4), (5000, 500, 8)]:
        x, y = decline_curves(bench.size(rows), 600)
        bench.write_predictors("x.csv", x)
        bench.write_curves("y.csv", y)
        ours = bench.ftree("fit", "x.csv", "y.csv", *OPTIONS, "--trees", trees, "-o", "model.json")
        theirs = bench.script(PEER_FIT.format(trees=trees, jobs=bench.jobs, settings=THEIRS))
        sizes = [
            f"{(bench.folder / name).stat().st_size / 2**20:,.1f} MB"
            for name in ("model.json", "model.pickle")
        ]
        work = f"`fit`, {len(y):,} x 600, {trees} trees; model {sizes[0]}"
        bench.compare(work, f"pandas, scikit-learn; pickle {sizes[1]}", ours, theirs, target)
    for kind in ("csv", "parquet"):
        ours = bench.ftree("predict", "model.json", "x.csv", "-o", f"forecast.{kind}")
        theirs = bench.script(PEER_PREDICT.format(kind=kind))
        bench.compare(f"`predict`, {len(y):,} rows, to {kind}", "unpickle, predict, pandas", ours, theirs, 3)


def scaling(bench):
    bench.heading("Scaling", "Work", "First", "Second", "Ratio", "Target")

    def contrast(work, first, second, target):
        bench.row(work, show(first), show(second), f"{first.seconds / second.seconds:.2f}", target)

    data = dataset(*decline_curves(bench.size(5000), 600))
    times = [bench.time(lambda: fit(data, "sse", jobs, trees=300, **OURS), 6) for jobs in (1, 2)]
    contrast("A forest on one thread, and on two", *times, "at least 1.7")
    for cost in ("rdist", "wss", "l2norm"):
        sets = [dataset(*decline_curves(bench.size(rows), 20)) for rows in (4000, 2000)]
        times = [bench.time(lambda: fit(data, cost), 1) for data in sets]
        contrast(f"One {cost} tree on 4,000 curves, and on 2,000", *times, "about 4; cubic is 8")
    for rows in (178, 5000):
        x, y = decline_curves(bench.size(rows), 600)
        bench.write_predictors("x.csv", x)
        bench.write_curves("y.csv", y)
        command = ["fit", "x.csv", "y.csv", "--type", "randomforest", "-o", "model.json"]
        tuned = bench.ftree(*command)
        settings = load_model(str(bench.folder / "model.json")).learner.settings
        given = bench.ftree(*command, "--mtry", settings.mtry, "--min-bucket", settings.min_bucket)
        contrast(f"A default `fit` of {len(y):,} x 600, and without its pilots", tuned, given, "at most 1.5")
