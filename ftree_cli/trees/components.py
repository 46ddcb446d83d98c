"""A few numbers that stand for a whole curve."""

import numpy as np

from ftree_cli.data import Floats

SUMMARY_WIDTH = 16


def principal_scores(values: Floats, count: int) -> tuple[Floats, Floats, Floats]:
    """Return scores (rows, k), orthonormal directions (k, points) and the mean, for k up to `count`."""
    mean = values.mean(axis=0)
    centred = values - mean
    unit = max(centred.max(), -centred.min()) or 1.0  # keeps the products finite
    centred /= unit
    is_tall = len(values) >= values.shape[1]
    product = centred.T @ centred if is_tall else centred @ centred.T
    vectors = np.linalg.eigh(product)[1][:, ::-1][:, :count]
    directions = vectors if is_tall else np.linalg.qr(centred.T @ vectors)[0]
    largest = directions[np.abs(directions).argmax(axis=0), np.arange(directions.shape[1])]
    directions = directions * np.sign(largest)
    return centred @ directions * unit, np.ascontiguousarray(directions.T), mean


def summarise(values: Floats) -> Floats:
    """Shorten rows to SUMMARY_WIDTH numbers that keep most of the distances between them.

    Complete rows give principal scores. Rows with gaps give means over stretches of t, which can have gaps.
    """
    width = values.shape[1]
    if width <= SUMMARY_WIDTH:
        return values
    is_known = ~np.isnan(values)
    if is_known.all():
        return principal_scores(values, SUMMARY_WIDTH)[0]
    edges = np.linspace(0, width, SUMMARY_WIDTH + 1).astype(int)
    totals = np.add.reduceat(np.where(is_known, values - column_means(values), 0.0), edges[:-1], axis=1)
    with np.errstate(invalid="ignore"):
        return totals / np.add.reduceat(is_known, edges[:-1], axis=1, dtype=int) * np.sqrt(np.diff(edges))


def column_means(values: Floats) -> Floats:
    """The mean of what is observed at each point, and 0 where nothing is."""
    is_known = ~np.isnan(values)
    return values.sum(axis=0, where=is_known) / np.maximum(is_known.sum(axis=0), 1)
