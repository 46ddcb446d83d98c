"""Cumulative curves."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ftree_cli.data import Floats, Grid
from ftree_cli.errors import UsageError, setting
from ftree_cli.units import SECONDS_PER_DAY, UNIT_SECONDS, named_axis

SHORTEST_PERIOD = 27 * SECONDS_PER_DAY  # a value for a month or more is its mean or total, not a reading
MONTHS_VARY = 0.12  # steps that differ by up to this share count as equal, as 28 and 31 days do


@dataclass(frozen=True)
class Accumulation:
    """How one response's values add up: `factor` times their running sums, or their running integrals."""

    sums: bool = False
    factor: float = 1.0

    @classmethod
    def of(cls, name: str, grid: Grid, arg_step: float | None, per: str | None) -> Self:
        """`per` is "step" for amounts, the unit of time for rates, or None if the user did not say."""
        unit, period = _unit_seconds(grid), _period_seconds(grid)
        if per == "step":
            if grid.is_resampled:
                raise UsageError(
                    f"{name} was not observed once a step, so {setting('per')} step has nothing to add up. "
                    "Name the unit of its rates."
                )
            return cls(sums=True)
        if per is None:
            if arg_step is None and (pace := _misleading_steps(grid)):
                amounts = "" if grid.is_resampled else f", or {setting('per')} step for amounts in each step"
                raise UsageError(
                    f"{name} goes by {pace}, so say what its values are: {setting('per')} day for rates "
                    f"per day (or another unit){amounts}."
                )
            return cls()
        if unit is None:
            raise UsageError(
                f"{setting('per')} {per}: the model does not know what the t of {name} counts. "
                f"Fit it again with that unit, as in {setting('step')} month."
            )
        if period is not None:
            return cls(sums=True, factor=period / named_axis(per).seconds)
        if arg_step is not None:
            steps = np.diff(grid.positions)
            if not np.allclose(steps, steps[0]):
                raise UsageError(
                    f"{setting('per')} {per}: the steps of {name} are uneven, but {setting('arg_step')} made "
                    "them even. Leave out one of the two."
                )
            unit *= steps[0] / arg_step
        return cls(factor=unit / named_axis(per).seconds)

    def totals(self, curves: Floats, grid: Grid, arg_step: float | None) -> Floats:
        totals = running_sums(curves, grid) if self.sums else running_integrals(curves, grid, arg_step)
        totals *= self.factor
        return totals


def _unit_seconds(grid: Grid) -> float | None:
    """The length of 1 in `grid.positions`, if it is known."""
    if grid.kind == "date":
        return SECONDS_PER_DAY
    return grid.axis.seconds if grid.axis and grid.axis.unit else None


def _period_seconds(grid: Grid) -> float | None:
    """The mean step, if there is a value for each month, quarter or year."""
    if (unit := _unit_seconds(grid)) is None or grid.is_resampled:
        return None
    steps = np.diff(grid.positions) * unit
    is_periodic = steps.min() >= SHORTEST_PERIOD and np.ptp(steps) <= MONTHS_VARY * steps.min()
    counts_months = grid.kind == "date" or (grid.axis is not None and grid.axis.unit == "month")
    return float(steps.mean()) if is_periodic and counts_months else None


def _misleading_steps(grid: Grid) -> str | None:
    """The steps in words, if the plain integral would seldom be in the unit of the values."""
    if (axis := grid.axis) is None:
        return None
    if grid.kind == "date":
        return "months or longer steps" if _period_seconds(grid) else None
    is_plain = axis.unit is None or (axis.unit != "month" and axis.seconds == UNIT_SECONDS[axis.unit])
    return None if is_plain else axis.counts


def running_sums(curves: Floats, grid: Grid) -> Floats:
    """Sums along the last axis, which start at the first value. Gaps within a curve are bridged."""
    return np.cumsum(_bridged(curves, grid.positions), axis=-1)


def running_integrals(curves: Floats, grid: Grid, step: float | None) -> Floats:
    """Trapezoid integrals along the last axis, over t or over even steps. Gaps within a curve are bridged."""
    positions = grid.positions if step is None else step * np.arange(len(grid), dtype=np.float64)
    values, integrals = _bridged(curves, positions), np.zeros(curves.shape)
    areas = (values[..., 1:] + values[..., :-1]) * (np.diff(positions) / 2)
    np.cumsum(areas, axis=-1, out=integrals[..., 1:])
    return integrals


def _bridged(curves: Floats, positions: Floats) -> Floats:
    """Interpolate the gaps inside each curve. It is 0 before its first value, and NaN after its last."""
    is_known = ~np.isnan(curves)
    gappy = np.flatnonzero(is_known.any(axis=-1) & ~is_known.all(axis=-1))
    bridged = curves.copy() if len(gappy) else curves
    for row in gappy:
        known = is_known[row]
        bridged[row] = np.interp(positions, positions[known], curves[row, known], left=0.0, right=np.nan)
    return bridged
