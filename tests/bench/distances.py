"""Distances and leaf order beside SciPy."""

import numpy as np
from scipy.cluster.hierarchy import linkage, optimal_leaf_ordering
from scipy.spatial.distance import cdist, pdist, squareform

from ftree_cli.data import Grid, Response
from ftree_cli.distances.clustering import cluster
from ftree_cli.distances.leaf_order import optimal_order
from ftree_cli.distances.metrics import distance_matrix
from ftree_cli.distances.names import METRICS
from ftree_cli.threads import blocks, run_all
from tests.bench.harness import decline_curves, show

READ = """
import numpy as np, pandas as pd
from scipy.spatial.distance import pdist, squareform
curves = pd.read_csv("curves.csv", index_col=0).T
distances = pdist(np.ascontiguousarray(curves))
"""
DISTMAT = READ + "pd.DataFrame(squareform(distances), curves.index, curves.index).to_{0}('peer.{0}')"
REORDER = f"""{READ}
from scipy.cluster.hierarchy import leaves_list, linkage
order = leaves_list(linkage(distances, "complete", optimal_ordering=True))
pd.DataFrame(dict(id=curves.index, order=order.argsort() + 1)).to_csv("peer.csv", index=False)
"""


def run(bench):
    bench.heading("Distances and leaf order")
    time_matrices(bench)
    time_leaf_order(bench)
    time_commands(bench)
    time_every_metric(bench)


def measure(curves, metric, jobs):
    response = Response("y", Grid("number", np.arange(curves.shape[1], dtype=float)), curves)
    return distance_matrix([response], [str(row) for row in range(len(curves))], metric, power=3, jobs=jobs)


def threaded_pdist(curves, metric, jobs):
    """`pdist` has no threads of its own, so it gets ours, a band of the triangle at a time."""

    def band(rows):
        return pdist(curves[rows], metric), cdist(curves[rows], curves[rows.stop :], metric)

    run_all(band, blocks(len(curves), 128), jobs)


def time_matrices(bench):
    curves = decline_curves(bench.size(5000), 600)[1]
    for metric, theirs, target in [("euclidean", "euclidean", 4), ("manhattan", "cityblock", 3)]:
        measure(curves[:2], metric, 1)
        bench.compare(
            f"{metric}, {len(curves):,} x 600",
            "SciPy's pdist, on as many threads",
            bench.time(lambda metric=metric: measure(curves, metric, bench.jobs)),
            bench.time(lambda theirs=theirs: threaded_pdist(curves, theirs, bench.jobs)),
            target,
        )


def time_leaf_order(bench):
    condensed = pdist(decline_curves(bench.size(2000), 100)[1])
    distances, merges = squareform(condensed), linkage(condensed, "complete")
    dendrogram = cluster(distances, "complete")
    optimal_order(distances, dendrogram)
    bench.compare(
        f"Leaf order, {len(distances):,} curves, one thread",
        "SciPy's optimal_leaf_ordering",
        bench.time(lambda: optimal_order(distances, dendrogram)),
        bench.time(lambda: optimal_leaf_ordering(merges, condensed)),
        25,
    )


def time_commands(bench):
    count = bench.size(2000)
    bench.write_curves("curves.csv", decline_curves(count, 100)[1])
    ours = bench.ftree("reorder", "curves.csv", "-o", "order.csv")
    bench.compare(f"`reorder`, {count:,} x 100", "pandas + SciPy", ours, bench.script(REORDER), 10)
    count = bench.size(5000)
    bench.write_curves("curves.csv", decline_curves(count, 600)[1])
    for kind in ("csv", "parquet"):
        ours = bench.ftree("distmat", "curves.csv", "-o", f"matrix.{kind}")
        theirs = bench.script(DISTMAT.format(kind))
        ratio = f"{theirs.seconds / ours.seconds:.1f}x"
        bench.row(
            f"`distmat` to .{kind}, {count:,} x 600", "pandas + SciPy", show(ours), show(theirs), ratio, ""
        )


def time_every_metric(bench):
    complete = decline_curves(bench.size(1000), 100)[1]
    lengths = np.random.default_rng(0).integers(30, 101, (len(complete), 1))
    cut_short = np.where(np.arange(100) < lengths, complete, np.nan)
    bench.heading(f"Every metric, {len(complete):,} x 100", "Metric", "Complete curves", "Curves cut short")
    for metric in METRICS:
        times = []
        for curves in (complete, cut_short):
            measure(curves[:2], metric, 1)
            times.append(bench.time(lambda y=curves, name=metric: measure(y, name, bench.jobs), budget=1))
        bench.row(metric, *map(show, times))
