"""One response's forecast for a block of rows: its history, bands, tail, end and running total."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ftree_cli.bands.error_covariance import ErrorCovariance, Update
from ftree_cli.data import Bools, Floats, Grid, Ints
from ftree_cli.forecasts.decline import ONE_SIGMA_LEVELS, Tail
from ftree_cli.forecasts.integrals import Accumulation
from ftree_cli.models.model import ResponseBands

# The bands that follow a history are calibrated with these shares of the points known.
KNOWN_SHARES = (0.1, 0.35, 0.65)


@dataclass(frozen=True)
class Block:
    """Some rows as a `ResponseForecaster` takes them, with all of the model's responses side by side."""

    predictors: Floats
    excess: Floats  # see `Domain.excess`
    lateness: Floats | Bools  # from 0 to 1: the share of the widening for later rows that each gets
    expected: Floats
    history: Floats | None = None  # NaN where unobserved
    update: Update | None = None

    def given(self, history: Floats, covariance: ErrorCovariance) -> Self:
        """Condition on a history. It also reveals a later period's drift, so `lateness` falls."""
        update = covariance.given(history[:, : self.expected.shape[1]] - self.expected)
        remaining = np.where(update.known_share > 0, np.square(update.narrowing).mean(axis=1), 1.0)
        expected = self.expected + update.shift
        return replace(
            self, lateness=self.lateness * remaining, expected=expected, history=history, update=update
        )


@dataclass(frozen=True)
class ResponseForecaster:
    span: slice  # among the model's responses
    grid: Grid
    bands: ResponseBands | None
    arg_step: float | None = None
    accumulation: Accumulation | None = None  # for cumulative forecasts
    tail: Tail | None = None
    economic_limit: float | None = None
    tail_start: int = 0  # the column of a history at which this tail's points begin

    @property
    def whole_grid(self) -> Grid:
        return self.tail.grid if self.tail else self.grid

    def totals(self, curves: Floats) -> Floats:
        """Accumulate curves on the whole grid, if the forecast is cumulative."""
        return (
            self.accumulation.totals(curves, self.whole_grid, self.arg_step) if self.accumulation else curves
        )

    def observed(self, history: Floats) -> Floats:
        """This response's history on the whole grid."""
        if self.tail is None:
            return history[..., self.span]
        stop = self.tail_start + len(self.tail.grid) - len(self.grid)
        return np.concatenate([history[..., self.span], history[..., self.tail_start : stop]], axis=-1)

    def expected(self, block: Block) -> Floats:
        """The expected curve at every point, observed ones included."""
        expected = block.expected[:, self.span]
        return (
            np.maximum(expected, 0.0)
            if block.update and self.bands and self.bands.never_negative
            else expected
        )

    def forecast(self, block: Block, levels: Sequence[float]) -> tuple[Floats, Floats]:
        """The means, and the quantiles as (levels, rows, points)."""
        needs_rates = self.accumulation is None or self.tail is not None or self.economic_limit is not None
        rates, rate_bands = self._rates(block, levels if needs_rates else ())
        mean, quantiles = self.totals(rates), rate_bands
        if self.accumulation and levels:
            quantiles = self._total_quantiles(block, mean, rate_bands, levels)
        elif self.accumulation:
            quantiles = np.empty((0, *mean.shape))
        is_known = None if block.history is None else ~np.isnan(self.observed(block.history))
        return self.ended(mean, rates, is_known), self.ended(quantiles, rate_bands, is_known)

    def ended(self, curves: Floats, rates: Floats, is_known: Bools | None) -> Floats:
        """Once `rates` stay below the economic limit, a rate becomes 0 and a total stays constant."""
        if self.economic_limit is None:
            return curves
        is_alive = rates >= self.economic_limit
        if is_known is not None:
            is_alive |= is_known
        points: Ints = np.arange(rates.shape[-1])
        last = np.where(is_alive, points, -1).max(axis=-1, keepdims=True)
        final = np.take_along_axis(curves, last, axis=-1) * (last >= 0) if self.accumulation else 0.0
        return np.where(points <= last, curves, final)

    def offsets(
        self, block: Block, means: Floats, levels: Sequence[float], accumulation: Accumulation | None
    ) -> Floats:
        """Quantiles minus `means` on the model's own grid. With an `accumulation`, both are cumulative."""
        assert self.bands
        calibration, factor = (
            self.bands.of(accumulation.sums if accumulation else None),
            accumulation.factor if accumulation else 1.0,
        )
        offsets = calibration.offsets(block.predictors, block.excess, means / factor, block.lateness, levels)
        offsets *= factor if block.update is None else factor * self._narrowing(block.update, accumulation)
        return offsets

    def _narrowing(self, update: Update, accumulation: Accumulation | None) -> Floats:
        assert self.bands
        if accumulation is None:
            narrowing = update.narrowing[:, self.span]
        else:
            steps = np.ones(len(self.grid)) if accumulation.sums else self.grid.quadrature(self.arg_step)
            narrowing = update.narrowing_of_totals(
                self.span,
                lambda curves: accumulation.totals(curves, self.grid, self.arg_step),
                steps * accumulation.factor,
            )
        factors = (
            self.bands.after_history[int(accumulation is not None)] if len(self.bands.after_history) else None
        )
        shares = update.known_share[:, None]
        if factors is not None:
            narrowing = np.minimum(narrowing * np.interp(shares, KNOWN_SHARES, factors), 1.0)
        return np.where(shares > 0, narrowing, 1.0)

    def _rates(self, block: Block, levels: Sequence[float]) -> tuple[Floats, Floats]:
        expected = self.expected(block)
        quantiles = np.empty((0, *expected.shape))
        if levels:
            quantiles = self.offsets(
                block, expected, [*levels, *(ONE_SIGMA_LEVELS if self.tail else ())], None
            )
            quantiles += expected
            if self.bands and self.bands.never_negative:
                np.maximum(quantiles, 0.0, out=quantiles)
        history = None if block.history is None else self.observed(block.history)
        if self.tail:
            seen = None if history is None else history[:, len(self.grid) :]
            mean, bands = self.tail.beyond(expected, quantiles, levels, seen)
            expected = np.concatenate([expected, mean], axis=-1)
            quantiles = np.concatenate([quantiles[: len(levels)], bands], axis=-1)
        if history is None:
            return expected, quantiles
        return np.where(np.isnan(history), expected, history), np.where(np.isnan(history), quantiles, history)

    def _total_quantiles(
        self, block: Block, mean: Floats, rate_bands: Floats, levels: Sequence[float]
    ) -> Floats:
        """A tail's errors are taken as perfectly correlated, so there the rates' quantiles add up."""
        count = len(self.grid)
        quantiles = self.offsets(block, mean[:, :count], levels, self.accumulation)
        quantiles += mean[:, :count]
        if self.bands and self.bands.never_negative:
            np.maximum.accumulate(np.maximum(quantiles, 0.0, out=quantiles), axis=-1, out=quantiles)
        if self.tail is None:
            return quantiles
        added = self.totals(rate_bands)[..., count - 1 :]
        return np.concatenate([quantiles, quantiles[..., -1:] + added[..., 1:] - added[..., :1]], axis=-1)
