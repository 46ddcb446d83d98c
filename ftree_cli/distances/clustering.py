"""Hierarchical clustering, as a tree in which every cluster is a run of consecutive leaves."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.memory import require_memory


class Cluster(NamedTuple):
    """Covers the leaves `start` to `stop`. Its smaller part comes first, and a single leaf has no parts."""

    start: int
    stop: int
    parts: tuple[int, ...] = ()  # indices of clusters
    height: float = 0.0

    @property
    def span(self) -> slice:
        return slice(self.start, self.stop)


@dataclass(frozen=True)
class Dendrogram:
    clusters: list[Cluster]  # a leaf for each observation, then each merge after its parts; the root last
    leaves: Ints  # the observation at each leaf


def cluster(distances: Floats, linkage: str) -> Dendrogram:
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    count = len(distances)
    if count == 1:
        return Dendrogram([Cluster(0, 1)], np.zeros(1, np.int64))
    require_memory(distances.nbytes, f"Clustering {count:,} curves")
    # Ward's method squares the distances. Dividing by a power of two keeps that in range, and ties tied.
    condensed = squareform(distances, checks=False)
    exponent = np.frexp(condensed.max())[1]
    merges = hierarchy.linkage(np.ldexp(condensed, -exponent, out=condensed), linkage)
    sizes = [1] * count + merges[:, 3].astype(int).tolist()
    heights = [0.0] * count + np.ldexp(merges[:, 2], exponent).tolist()
    pairs = merges[:, :2].astype(int).tolist()
    parts: list[tuple[int, ...]] = [()] * count
    parts += [tuple(sorted(pair, key=sizes.__getitem__)) for pair in pairs]
    starts = [0] * len(sizes)
    for merge in reversed(range(count, len(sizes))):
        smaller, larger = parts[merge]
        starts[smaller], starts[larger] = starts[merge], starts[merge] + sizes[smaller]
    stops = [start + size for start, size in zip(starts, sizes, strict=True)]
    return Dendrogram(
        list(map(Cluster, starts, stops, parts, heights, strict=True)), np.argsort(starts[:count])
    )
