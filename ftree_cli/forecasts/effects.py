"""Partial dependence on a grid, and Friedman's H, for any learner."""

import itertools
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ftree_cli.data import Floats, Predictor, Predictors
from ftree_cli.errors import FtreeError
from ftree_cli.models.learner import Learner
from ftree_cli.wording import counted, quoted

log = logging.getLogger(__name__)

MOST_GRID_POINTS = 10_000
# Pairs are sought among this many predictors with the strongest interactions.
PAIRED = 5


class Strength(NamedTuple):
    """Of an interaction."""

    predictor: str
    other: str | None  # None for all other predictors together
    h: float


@dataclass(frozen=True)
class PartialDependence:
    columns: list[Predictor]
    axes: list[Floats]  # the values tried, per predictor
    values: Floats  # (*lengths of the axes, points)
    scaled: tuple[Predictor, ...] = ()  # in proportion to the first of `columns`


def dependence(
    learner: Learner, rows: Predictors, of: Sequence[int], size: int, jobs: int, scaled: Sequence[int] = ()
) -> PartialDependence:
    """Each row keeps its own ratio of the `scaled` predictors to the first of `of`."""
    columns = [rows.columns[predictor] for predictor in of]
    background = _with_ratios(rows, of[0]) if scaled else rows.values
    axes = [
        _axis(column, background[:, predictor], size) for column, predictor in zip(columns, of, strict=True)
    ]
    shape = [len(axis) for axis in axes]
    if np.prod(shape) > MOST_GRID_POINTS:
        raise FtreeError(f"The grid would have {np.prod(shape):,} points; the limit is {MOST_GRID_POINTS:,}.")
    points = np.zeros((np.prod(shape), background.shape[1]))
    points[:, of] = list(itertools.product(*axes))
    if scaled:
        parts, resized = [], background.copy()
        for value, its_points in zip(axes[0], np.split(points, shape[0]), strict=True):
            resized[:, scaled] = background[:, scaled] * (value / background[:, [of[0]]])
            parts.append(learner.partial_dependence(resized, of, its_points, jobs))
        values = np.vstack(parts)
    else:
        values = learner.partial_dependence(background, of, points, jobs)
    return PartialDependence(
        columns, axes, values.reshape(*shape, -1), tuple(rows.columns[each] for each in scaled)
    )


def interaction_strengths(learner: Learner, sample: Floats, jobs: int) -> list[Strength]:
    """H of each predictor with all others, then of the pairs among the strongest. Both lists descend."""
    learner = learner.condensed()
    names, columns = zip(*learner.schema.inputs.items(), strict=True)
    everything = range(len(names))

    def centred(of: Sequence[int]) -> Floats:
        if not of:
            return np.zeros(1)
        values = learner.partial_dependence(sample, [index for j in of for index in columns[j]], sample, jobs)
        values = values - values[0]  # so that a constant centres to exactly 0
        return values - values.mean(axis=0)

    whole = centred(everything)
    units = np.concatenate(
        [
            np.full(span.stop - span.start, np.linalg.norm(whole[:, span]) or 1.0)
            for span in learner.schema.spans.values()
        ]
    )

    def strength(joint: Floats, *parts: Floats) -> float:
        size = np.linalg.norm(joint / units)
        unexplained = np.linalg.norm((joint - sum(parts)) / units)
        return float(unexplained / size) if unexplained > 1e-9 else 0.0  # ignore rounding error

    alone = [centred([j]) for j in everything]
    overall = [strength(whole, alone[j], centred([k for k in everything if k != j])) for j in everything]
    ranked = sorted(everything, key=lambda j: -overall[j])
    pairs = [
        Strength(names[j], names[k], strength(centred([j, k]), alone[j], alone[k]))
        for j, k in itertools.combinations(ranked[:PAIRED], 2)
    ]
    pairs.sort(key=lambda pair: -pair.h)
    return [*(Strength(names[j], None, overall[j]) for j in ranked), *pairs]


def _with_ratios(rows: Predictors, base: int) -> Floats:
    """The rows whose other predictors can be put in proportion to this one."""
    values, name = rows.values[:, base], quoted(rows.names[base])
    if (values < 0).any() or not (values > 0).any():
        fault = "has negative values" if (values < 0).any() else "is never above 0"
        raise FtreeError(f"{name} {fault}, so nothing can be scaled in proportion to it.")
    if lacking := int(np.count_nonzero(~(values > 0))):
        log.warning(
            f"Left out {counted(lacking, 'row')} where {name} is 0 or missing, and gives no proportion."
        )
    return rows.values[values > 0]


def _axis(column: Predictor, values: Floats, size: int) -> Floats:
    """Every level, or observed values at evenly spaced quantiles, so the grid is dense where the data is."""
    if column.levels:
        return np.arange(len(column.levels), dtype=np.float64)
    known = values[~np.isnan(values)]
    if len(known) == 0:
        raise FtreeError(f"{column.name} has no values to vary.")
    distinct = np.unique(known)
    return (
        distinct
        if len(distinct) <= size
        else np.unique(np.quantile(known, np.linspace(0, 1, size), method="nearest"))
    )
