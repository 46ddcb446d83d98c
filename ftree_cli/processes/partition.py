"""Cells of nearby rows, of about equal size."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.processes.covariance import Covariance

POWER_ITERATIONS = 8


@dataclass(frozen=True)
class Partition:
    """A complete binary tree of cuts. The children of node k are 2k + 1 and 2k + 2."""

    directions: Floats  # (cuts, features)
    thresholds: Floats

    @classmethod
    def of(cls, covariance: Covariance, points: Floats, most_rows: int) -> tuple[Self, list[Ints]]:
        """The partition and each cell's rows. A cell is halved across its scaled principal axis."""
        scales = np.hypot(
            covariance.rough_scales * covariance.rough_variance**0.25,
            covariance.smooth_scales * covariance.smooth_variance**0.25,
        )
        cells: list[Ints] = [np.arange(len(points))]
        directions, thresholds = [], []
        while len(cells[-1]) > most_rows:
            parents, cells = cells, []
            for rows in parents:
                directions.append(scales * _principal_axis(points[rows] * scales))
                places, half = points[rows] @ directions[-1], len(rows) // 2
                order = np.argsort(places, kind="stable")
                thresholds.append(places[order[half - 1 : half + 1]].mean())
                cells += [rows[order[:half]], rows[order[half:]]]
        return cls(np.reshape(directions, (-1, points.shape[1])), np.array(thresholds)), cells

    def cells_of(self, points: Floats) -> Ints:
        nodes = np.zeros(len(points), np.int64)
        for _ in range(len(self.thresholds).bit_length()):
            nodes = 2 * nodes + 1 + ((points * self.directions[nodes]).sum(axis=1) > self.thresholds[nodes])
        return nodes - len(self.thresholds)


def _principal_axis(points: Floats) -> Floats:
    centred = points - points.mean(axis=0)
    axis = centred[np.square(centred).sum(axis=1).argmax()]
    for _ in range(POWER_ITERATIONS):
        axis = centred @ axis @ centred
        axis /= np.linalg.norm(axis) or 1.0
    return axis
