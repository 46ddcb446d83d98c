"""What the metrics share. Each turns a `Comparison` into a `Measure` of one tile of the matrix at a time."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ftree_cli.data import Bools, Floats, Grid

# Takes a range of the left curves and one of the right. NaN marks a pair that has no distance.
Measure = Callable[[slice, slice], Floats]

# Values of this size can be squared, weighted and summed, and much smaller ones still do not underflow.
SAFE_EXPONENT = 400


@dataclass(frozen=True)
class Comparison:
    """Curves to measure against reference curves, which alone decide any centre or scale."""

    left: Floats  # (curves, points), NaN where unobserved
    right: Floats  # the reference; `left` itself for a square matrix
    grid: Grid
    power: float = 2.0  # for minkowski
    window: int | None = None  # for dtw and frechet

    def both[Result](self, transform: Callable[[Floats], Result]) -> tuple[Result, Result]:
        right = transform(self.right)
        return right if self.is_square else transform(self.left), right

    def transformed(self, transform: Callable[[Floats], Floats]) -> Self:
        left, right = self.both(transform)
        return replace(self, left=left, right=right)

    @property
    def is_square(self) -> bool:
        return self.left is self.right

    @property
    def has_gaps(self) -> bool:
        return bool(np.isnan(self.left).any() or np.isnan(self.right).any())

    def safe_to_square(self) -> tuple[Self, float]:
        """These curves in a new unit, and that unit. It is a power of two, so that no digit changes."""
        largest = np.fmax.reduce(self.both(lambda curves: np.fmax.reduce(np.abs(curves), None, initial=0)))
        unit = max(2.0 ** (int(np.frexp(largest)[1]) - SAFE_EXPONENT), sys.float_info.min)
        return self.transformed(lambda curves: curves / unit), unit

    def count_shared(self, holds: Callable[[Floats], Bools], weights: Floats | float = 1.0) -> Measure:
        """For each pair, the weight of the points where both curves meet a condition."""
        left, right = self.both(lambda curves: holds(curves).astype(np.float64))
        return lambda rows, columns: (left[rows] * weights) @ right[columns].T

    def overlap(self, weights: Floats | None = None) -> Callable[[slice, slice], Floats | float]:
        """For each pair, the share of the grid that both curves cover, and NaN when there is none."""
        if not self.has_gaps:
            return lambda rows, columns: 1.0
        weights = np.ones(len(self.grid)) if weights is None else weights
        shared, whole = self.count_shared(np.isfinite, weights), weights.sum()

        def share(rows: slice, columns: slice) -> Floats:
            covered = shared(rows, columns)
            return np.where(covered > 0, covered / whole, np.nan)

        return share
