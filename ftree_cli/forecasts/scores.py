"""Accuracy against known outcomes. Points that were not observed do not count."""

import numpy as np

from ftree_cli.data import Bools, Floats, Ints, Response

LEAST_PROBABILITY = 1e-15
RECORDS_PER_KNOT, MOST_KNOTS = 30, 400


def scores(
    actual: Response,
    predicted: Floats,
    quantiles: Floats | None = None,
    weights: Floats | None = None,
    periods: Ints | None = None,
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
    errors = values - predicted
    is_known = ~np.isnan(errors)
    if not is_known.any():
        return {}
    if actual.grid.kind == "class":
        return _class_scores(*(part[is_known[:, 0]] for part in (values, predicted, weights)))
    errors[~is_known] = 0.0
    count, squared = weights @ is_known.sum(axis=1), weights @ np.einsum("ij,ij->i", errors, errors)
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
    bias = -weights @ errors.sum(axis=1) / count
    found = {
        "rmse": np.sqrt(squared / count),
        "mae": weights @ np.abs(errors, out=errors).sum(axis=1) / count,
        "r2": 1 - squared / spread if spread > 0 else np.nan,
    }
    if quantiles is not None and len(quantiles):
        rounding = 1e-12 * np.abs(values)  # where all curves agree, the band is as thin as that
        is_covered = (quantiles[0] <= values + rounding) & (values - rounding <= quantiles[-1])
        found["coverage"] = weights @ is_covered.sum(axis=1) / count
    return {metric: float(value) for metric, value in (found | {"bias": bias + 0.0}).items()}


def _spread(values: Floats, is_known: Bools, weights: Floats) -> float:
    """The weighted sum of squares about the mean curve. Equal curves give exactly 0."""
    deviations = np.where(is_known, values - np.fmin.reduce(values), 0.0)
    deviations -= weights @ deviations / np.maximum(weights @ is_known, 1e-300)
    deviations *= is_known
    return float(weights @ np.einsum("ij,ij->i", deviations, deviations))


def _spread_of_records(places: Floats, values: Floats, weights: Floats, point_count: int) -> float:
    """The weighted sum of squares about a broken line, with knots at quantiles of the times.

    A mean at each point of the grid would pass through the records that are alone there.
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


def _class_scores(one_hot: Floats, probabilities: Floats, weights: Floats) -> dict[str, float]:
    """With more than two classes, AUC is the mean of each class against the rest.

    A class that the model lacks is a row of zeros: never called, and given no probability.
    """
    is_own = one_hot > 0
    contested = np.flatnonzero(is_own.any(axis=0) & ~is_own.all(axis=0))
    aucs = [_auc(is_own[:, k], probabilities[:, k], weights) for k in contested]
    is_right = is_own[np.arange(len(is_own)), probabilities.argmax(axis=1)]
    losses = -np.log(np.maximum((one_hot * probabilities).sum(axis=1), LEAST_PROBABILITY))
    return {
        "accuracy": float(np.average(is_right, weights=weights)),
        "auc": float(np.mean(aucs)) if aucs else np.nan,
        "log_loss": float(np.average(losses, weights=weights)),
    }


def _auc(is_positive: Bools, chances: Floats, weights: Floats) -> float:
    """The chance that a positive row outranks a negative one. scikit-learn's takes too long to import."""
    ranks = np.unique(chances, return_inverse=True)[1]
    positives, negatives = (
        np.bincount(ranks, weights * is_positive),
        np.bincount(ranks, weights * ~is_positive),
    )
    return float(positives @ (np.cumsum(negatives) - negatives / 2) / (positives.sum() * negatives.sum()))
