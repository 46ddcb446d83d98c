"""Chooses a forest's settings by the out-of-bag error of small pilot forests."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.trees.averaging import Averager
from ftree_cli.trees.components import column_means
from ftree_cli.trees.ensemble import Plan, grow_ensemble, on_threads
from ftree_cli.trees.grower import Limits
from ftree_cli.trees.nodes import Forest

MTRY_SHARES = (1 / 6, 1 / 3, 0.6, 1.0)
LEAF_SIZES = (1, 2, 4, 8, 16, 32, 64)
SHRINKS = (0.0, 4.0, 16.0, 64.0)
STRETCH_RANGE = (0.8, 1.25)
# A cheaper or plainer setting is preferred unless its error is higher by more than this share.
INDIFFERENCE = 0.004


class Choice(NamedTuple):
    limits: Limits
    shrink: float = 0.0
    stretch: float = 1.0


@dataclass
class _Pilots:
    plan: Plan
    rows: Floats
    targets: Floats  # centred
    trees: int
    jobs: int

    def __post_init__(self) -> None:
        self._halves: dict[Limits, list[Forest]] = {}
        self._scores: dict[tuple[Limits, float], tuple[float, float]] = {}

    def score(self, limits: Limits, shrink: float = 0.0) -> tuple[float, float]:
        """The error that a large forest would have, and the stretch that goes with it.

        A few trees are noisy, the more so with a small mtry. The product of two independent halves'
        residuals has none of that noise in its mean.
        """
        if (limits, shrink) in self._scores:
            return self._scores[limits, shrink]
        if limits not in self._halves:
            plan = replace(self.plan, limits=limits._replace(screen=self.plan.limits.screen))
            trees = [grown.tree for grown in grow_ensemble(plan, self.trees, on_threads(self.jobs))]
            self._halves[limits] = [Forest.of(trees[::2]), Forest.of(trees[1::2])]
        first, second = (
            Averager(half, self.targets, shrink).predict_out_of_bag(self.rows, self.jobs)
            for half in self._halves[limits]
        )
        is_known = ~np.isnan(self.targets + first + second)
        actual, first, second = self.targets[is_known], first[is_known], second[is_known]

        def error(stretch: float) -> float:
            return float((actual - stretch * first) @ (actual - stretch * second)) / max(len(actual), 1)

        agreement = first @ second
        stretch = actual @ (first + second) / (2 * agreement) if agreement > 0 else 1.0
        stretch = round(float(np.clip(stretch, *STRETCH_RANGE)), 2)
        if not _is_better(error(stretch), error(1.0), 3 * INDIFFERENCE):
            stretch = 1.0
        self._scores[limits, shrink] = error(stretch), stretch
        return error(stretch), stretch


def tune(
    plan: Plan, rows: Floats, targets: Floats, trees: int, *, mtry: bool, leaves: bool, jobs: int
) -> Choice:
    """Choose `mtry`, or what concerns the `leaves`, or both, for a forest of `trees` to predict `targets`.

    Each setting walks from a middling value for as long as the error falls.
    """
    # Few rows need more trees for a steady error, and can afford them.
    pilot_trees = int(np.clip(trees * 80 / plan.rows, max(12, trees // 32), max(12, trees // 4)))
    centred = targets - column_means(targets)
    centred /= np.nanmax(np.abs(centred)) or 1.0
    pilots = _Pilots(replace(plan, seed=plan.seed + 1), rows, centred, pilot_trees, jobs)
    width, limits = len(plan.predictors.columns), plan.limits

    def with_leaves(size: int) -> Limits:
        return limits._replace(min_bucket=size, min_split=2 * size)

    first_size = 1 if plan.rows < 2000 else 4
    if leaves:
        limits = with_leaves(first_size)
    if mtry:
        counts = sorted({max(round(width * share), min(2, width)) for share in MTRY_SHARES})
        candidates = [limits._replace(mtry=count) for count in counts]
        limits = _walk(pilots, candidates, min(1, len(counts) - 1))
    if not leaves:
        return Choice(limits)
    sizes = [size for size in reversed(LEAF_SIZES) if size <= max(plan.rows // 10, 1)]
    limits = _walk(pilots, [with_leaves(size) for size in sizes], sizes.index(first_size))
    shrink = 0.0
    for stronger in SHRINKS[1:]:
        if not _is_better(pilots.score(limits, stronger)[0], pilots.score(limits, shrink)[0]):
            break
        shrink = stronger
    return Choice(limits, shrink, pilots.score(limits, shrink)[1])


def _walk(pilots: _Pilots, candidates: list[Limits], start: int) -> Limits:
    """Step through candidates, which run from cheap to dear, while it pays."""
    errors = {start: pilots.score(candidates[start])[0]}
    at = start
    while at > 0:
        errors[at - 1] = pilots.score(candidates[at - 1])[0]
        if _is_better(min(errors.values()), errors[at - 1]):
            break
        at -= 1
    while start <= at < len(candidates) - 1:
        errors[at + 1] = pilots.score(candidates[at + 1])[0]
        if not _is_better(errors[at + 1], errors[at]):
            break
        at += 1
    return candidates[at]


def _is_better(error: float, than: float, margin: float = INDIFFERENCE) -> bool:
    return error < than - margin * abs(than)
