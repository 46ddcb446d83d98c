"""From a fitted learner to a model: held-out scores, forward validation, and calibrated bands."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ftree_cli.bands.domain import Domain, held_out_excess
from ftree_cli.bands.scale import ErrorSample
from ftree_cli.data import Dataset, Floats, Ints, Response
from ftree_cli.forecasts.calibrator import Calibrator
from ftree_cli.forecasts.familiarity import fingerprint
from ftree_cli.forecasts.history_calibration import with_covariance
from ftree_cli.forecasts.scores import scores_of_rows
from ftree_cli.models.learner import Fitting, HeldOut
from ftree_cli.models.model import HELD_OUT, LATER, HeldOutErrors, Model, Scores
from ftree_cli.sampling import Fold, Sampler

FOLDS = 5
# Bands are calibrated on a sample of at most this many rows, and on fewer when the curves are long.
MOST_ROWS, FEWEST_ROWS, MOST_CELLS = 6000, 1000, 600_000
LATER_SHARE = 0.5  # later rows get a smaller sample, since they fit only one widening factor


def validated(fitting: Fitting, seed: int, jobs: int, arg_step: float | None = None) -> Model:
    learner, data, held_out = fitting.learner, fitting.data, fitting.held_out(jobs)
    used, sampler = learner.schema.readable, Sampler.of(data.predictors)
    found, bands, latest = {HELD_OUT: held_out_scores(fitting, *held_out)}, {}, None
    random, later, covariance = np.random.default_rng(seed), None, None
    if forward := sampler.forward_folds():
        rows = np.concatenate([fold.held_out for fold in forward])
        values = np.vstack(fitting.predict_folds(forward, jobs))
        periods = np.repeat(np.arange(len(forward)), [len(fold.held_out) for fold in forward])
        found[LATER] = held_out_scores(fitting, rows, values, periods)
        kept = _thinned(np.arange(len(rows)), data, random, LATER_SHARE)
        sampled = [
            Fold(fold.training, rows[kept][periods[kept] == period]) for period, fold in enumerate(forward)
        ]
        excess = np.vstack([held_out_excess(data.predictors, used, fold) for fold in sampled])
        later = _Forecasts(data, rows[kept], values[kept], excess, periods[kept])
        latest = float(np.nanmax(np.asarray(sampler.dates)))
    numeric = [
        response for response in data.responses if response.grid.kind != "class" and response.events is None
    ]
    if numeric and len(held_out.rows):
        sample = _Forecasts.cross_validated(data, used, held_out, sampler, random)
        folds = sampler.take(sample.rows).folds(FOLDS, random)
        parts = {}
        for response in filter(sample.has_errors, numeric):
            samples = sample.of(response), later.of(response) if later else None
            parts[response.name] = Calibrator(response, *samples, used, folds, arg_step).calibrated(
                random, jobs
            )
        bands = {name: part.bands for name, part in parts.items()}
        if len(parts) == len(data.responses):
            covariance, tuned = with_covariance(
                list(parts.values()), data.schema, folds, arg_step, seed, jobs
            )
            bands = dict(zip(parts, tuned, strict=True))
    domain = Domain.of(data.predictors, used)
    mark = fingerprint(data, used) if learner.training is None else None
    return Model(
        learner.schema, learner, HeldOutErrors(found, bands, latest, covariance), domain, mark, arg_step
    )


@dataclass(frozen=True)
class _Forecasts:
    """Held-out forecasts of some training rows."""

    data: Dataset
    rows: Ints
    values: Floats
    excess: Floats  # see `Domain.excess`
    periods: Ints | None = None

    @classmethod
    def cross_validated(
        cls, data: Dataset, used: list[int], held_out: HeldOut, sampler: Sampler, random: np.random.Generator
    ) -> Self:
        """A sample of `held_out`. Each row's excess is measured on new folds, as a learner keeps none."""
        rows = _thinned(held_out.rows, data, random)
        predictors, excess = data.predictors.take(rows), np.zeros((len(rows), len(data.predictors.columns)))
        for fold in sampler.take(rows).folds(FOLDS, random):
            excess[fold.held_out] = held_out_excess(predictors, used, fold)
        return cls(data, rows, held_out.forecasts[held_out.rows.searchsorted(rows)], excess)

    def has_errors(self, response: Response) -> bool:
        errors = response.values[self.rows] - self.values[:, self.data.schema.spans[response.name]]
        return bool((~np.isnan(errors)).any(axis=1).sum() > 1)

    def of(self, response: Response) -> ErrorSample:
        forecasts = self.values[:, self.data.schema.spans[response.name]]
        errors, predictors = response.take(self.rows).errors(forecasts), self.data.predictors.take(self.rows)
        return ErrorSample(predictors, self.excess, forecasts, errors, response.grid.is_curve, self.periods)


def _thinned(rows: Ints, data: Dataset, random: np.random.Generator, share: float = 1.0) -> Ints:
    most = int(share * np.clip(MOST_CELLS // data.schema.width, FEWEST_ROWS, MOST_ROWS))
    if len(rows) <= most:
        return rows
    return np.sort(random.choice(rows, most, replace=False))


def held_out_scores(fitting: Fitting, rows: Ints, forecasts: Floats, periods: Ints | None = None) -> Scores:
    if not len(rows):
        return {}
    data, power = fitting.data, fitting.learner.variance_power
    held_out = data.predictors.take(rows)
    return {
        response.name: scores_of_rows(held_out, response.take(rows), forecasts[:, span], power, None, periods)
        for response, span in zip(data.responses, data.schema.spans.values(), strict=True)
        # With one observed curve, the other rows are filled from it, so it is never really held out.
        if np.count_nonzero(~np.isnan(response.values).all(axis=1)) > 1
    }
