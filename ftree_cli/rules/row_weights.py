"""How much each row counts. Row weights have a mean of 1, and None stands for equal ones."""

import math

import numpy as np

from ftree_cli.data import Floats, Ints

# As a share of the largest. Lighter rows would vanish in the rounding of sums.
LIGHTEST = 1e-9


def normalised(weights: Floats | None, rows: Ints | slice = slice(None)) -> Floats | None:
    """The row weights of some rows, from weights on any scale."""
    if weights is None or (weights[rows] == weights[rows][:1]).all():
        return None
    shares = np.maximum(weights[rows] / weights[rows].max(), LIGHTEST)
    return shares / shares.mean()


def weighted(values: Floats, row_weights: Floats | None) -> Floats:
    """The last axis has a value per row."""
    return values if row_weights is None else values * row_weights


def spread(values: Floats, row_weights: Floats | None) -> float:
    """The root mean square about the means, free of overflow and underflow. The first axis is the rows."""
    centred = values.T - weighted(values.T, row_weights).mean(axis=-1, keepdims=True)
    largest = float(np.abs(centred).max())
    return largest * math.sqrt(weighted(np.square(centred / largest), row_weights).mean()) if largest else 0.0
