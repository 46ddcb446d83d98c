"""Prediction bands from out-of-bag errors.

The forest's weights average the sizes of the training curves' out-of-bag errors, which gives each forecast
its own scale. A quantile is the forecast plus so many of those scales as made that share of the out-of-bag
errors fall below. Quantiles of the neighbours' curves themselves would rest on too few curves to be sharp.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.errors import FtreeError
from ftree_cli.trees.averaging import Averager
from ftree_cli.trees.nodes import Forest

# An error's size is noisier than a curve, so its average leans further on the leaf's ancestors.
SCALE_SHRINK = 20.0
# Neighbouring points are pooled until a quantile rests on about this many errors.
POOLED_ERRORS = 1000
FEWEST_ERRORS = 10


@dataclass(frozen=True)
class Bands:
    scales: Averager
    multiples: Floats  # (levels, points)

    @classmethod
    def calibrate(
        cls,
        held_out: Forest,
        rows: Floats,
        errors: Floats,
        responses: Sequence[slice],
        levels: Sequence[float],
        jobs: int,
    ) -> Self:
        """`errors` are the training curves minus what the trees of `held_out` that lacked them predict."""
        sources = np.concatenate([span.start + _steady_points(errors[:, span]) for span in responses])
        errors = errors[:, sources]
        scales = Averager(held_out, np.abs(errors), SCALE_SHRINK)
        scale = scales.predict_out_of_bag(rows, jobs)
        # An error with no like among the other rows has no scale; it counts as one at the far end.
        standard = np.ascontiguousarray((errors / np.maximum(scale, 1e-3 * np.abs(errors) + 1e-300)).T)
        return cls(scales, np.hstack([_pooled_quantiles(standard[span], levels) for span in responses]))

    def around(self, forecast: Floats, rows: Floats, jobs: int) -> Floats:
        """(levels, rows, points). Higher levels are never lower."""
        return forecast + self.multiples[:, None] * self.scales.predict(rows, jobs)


def _steady_points(errors: Floats) -> Ints:
    """For each point, the nearest one with enough errors to go by. Few curves reach a late point."""
    counts = (~np.isnan(errors)).sum(axis=0)
    if counts.max() < 2:
        raise FtreeError("Too few training rows were left out of a tree to calibrate quantiles on.")
    steady = np.flatnonzero(counts >= min(FEWEST_ERRORS, counts.max()))
    return steady[np.searchsorted((steady[:-1] + steady[1:]) / 2, np.arange(len(counts)))]


def _pooled_quantiles(standard: Floats, levels: Sequence[float]) -> Floats:
    """Quantiles at each point of (points, rows), over a window of points wide enough to steady them."""
    counts = np.r_[0, np.cumsum((~np.isnan(standard)).sum(axis=1))]
    middles = (counts[:-1] + counts[1:]) / 2
    starts = np.searchsorted(counts, np.maximum(middles - POOLED_ERRORS / 2, 0), side="right") - 1
    stops = np.searchsorted(counts, np.minimum(middles + POOLED_ERRORS / 2, counts[-1]))
    windows = (standard[start:stop] for start, stop in zip(starts, stops, strict=True))
    known = (window[~np.isnan(window)] for window in windows)
    # Weibull's positions leave the stated share of a new error below, however few errors there are.
    return np.array([np.quantile(errors, levels, method="weibull") for errors in known]).T
