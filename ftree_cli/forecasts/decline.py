"""Extrapolates declining curves beyond their grid by a modified hyperbolic (Arps) decline.

A curve's fall is the drop in its logarithm from the last point of the grid. Its pace is its decline as a
multiple of the mean curve's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import Self

import numpy as np

from ftree_cli.data import Floats, Grid
from ftree_cli.errors import UsageError, setting
from ftree_cli.units import named_axis

FEWEST_POINTS, MOST_POINTS = 6, 100_000
# Exponents above 1 describe early, transient flow, and would give an unbounded volume.
EXPONENTS = np.linspace(0.025, 0.975, 20)
LEAST_FALL = 0.02  # the mean curve must fall this much over its later half
# A row's measured pace is noisy, so it is shrunk halfway to 1 and clipped to this range.
OWN_PACE_SHARE, PACES = 0.5, (0.5, 2.0)
JOIN_SHARE = 0.1  # this last share of the grid's points sets the level at which the tail starts
RECENT_POINTS = 6  # a history that reaches into the tail rescales it by this many latest points
FALL_UNCERTAINTY = 0.25  # the assumed standard deviation of a tail's fall, as a share of that fall
COMMON_SHARE = 0.5  # of that variance is shared by all rows, since their tails have one shape
USUAL_SPREAD = 0.25  # the assumed standard deviation of a row's own log error where its tail starts
ONE_SIGMA_LEVELS = (NormalDist().cdf(-1), NormalDist().cdf(1))


@dataclass(frozen=True)
class Horizon:
    end: float | None = None  # in units of t
    terminal_decline: float = 0.06  # effective, per year
    economic_limit: float | None = None


@dataclass(frozen=True)
class Tail:
    grid: Grid  # the model's points, then the tail's
    ages: Floats  # t of all points, minus that of the model's last point
    exponent: float
    decline: float  # nominal, per unit of t, at age 0
    terminal: float  # the least nominal decline, per unit of t

    @classmethod
    def of(cls, name: str, grid: Grid, mean: Floats | None, horizon: Horizon) -> Self | None:
        """`mean` is the mean forecast, or None if values can be negative. None if no tail is needed."""
        if horizon.end is None:
            return None
        if grid.kind != "number" or len(grid) < FEWEST_POINTS:
            raise UsageError(
                f"{setting('horizon')}: {name} is not a curve by age with {FEWEST_POINTS} points or more."
            )
        if horizon.end == grid.points[-1]:
            return None
        if horizon.end < grid.points[-1]:
            raise UsageError(
                f"{setting('horizon')} {horizon.end:g}: {name} reaches {grid.points[-1]:g} already."
            )
        later = slice(len(grid) // 2, None)
        ages = grid.points - grid.points[-1]
        fitted = None if mean is None else _fit_arps(ages[later], mean[later])
        if fitted is None:
            raise UsageError(
                f"{name} does not decline toward 0, so {setting('horizon')} cannot carry it on. "
                f"Leave it out, or choose another {setting('response')}."
            )
        if grid.axis is None or grid.axis.unit is None:
            raise UsageError(
                f"{setting('horizon')} needs the length of a year, and the model does not know what the t of "
                f"{name} counts. Fit it again with that unit, as in {setting('step')} month."
            )
        if (step := ages[-1] - ages[-2]) * MOST_POINTS < horizon.end - grid.points[-1]:
            raise UsageError(
                f"{setting('horizon')} {horizon.end:g} adds over {MOST_POINTS:,} points to {name}."
            )
        beyond = step * np.arange(1, np.ceil((horizon.end - grid.points[-1]) / step - 1e-9) + 1)
        years = grid.axis.seconds / named_axis("year").seconds
        whole = replace(grid, points=np.r_[grid.points, grid.points[-1] + beyond])
        return cls(whole, np.r_[ages, beyond], *fitted, -np.log1p(-horizon.terminal_decline) * years)

    def paces(self, curves: Floats) -> Floats:
        """Each curve's decline over its later half, as a multiple of the mean curve's."""
        later = slice(curves.shape[1] // 2, curves.shape[1])
        falls = self._past_falls[later] - self._past_falls[later].mean()
        floors = 1e-3 * curves[:, later].max(axis=1, keepdims=True) + 1e-300
        return -np.log(np.maximum(curves[:, later], floors)) @ falls / (falls @ falls)

    def beyond(
        self, curves: Floats, bands: Floats, levels: Sequence[float], seen: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """The tail's means and quantiles. `bands` has the quantiles at `levels`, then ONE_SIGMA_LEVELS."""
        paces = np.clip(1 + OWN_PACE_SHARE * (self.paces(curves) - 1), *PACES)[:, None]
        join = slice(-max(round(JOIN_SHARE * curves.shape[1]), 1), None)
        total = curves[:, join].sum(axis=1, keepdims=True)
        falls = self._falls(self.decline * paces, self.ages[curves.shape[1] :])
        means = total / np.exp(-paces * self._past_falls[join]).sum(axis=1, keepdims=True) * np.exp(-falls)
        if seen is not None:
            means *= _history_factors(seen, means)
        if not levels:
            return means, np.empty((0, *means.shape))
        *shares, low, high = bands[..., join].sum(axis=-1, keepdims=True) / np.maximum(total, 1e-300)
        spread = np.minimum((high - low) / 2, 1.0)
        growth = np.hypot(spread, FALL_UNCERTAINTY * falls) - spread
        scores = np.array([NormalDist().inv_cdf(level) for level in levels])
        return means, means * np.array(shares) * np.exp(scores[:, None, None] * growth)

    def common_shares(self, cumulative: bool) -> Floats:
        """At each point of the tail, the share of a row's error variance that is common to all rows."""
        falls = self._falls(np.array(self.decline), self.ages[self.ages > 0])
        if cumulative:  # the mean fall so far, weighted by the rates
            falls = np.cumsum(falls * np.exp(-falls)) / np.cumsum(np.exp(-falls))
        return COMMON_SHARE / (1 + np.square(USUAL_SPREAD / (FALL_UNCERTAINTY * falls + 1e-9)))

    @property
    def _past_falls(self) -> Floats:
        return _hyperbolic_falls(self.exponent, self.decline, self.ages[self.ages <= 0])

    def _falls(self, declines: Floats, ages: Floats) -> Floats:
        """The fall in logs: hyperbolic until the decline slows to the terminal one, then exponential."""
        with np.errstate(divide="ignore"):
            switch = np.maximum(declines / self.terminal - 1, 0.0) / (self.exponent * declines)
        early = np.minimum(ages, switch)
        return _hyperbolic_falls(self.exponent, declines, early) + self.terminal * (ages - early)


def _history_factors(seen: Floats, means: Floats) -> Floats:
    """The ratio of a tail's latest observations to their forecasts, shrunk toward 1 by one pseudo-point."""
    is_known = ~np.isnan(seen)
    is_recent = is_known & (np.cumsum(is_known[:, ::-1], axis=1)[:, ::-1] <= RECENT_POINTS)
    actual, forecast = (each.sum(axis=1, keepdims=True, where=is_recent) for each in (seen.clip(0), means))
    count = is_recent.sum(axis=1, keepdims=True)
    return (count * actual / np.maximum(forecast, 1e-300) * (forecast > 0) + 1) / (count + 1)


def _hyperbolic_falls(exponent: float, decline: Floats | float, ages: Floats) -> Floats:
    return np.log(np.maximum(1 + exponent * decline * ages, 1e-3)) / exponent


def _fit_arps(ages: Floats, rates: Floats) -> tuple[float, float] | None:
    """The exponent, averaged by its likelihood, and the decline at age 0. None if the rates do not fall."""
    logs = np.log(rates / rates.max())
    if np.polyfit(ages, logs, 1)[0] * ages[0] < LEAST_FALL:
        return None

    def fitted(exponent: float) -> tuple[float, float]:
        line = np.exp(-exponent * logs)  # straight under Arps's law
        slope, intercept = np.polyfit(ages, line, 1, w=1 / line)
        residuals = logs + _hyperbolic_falls(exponent, decline := slope / (exponent * intercept), ages)
        return decline, residuals.var() + 1e-18

    misfits = np.array([misfit for _, misfit in map(fitted, EXPONENTS)])
    exponent = float(np.average(EXPONENTS, weights=(misfits.min() / misfits) ** (len(ages) / 2)))
    decline, _ = fitted(exponent)
    return (exponent, decline) if decline > 0 else None
