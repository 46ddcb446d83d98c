"""A few numbers that stand for a whole curve. Rows of weight 0 are described, but have no say in how."""

import numpy as np

from ftree_cli.data import Floats

SUMMARY_WIDTH = 16


def principal_scores(
    values: Floats, count: int, weights: Floats | None = None
) -> tuple[Floats, Floats, Floats]:
    """Return scores (rows, k), orthonormal directions (k, points) and the mean, for k up to `count`."""
    mean = values.mean(axis=0) if weights is None else weights @ values / weights.sum()
    centred = values - mean
    sample = centred if weights is None else centred[weights > 0] * np.sqrt(weights[weights > 0, None])
    unit = max(sample.max(), -sample.min()) or 1.0  # keeps the products finite
    sample /= unit
    is_tall = len(sample) >= values.shape[1]
    product = sample.T @ sample if is_tall else sample @ sample.T
    vectors = np.linalg.eigh(product)[1][:, ::-1][:, :count]
    directions = vectors if is_tall else np.linalg.qr(sample.T @ vectors)[0]
    largest = directions[np.abs(directions).argmax(axis=0), np.arange(directions.shape[1])]
    directions = directions * np.sign(largest)
    scores = centred @ directions
    return scores * unit if sample is centred else scores, np.ascontiguousarray(directions.T), mean


def summarise(values: Floats, weights: Floats | None = None) -> Floats:
    """Shorten rows to SUMMARY_WIDTH principal scores, which keep most of the distances between them."""
    return values if values.shape[1] <= SUMMARY_WIDTH else principal_scores(values, SUMMARY_WIDTH, weights)[0]


def column_means(values: Floats, weights: Floats | None = None) -> Floats:
    """The mean of what is observed at each point, and 0 where nothing is."""
    is_known = ~np.isnan(values)
    if weights is None:
        return values.sum(axis=0, where=is_known) / np.maximum(is_known.sum(axis=0), 1)
    if is_known.all():
        return weights @ values / weights.sum()
    observed = weights @ is_known
    return weights @ np.where(is_known, values, 0.0) / np.where(observed > 0, observed, 1.0)


def sum_of_squares(values: Floats, weights: Floats | None = None) -> float:
    """Of the residuals from the mean curve."""
    by_row = np.square(values - column_means(values, weights)).sum(axis=1)
    return float(by_row.sum() if weights is None else weights @ by_row)
