"""Forecasts from either kind of model: mean curves, their integrals, and calibrated quantiles."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ftree_cli.data import Floats, Schema
from ftree_cli.errors import UsageError, setting
from ftree_cli.models.model import Model
from ftree_cli.models.tree_fitting import refitting
from ftree_cli.models.trees import TreeLearner
from ftree_cli.threads import blocks
from ftree_cli.trees.bands import Bands

CHUNK_CELLS = 4_000_000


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

    def __post_init__(self) -> None:
        grids = self.model.schema.grids
        if self.response is not None and self.response not in grids:
            raise UsageError(
                f"{setting('response')} {self.response}: this model predicts {', '.join(grids)}."
            )
        grids = self.schema.grids
        if self.cumulative and not all(grid.is_curve for grid in grids.values()):
            raise UsageError(f"{setting('cumulative')} integrates over t, so it needs a model of curves.")
        if self.levels and (
            not isinstance(self.model, TreeLearner) or "class" in {g.kind for g in grids.values()}
        ):
            raise UsageError(
                f"{setting('quantiles')} needs a model from `fit` that predicts numbers or curves."
            )

    @cached_property
    def schema(self) -> Schema:
        schema = self.model.schema
        return (
            schema
            if self.response is None
            else replace(schema, grids={self.response: schema.grids[self.response]})
        )

    def chunks(self, rows: Floats) -> Iterator[Forecast]:
        """Memory depends on the model, and not on the number of rows."""
        size = CHUNK_CELLS // self.model.schema.width + 1
        if isinstance(self.model, TreeLearner):  # each chunk costs a pass over the training curves
            size = max(size, len(self.model.data.predictors.ids))
        for block in blocks(len(rows), size):
            yield Forecast(block, *self.forecast(rows[block]))

    def forecast(self, rows: Floats) -> tuple[Floats, Floats]:
        mean = self.finish(self.model.predict(rows, self.jobs))
        if not self.levels:
            return mean, np.empty((0, *mean.shape))
        quantiles = self._bands.around(mean, rows, self.jobs)
        for span in self._never_negative:
            np.maximum(quantiles[..., span], 0.0, out=quantiles[..., span])
            if self.cumulative:
                np.maximum.accumulate(quantiles[..., span], axis=-1, out=quantiles[..., span])
        return mean, quantiles

    def per_tree(self, rows: Floats) -> Floats:
        """(rows, trees, points)"""
        assert isinstance(self.model, TreeLearner)
        return self.finish(self.model.averager.predict_per_tree(rows, self.jobs))

    def _integrate(self, curves: Floats) -> Floats:
        """With `cumulative`, running trapezoid integrals. They bridge gaps within a curve's span."""
        if not self.cumulative:
            return curves
        step = self.model.settings.arg_step if isinstance(self.model, TreeLearner) else None
        integrals = np.zeros_like(curves)
        for span, grid in zip(self.schema.spans.values(), self.schema.grids.values(), strict=True):
            positions = grid.positions if step is None else step * np.arange(len(grid), dtype=np.float64)
            values = _bridged(curves[..., span], positions)
            areas = (values[..., 1:] + values[..., :-1]) * (np.diff(positions) / 2)
            np.cumsum(areas, axis=-1, out=integrals[..., span][..., 1:])
        return integrals

    def finish(self, outcomes: Floats) -> Floats:
        """From all responses side by side to what was asked for."""
        chosen = slice(None) if self.response is None else self.model.schema.spans[self.response]
        return self._integrate(outcomes[..., chosen])

    @cached_property
    def _bands(self) -> Bands:
        assert isinstance(self.model, TreeLearner)
        fitting = refitting(self.model, self.jobs)
        if fitting is None:
            raise UsageError("This tree's cost came from a file. Fit bagging or randomforest for quantiles.")
        held_out, data = fitting.trees_with_rows_left_out(self.jobs), self.model.data
        errors = self.finish(data.outcomes() - held_out.predict_out_of_bag(data.predictors.values, self.jobs))
        spans = list(self.schema.spans.values())
        return Bands.calibrate(held_out.forest, data.predictors.values, errors, spans, self.levels, self.jobs)

    @cached_property
    def _never_negative(self) -> list[slice]:
        assert isinstance(self.model, TreeLearner)
        values = {response.name: response.values for response in self.model.data.responses}
        return [span for name, span in self.schema.spans.items() if not (values[name] < 0).any()]


def _bridged(curves: Floats, positions: Floats) -> Floats:
    is_known = ~np.isnan(curves)
    gappy = np.flatnonzero(is_known.any(axis=-1) & ~is_known.all(axis=-1))
    bridged = curves.copy() if len(gappy) else curves
    for row in gappy:
        known = is_known[row]
        bridged[row] = np.interp(positions, positions[known], curves[row, known], left=0.0, right=np.nan)
    return bridged
