"""Transforms after which Mahalanobis distance is Euclidean distance."""

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.trees.weights import or_ones

# Beyond this ratio of eigenvalues, whitening would magnify little but the rounding in the file.
WORST_CONDITION = 1e10


def whiten(values: Floats, weights: Floats | None = None) -> tuple[Floats, float]:
    """Whiten by the covariance of the rows, shrunk (Ledoit and Wolf 2004) when it is singular or nearly so.

    Each point is standardised first, so that the result does not depend on its unit. `weights` have a mean
    of 1 where they are not 0. Also return the shrinkage.
    """
    weights = or_ones(weights, len(values))
    counts, rows = weights > 0, int(np.count_nonzero(weights))
    shifted = values - values[weights.argmax()]  # equal values then have a spread of exactly 0
    centred = shifted - weights @ shifted / rows
    spread = np.sqrt(weights @ centred**2 / rows)
    if not spread.any():
        return centred, 0.0
    standard = centred[:, spread > 0] / spread[spread > 0]
    sample, width = standard[counts] * np.sqrt(weights[counts, None]), standard.shape[1]
    is_tall = rows > width
    eigenvalues, vectors = np.linalg.eigh(sample.T @ sample if is_tall else sample @ sample.T)
    eigenvalues, vectors = np.maximum(eigenvalues[::-1], 0.0), vectors[:, ::-1]
    directions = vectors if is_tall else np.linalg.qr(sample.T @ vectors)[0]
    variances, shrinkage = eigenvalues / (rows - 1), 0.0
    if width >= rows - 1 or variances[-1] * WORST_CONDITION < variances[0]:
        shrinkage = max(_ledoit_wolf(sample, weights[counts], eigenvalues / rows), 1 / WORST_CONDITION)
        variances = (1 - shrinkage) * variances + shrinkage * variances.sum() / width
    return standard @ directions / np.sqrt(variances), shrinkage


def whiten_by(values: Floats, sigma_inv: Floats) -> tuple[Floats, bool]:
    """Whiten by a given inverse covariance. Also say if it is indefinite, and so lost its negative part."""
    eigenvalues, vectors = np.linalg.eigh((sigma_inv + sigma_inv.T) / 2)
    is_indefinite = bool(eigenvalues[0] < -1e-12 * np.abs(eigenvalues).max())
    return values @ (vectors * np.sqrt(np.maximum(eigenvalues, 0.0))), is_indefinite


def _ledoit_wolf(sample: Floats, weights: Floats, variances: Floats) -> float:
    """The share of the identity, from the eigenvalues: a points-by-points matrix may not fit in memory.

    Each row of `sample` is already scaled by the root of its weight.
    """
    rows, width = sample.shape
    squared_norm = (variances**2).sum()
    from_identity = squared_norm - variances.sum() ** 2 / width
    fourth_moment = ((sample**2).sum(axis=1) ** 2 / weights).mean()
    sampling_error = (fourth_moment - squared_norm) * (weights @ weights) / rows**2
    return float(min(sampling_error / from_identity, 1.0)) if from_identity > 0 else 1.0
