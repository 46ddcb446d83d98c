"""Of the orders that a dendrogram allows, the one with the least sum of distances between neighbours.

After Bar-Joseph, Gifford and Jaakkola (2001). Let length[i, j] be the shortest allowed path from leaf i to
leaf j through all of the smallest cluster that holds both. That path crosses the cluster's first part from
i to some h, steps to some k in the second part, and crosses that to j:

    length[i, j] = min over h, k of  length[i, h] + distance[h, k] + length[k, j]

For the clusters (a b) and (c d), the path from a to d must be a b c d, so h is b and k is c. In larger
clusters there is a choice of both.

These are two min-plus products. A pair of leaves belongs to just one merge, so its length can take the place
of its distance in a single matrix.
"""

from collections.abc import Callable

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.distances.clustering import Cluster, Dendrogram
from ftree_cli.distances.reductions import LeastSum, reduce_pairs
from ftree_cli.memory import require_memory
from ftree_cli.threads import blocks, run_all

ROWS_PER_TASK = 128
# The matrix of lengths, and at most half as much again in blocks of it.
WORKING_MATRICES = 1.5


def require_room_to_order(count: int, *, measured: bool) -> None:
    """Until the distances are `measured`, they need room too."""
    matrices = WORKING_MATRICES + (not measured)
    require_memory(int(matrices * 8 * count**2), f"Ordering {count:,} curves")


def optimal_order(
    distances: Floats,
    dendrogram: Dendrogram,
    jobs: int = 1,
    advance: Callable[[int], None] = lambda pairs: None,
) -> Ints:
    """The observations in order, from the end that comes first in the input. `advance` counts pairs."""
    require_room_to_order(len(distances), measured=True)
    leaves = dendrogram.leaves
    lengths = distances[np.ix_(leaves, leaves)]
    for merge in dendrogram.clusters[len(leaves) :]:
        advance(_join(lengths, dendrogram, merge, jobs))
    order = leaves[_trace_path(lengths, distances, dendrogram)]
    return order if order[0] < order[-1] else order[::-1]


def _crossings(dendrogram: Dendrogram, cluster: Cluster) -> list[tuple[slice, slice]]:
    """A path that enters a cluster in one part leaves it in the other. A leaf is its own exit."""
    spans = [dendrogram.clusters[part].span for part in cluster.parts] or [cluster.span]
    return list(zip(spans, reversed(spans), strict=True))


def _join(lengths: Floats, dendrogram: Dendrogram, merge: Cluster, jobs: int) -> int:
    """Replace the distances between a merge's parts with lengths, and return how many there are."""
    first, second = (dendrogram.clusters[part] for part in merge.parts)
    # The matrix is symmetric, and its two halves serve as source and destination in turn.
    above, below = lengths[first.span], lengths[second.span]
    if first.parts:
        for entries, exits in _crossings(dendrogram, first):
            _min_plus(lengths[entries, exits], below[:, exits], lengths[entries, second.span], jobs)
    for entries, exits in _crossings(dendrogram, second):
        _min_plus(above[:, exits], lengths[entries, exits], lengths[entries, first.span].T, jobs)
    above[:, second.span] = below[:, first.span].T
    return len(above) * len(below)


def _min_plus(left: Floats, right: Floats, result: Floats, jobs: int) -> None:
    """result[i, j] = min over k of left[i, k] + right[j, k]"""
    right = np.ascontiguousarray(right)

    def fill(rows: slice) -> None:
        result[rows] = reduce_pairs(LeastSum(), left[rows], right)

    run_all(fill, blocks(len(left), ROWS_PER_TASK), jobs if len(left) > ROWS_PER_TASK else 1)


def _trace_path(lengths: Floats, distances: Floats, dendrogram: Dendrogram) -> list[int]:
    """Find the best ends at the root, then in each cluster the step between its parts."""
    clusters, leaves = dendrogram.clusters, dendrogram.leaves

    def exits(cluster: Cluster, entry: int) -> slice:
        return next(far for near, far in _crossings(dendrogram, cluster) if near.start <= entry < near.stop)

    root = clusters[-1]
    starts, ends = _crossings(dendrogram, root)[0]
    pending = [(root, *_least_cell(lengths[starts, ends], starts, ends))]
    path = []
    while pending:  # single linkage can nest as deep as there are leaves, too deep for recursion
        cluster, start, end = pending.pop()
        if not cluster.parts:
            path.append(start)
            continue
        head, tail = (clusters[part] for part in cluster.parts)
        if start >= head.stop:
            head, tail = tail, head
        outs, ins = exits(head, start), exits(tail, end)
        totals = distances[leaves[outs, None], leaves[ins]]
        totals += lengths[start, outs, None]
        totals += lengths[end, ins]
        step_from, step_to = _least_cell(totals, outs, ins)
        pending += [(tail, step_to, end), (head, start, step_from)]
    return path


def _least_cell(block: Floats, rows: slice, columns: slice) -> tuple[int, int]:
    row, column = divmod(int(block.argmin()), block.shape[1])
    return rows.start + row, columns.start + column
