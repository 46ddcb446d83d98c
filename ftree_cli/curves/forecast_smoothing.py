"""Smooths forecasts along t, by an amount that is fitted to held-out errors.

When curves have gaps, a different subset of them is observed at each point, so raw forecasts zigzag. A
forecast's difference from the mean curve is split into a smooth part and a rough part. Each is multiplied by
its local regression slope on held-out curves. A peak that all curves share is in the mean, and stays.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ftree_cli.curves.description import Description
from ftree_cli.curves.smoothing import smoothed, window_sums
from ftree_cli.data import Floats, Response
from ftree_cli.sampling import Sampler

WIDTH_SHARES = (0.015, 0.04, 0.1)  # candidate smoothing widths at mid-curve, as shares of its length
DRIFT_SHARE = 0.15  # the width over which the regression slopes vary along t, in the same unit
SMOOTH_RANGE = (0.3, 1.4)  # limits of the smooth part's multiplier
# The prior keeps the smooth part and drops the rough part. It has the weight of this many groups.
PRIOR_GROUPS = 50
MOST_CELLS = 300_000
LEAST_SIZE = 1e-6  # of a forecast, as a share of the largest
WILD_VARIANCE = 25.0  # a row's mean squared error counts up to this multiple of the usual one


@dataclass(frozen=True)
class Smoother:
    mean: Floats
    units: Floats  # differences from the mean are smoothed in these
    widths: Floats
    smooth_kept: Floats  # the multiplier of the smooth part, by point
    rough_kept: Floats
    floor: float

    @classmethod
    def chosen(
        cls, description: Description, actual: Response, forecasts: Floats, sampler: Sampler, weights: Floats
    ) -> Self:
        """`forecasts` are held-out ones for the rows of `actual`."""
        floor = 0.0 if actual.never_negative else float(np.finfo(np.float64).min)
        rows = np.arange(0, len(forecasts), forecasts.size // MOST_CELLS + 1)
        actual, forecasts, weights = actual.take(rows), forecasts[rows], weights[rows]
        mean, count = description.origin + description.unit * description.factors.mean, len(actual.grid)
        sizes = np.abs(forecasts).mean(axis=1)
        weights = weights * _precisions(actual.errors(forecasts) / description.unit, sizes)
        units, ones = mean if description.relative else _spreads(description), np.ones(count)
        candidates = [
            cls(mean, units, share * (count / 2 + np.arange(count)), ones, ones, floor)._fitted(
                actual, forecasts, weights, sampler.take(rows).group_count
            )
            for share in WIDTH_SHARES
        ]

        def error(candidate: Self) -> float:
            return weights @ np.nansum(
                np.square(actual.errors(candidate.of(forecasts)) / description.unit), axis=1
            )

        return min(candidates, key=error)

    def of(self, forecasts: Floats) -> Floats:
        return np.maximum(self.mean + self.of_differences(forecasts - self.mean), self.floor)

    def of_differences(self, differences: Floats) -> Floats:
        smooth = self._smooth_part(differences)
        return self.smooth_kept * smooth + self.rough_kept * (differences - smooth)

    def _smooth_part(self, differences: Floats) -> Floats:
        return self.units * smoothed(differences / self.units, np.ones(len(self.mean)), self.widths)

    def _fitted(self, actual: Response, forecasts: Floats, weights: Floats, groups: int) -> Self:
        """Regress the errors on each part in turn, with slopes that drift along t."""

        def slopes(errors: Floats, part: Floats) -> Floats:
            part = part / self.units
            prior = (weights @ part**2).mean() * PRIOR_GROUPS / groups + 1e-300
            part[np.isnan(errors)] = 0.0
            squares, products = (
                weights @ part**2 + prior,
                weights @ (part * np.nan_to_num(errors / self.units)),
            )
            return smoothed(products / squares, squares, np.full(len(squares), DRIFT_SHARE * len(squares)))

        smooth = self._smooth_part(forecasts - self.mean)
        rough = forecasts - self.mean - smooth
        smooth_kept = np.clip(1 + slopes(actual.errors(forecasts), smooth), *SMOOTH_RANGE)
        rough_kept = slopes(actual.errors(self.mean + smooth_kept * smooth), rough)
        return replace(self, smooth_kept=smooth_kept, rough_kept=np.clip(rough_kept, 0.0, SMOOTH_RANGE[1]))


def _precisions(errors: Floats, sizes: Floats) -> Floats:
    """Each row's inverse error variance, as a power of its forecast's size, and lower for outliers.

    Without these weights the largest curves would decide the smoothing for the small ones too.
    """
    squares = np.nansum(np.square(errors), axis=1) / np.maximum((~np.isnan(errors)).sum(axis=1), 1)
    if not (has_error := squares > 0).any():
        return np.ones(len(sizes))
    logs = np.log(np.maximum(sizes, LEAST_SIZE * sizes.max() + 1e-300))
    logs -= logs[has_error].mean()
    own, spread = np.log(squares[has_error]), logs[has_error] @ logs[has_error]
    variances = np.exp(logs * np.clip(logs[has_error] @ (own - own.mean()) / (spread + 1e-9), 0.0, 2.0))
    variances = np.maximum(variances, squares / (WILD_VARIANCE * np.median((squares / variances)[has_error])))
    return variances.min() / variances


def _spreads(description: Description) -> Floats:
    """The curves' standard deviation by point.

    Smoothing in these units adds no variation where all curves agree, as solar output does at night.
    """
    factors = description.factors
    noise = window_sums(factors.noise, 2) / window_sums(np.ones(len(factors.noise)), 2)
    variances = np.square(factors.loadings).sum(axis=0) + np.minimum(noise, 10 * factors.noise)
    return description.unit * np.sqrt(variances)
