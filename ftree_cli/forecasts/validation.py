"""From a fitted learner to a model: held-out scores, forward validation, and calibrated bands."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ftree_cli.bands.calibration import Calibration
from ftree_cli.bands.domain import Domain, held_out_excess
from ftree_cli.bands.scale import ErrorSample
from ftree_cli.data import Dataset, Floats, Ints, Response
from ftree_cli.forecasts.familiarity import fingerprint
from ftree_cli.forecasts.integrals import Accumulation
from ftree_cli.forecasts.scores import scores
from ftree_cli.models.learner import Fitting, HeldOut
from ftree_cli.models.model import HELD_OUT, LATER, HeldOutErrors, Model, ResponseBands, Scores
from ftree_cli.sampling import Fold, Sampler
from ftree_cli.threads import map_in_order

FOLDS = 5
# Bands are calibrated on a sample of at most this many rows, and on fewer when the curves are long.
MOST_ROWS, FEWEST_ROWS, MOST_CELLS = 6000, 1000, 600_000


def validated(
    fitting: Fitting, seed: int, jobs: int, held_out: HeldOut | None = None, arg_step: float | None = None
) -> Model:
    """`held_out` saves the work of `fitting.held_out` for a caller that has it already."""
    learner, data = fitting.learner, fitting.data
    used, sampler = learner.schema.readable, Sampler.of(data.predictors)
    held_out = fitting.held_out(jobs) if held_out is None else held_out
    found, bands, latest = {HELD_OUT: _scores(data, *held_out)}, {}, None
    random, later = np.random.default_rng(seed), None
    if forward := sampler.forward_folds():
        forward = [Fold(fold.training, _thinned(fold.held_out, data, random)) for fold in forward]
        later = _Forecasts.forward(data, used, forward, fitting.predict_folds(forward, jobs))
        periods = np.repeat(np.arange(len(forward)), [len(fold.held_out) for fold in forward])
        found[LATER] = _scores(data, later.rows, later.values, periods)
        latest = float(np.nanmax(np.asarray(sampler.dates)))
    numeric = [response for response in data.responses if response.grid.kind != "class"]
    if numeric and len(held_out.rows):
        sample = _Forecasts.cross_validated(data, used, held_out, sampler, random)
        folds = sampler.take(sample.rows).folds(FOLDS, random)
        calibrator = _Calibrator(sample, later, used, folds, arg_step)
        bands = calibrator.bands([each for each in numeric if sample.has_errors(each)], jobs)
    domain = Domain.of(data.predictors, used)
    mark = fingerprint(data, used) if learner.training is None else None
    return Model(learner.schema, learner, HeldOutErrors(found, bands, latest), domain, mark, arg_step)


@dataclass(frozen=True)
class _Forecasts:
    """For some training rows, by fits that lacked them."""

    data: Dataset
    rows: Ints
    values: Floats
    excess: Floats  # see `Domain.excess`

    @classmethod
    def cross_validated(
        cls, data: Dataset, used: list[int], held_out: HeldOut, sampler: Sampler, random: np.random.Generator
    ) -> Self:
        """Fresh folds stand in for the learner's own, to tell how far out each row was."""
        rows = _thinned(held_out.rows, data, random)
        predictors, excess = data.predictors.take(rows), np.zeros((len(rows), len(data.predictors.columns)))
        for fold in sampler.take(rows).folds(FOLDS, random):
            excess[fold.held_out] = held_out_excess(predictors, used, fold)
        return cls(data, rows, held_out.forecasts[held_out.rows.searchsorted(rows)], excess)

    @classmethod
    def forward(cls, data: Dataset, used: list[int], folds: Sequence[Fold], values: Sequence[Floats]) -> Self:
        excess = np.vstack([held_out_excess(data.predictors, used, fold) for fold in folds])
        return cls(data, np.concatenate([fold.held_out for fold in folds]), np.vstack(values), excess)

    def has_errors(self, response: Response) -> bool:
        errors = response.values[self.rows] - self.values[:, self.data.schema.spans[response.name]]
        return bool((~np.isnan(errors)).sum(axis=0).max() > 1)

    def of(self, response: Response, view: Accumulation | None, arg_step: float | None) -> ErrorSample:
        forecasts = self.values[:, self.data.schema.spans[response.name]]
        errors = response.values[self.rows] - forecasts
        forecasts = np.nan_to_num(forecasts)  # a fold may have no curve at a point
        if view:
            forecasts, errors = (view.totals(part, response.grid, arg_step) for part in (forecasts, errors))
        return ErrorSample(self.data.predictors.take(self.rows), self.excess, forecasts, errors)


@dataclass(frozen=True)
class _Calibrator:
    held_out: _Forecasts
    later: _Forecasts | None
    used: list[int]
    folds: list[Fold]
    arg_step: float | None

    def bands(self, responses: Sequence[Response], jobs: int) -> dict[str, ResponseBands]:
        return {response.name: self._of(response, jobs) for response in responses}

    def _of(self, response: Response, jobs: int) -> ResponseBands:
        never_negative = not np.nanmin(response.values) < 0

        def calibrate(view: Accumulation | None) -> Calibration:
            sample = self.held_out.of(response, view, self.arg_step)
            fitted = Calibration.fit(sample, self.used, self.folds, never_negative)
            return fitted.widened_for(self.later.of(response, view, self.arg_step)) if self.later else fitted

        views: list[Accumulation | None] = [None]
        if response.grid.is_curve:
            views += [Accumulation()] if response.grid.is_resampled else [Accumulation(), Accumulation(True)]
        return ResponseBands(never_negative, *map_in_order(calibrate, views, jobs))


def _thinned(rows: Ints, data: Dataset, random: np.random.Generator) -> Ints:
    most = int(np.clip(MOST_CELLS // data.schema.width, FEWEST_ROWS, MOST_ROWS))
    if len(rows) <= most:
        return rows
    return np.sort(random.choice(rows, most, replace=False))


def _scores(data: Dataset, rows: Ints, forecasts: Floats, periods: Ints | None = None) -> Scores:
    if not len(rows):
        return {}
    weights = None if data.predictors.weights is None else data.predictors.weights[rows]
    return {
        response.name: scores(response.take(rows), forecasts[:, span], None, weights, periods)
        for response, span in zip(data.responses, data.schema.spans.values(), strict=True)
    }
