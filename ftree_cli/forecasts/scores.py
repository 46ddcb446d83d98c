"""Accuracy against known outcomes. Points that were not observed do not count."""

import numpy as np

from ftree_cli.data import Bools, Floats, Ints, Response

LEAST_PROBABILITY = 1e-15


def scores(
    actual: Response,
    predicted: Floats,
    quantiles: Floats | None = None,
    weights: Floats | None = None,
    periods: Ints | None = None,
) -> dict[str, float]:
    """R^2 compares with the rows' own mean curve, or with that of each of their `periods`.

    Coverage is that of the band between the outer quantiles.
    """
    errors, values = actual.values - predicted, actual.values
    is_known = ~np.isnan(errors)
    weights = np.ones(len(values)) if weights is None else weights / weights.max()
    if not is_known.any():
        return {}
    if actual.grid.kind == "class":
        return _class_scores(*(part[is_known[:, 0]] for part in (values, predicted, weights)))
    errors[~is_known] = 0.0
    count, squared = weights @ is_known.sum(axis=1), weights @ np.einsum("ij,ij->i", errors, errors)
    parts = [slice(None)] if periods is None else [periods == period for period in np.unique(periods)]
    spread = sum(_spread(values[rows], is_known[rows], weights[rows]) for rows in parts)
    found = {
        "rmse": np.sqrt(squared / count),
        "mae": weights @ np.abs(errors, out=errors).sum(axis=1) / count,
        "r2": 1 - squared / spread if spread > 0 else np.nan,
    }
    if quantiles is not None and len(quantiles):
        rounding = 1e-12 * np.abs(values)  # where all curves agree, the band is as thin as that
        is_covered = (quantiles[0] <= values + rounding) & (values - rounding <= quantiles[-1])
        found["coverage"] = weights @ is_covered.sum(axis=1) / count
    return {metric: float(value) for metric, value in found.items()}


def _spread(values: Floats, is_known: Bools, weights: Floats) -> float:
    """The weighted sum of squares about the mean curve. Equal curves give exactly 0."""
    deviations = np.where(is_known, values - np.fmin.reduce(values), 0.0)
    deviations -= weights @ deviations / np.maximum(weights @ is_known, 1e-300)
    deviations *= is_known
    return float(weights @ np.einsum("ij,ij->i", deviations, deviations))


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
