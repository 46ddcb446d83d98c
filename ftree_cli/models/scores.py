"""Accuracy against known outcomes. Points that were not observed do not count."""

import numpy as np

from ftree_cli.data import Floats, Response

LEAST_PROBABILITY = 1e-15


def scores(actual: Response, predicted: Floats, quantiles: Floats | None = None) -> dict[str, float]:
    """R^2 compares with the mean curve. Coverage is that of the band between the outer quantiles."""
    errors = actual.values - predicted
    is_known = ~np.isnan(errors)
    count, values = int(is_known.sum()), actual.values
    if count == 0:
        return {}
    if actual.grid.kind == "class":
        return _class_scores(values[is_known[:, 0]].argmax(axis=1), predicted[is_known[:, 0]])
    deviations = values - values.sum(axis=0, where=is_known) / np.maximum(is_known.sum(axis=0), 1)
    errors[~is_known] = deviations[~is_known] = 0.0
    squared, spread = np.vdot(errors, errors), np.vdot(deviations, deviations)
    found = {
        "rmse": np.sqrt(squared / count),
        "mae": np.abs(errors, out=errors).sum() / count,
        "r2": 1 - squared / spread if spread > 0 else np.nan,
    }
    if quantiles is not None and len(quantiles):
        rounding = 1e-12 * np.abs(values)  # where all curves agree, the band is as thin as that
        found["coverage"] = (
            (quantiles[0] <= values + rounding) & (values - rounding <= quantiles[-1])
        ).sum() / count
    return {metric: float(value) for metric, value in found.items()}


def _class_scores(classes: np.ndarray, probabilities: Floats) -> dict[str, float]:
    """With more than two classes, AUC is the mean of each class against the rest."""
    from sklearn.metrics import roc_auc_score

    present = np.unique(classes)
    aucs = [roc_auc_score(classes == k, probabilities[:, k]) for k in present if len(present) > 1]
    own = probabilities[np.arange(len(classes)), classes]
    return {
        "accuracy": float((probabilities.argmax(axis=1) == classes).mean()),
        "auc": float(np.mean(aucs)) if aucs else np.nan,
        "log_loss": float(-np.log(np.maximum(own, LEAST_PROBABILITY)).mean()),
    }
