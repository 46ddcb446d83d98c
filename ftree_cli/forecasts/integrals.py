"""Cumulative curves."""

import numpy as np

from ftree_cli.data import Floats, Grid


def running_integrals(curves: Floats, grid: Grid, step: float | None) -> Floats:
    """Trapezoid integrals along the last axis, over t or over even steps. Gaps within a curve are bridged."""
    positions = grid.positions if step is None else step * np.arange(len(grid), dtype=np.float64)
    values, integrals = _bridged(curves, positions), np.zeros(curves.shape)
    areas = (values[..., 1:] + values[..., :-1]) * (np.diff(positions) / 2)
    np.cumsum(areas, axis=-1, out=integrals[..., 1:])
    return integrals


def _bridged(curves: Floats, positions: Floats) -> Floats:
    is_known = ~np.isnan(curves)
    gappy = np.flatnonzero(is_known.any(axis=-1) & ~is_known.all(axis=-1))
    bridged = curves.copy() if len(gappy) else curves
    for row in gappy:
        known = is_known[row]
        bridged[row] = np.interp(positions, positions[known], curves[row, known], left=0.0, right=np.nan)
    return bridged
