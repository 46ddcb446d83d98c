"""The covariance function: a smooth part, a rough part and a linear trend, on warped features."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.threads import blocks

# The least noise, as a share of a row's variance. It keeps the covariance positive definite in float64.
JITTER = 1e-9
# Matrices are filled in strips of about this many cells, which stay in the cache.
STRIP_CELLS = 32_000
BENDS = 2  # the number of basis functions in `bends`
CUSP = 0.01  # in length scales: the rough part is rounded off within this distance of 0


class TrainingRows(NamedTuple):
    """Training rows, as a covariance sees them."""

    features: Floats
    precisions: Floats  # a row's noise variance is divided by this
    groups: Ints

    def take(self, rows: Ints | slice) -> Self:
        return type(self)(self.features[rows], self.precisions[rows], self.groups[rows])


@dataclass(frozen=True)
class Covariance:
    warps: Floats  # (BENDS, numbers): how much of each of `bends` is added to a number
    smooth_scales: Floats  # inverse length scales, by feature
    rough_scales: Floats
    slopes: Floats  # the prior standard deviation of each feature's slope
    smooth_variance: float
    rough_variance: float
    noise: float
    group_noise: float  # shared by the rows of a group. No forecast includes it

    def warped(self, features: Floats) -> Floats:
        points, count = features.copy(), self.warps.shape[1]
        points[:, :count] += np.einsum("bj,bij->ij", self.warps, bends(features[:, :count]))
        return points

    def between(self, first: Floats, second: Floats) -> Floats:
        """The covariance of the noiseless process between two sets of warped points."""
        smooth_left, smooth_right = distance_factors(first, second, self.smooth_scales)
        rough_left, rough_right = distance_factors(first, second, self.rough_scales)
        matrix = (first * self.slopes**2) @ second.T
        for strip in blocks(len(first), STRIP_CELLS // max(len(second), 1) + 1):
            matrix[strip] += self.smooth_variance * smooth_part(smooth_left[strip] @ smooth_right)
            matrix[strip] += self.rough_variance * rough_part(rough_left[strip] @ rough_right) + 1.0
        return matrix

    def add_noise(self, matrix: Floats, rows: TrainingRows) -> Floats:
        """In place."""
        np.fill_diagonal(matrix, matrix.diagonal() * (1 + JITTER) + self.noise / rows.precisions)
        if self.group_noise:
            matrix += self.group_noise * (rows.groups[:, None] == rows.groups)
        return matrix


def bends(numbers: Floats) -> Floats:
    """The basis functions of the warp: the first skews the range, and the second widens its middle."""
    root = np.sqrt(1 + numbers**2)
    return np.array([root - 1.4, numbers / root])


def distance_factors(first: Floats, second: Floats, scales: Floats) -> tuple[Floats, Floats]:
    """Two matrices whose product holds the squared distances between the scaled points."""
    first, second = first * scales, second * scales
    return (
        np.column_stack([-2 * first, np.square(first).sum(axis=1), np.ones(len(first))]),
        np.vstack([second.T, np.ones(len(second)), np.square(second).sum(axis=1)]),
    )


def smooth_part(squares: Floats) -> Floats:
    """The rational quadratic correlation at these squared distances."""
    base = squares + 4
    return np.square(np.divide(4, base, out=base), out=base)


def smooth_decay(correlations: Floats) -> Floats:
    """Minus the derivative of `smooth_part` by the squared distance."""
    return correlations * np.sqrt(correlations) / 2


def rough_part(squares: Floats) -> Floats:
    """The exponential correlation at these squared distances."""
    distances = _rounded_distances(squares)
    return np.exp(np.subtract(CUSP, distances, out=distances), out=distances)


def rough_decay(squares: Floats, correlations: Floats) -> Floats:
    """Minus the derivative of `rough_part` by the squared distance."""
    return correlations / (2 * _rounded_distances(squares))


def _rounded_distances(squares: Floats) -> Floats:
    """A sharp cusp at 0 would amplify rounding errors."""
    distances = np.abs(squares)
    distances += CUSP**2
    return np.sqrt(distances, out=distances)
