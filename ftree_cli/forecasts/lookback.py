"""Compares forecasts with what happened: after a history, in running totals, and in parts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ftree_cli.data import Dataset, Floats, Response
from ftree_cli.forecasts.forecaster import Forecaster
from ftree_cli.forecasts.scores import scores_of_rows

BY_POINT = "t"


def look_back(
    forecaster: Forecaster, data: Dataset, known: int | None, by: Sequence[str] | None
) -> Iterator[tuple[str, str | float, dict[str, float]]]:
    """The response, the part and its scores. `by` is BY_POINT, or a label for each row.

    The first `known` observed points of each curve are its history, and are not scored.
    """
    spans, power, history = forecaster.model.schema.spans, forecaster.model.learner.variance_power, None
    if known:
        history = np.full((len(data.predictors.ids), forecaster.model.schema.width), np.nan)
        for each in data.responses:
            history[:, spans[each.name]] = np.where(
                np.cumsum(~np.isnan(each.values), axis=1) <= known, each.values, np.nan
            )
    means, quantiles = forecaster.forecast(data.predictors, history)
    for response in data.responses:
        span, part = spans[response.name], forecaster.parts[response.name]
        mean, bands, actual = means[:, span], quantiles[..., span], response
        if part.view:
            actual = Response(
                response.name, response.grid, _observed_totals(part.totals(response.values), response)
            )
        if history is not None:
            actual = _without(actual, history[:, span])
        if by is None:
            yield response.name, "", scores_of_rows(data.predictors, actual, mean, power, bands)
        elif by == BY_POINT:
            values = actual.values if actual.records is None else mean + actual.errors(mean)
            for point, t in enumerate(response.grid.column().tolist()):
                own = np.s_[..., point : point + 1]
                single = replace(actual, values=values[own], records=None)
                yield response.name, t, scores_of_rows(data.predictors, single, mean[own], power, bands[own])
        else:
            labels, firsts, members, counts = np.unique(
                by, return_index=True, return_inverse=True, return_counts=True
            )
            parts = np.split(np.argsort(members, kind="stable"), np.cumsum(counts)[:-1])
            for index in np.argsort(firsts):
                rows = parts[index]
                found = scores_of_rows(
                    data.predictors.take(rows), actual.take(rows), mean[rows], power, bands[:, rows]
                )
                yield response.name, str(labels[index]), found


def _observed_totals(totals: Floats, response: Response) -> Floats:
    return np.where(np.isnan(response.values), np.nan, totals)


def _without(actual: Response, history: Floats) -> Response:
    is_new, records = np.isnan(history), actual.records
    if records is not None:
        kept = is_new[records.rows, np.rint(records.places).astype(np.int64)]
        records = replace(
            records, rows=records.rows[kept], places=records.places[kept], values=records.values[kept]
        )
    return replace(actual, values=np.where(is_new, actual.values, np.nan), records=records)
