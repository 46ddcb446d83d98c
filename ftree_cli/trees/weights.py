"""Row weights as the trees use them. None stands for equal weights."""

import numpy as np

from ftree_cli.data import Floats, Ints

# Of float64's 53 bits, this leaves five for rows that a bootstrap draws several times.
WEIGHT_BITS = 48


def relative_weights(weights: Floats | None) -> Floats | None:
    """Scale weights to a mean of 1, and round them to a grid of 2^-48 of their total.

    Sums and differences on that grid are exact. So the weight on the right of a split is the node's minus
    the left's, however light the right side is.
    """
    if weights is None:
        return None
    scaled = weights / weights.max()
    step = 2.0 ** (len(weights).bit_length() - WEIGHT_BITS)
    return np.maximum(np.round(scaled / scaled.mean() / step), 1.0) * step


def weights_within(rows: Ints, weights: Floats | None, count: int) -> Floats:
    """A weight for each of `count` rows: relative weights for `rows`, and 0 for the others."""
    within = np.zeros(count)
    within[rows] = 1.0 if weights is None else relative_weights(weights[rows])
    return within


def or_ones(weights: Floats | None, count: int) -> Floats:
    return np.ones(count) if weights is None else weights
