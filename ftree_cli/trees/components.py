"""A few numbers that stand for a whole curve. Rows of weight 0 are described, but have no say in how."""

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.threads import blocks, cached_rows, map_in_order

SUMMARY_WIDTH = 16
ROWS_AT_ONCE = 1000


def principal_scores(
    values: Floats, count: int, weights: Floats | None = None, jobs: int = 1
) -> tuple[Floats, Floats, Floats]:
    """Return scores (rows, k), orthonormal directions (k, points) and the mean, for k up to `count`."""
    mean = _mean_curve(values, weights)
    sample = values if weights is None or weights.all() else values[weights > 0]
    roots = np.ones(len(values)) if weights is None else np.sqrt(weights[weights > 0])
    factors = roots / roots.max() / (np.ptp(sample, axis=0).max() or 1.0)  # keep the products finite

    def scaled(rows: slice) -> Floats:
        part = sample[rows] - mean
        part *= factors[rows, None]
        return part

    if len(sample) >= values.shape[1]:
        parts = blocks(len(sample), max(ROWS_AT_ONCE, values.shape[1]))
        product = sum(map_in_order(lambda rows: (part := scaled(rows)).T @ part, parts, jobs), np.zeros(1))
        directions = _leading_eigenvectors(product, count)
    else:
        whole = scaled(slice(None))
        directions = np.linalg.qr(whole.T @ _leading_eigenvectors(whole @ whole.T, count))[0]
    largest = directions[np.abs(directions).argmax(axis=0), np.arange(directions.shape[1])]
    directions = directions * np.sign(largest)
    scores = np.vstack([(values[rows] - mean) @ directions for rows in cached_rows(values)])
    return scores, np.ascontiguousarray(directions.T), mean


def _leading_eigenvectors(symmetric: Floats, count: int) -> Floats:
    return np.linalg.eigh(symmetric)[1][:, ::-1][:, :count]


def summarise(values: Floats, weights: Floats | None = None) -> Floats:
    """Shorten rows to SUMMARY_WIDTH principal scores, which keep most of the distances between them."""
    return values if values.shape[1] <= SUMMARY_WIDTH else principal_scores(values, SUMMARY_WIDTH, weights)[0]


def _mean_curve(values: Floats, weights: Floats | None) -> Floats:
    return values.mean(axis=0) if weights is None else weights @ values / weights.sum()


def column_means(values: Floats, weights: Floats | None = None) -> Floats:
    """The mean of what is observed at each point, and 0 where nothing is."""
    is_known = ~np.isnan(values)
    if is_known.all() and len(values):
        return _mean_curve(values, weights)
    if weights is None:
        return values.sum(axis=0, where=is_known) / np.maximum(is_known.sum(axis=0), 1)
    observed = weights @ is_known
    return weights @ np.where(is_known, values, 0.0) / np.where(observed > 0, observed, 1.0)


def sum_of_squares(values: Floats, weights: Floats | None = None) -> float:
    """Of the residuals from the mean curve."""
    mean = _mean_curve(values, weights)
    by_row = np.concatenate([np.square(values[rows] - mean).sum(axis=1) for rows in cached_rows(values)])
    return float(by_row.sum() if weights is None else weights @ by_row)
