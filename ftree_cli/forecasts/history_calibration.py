"""Fits the covariance of the errors, and tunes the update from a history on held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ftree_cli.bands.calibration import LATER_BAND, covering_factor
from ftree_cli.bands.error_covariance import ErrorCovariance
from ftree_cli.bands.scale import ErrorSample, spaced
from ftree_cli.data import Floats, Ints, Schema
from ftree_cli.forecasts.integrals import Accumulation
from ftree_cli.forecasts.response import KNOWN_SHARES, Block, ResponseForecaster
from ftree_cli.models.model import ResponseBands
from ftree_cli.sampling import Fold, enough_folds
from ftree_cli.threads import map_in_order

RIDGES = (0.003, 0.03, 0.15, 0.6, 2.5)
TESTED_CELLS, FEWEST_TESTED, MOST_TESTED = 40_000, 100, 600


@dataclass(frozen=True)
class CalibratedResponse:
    """One response's bands, and the errors behind them."""

    bands: ResponseBands
    sample: ErrorSample
    filled_errors: Floats  # with the gaps drawn at random


def with_covariance(
    parts: Sequence[CalibratedResponse],
    schema: Schema,
    folds: Sequence[Fold],
    arg_step: float | None,
    seed: int,
    jobs: int,
) -> tuple[ErrorCovariance, list[ResponseBands]]:
    """`parts` has every response of `schema`."""
    whole, weights = np.hstack([part.filled_errors for part in parts]), _precisions(parts)
    count = int(np.clip(TESTED_CELLS // schema.width, FEWEST_TESTED, MOST_TESTED))
    folds = enough_folds(list(folds), count) if any(len(grid) > 1 for grid in schema.grids.values()) else []

    def fitted(rows: Ints | slice) -> ErrorCovariance:
        return ErrorCovariance.fit(whole[rows], weights[rows], np.random.default_rng(seed))

    trainings: list[Ints | slice] = [slice(None), *(fold.training for fold in folds)]
    covariance, *of_folds = map_in_order(fitted, trainings, jobs)
    if not folds:
        return covariance, [part.bands for part in parts]
    backtest = _Backtest(parts, schema, arg_step, [fold.held_out[:count] for fold in folds], of_folds)
    losses = np.array(list(map_in_order(backtest.losses, KNOWN_SHARES, jobs)))
    ridge = RIDGES[np.log(losses + 1e-300).sum(axis=0).argmin()]
    factors = np.stack(
        list(map_in_order(lambda share: backtest.factors(share, ridge), KNOWN_SHARES, jobs)), axis=-1
    )
    bands = [replace(part.bands, after_history=own) for part, own in zip(parts, factors, strict=True)]
    return replace(covariance, ridge=ridge), bands


def _history_length(share: float, points: int) -> int:
    """A response with a single point has no history."""
    return int(share * points + 0.5) if points > 1 else 0


def _precisions(parts: Sequence[CalibratedResponse]) -> Floats:
    """Row weights for the covariance: each row's own weight over its squared error scale."""
    sizes = []
    for part in parts:
        sample = part.sample
        scales = part.bands.pointwise.scale.at(sample.predictors.values, sample.excess, sample.forecasts)
        sizes.append(scales.mean(axis=1) / (scales.mean() or 1.0))
    return parts[0].sample.weights / np.maximum(np.mean(sizes, axis=0), 0.2) ** 2


@dataclass(frozen=True)
class _Backtest:
    """Held-out rows get the first share of each curve as their history, and are scored on the rest."""

    parts: Sequence[CalibratedResponse]
    schema: Schema
    arg_step: float | None
    tested: list[Ints]  # by fold
    covariances: list[ErrorCovariance]

    def losses(self, share: float) -> Floats:
        """The squared error under each of RIDGES."""
        losses = np.zeros(len(RIDGES))
        for rows, covariance in zip(self.tested, self.covariances, strict=True):
            errors, known = self._errors(rows, share)
            scored = spaced(np.flatnonzero(np.isnan(known).all(axis=0)))
            units = np.where(covariance.units > 0, covariance.units, np.inf)[scored]
            for index, ridge in enumerate(RIDGES):
                shift = replace(covariance, ridge=ridge).given(known).shift
                losses[index] += np.nansum(np.square((errors[:, scored] - shift[:, scored]) / units))
        return losses

    def factors(self, share: float, ridge: float) -> Floats:
        """(responses, 2): the factors that make the 80% band cover 80%, pointwise and cumulative."""
        found: dict[tuple[int, int], list[Floats]] = {}
        sample, ends = self.parts[0].sample, (LATER_BAND[0], LATER_BAND[-1])
        for rows, covariance in zip(self.tested, self.covariances, strict=True):
            forecasts = np.hstack([part.sample.forecasts[rows] for part in self.parts])
            _, known = self._errors(rows, share)
            history = forecasts + known
            block = Block(sample.predictors.values[rows], sample.excess[rows], np.zeros(len(rows)), forecasts)
            block = block.given(history, replace(covariance, ridge=ridge))
            for index, (name, span) in enumerate(self.schema.spans.items()):
                part, grid = self.parts[index], self.schema.grids[name]
                own = ResponseForecaster(span, grid, part.bands, self.arg_step)
                mean = np.where(np.isnan(history[:, span]), own.expected(block), history[:, span])
                errors = forecasts[:, span] + part.sample.errors[rows] - mean
                scored = spaced(np.arange(_history_length(share, len(grid)), len(grid)))
                for accumulation in (
                    [None, Accumulation(sums=not grid.is_resampled)] if grid.is_curve else [None]
                ):
                    if accumulation:
                        whole = forecasts[:, span] + part.filled_errors[rows] - mean
                        mean, totals = (
                            accumulation.totals(each, grid, self.arg_step) for each in (mean, whole)
                        )
                        errors = np.where(np.isnan(errors), np.nan, totals)
                    offsets = own.offsets(block, mean, ends, accumulation)
                    cells = np.concatenate([errors[None], offsets])[..., scored]
                    found.setdefault((index, int(accumulation is not None)), []).append(cells)
        factors, weights = np.ones((len(self.parts), 2)), sample.weights[np.concatenate(self.tested)]
        for place, cells_by_fold in found.items():
            errors, low, high = np.concatenate(cells_by_fold, axis=1)
            factors[place] = covering_factor(errors, low, high, weights)
        return factors

    def _errors(self, rows: Ints, share: float) -> tuple[Floats, Floats]:
        """The rows' errors, and the same with NaN beyond the history."""
        errors = np.hstack([part.sample.errors[rows] for part in self.parts])
        counts = [len(grid) for grid in self.schema.grids.values()]
        is_early = np.concatenate([np.arange(count) < _history_length(share, count) for count in counts])
        return errors, np.where(is_early, errors, np.nan)
