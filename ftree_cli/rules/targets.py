"""Turns responses into the few well-scaled columns that the solvers fit, and their weights back again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ftree_cli.data import Bools, Floats, Response
from ftree_cli.rules.gaps import GappyComponents, GappyPoints
from ftree_cli.rules.losses import Binomial, Loss, Multinomial, Poisson
from ftree_cli.rules.row_weights import spread, weighted
from ftree_cli.rules.settings import Family
from ftree_cli.trees.components import column_means, principal_scores

MOST_COMPONENTS = 32
# Up to these widths every point is fitted. Unlike a curve's points, plain entries need not be alike.
WIDEST_UNREDUCED_CURVE = 8
WIDEST_UNREDUCED_VECTOR = 100
COMPLETION_RANKS = (1, 1, 2, 2, 3, 3, 4, 4, 6, 6, 8, 8)


@dataclass(frozen=True)
class Targets:
    """A model's scores times `basis`, plus `offset`, are on the responses' own scale or link scale."""

    loss: Loss
    basis: Floats  # (columns, points)
    offset: Floats
    scales: Floats  # one per response
    left_out: Floats  # each row's loss outside the basis


def encode(
    responses: Sequence[Response], family: Family, keep_points: bool, row_weights: Floats | None
) -> Targets:
    """With `keep_points`, the sign of a weight is that of the effect at a point."""
    if family == "gaussian":
        return _encode_numbers(responses, keep_points, row_weights)
    values = responses[0].values[:, 1:] if family == "binomial" else responses[0].values
    loss_type = {"binomial": Binomial, "multinomial": Multinomial, "poisson": Poisson}[family]
    loss, width = loss_type(values.T.copy(), row_weights=row_weights), values.shape[1]
    return Targets(loss, np.eye(width), np.zeros(width), np.ones(1), np.zeros(len(values)))


def _encode_numbers(responses: Sequence[Response], keep_points: bool, row_weights: Floats | None) -> Targets:
    """Every response gets the same total variance."""
    values = np.hstack([response.values for response in responses])
    observed, widths = ~np.isnan(values), [len(response.grid) for response in responses]
    first = values[observed.argmax(axis=0), np.arange(values.shape[1])]  # from it, constants are exactly 0
    values -= first
    means = column_means(values, row_weights)
    values -= means
    values[~observed] = 0
    parts = np.split(values, np.cumsum(widths)[:-1], axis=1)
    scales = np.array([spread(part, row_weights) or 1.0 for part in parts])
    units = (scales * np.sqrt(widths)).repeat(widths)
    values /= units
    has_curves = any(response.grid.is_curve for response in responses)
    widest = WIDEST_UNREDUCED_CURVE if has_curves else WIDEST_UNREDUCED_VECTOR
    is_complete = bool(observed.all())
    completed = values if is_complete else _completed(values, observed, row_weights)
    keep_points = keep_points or values.shape[1] <= widest
    if keep_points:
        scores, basis, centre = completed, np.eye(values.shape[1]), np.zeros(values.shape[1])
    else:
        scores, basis, centre = _leading_components(completed, row_weights)
    values -= centre
    loss, left_out = Loss(scores.T.copy()), np.zeros(len(values))
    if is_complete:
        left_out = (np.einsum("ij,ij->i", values, values) - np.square(loss.targets).sum(axis=0)) / 2
    elif keep_points:
        loss = GappyPoints(loss.targets, observed.T.copy())
    else:
        loss = GappyComponents.of(loss.targets, values, observed, basis)
    loss = replace(loss, row_weights=row_weights)
    return Targets(loss, basis * units, np.nan_to_num(first) + means + centre * units, scales, left_out)


def _leading_components(values: Floats, row_weights: Floats | None) -> tuple[Floats, Floats, Floats]:
    """Leave out the components that are tiny, and the small ones that level off as noise does."""
    scores, directions, mean = principal_scores(values, MOST_COMPONENTS, row_weights)
    variances = weighted(np.square(scores.T), row_weights).mean(axis=1)
    noise = 2 * variances[-1] if len(variances) == MOST_COMPONENTS else 0.0
    count = max(1, int((variances > np.clip(noise, 1e-5 * variances.sum(), 1e-3 * variances.sum())).sum()))
    return scores[:, :count], directions[:count], mean


def _completed(values: Floats, observed: Bools, row_weights: Floats | None) -> Floats:
    """Bridge the gaps at a growing rank. This finds the curves' shapes; no weight is fitted to it."""
    completed = values.copy()
    for rank in COMPLETION_RANKS:
        scores, directions, mean = principal_scores(completed, rank, row_weights)
        np.copyto(completed, scores @ directions + mean, where=~observed)
    return completed
