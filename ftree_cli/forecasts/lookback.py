"""Scores forecasts against known outcomes: after a history, as cumulative curves, and by point or label."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Dataset, Floats, Response, Schema
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.forecasts.scores import scores_of_rows

BY_POINT = "t"


class SubsetScores(NamedTuple):
    response: str
    subset: str | float  # a point's t, a label of rows, or "" for all the data
    metrics: dict[str, float]


@dataclass(frozen=True)
class LookBack:
    """Forecasts for rows whose outcomes are known."""

    forecaster: Forecaster
    data: Dataset
    history: Floats | None
    mean: Floats  # (rows, points)
    quantiles: Floats  # (levels, rows, points)

    @classmethod
    def of(cls, forecaster: Forecaster, data: Dataset, known: int | None = None) -> Self:
        """The first `known` observed points of each curve are its history, and are not scored."""
        history = _first_points(data, forecaster.model.schema, known) if known else None
        return cls(forecaster, data, history, *forecaster.forecast(data.predictors, history))

    def scores(self, by: Sequence[str] | None = None) -> Iterator[SubsetScores]:
        """For each response that is both forecast and known. `by` is BY_POINT, or a label for each row."""
        for response in self.data.responses:
            if response.name in self.forecaster.parts:
                yield from self._scores_of(self._scored_values(response), by)

    def _scored_values(self, response: Response) -> Response:
        """Cumulative if the forecasts are, and without the history."""
        part = self.forecaster.parts[response.name]
        if part.accumulation:
            totals = np.where(np.isnan(response.values), np.nan, part.totals(response.values))
            response = Response(response.name, response.grid, totals)
        return response if self.history is None else _without(response, self.history[:, part.span])

    def _scores_of(self, actual: Response, by: Sequence[str] | None) -> Iterator[SubsetScores]:
        name, rows, span = actual.name, self.data.predictors, self.forecaster.schema.spans[actual.name]
        mean, bands = self.mean[:, span], self.quantiles[..., span]
        power = self.forecaster.model.learner.variance_power
        if by is None:
            yield SubsetScores(name, "", scores_of_rows(rows, actual, mean, power, bands))
        elif by == BY_POINT:
            values = actual.values if actual.records is None else mean + actual.errors(mean)
            for point, t in enumerate(actual.grid.column().tolist()):
                own = np.s_[..., point : point + 1]
                single = replace(actual, values=values[own], records=None)
                yield SubsetScores(name, t, scores_of_rows(rows, single, mean[own], power, bands[own]))
        else:
            members: dict[str, list[int]] = {}
            for row, label in enumerate(by):
                members.setdefault(label, []).append(row)
            for label, subset in zip(members, map(np.array, members.values()), strict=True):
                found = scores_of_rows(
                    rows.take(subset), actual.take(subset), mean[subset], power, bands[:, subset]
                )
                yield SubsetScores(name, label, found)


def _first_points(data: Dataset, schema: Schema, count: int) -> Floats:
    history = np.full((len(data.predictors.ids), schema.width), np.nan)
    for response in data.responses:
        is_early = np.cumsum(~np.isnan(response.values), axis=1) <= count
        history[:, schema.spans[response.name]] = np.where(is_early, response.values, np.nan)
    return history


def _without(actual: Response, history: Floats) -> Response:
    is_new, records = np.isnan(history), actual.records
    if records is not None:
        kept = is_new[records.rows, np.rint(records.places).astype(np.int64)]
        records = replace(
            records, rows=records.rows[kept], places=records.places[kept], values=records.values[kept]
        )
    return replace(actual, values=np.where(is_new, actual.values, np.nan), records=records)
