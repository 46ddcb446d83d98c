"""Turns responses into the few well-scaled columns that the solvers fit, and their weights back again."""

from dataclasses import dataclass, replace

import numpy as np

from ftree_cli.data import Dataset, Floats
from ftree_cli.rules.cox import Cox
from ftree_cli.rules.gaps import GappyComponents, GappyPoints
from ftree_cli.rules.losses import Binomial, Loss, Multinomial, Tweedie
from ftree_cli.rules.row_weights import spread, weighted
from ftree_cli.rules.settings import Family, RuleSettings, variance_power
from ftree_cli.trees.components import column_means, principal_scores

MOST_COMPONENTS, MOST_COMPONENTS_WITH_GAPS = 32, 14
# Up to these widths every point is fitted. Unlike a curve's points, plain entries need not be alike.
WIDEST_UNREDUCED_CURVE = 8
WIDEST_UNREDUCED_VECTOR = 100


@dataclass(frozen=True)
class Targets:
    """A model's scores times `basis`, plus `offset`, are on the responses' own scale or link scale."""

    loss: Loss
    basis: Floats  # (columns, points)
    offset: Floats
    scales: Floats  # one per response
    left_out: Floats  # each row's loss outside the basis


def encode(data: Dataset, family: Family, settings: RuleSettings, row_weights: Floats | None) -> Targets:
    """Any gaps are filled already."""
    if family == "gaussian":
        # With every point kept, a weight's sign is that of the effect at a point.
        return _encode_numbers(data, bool(settings.monotone), row_weights)
    (response,), offset = data.responses, 0.0
    values = response.values.T.copy()
    loss: Loss
    if response.events is not None:
        loss = Cox(response.events[None].astype(np.float64), values[0])
    elif (power := variance_power(family, settings.power)) is not None:
        given = data.predictors.exposures
        exposures = np.ones(values.shape[1]) if given is None else given
        outcome_unit, exposure_unit = (weighted(each, row_weights).mean() for each in (values, exposures))
        loss = Tweedie(values / outcome_unit, power, np.log(exposures / exposure_unit))
        offset = np.log(outcome_unit) - np.log(exposure_unit)
    else:
        loss = Binomial(values[1:]) if family == "binomial" else Multinomial(values)
    width, rows = loss.targets.shape
    loss = replace(loss, row_weights=row_weights)
    return Targets(loss, np.eye(width), np.full(width, offset), np.ones(1), np.zeros(rows))


def _encode_numbers(data: Dataset, keep_points: bool, row_weights: Floats | None) -> Targets:
    """Every response gets the same total variance."""
    responses, certainties = data.responses, data.certainties()
    values, widths = np.hstack([each.values for each in responses]), [len(each.grid) for each in responses]
    first = values[0].copy()  # from it, constants are exactly 0
    values -= first
    means = column_means(values, row_weights)
    values -= means
    parts = np.split(values, np.cumsum(widths)[:-1], axis=1)
    scales = np.array([spread(part, row_weights) or 1.0 for part in parts])
    units = (scales * np.sqrt(widths)).repeat(widths)
    values /= units
    has_curves = any(response.grid.is_curve for response in responses)
    widest = WIDEST_UNREDUCED_CURVE if has_curves else WIDEST_UNREDUCED_VECTOR
    keep_points = keep_points or values.shape[1] <= widest
    if keep_points:
        scores, basis, centre = values, np.eye(values.shape[1]), np.zeros(values.shape[1])
    else:
        most = MOST_COMPONENTS if certainties is None else MOST_COMPONENTS_WITH_GAPS
        scores, basis, centre = _leading_components(values, most, row_weights)
    values -= centre
    loss, left_out = Loss(scores.T.copy()), np.zeros(len(values))
    if certainties is None:
        left_out = (np.einsum("ij,ij->i", values, values) - np.square(loss.targets).sum(axis=0)) / 2
    elif keep_points:
        loss = GappyPoints(loss.targets, certainties.T.astype(np.float64, order="C"))
    else:
        loss = GappyComponents.of(loss.targets, values, certainties, basis)
    loss = replace(loss, row_weights=row_weights)
    return Targets(loss, basis * units, first + means + centre * units, scales, left_out)


def _leading_components(
    values: Floats, most: int, row_weights: Floats | None
) -> tuple[Floats, Floats, Floats]:
    """Leave out the components that are tiny, and the small ones that level off as noise does."""
    scores, directions, mean = principal_scores(values, most, row_weights)
    variances = weighted(np.square(scores.T), row_weights).mean(axis=1)
    noise = 2 * variances[-1] if len(variances) == most else 0.0
    count = max(1, int((variances > np.clip(noise, 1e-5 * variances.sum(), 1e-3 * variances.sum())).sum()))
    return scores[:, :count], directions[:count], mean
