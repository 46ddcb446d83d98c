"""Maps normal scores to values, through quantiles that are known at PROBABILITIES."""

import numpy as np

from ftree_cli.bands.calibration import NORMAL_SCORES
from ftree_cli.data import Floats
from ftree_cli.kernels import kernel

_LOWEST, _HIGHEST = NORMAL_SCORES[[0, -1]].tolist()
_SLOPES = 1 / np.diff(NORMAL_SCORES)
# An even grid, so fine that a cell holds one of the scores at most, gives the place without a search.
_CELLS_PER_UNIT = 2 * _SLOPES.max()
_CELL_STARTS = _LOWEST + np.arange((_HIGHEST - _LOWEST) * _CELLS_PER_UNIT + 1) / _CELLS_PER_UNIT
_BELOW = NORMAL_SCORES[1:-1].searchsorted(_CELL_STARTS, "right")


def at_scores(quantiles: Floats, scores: Floats) -> Floats:
    """Interpolate (rows, probabilities, points) at (rows, samples, points), within the outer quantiles."""
    values = np.empty(scores.shape)
    _interpolate(np.ascontiguousarray(quantiles), np.ascontiguousarray(scores), values)
    return values


@kernel()
def _interpolate(quantiles: Floats, scores: Floats, values: Floats) -> None:
    for row in range(scores.shape[0]):
        for sample in range(scores.shape[1]):
            for t in range(scores.shape[2]):
                score = scores[row, sample, t]
                inside = min(score, _HIGHEST) if score > _LOWEST else _LOWEST
                below = _BELOW[int((inside - _LOWEST) * _CELLS_PER_UNIT)]
                below += inside > NORMAL_SCORES[below + 1]
                low, high = quantiles[row, below, t], quantiles[row, below + 1, t]
                values[row, sample, t] = low + (inside - NORMAL_SCORES[below]) * _SLOPES[below] * (high - low)
