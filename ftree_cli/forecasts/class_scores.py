"""Metrics for classification. They are written here because scikit-learn takes too long to import."""

import numpy as np

from ftree_cli.data import Bools, Floats

LEAST_PROBABILITY = 1e-15


def class_scores(one_hot: Floats, probabilities: Floats, weights: Floats) -> dict[str, float]:
    """With two classes the second is positive. With more, ranking scores are one-vs-rest means.

    A true class that the model lacks is a row of zeros in `one_hot`: always wrong, with no probability.
    """
    is_own = one_hot > 0
    positives = np.arange(is_own.shape[1])[-1 if is_own.shape[1] == 2 else 0 :]
    rankings = [
        _ranking_scores(is_own[:, k], probabilities[:, k], weights)
        for k in positives
        if is_own[:, k].any() and not is_own[:, k].all()
    ]
    auc, average_precision = np.mean(rankings, axis=0) if rankings else (np.nan, np.nan)
    is_right = is_own[np.arange(len(is_own)), probabilities.argmax(axis=1)]
    losses = -np.log(np.maximum((one_hot * probabilities).sum(axis=1), LEAST_PROBABILITY))
    squares = np.square(one_hot - probabilities)[:, positives].sum(axis=1)
    found = {
        "accuracy": np.average(is_right, weights=weights),
        "auc": auc,
        "log_loss": np.average(losses, weights=weights),
        "base_rate": np.average(one_hot, axis=0, weights=weights).max(),
        "average_precision": average_precision,
        "brier": np.average(squares, weights=weights),
    }
    return {metric: float(value) for metric, value in found.items()}


def _ranking_scores(is_positive: Bools, chances: Floats, weights: Floats) -> tuple[float, float]:
    """AUC and average precision."""
    ranks = np.unique(-chances, return_inverse=True)[1]
    positives, negatives = (np.bincount(ranks, weights * side) for side in (is_positive, ~is_positive))
    hits, recalled = np.cumsum(positives), positives / positives.sum()
    auc = negatives @ (hits - positives / 2) / (hits[-1] * negatives.sum())
    return float(auc), float(recalled @ (hits / np.cumsum(positives + negatives)))
