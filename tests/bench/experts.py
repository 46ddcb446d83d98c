"""Forests as whole commands, beside the quickest scripts that an expert would write."""

from ftree_cli.store.model_file import load_model
from tests.bench.forests import OPTIONS, THEIRS
from tests.bench.harness import decline_curves, show

ON_COMPONENTS = """
import pickle, pandas as pd
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
x, y = pd.read_csv("x.csv", index_col=0), pd.read_csv("y.csv", index_col=0)
components = PCA(8, random_state=0)
scores = components.fit_transform(y[x.index].T.to_numpy())
forest = RandomForestRegressor({trees}, n_jobs={jobs}, **{settings}).fit(x, scores)
with open("model.pickle", "wb") as file:
    pickle.dump((forest, components, y.index), file, protocol=5)
"""
# YDF counts draws in a leaf, and ftree distinct rows. At 15 its trees have 4% fewer nodes than ftree's at 7.
ON_A_NUMBER = """
import pandas as pd, ydf
learner = ydf.RandomForestLearner(
    label="y", task=ydf.Task.REGRESSION, num_trees={trees}, num_candidate_attributes=4, min_examples=15,
    max_depth=100, compute_oob_performances=False, num_threads={jobs},
)
learner.train(pd.read_csv("table.csv", index_col=0), verbose=0).save("model.ydf")
"""


def run(bench):
    bench.heading("Forests beside an expert's script")
    on_curves(bench)
    on_a_number(bench)
    ten_times_the_rows(bench)


def on_curves(bench):
    x, y = decline_curves(bench.size(5000), 600)
    bench.write_predictors("x.csv", x)
    bench.write_curves("y.csv", y)
    trees = bench.size(500)
    theirs = bench.script(ON_COMPONENTS.format(trees=trees, jobs=bench.jobs, settings=THEIRS), budget=12)
    for work, options, target in [("exact", [], 2), ("`--components 8`", ["--components", 8], 4)]:
        ours = bench.ftree(
            "fit", "x.csv", "y.csv", *OPTIONS, "--trees", trees, *options, "-o", "model.json", budget=12
        )
        work = f"`fit`, {len(y):,} x 600, {trees} trees, {work}"
        bench.compare(work, "pandas, PCA(8), scikit-learn, pickle", ours, theirs, target)


def on_a_number(bench):
    x, y = decline_curves(bench.size(200_000), 1)
    bench.write_predictors("table.csv", x, y=y[:, 0])
    trees = bench.size(100)
    ours = bench.ftree("fit", "table.csv", "--target", "y", *OPTIONS, "--trees", trees, "-o", "model.json")
    theirs = bench.script(ON_A_NUMBER.format(trees=trees, jobs=bench.jobs))
    bench.compare(f"`fit --target`, {len(y):,} rows, {trees} trees", "pandas, YDF", ours, theirs, 4)


def ten_times_the_rows(bench):
    fits = {"100 trees of fixed settings": [*OPTIONS, "--trees", 100], "A default forest": OPTIONS[:2]}
    sizes, times, trees = (bench.size(5000), bench.size(50_000)), {work: [] for work in fits}, []
    for rows in sizes:
        x, y = decline_curves(rows, 600)
        bench.write_predictors("x.csv", x)
        bench.write_curves("y.csv", y)
        for work, options in fits.items():
            times[work].append(bench.ftree("fit", "x.csv", "y.csv", *options, "-o", "model.json"))
        trees.append(load_model(str(bench.folder / "model.json")).learner.forest.size)
    bench.heading(
        "`fit` on curves of 600 points", "Work", *(f"{rows:,} curves" for rows in sizes), "Ratio", "Target"
    )
    for work, (small, large) in times.items():
        bench.row(work, show(small), show(large), f"{large.seconds / small.seconds:.1f}", "at most 13")
    bench.row("The default forest's trees", *trees, "", "")
