"""Forecasts from any learner: mean curves and calibrated quantiles, a chunk of rows at a time."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ftree_cli.bands.error_covariance import ErrorCovariance
from ftree_cli.data import Bools, Floats, Ints, Predictors, Schema
from ftree_cli.errors import FtreeError, UsageError, setting
from ftree_cli.forecasts.decline import Horizon, Tail
from ftree_cli.forecasts.integrals import Accumulation
from ftree_cli.forecasts.response import Block, ResponseForecaster
from ftree_cli.models.model import Model
from ftree_cli.threads import blocks, run_all
from ftree_cli.wording import listed, quoted

log = logging.getLogger(__name__)

CHUNK_CELLS = 4_000_000
BAND_CELLS = 60_000  # worked on at a time, so that they stay in the cache
RISING_PACE = -1e-6  # a curve that is flat, or 0, does not rise


@dataclass(frozen=True)
class Forecast:
    """Some rows' forecasts, with the responses side by side."""

    rows: slice
    mean: Floats  # (rows, points)
    quantiles: Floats  # (levels, rows, points)
    is_observed: Bools | None = None  # these two are given when there is a history or a horizon
    is_extrapolated: Bools | None = None

    @classmethod
    def without_bands(cls, rows: slice, mean: Floats) -> Forecast:
        return cls(rows, mean, np.empty((0, *mean.shape)))

    def pieces(self) -> Iterator[Forecast]:
        """A long table takes many times the memory of its numbers, so it is made a piece at a time."""
        for piece in blocks(len(self.mean), CHUNK_CELLS // (4 * self.mean.shape[1]) + 1):
            rows = slice(self.rows.start + piece.start, self.rows.start + piece.stop)
            marks = (
                None if mark is None else mark[piece] for mark in (self.is_observed, self.is_extrapolated)
            )
            yield Forecast(rows, self.mean[piece], self.quantiles[:, piece], *marks)


class Prediction(NamedTuple):
    mean: Floats  # (rows, points)
    quantiles: Floats  # (levels, rows, points)


class Batch(NamedTuple):
    """Some rows, with the learner's forecasts before any history is taken into account."""

    rows: Predictors
    history: Floats | None
    outcomes: Floats
    is_later: Bools

    def take(self, rows: Ints) -> Batch:
        history = None if self.history is None else self.history[rows]
        return Batch(self.rows.take(rows), history, self.outcomes[rows], self.is_later[rows])


@dataclass(frozen=True)
class Forecaster:
    """Turns a model's predictions into what was asked for: quantiles, tails and cumulative curves.

    A `history` array has each row's observed points and NaN elsewhere. Its columns are all of the model's
    responses side by side, and then any tails.
    """

    model: Model
    jobs: int
    levels: Sequence[float] = ()
    cumulative: bool = False
    response: str | None = None  # None for all
    per: str | None = None  # what the values of cumulative curves are; see `Accumulation.of`
    horizon: Horizon = field(default_factory=Horizon)
    reported: set[tuple[str, str]] = field(default_factory=set)  # the rising curves that a notice has named
    parts: dict[str, ResponseForecaster] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        schema, limit = self.model.schema, self.horizon.economic_limit
        tail_start = schema.width
        for name in schema.grids if self.response is None else [self.response]:
            grid, bands = schema.grids[name], self.model.errors.bands.get(name) if self.model.errors else None
            accumulation = (
                Accumulation.of(name, grid, self.model.arg_step, self.per) if self.cumulative else None
            )
            if bands is None and (self.levels or (self.horizon.end is not None and grid.is_curve)):
                raise FtreeError(f"Too few training rows of {name} were held out to calibrate quantiles on.")
            typical = bands.pointwise.scale.units if bands and bands.never_negative else None
            tail = Tail.of(name, grid, typical, self.horizon)
            self.parts[name] = ResponseForecaster(
                schema.spans[name], grid, bands, self.model.arg_step, accumulation, tail, limit, tail_start
            )
            tail_start += len(tail.grid) - len(grid) if tail else 0
        if limit is not None and not (len(self.parts) == 1 and grid.is_curve):
            raise UsageError(
                f"{setting('economic_limit')} ends one curve. Choose it with {setting('response')}."
            )

    @cached_property
    def schema(self) -> Schema:
        """Of the forecasts: the chosen responses, with their tails."""
        return replace(self.model.schema, grids={name: part.whole_grid for name, part in self.parts.items()})

    @property
    def history_schema(self) -> Schema:
        """All responses, since each one's history informs the others. Those with tails include them."""
        return replace(self.model.schema, grids=self.model.schema.grids | self.schema.grids)

    def as_history(self, curves: Floats) -> Floats:
        """Reorder curves on `history_schema` into a history, which has the tails last."""
        grids, spans = self.model.schema.grids, self.history_schema.spans
        parts = [np.hsplit(curves[:, span], [len(grids[name])]) for name, span in spans.items()]
        return np.hstack([*(within for within, _ in parts), *(beyond for _, beyond in parts)])

    @property
    def covariance(self) -> ErrorCovariance:
        if self.model.errors is None or self.model.errors.covariance is None:
            raise FtreeError(
                "The model holds no covariance of its errors: "
                "it predicts classes or hazards, or had too few rows."
            )
        return self.model.errors.covariance

    @property
    def chunk_rows(self) -> int:
        """Rows per chunk, so that memory does not grow with the number of rows."""
        return CHUNK_CELLS // max(self.model.schema.width, self.schema.width) + 1

    def batches(
        self, rows: Predictors, history: Floats | None, size: int, order: Ints | None = None
    ) -> Iterator[tuple[Ints, Batch]]:
        """The rows, in any `order`, at most `size` at a time, with their row numbers.

        The learner predicts in larger blocks, since each call costs a pass over its training curves. With a
        history it may have to be refitted, so it predicts all rows at once. That takes no more memory than
        the history does.
        """
        order = np.arange(len(rows.ids)) if order is None else order
        training = self.model.learner.training
        most = max(self.chunk_rows, len(training.predictors.ids) if training else 0)
        for outer in blocks(len(order), most if history is None else max(len(order), 1)):
            numbers = order[outer]
            batch = self.before_history(rows.take(numbers), None if history is None else history[numbers])
            for inner in blocks(len(numbers), size):
                yield numbers[inner], batch.take(np.arange(inner.start, inner.stop))

    def chunks(self, rows: Predictors, history: Floats | None = None) -> Iterator[Forecast]:
        has_marks = history is not None or self.horizon.end is not None
        for numbers, batch in self.batches(rows, history, self.chunk_rows):
            marks = self.marks(len(numbers), batch.history) if has_marks else ()
            yield Forecast(slice(int(numbers[0]), int(numbers[-1]) + 1), *self.completed(batch), *marks)

    def forecast(self, rows: Predictors, history: Floats | None = None) -> Prediction:
        return self.completed(self.before_history(rows, history))

    def completed(self, batch: Batch) -> Prediction:
        """Apply the history, bands, tails and accumulation to the learner's forecasts."""
        rows, history, outcomes, is_later = batch
        quantiles = np.empty((len(self.levels), len(outcomes), self.schema.width))
        if not self.levels and history is None and self.horizon == Horizon():
            return Prediction(self.finish(outcomes), quantiles)
        mean, paces = np.empty(quantiles.shape[1:]), np.ones((len(self.parts), len(outcomes)))

        def fill(own: slice) -> None:
            block = self.block(
                rows.values[own], is_later[own], outcomes[own], None if history is None else history[own]
            )
            for index, (name, span) in enumerate(self.schema.spans.items()):
                part = self.parts[name]
                mean[own, span], quantiles[:, own, span] = part.forecast(block, self.levels)
                if part.tail:
                    paces[index, own] = part.tail.paces(part.expected(block))

        run_all(
            fill, blocks(len(mean), BAND_CELLS // (outcomes.shape[1] + len(rows.columns)) + 50), self.jobs
        )
        for name, own in zip(self.parts, paces, strict=True):
            rising = [rows.ids[row] for row in np.flatnonzero(own < RISING_PACE).tolist()]
            if rising := [id_ for id_ in rising if (name, id_) not in self.reported]:
                log.warning(
                    "%s does not decline yet for %s, so a slow decline is assumed.", name, listed(rising)
                )
                self.reported.update((name, id_) for id_ in rising)
        return Prediction(mean, quantiles)

    def before_history(self, rows: Predictors, history: Floats | None) -> Batch:
        """The learner's forecasts. A training row with a history gets its held-out forecast.

        Otherwise its history would count twice: in the fit, and again in the update.
        """
        is_later, learner = self.is_later(rows), self.model.learner
        if (exposure := self.model.schema.roles.exposure) and rows.exposures is None:
            raise FtreeError(
                f"The model multiplies its rates by {quoted(exposure)}, and the rows lack that column. "
                "Add it; a column of ones gives the rates."
            )
        outcomes = rows.exposed(learner.predict(rows.values, self.jobs, is_later))
        if history is not None:
            from ftree_cli.models.unseen import training_places, unseen_forecasts

            places = training_places(learner, rows)
            if len(own := np.flatnonzero((places >= 0) & ~np.isnan(history).all(axis=1))):
                unseen = unseen_forecasts(learner, places[own], rows.values[own], self.jobs)
                outcomes[own], is_later[own] = np.where(np.isnan(unseen), outcomes[own], unseen), False
        return Batch(rows, history, outcomes, is_later)

    def block(self, rows: Floats, is_later: Bools, outcomes: Floats, history: Floats | None) -> Block:
        excess = self.model.domain.excess(rows) if self.model.domain else np.zeros(rows.shape)
        block = Block(rows, excess, is_later, outcomes)
        return block if history is None else block.given(history, self.covariance)

    def marks(self, count: int, history: Floats | None) -> tuple[Bools, Bools]:
        """Which points of `count` rows are observed, and which are extrapolated."""
        is_observed, is_extrapolated = np.zeros((2, count, self.schema.width), bool)
        for part, span in zip(self.parts.values(), self.schema.spans.values(), strict=True):
            is_extrapolated[:, span.start + len(part.grid) : span.stop] = True
            if history is not None:
                is_observed[:, span] = ~np.isnan(part.observed(history))
        return is_observed, is_extrapolated & ~is_observed

    def finish(self, outcomes: Floats) -> Floats:
        """Select the wanted responses, accumulate them if asked, and pad any tails with NaN."""
        found = []
        for part in self.parts.values():
            curves = outcomes[..., part.span]
            curves = (
                part.accumulation.totals(curves, part.grid, part.arg_step) if part.accumulation else curves
            )
            missing = len(part.whole_grid) - len(part.grid)
            found += [curves, *([np.full((*curves.shape[:-1], missing), np.nan)] if missing else [])]
        return found[0] if len(found) == 1 else np.concatenate(found, axis=-1)

    def is_later(self, rows: Predictors) -> Bools:
        """Which rows come after all the training rows. A row without a date counts as later."""
        latest = self.model.errors.latest_date if self.model.errors else None
        if latest is None:
            return np.zeros(len(rows.ids), bool)
        return np.ones(len(rows.ids), bool) if rows.dates is None else ~(rows.dates <= latest)
