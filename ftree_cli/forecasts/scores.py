"""Accuracy against known outcomes. Points that were not observed do not count."""

from typing import NamedTuple

import numpy as np

from ftree_cli.data import Bools, Floats, Ints, Predictors, Response
from ftree_cli.forecasts.class_scores import class_scores
from ftree_cli.forecasts.concordance import concordance
from ftree_cli.rules.losses import half_deviances
from ftree_cli.threads import cached_rows

LEAST_MEAN = 1e-300
ROUNDING = 1e-12
RECORDS_PER_KNOT, MOST_KNOTS = 30, 400


class Deviance(NamedTuple):
    """What the Tweedie deviance of a numeric target needs."""

    power: float
    exposures: Floats | None


def scores_of_rows(
    rows: Predictors,
    actual: Response,
    predicted: Floats,
    variance_power: float | None,
    quantiles: Floats | None = None,
    periods: Ints | None = None,
) -> dict[str, float]:
    """With the rows' weights and exposures, for a learner with this `variance_power`."""
    deviance = None if variance_power is None else Deviance(variance_power, rows.exposures)
    return scores(actual, predicted, quantiles, rows.weights, periods, deviance)


def scores(
    actual: Response,
    predicted: Floats,
    quantiles: Floats | None = None,
    weights: Floats | None = None,
    periods: Ints | None = None,
    deviance: Deviance | None = None,
) -> dict[str, float]:
    """R^2 compares with the rows' own mean curve, or with that of each of their `periods`.

    Coverage is that of the band between the outer quantiles. Records off the grid count at their own times.
    """
    values, records = actual.values, actual.records
    weights = np.ones(len(values)) if weights is None else weights / weights.max()
    if records is not None:  # each record becomes a row with one point
        values, predicted = records.values[:, None], records.read_off(predicted)[:, None]
        quantiles = None if quantiles is None else records.read_off(quantiles)[..., None]
        weights, periods = weights[records.rows], None if periods is None else periods[records.rows]
    is_known = ~(np.isnan(values) | np.isnan(predicted))
    if not is_known.any():
        return {}
    if actual.grid.kind == "class":
        return class_scores(*(part[is_known[:, 0]] for part in (values, predicted, weights)))
    if actual.events is not None:
        return {"concordance": concordance(values[:, 0], actual.events, predicted[:, 0], weights, periods)}
    by_row = [_error_sums(values[rows], predicted[rows], is_known[rows]) for rows in cached_rows(values)]
    count, signed, absolute, squared = np.hstack(by_row) @ weights
    parts: list[slice | Bools] = (
        [slice(None)] if periods is None else [periods == period for period in np.unique(periods)]
    )
    if records is None:
        spread = sum(_spread(values[rows], is_known[rows], weights[rows]) for rows in parts)
    else:
        known = weights * is_known[:, 0]
        spread = sum(
            _spread_of_records(records.places[rows], records.values[rows], known[rows], len(actual.grid))
            for rows in parts
        )
    found = {
        "rmse": np.sqrt(squared / count),
        "mae": absolute / count,
        "r2": 1 - squared / spread if spread > 0 else np.nan,
    }
    if quantiles is not None and len(quantiles):
        rounding = ROUNDING * np.abs(values)  # where all curves agree, the band is as thin as that
        is_covered = (quantiles[0] <= values + rounding) & (values - rounding <= quantiles[-1])
        found["coverage"] = weights @ is_covered.sum(axis=1) / count
    found["bias"] = -signed / count + 0.0
    if deviance:
        found["deviance_explained"] = _deviance_explained(
            values[:, 0], predicted[:, 0], weights, deviance, parts
        )
    return {metric: float(value) for metric, value in found.items()}


def _error_sums(values: Floats, predicted: Floats, is_known: Bools) -> Floats:
    """(4, rows): the number of each row's errors, their sum, and the sums of their sizes and squares."""
    errors = _differences(values, predicted, is_known)
    squares = np.einsum("ij,ij->i", errors, errors)
    return np.array(
        [np.count_nonzero(is_known, axis=1), errors.sum(axis=1), np.abs(errors).sum(axis=1), squares]
    )


def _differences(values: Floats, others: Floats, is_known: Bools) -> Floats:
    return values - others if is_known.all() else np.where(is_known, values - others, 0.0)


def _spread(values: Floats, is_known: Bools, weights: Floats) -> float:
    """The weighted sum of squares about the mean curve. Equal curves give exactly 0."""
    least, parts = np.fmin.reduce(values), cached_rows(values)
    counts = weights.sum() if is_known.all() else weights @ is_known
    totals = sum(weights[rows] @ _differences(values[rows], least, is_known[rows]) for rows in parts)
    mean, spread = totals / np.maximum(counts, 1e-300), 0.0
    for rows in parts:
        deviations = _differences(values[rows] - least, mean, is_known[rows])
        spread += weights[rows] @ np.einsum("ij,ij->i", deviations, deviations)
    return float(spread)


def _spread_of_records(places: Floats, values: Floats, weights: Floats, point_count: int) -> float:
    """The weighted sum of squares about a linear spline, with knots at quantiles of the times.

    A mean at each point of the grid would overfit, since many points have only one record.
    """
    places, values, weights = (part[weights > 0] for part in (places, values, weights))
    if len(values) < 2:
        return 0.0
    count = min(len(values) // RECORDS_PER_KNOT + 2, len(values) - 1, point_count, MOST_KNOTS)
    knots = np.unique(np.quantile(places, np.linspace(0, 1, count)))
    between, values = np.interp(places, knots, np.arange(len(knots))), values - values.min()
    below, size = between.astype(np.int64), len(knots) + 1  # the spare knot has no weight
    hats = ((below, 1 - (between - below)), (below + 1, between - below))
    gram = sum(np.bincount(i * size + j, weights * a * b, size**2) for i, a in hats for j, b in hats)
    totals = sum(np.bincount(i, weights * a * values, size) for i, a in hats)
    heights = np.linalg.lstsq(np.reshape(gram, (size, size)), np.asarray(totals))[0]
    residuals = values - np.interp(places, knots, heights[:-1])
    return float(weights @ residuals**2) * (len(values) - 1) / (len(values) - len(knots))


def _deviance_explained(
    values: Floats, predicted: Floats, weights: Floats, deviance: Deviance, parts: list[slice | Bools]
) -> float:
    """Compared with the best constant rate in each part. NaN if a value is outside the family's range."""
    power = deviance.power
    exposures = np.ones(len(values)) if deviance.exposures is None else deviance.exposures
    if values.min() < 0 or (power == 2 and values.min() == 0):
        return np.nan
    constant = np.empty(len(values))
    for rows in parts:
        credibility = weights[rows] * exposures[rows] ** (1 - power)
        constant[rows] = exposures[rows] * (credibility @ values[rows]) / (credibility @ exposures[rows])
    own, total = (
        weights @ half_deviances(values, np.log(np.maximum(means, LEAST_MEAN)), power)
        for means in (predicted, constant)
    )
    rates = values / exposures
    return float(1 - own / total) if np.ptp(rates) > ROUNDING * rates.max() else np.nan
