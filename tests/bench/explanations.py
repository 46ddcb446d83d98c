"""Permutation importance and partial dependence beside scikit-learn's, on a like forest and equal rows."""

from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import partial_dependence, permutation_importance

from ftree_cli.forecasts.effects import dependence
from ftree_cli.models.tree_importance import tree_importance
from tests.bench.forests import OURS, THEIRS
from tests.bench.harness import decline_curves
from tests.reference import dataset, fit


def run(bench):
    bench.heading("Explaining a forest of 100 trees")
    for points in (600, 1):
        x, y = decline_curves(bench.size(5000), points)
        model = fit(dataset(x, y), "sse", bench.jobs, trees=100, **OURS)
        peer = RandomForestRegressor(100, n_jobs=bench.jobs, **THEIRS).fit(x, y.squeeze())
        ours = bench.time(lambda: tree_importance(model, "permutation", False, 0, bench.jobs), 20)
        theirs = bench.time(lambda: permutation_importance(peer, x, y.squeeze(), n_repeats=1))
        bench.compare(
            f"Permutation importance, {len(x):,} x {points}", "scikit-learn, one repeat", ours, theirs, 5
        )
        ours = bench.time(lambda: dependence(model, model.data.predictors, [0], 20, bench.jobs), 20)
        for method in ("brute", "recursion")[: 1 + (points == 1)]:  # recursion takes only one output
            theirs = bench.time(lambda: partial_dependence(peer, x, [0], grid_resolution=20, method=method))
            bench.compare(
                f"Partial dependence, {len(x):,} x {points}", f"scikit-learn, {method}", ours, theirs, 5
            )
