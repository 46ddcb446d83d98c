"""The forms in which a curve can serve as a predictor: as it is, standardised or differentiated."""

from dataclasses import dataclass

import numpy as np

from ftree_cli.data import Floats, Grid, Ints

# Anchors are the evenly spaced points of the grid at which a curve is read.
MOST_ANCHORS = 50
# Standard deviations of the smoothing window, in steps from one anchor to the next.
WIDTHS = (0.5, 1.5, 4.0)
KEPT_BITS = 36
ROUNDING_ERROR = 1e-12


@dataclass(frozen=True)
class Form:
    standardised: bool  # each curve to a mean of 0 and a standard deviation of 1
    derivative: int
    width: float  # of the smoothing window, as a standard deviation in points; 0 for none

    @property
    def is_raw(self) -> bool:
        return not (self.standardised or self.derivative)

    def title(self, name: str) -> str:
        return (
            ("", "slope of ", "curvature of ")[self.derivative] + "standardised " * self.standardised + name
        )

    def values(self, curves: Floats, grid: Grid, anchors: Ints) -> Floats:
        """Of shape (rows, anchors). Derivatives are per unit of t, or per day."""
        curves = _standardised(curves) if self.standardised else curves
        if not self.width:
            return curves[:, anchors]
        return weighted_sums(curves, np.array([self._weights(grid.positions, at) for at in anchors]))

    def _weights(self, t: Floats, anchor: int) -> Floats:
        """The weights of a local polynomial fit at `anchor`, which handles uneven steps and the ends."""
        roots = np.exp(-np.square((np.arange(len(t)) - anchor) / self.width) / 4)
        offsets = t - t[anchor]
        unit = np.abs(offsets * roots).max()
        powers = np.vander(offsets / unit, max(self.derivative, 1) + 1, increasing=True)
        weights = np.linalg.pinv(powers * roots[:, None])[self.derivative] * roots
        return weights * max(self.derivative, 1) / unit**self.derivative


def anchors_on(grid: Grid) -> Ints:
    """The points at which a curve is read."""
    step = _anchor_step(grid)
    return np.arange((len(grid) - 1) % step // 2, len(grid), step)


def candidate_forms(grid: Grid) -> list[Form]:
    """The first is the raw curve, least smoothed."""
    step = _anchor_step(grid)
    widths = [width * step for width in WIDTHS if width == WIDTHS[0] or 6 * width * step <= len(grid)]
    return [
        Form(standardised, derivative, 0.0 if width < 1 and not derivative else width)
        for standardised in (False, True)[: 1 + (len(grid) > 2)]
        for derivative in range(min(3, len(grid)))
        for width in widths
    ]


def weighted_sums(rows: Floats, weights: Floats) -> Floats:
    """`rows @ weights.T`, rounded to KEPT_BITS because BLAS rounds a row differently by its position.

    Equal curves thus stay equal, and a flat one has a slope of exactly 0.
    """
    sums = rows @ weights.T
    sums[np.abs(sums) < ROUNDING_ERROR * np.outer(np.abs(rows).max(axis=1), np.abs(weights).sum(axis=1))] = 0
    fractions, exponents = np.frexp(sums)
    return np.ldexp(np.rint(np.ldexp(fractions, KEPT_BITS)), exponents - KEPT_BITS)


def z_scores(columns: Floats) -> Floats:
    """Missing values and constant columns give 0."""
    is_known = ~np.isnan(columns)
    counts = np.maximum(is_known.sum(axis=0), 1)
    apart = np.where(is_known, columns / 2 - np.fmin.reduce(columns) / 2, 0.0)
    apart /= np.maximum(apart.max(axis=0), 1e-300)  # keeps the squares finite
    apart = np.where(is_known, apart - apart.sum(axis=0) / counts, 0.0)
    return apart / np.maximum(np.sqrt(np.square(apart).sum(axis=0) / counts), 1e-300)


def _standardised(curves: Floats) -> Floats:
    return np.where(np.isnan(curves), np.nan, z_scores(curves.T).T)


def _anchor_step(grid: Grid) -> int:
    return -(-len(grid) // MOST_ANCHORS)
