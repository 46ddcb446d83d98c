"""A custom cost: ftree fit ... --cost sample_data/costs.py:total_spread"""

import numpy as np


def total_spread(curves: np.ndarray) -> float:
    """How far the wells' totals lie from their median. `curves` has a row per well."""
    totals = curves.sum(axis=1)
    return np.abs(totals - np.median(totals)).sum()
