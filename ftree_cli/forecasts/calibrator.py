"""Calibrates one response's bands: at each point, and for its running totals."""

from dataclasses import dataclass, replace

import numpy as np

from ftree_cli.bands.calibration import WILDEST_ERROR, Calibration
from ftree_cli.bands.scale import ErrorSample
from ftree_cli.curves.description import Description
from ftree_cli.data import Floats, Response
from ftree_cli.forecasts.history_calibration import CalibratedResponse
from ftree_cli.forecasts.integrals import Accumulation
from ftree_cli.models.model import ResponseBands
from ftree_cli.sampling import Fold, Sampler
from ftree_cli.threads import map_in_order


@dataclass(frozen=True)
class Calibrator:
    response: Response
    held_out: ErrorSample
    later: ErrorSample | None
    predictors: list[int]
    folds: list[Fold]
    arg_step: float | None

    def calibrated(self, random: np.random.Generator, jobs: int) -> CalibratedResponse:
        grid = self.response.grid
        accumulations = [Accumulation()] if grid.is_curve else []
        if grid.is_curve and not grid.is_resampled:  # running sums need a value for each step
            accumulations.append(Accumulation(sums=True))
        samples = [each for each in (self.held_out, self.later) if each]
        whole = self
        if accumulations and any(np.isnan(each.errors).any() for each in samples):
            pointwise = self._calibration(None)
            whole = self._without_gaps(pointwise, random, jobs)
            calibrations = [pointwise, *map_in_order(whole._calibration, accumulations, jobs)]
        else:
            calibrations = list(map_in_order(self._calibration, [None, *accumulations], jobs))
        bands = ResponseBands(self.response.never_negative, np.empty((0, 0)), *calibrations)
        return CalibratedResponse(bands, self.held_out, np.nan_to_num(whole.held_out.errors))

    def _calibration(self, accumulation: Accumulation | None) -> Calibration:
        def accumulated(sample: ErrorSample) -> ErrorSample:
            if accumulation is None:
                return sample
            grid, parts = self.response.grid, (sample.forecasts, sample.errors)
            forecasts, errors = (accumulation.totals(part, grid, self.arg_step) for part in parts)
            return replace(sample, forecasts=forecasts, errors=errors)

        fitted = Calibration.fit(
            accumulated(self.held_out), self.predictors, self.folds, self.response.never_negative
        )
        return fitted.widened_for(accumulated(self.later)) if self.later else fitted

    def _without_gaps(self, pointwise: Calibration, random: np.random.Generator, jobs: int) -> Calibrator:
        """A running total needs the error at every point, so draw the missing ones given the observed ones.

        Expected values, or zeros, would vary too little and make the cumulative bands too narrow.
        """

        def standardised(sample: ErrorSample, factor: float) -> tuple[Floats, Floats]:
            scales = factor * pointwise.scale.at(sample.predictors.values, sample.excess, sample.forecasts)
            return np.clip(sample.errors / np.maximum(scales, 1e-300), -WILDEST_ERROR, WILDEST_ERROR), scales

        rows, (scaled_errors, _) = self.held_out.predictors, standardised(self.held_out, 1.0)
        errors = Response("errors", self.response.grid, scaled_errors)
        description = Description.fit(errors, Sampler.of(rows), rows.weights, jobs)

        def whole(sample: ErrorSample, factor: float) -> ErrorSample:
            standard, scales = standardised(sample, factor)
            drawn = scales * description.simulated(standard, random)
            if self.response.never_negative:
                np.maximum(drawn, -sample.forecasts, out=drawn)
            return replace(sample, errors=np.where(np.isnan(sample.errors), drawn, sample.errors))

        later = whole(self.later, pointwise.later_factor) if self.later else None
        return replace(self, held_out=whole(self.held_out, 1.0), later=later)
