"""Transforms after which Mahalanobis distance is Euclidean distance."""

import logging

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.errors import setting

log = logging.getLogger(__name__)

# Beyond this ratio of eigenvalues, whitening would magnify little but the rounding in the file.
WORST_CONDITION = 1e10


def whiten(values: Floats, name: str) -> Floats:
    """Whiten by the covariance of the rows, shrunk (Ledoit and Wolf 2004) when it is singular or nearly so.

    Each point is standardised first, so that the result does not depend on its unit.
    """
    centred = values - values.mean(axis=0)
    spread = centred.std(axis=0)
    if not spread.any():
        return centred
    standard = centred[:, spread > 0] / spread[spread > 0]
    rows, width = standard.shape
    is_tall = rows > width
    eigenvalues, vectors = np.linalg.eigh(standard.T @ standard if is_tall else standard @ standard.T)
    eigenvalues = np.maximum(eigenvalues, 0.0)
    scores = standard @ vectors if is_tall else vectors * np.sqrt(eigenvalues)
    variances = eigenvalues / (rows - 1)
    if width >= rows - 1 or variances[0] * WORST_CONDITION < variances[-1]:
        shrinkage = max(_ledoit_wolf(standard, eigenvalues / rows), 1 / WORST_CONDITION)
        variances = (1 - shrinkage) * variances + shrinkage * variances.sum() / width
        log.info(
            f"The covariance of {name} is singular or nearly so: Ledoit-Wolf shrinkage of {shrinkage:.2g}."
        )
    return scores / np.sqrt(variances)


def whiten_by(values: Floats, sigma_inv: Floats) -> Floats:
    """Whiten by a given inverse covariance, projected onto the positive semidefinite matrices."""
    eigenvalues, vectors = np.linalg.eigh((sigma_inv + sigma_inv.T) / 2)
    if eigenvalues[0] < -1e-12 * np.abs(eigenvalues).max():
        log.warning(
            f"{setting('sigma_inv')} is indefinite, so the nearest positive semidefinite matrix is used."
        )
    return values @ (vectors * np.sqrt(np.maximum(eigenvalues, 0.0)))


def _ledoit_wolf(standard: Floats, variances: Floats) -> float:
    """The weight of the identity, from the eigenvalues: a points-by-points matrix may not fit in memory."""
    rows, width = standard.shape
    squared_norm = (variances**2).sum()
    from_identity = squared_norm - variances.sum() ** 2 / width
    sampling_error = (((standard**2).sum(axis=1) ** 2).mean() - squared_norm) / rows
    return float(min(sampling_error / from_identity, 1.0)) if from_identity > 0 else 1.0
