"""Gaps and irregular times, for every learner: filled in before a fit, and smoothed after it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ftree_cli.curves.description import Description
from ftree_cli.curves.forecast_smoothing import Smoother
from ftree_cli.data import Dataset, Floats, Schema
from ftree_cli.memory import require_memory
from ftree_cli.models.learner import Fitting, HeldOut, Learner
from ftree_cli.sampling import Fold, Sampler


def described(data: Dataset, jobs: int) -> dict[str, Description]:
    """The factor model of each response that has gaps or irregular times."""
    sampler, weights = Sampler.of(data.predictors), data.predictors.weights
    return {
        response.name: Description.fit(response, sampler, weights, jobs)
        for response in data.responses
        if response.has_gaps or response.records is not None
    }


def completed(data: Dataset, descriptions: dict[str, Description], jobs: int) -> Dataset:
    responses = list(data.responses)
    for index, response in enumerate(responses):
        if description := descriptions.get(response.name):
            require_memory(20 * response.values.size, f"Filling the gaps of {response.name}")
            filled, certainty = description.completed(response, jobs)
            responses[index] = replace(response, values=filled, records=None, certainty=certainty)
    return replace(data, responses=tuple(responses))


def apply_smoothers(forecasts: Floats, smoothers: dict[str, Smoother], schema: Schema) -> Floats:
    """In place. The last axis has all responses side by side."""
    for name, smoother in smoothers.items():
        span = schema.spans[name]
        forecasts[..., span] = smoother.of(forecasts[..., span])
    return forecasts


@dataclass(frozen=True)
class SmoothedFitting:
    """A `Fitting` with cached held-out forecasts, and with smoothing for the responses that had gaps."""

    raw: Fitting
    learner: Learner
    smoothers: dict[str, Smoother]
    smoothed_held_out: HeldOut

    @property
    def data(self) -> Dataset:
        return self.raw.data

    @property
    def descriptions(self) -> dict[str, Description]:
        return self.raw.descriptions

    def held_out(self, jobs: int) -> HeldOut:
        return self.smoothed_held_out

    def predict_folds(self, folds: Sequence[Fold], jobs: int) -> list[Floats]:
        return [
            apply_smoothers(each, self.smoothers, self.data.schema)
            for each in self.raw.predict_folds(folds, jobs)
        ]


def with_smoothing(fitting: Fitting, held_out: HeldOut) -> SmoothedFitting:
    data, (rows, forecasts) = fitting.data, held_out
    sampler, weights = Sampler.of(data.predictors).take(rows), data.predictors.weights
    weights = np.ones(len(rows)) if weights is None else weights[rows] / weights.max()
    smoothers = {
        response.name: Smoother.chosen(description, response.take(rows), forecasts[:, span], sampler, weights)
        for response, span in zip(data.responses, data.schema.spans.values(), strict=True)
        if (description := fitting.descriptions.get(response.name)) and response.grid.is_curve and len(rows)
    }
    if not smoothers:
        return SmoothedFitting(fitting, fitting.learner, {}, held_out)
    held_out = HeldOut(rows, apply_smoothers(forecasts.copy(), smoothers, data.schema))
    return SmoothedFitting(fitting, fitting.learner.smoothed_by(smoothers), smoothers, held_out)
