"""Forecasts from any learner: mean curves, their integrals, and calibrated quantiles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ftree_cli.data import Bools, Floats, Predictors, Schema
from ftree_cli.errors import FtreeError
from ftree_cli.forecasts.integrals import Accumulation
from ftree_cli.models.model import Model
from ftree_cli.threads import blocks, run_all

CHUNK_CELLS = 4_000_000
BAND_CELLS = 60_000  # worked on at a time, so that they stay in the cache


@dataclass(frozen=True)
class Forecast:
    """Some rows' forecasts, with the responses side by side."""

    rows: slice
    mean: Floats  # (rows, points)
    quantiles: Floats  # (levels, rows, points)

    def pieces(self) -> Iterator["Forecast"]:
        """A long table takes many times the memory of its numbers, so it is made a piece at a time."""
        for piece in blocks(len(self.mean), CHUNK_CELLS // (4 * self.mean.shape[1]) + 1):
            rows = slice(self.rows.start + piece.start, self.rows.start + piece.stop)
            yield Forecast(rows, self.mean[piece], self.quantiles[:, piece])


@dataclass(frozen=True)
class Forecaster:
    model: Model
    jobs: int
    levels: Sequence[float] = ()
    cumulative: bool = False
    response: str | None = None  # None for all
    per: str | None = None  # what the values of cumulative curves are; see `Accumulation.of`
    accumulations: dict[str, Accumulation] = field(init=False, default_factory=dict)  # if cumulative

    def __post_init__(self) -> None:
        for name, grid in self.schema.grids.items() if self.cumulative else ():
            self.accumulations[name] = Accumulation.of(name, grid, self.model.arg_step, self.per)
        errors = self.model.errors
        for name in self.schema.grids if self.levels else ():
            if errors is None or name not in errors.bands:
                raise FtreeError(f"Too few training rows of {name} were held out to calibrate quantiles on.")

    @cached_property
    def schema(self) -> Schema:
        schema = self.model.schema
        return (
            schema
            if self.response is None
            else replace(schema, grids={self.response: schema.grids[self.response]})
        )

    def chunks(self, rows: Predictors) -> Iterator[Forecast]:
        """Memory depends on the model, and not on the number of rows."""
        size = CHUNK_CELLS // self.model.schema.width + 1
        if training := self.model.learner.training:  # each chunk costs a pass over the training curves
            size = max(size, len(training.predictors.ids))
        for block in blocks(len(rows.ids), size):
            yield Forecast(block, *self.forecast(rows.take(np.arange(block.start, block.stop))))

    def forecast(self, rows: Predictors) -> tuple[Floats, Floats]:
        """The means, and the quantiles as (levels, rows, points)."""
        is_later = self.is_later(rows)
        mean = self.finish(self.model.learner.predict(rows.values, self.jobs, is_later))
        quantiles = np.empty((len(self.levels), *mean.shape))

        def fill(block: slice) -> None:
            self._fill_quantiles(rows.values[block], is_later[block], mean[block], quantiles[:, block])

        if self.levels:
            run_all(
                fill, blocks(len(mean), BAND_CELLS // (mean.shape[1] + len(rows.columns)) + 50), self.jobs
            )
        return mean, quantiles

    def finish(self, outcomes: Floats) -> Floats:
        """From all responses side by side to what was asked for."""
        spans = self.model.schema.spans
        if not self.cumulative:
            return outcomes if self.response is None else outcomes[..., spans[self.response]]
        parts = [
            self.accumulations[name].totals(outcomes[..., spans[name]], grid, self.model.arg_step)
            for name, grid in self.schema.grids.items()
        ]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1)

    def is_later(self, rows: Predictors) -> Bools:
        """Which rows come after all the training rows. A row without a date is taken to."""
        latest = self.model.errors.latest_date if self.model.errors else None
        if latest is None:
            return np.zeros(len(rows.ids), bool)
        return np.ones(len(rows.ids), bool) if rows.dates is None else ~(rows.dates <= latest)

    def _fill_quantiles(self, rows: Floats, is_later: Bools, mean: Floats, quantiles: Floats) -> None:
        assert self.model.errors and self.model.domain
        excess = self.model.domain.excess(rows)
        for name, span in self.schema.spans.items():
            bands, own = self.model.errors.bands[name], quantiles[..., span]
            calibration, factor = bands.pointwise, 1.0
            if view := self.accumulations.get(name):
                calibration = (bands.summed if view.sums else bands.cumulative) or calibration
                factor = view.factor
            offsets = calibration.offsets(rows, excess, mean[:, span] / factor, is_later, self.levels)
            offsets *= factor
            np.add(mean[:, span], offsets, out=own)
            if bands.never_negative:
                np.maximum(own, 0.0, out=own)
                if self.cumulative:
                    np.maximum.accumulate(own, axis=-1, out=own)
