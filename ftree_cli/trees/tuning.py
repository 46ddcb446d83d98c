"""Chooses a forest's settings by the out-of-bag error of small pilot forests."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.trees.averaging import Averager
from ftree_cli.trees.components import column_means
from ftree_cli.trees.ensemble import GrowthSetup, grow_ensemble, on_threads
from ftree_cli.trees.nodes import Forest
from ftree_cli.trees.workspace import Limits

MTRY_SHARES = (1 / 6, 1 / 3, 0.6, 1.0)
LEAF_SIZES = (1, 3, 8, 20, 50)
SHRINKS = (0.0, 8.0, 40.0)
STRETCH_RANGE = (0.8, 1.25)
# A cheaper setting is preferred unless its error is higher by more than this share.
INDIFFERENCE = 0.004
# A setting must beat the current one by this many standard errors, or few rows would choose by luck.
STANDARD_ERRORS = 1.5


class Tuning(NamedTuple):
    """The settings that pilot forests choose."""

    limits: Limits
    shrink: float = 0.0
    stretch: float = 1.0


def tune(
    setup: GrowthSetup, rows: Floats, targets: Floats, trees: int, *, mtry: bool, leaves: bool, jobs: int
) -> Tuning:
    """Choose `mtry`, or what concerns the `leaves`, or both, for a forest of `trees` to predict `targets`."""
    # Few rows need more trees for a steady error, and can afford them.
    pilot_trees = int(np.clip(trees * 80 / setup.rows, max(12, trees // 32), max(12, trees // 4)))
    centred = targets - column_means(targets, setup.weights)
    centred /= np.abs(centred).max() or 1.0
    pilots = _Pilots(replace(setup, seed=setup.seed + 1), rows, centred, pilot_trees, jobs)
    width, choice = len(setup.predictors.columns), Tuning(setup.limits)

    def with_leaves(size: int) -> Tuning:
        return Tuning(choice.limits._replace(min_bucket=size, min_split=2 * size))

    if leaves:
        choice = with_leaves(LEAF_SIZES[(setup.rows >= 2000) + (setup.rows >= 20_000)])
    if mtry:
        counts = sorted({max(round(width * share), min(2, width)) for share in MTRY_SHARES})
        candidates = [Tuning(choice.limits._replace(mtry=count)) for count in counts]
        choice = pilots.choose(candidates, candidates[counts.index(max(round(width / 3), min(2, width)))])
    if leaves:
        sizes = [size for size in reversed(LEAF_SIZES) if size <= max(setup.rows // 10, 1)]
        choice = pilots.choose([with_leaves(size) for size in sizes], choice)
        choice = pilots.choose([choice._replace(shrink=shrink) for shrink in SHRINKS], choice)
        choice = choice._replace(stretch=pilots.errors(choice)[1])
    return choice


@dataclass
class _Pilots:
    setup: GrowthSetup
    rows: Floats
    targets: Floats  # centred
    trees: int
    jobs: int
    _halves: dict[Limits, list[Forest]] = field(default_factory=dict)
    _errors: dict[Tuning, tuple[Floats, float]] = field(default_factory=dict)

    def choose(self, candidates: Sequence[Tuning], current: Tuning) -> Tuning:
        """Candidates run from cheap to costly. Those after `current` are tried while the error falls."""
        base, rises = self.errors(current)[0], {}
        for place, candidate in enumerate(candidates):
            rises[candidate] = self._likely_rise(self.errors(candidate)[0], base)
            if place > candidates.index(current) and rises[candidate] > min(rises.values()):
                break
        return next(choice for choice, rise in rises.items() if rise <= min(rises.values()) + INDIFFERENCE)

    def errors(self, choice: Tuning) -> tuple[Floats, float]:
        """Each row's error under a large forest, and the stretch that goes with it.

        A few trees are noisy, the more so with a small mtry. The product of two independent halves'
        residuals has none of that noise in its mean.
        """
        if choice not in self._errors:
            first, second = (
                Averager(half, self.targets, choice.shrink, self.setup.weights).predict_out_of_bag(
                    self.rows, self.jobs
                )
                for half in self._grow(choice.limits)
            )
            is_known = ~np.isnan(self.targets + first + second)
            actual, first, second = (np.where(is_known, part, 0.0) for part in (self.targets, first, second))
            agreement = self._mean((first * second).sum(axis=1))
            best = (
                self._mean((actual * (first + second)).sum(axis=1)) / (2 * agreement)
                if agreement > 0
                else 1.0
            )
            stretch = round(float(np.clip(best, *STRETCH_RANGE)), 2)
            plain, stretched = (
                ((actual - s * first) * (actual - s * second)).sum(axis=1) for s in (1, stretch)
            )
            pays = self._mean(stretched) < (1 - 3 * INDIFFERENCE) * self._mean(plain)
            self._errors[choice] = (stretched, stretch) if pays else (plain, 1.0)
        return self._errors[choice]

    def _grow(self, limits: Limits) -> list[Forest]:
        if limits not in self._halves:
            grown = grow_ensemble(
                replace(self.setup, limits=limits), range(self.trees), on_threads(self.jobs)
            )
            trees = [result.tree for result in grown]
            self._halves[limits] = [Forest.of(trees[::2]), Forest.of(trees[1::2])]
        return self._halves[limits]

    def _likely_rise(self, errors: Floats, base: Floats) -> float:
        """An upper confidence bound on `errors` minus `base`, as a share of `base`."""
        margin = STANDARD_ERRORS * float(self.setup.sampler.standard_error(errors - base, self.setup.weights))
        return (self._mean(errors - base) + margin) / (self._mean(np.abs(base)) or 1.0)

    def _mean(self, by_row: Floats) -> float:
        return float(np.average(by_row, weights=self.setup.weights))
