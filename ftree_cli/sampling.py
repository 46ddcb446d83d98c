"""Every bootstrap sample, subsample and fold. Rows of one group are drawn and held out together."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Bools, Floats, Ints, Predictors

# Forward validation trains on the earliest rows up to each of these shares, and tests on the next ones.
FORWARD_CUTS = (0.5, 0.65, 0.8)
FORWARD_REACH = 0.2
FEWEST_DATED_ROWS = 20
MOST_FORWARD_ROWS = 2000  # tested in a fold


class Fold(NamedTuple):
    """Row numbers, ascending."""

    training: Ints
    held_out: Ints


@dataclass(frozen=True)
class Sampler:
    groups: Ints  # of each row, counted from 0 without gaps. A row in no group is a group of its own
    group_count: int
    dates: Floats | None = None

    @classmethod
    def of(cls, predictors: Predictors) -> Self:
        if predictors.groups is None:
            return cls(np.arange(len(predictors.values)), len(predictors.values), predictors.dates)
        codes, groups = np.unique(predictors.groups, return_inverse=True)
        return cls(groups, len(codes), predictors.dates)

    @property
    def rows(self) -> int:
        return len(self.groups)

    def take(self, rows: Ints) -> Self:
        codes, groups = np.unique(self.groups[rows], return_inverse=True)
        return type(self)(groups, len(codes), None if self.dates is None else self.dates[rows])

    def bootstrap(self, random: np.random.Generator) -> Ints:
        """How often each row is drawn, when as many groups as there are get drawn with replacement."""
        drawn = random.integers(self.group_count, size=self.group_count)
        return np.bincount(drawn, minlength=self.group_count)[self.groups]

    def subsample(self, share: float, random: np.random.Generator) -> Bools:
        """Which rows are in a share of the groups, drawn without replacement."""
        return (random.permutation(self.group_count) < share * self.group_count)[self.groups]

    def folds(self, count: int, random: np.random.Generator, strata: Ints | None = None) -> list[Fold]:
        """Hold out each row once. Fewer groups than `count` give fewer folds, and one group gives none.

        Each fold gets its share of every stratum. A group counts in its rarest one.
        """
        count = min(count, self.group_count)
        order = random.permutation(self.group_count)
        sizes = np.bincount(self.groups)
        order = order[np.argsort(-np.log2(sizes[order]).astype(int), kind="stable")]  # large groups part ways
        if strata is not None:
            rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))[strata]
            rarest = np.full(self.group_count, rarity.max())
            np.minimum.at(rarest, self.groups, rarity)
            order = order[np.argsort(rarest[order], kind="stable")]
        numbers = np.empty(self.group_count, np.int64)
        numbers[order] = np.arange(self.group_count) % count
        by_row = numbers[self.groups]
        return [
            Fold(np.flatnonzero(by_row != number), np.flatnonzero(by_row == number))
            for number in range(count if count > 1 else 0)
        ]

    def forward_folds(self) -> list[Fold]:
        """Train on the earliest rows and hold out the next. Rows of one date stay on one side."""
        if self.dates is None or np.count_nonzero(~np.isnan(self.dates)) < FEWEST_DATED_ROWS:
            return []
        dates, ordered = self.dates, np.sort(self.dates[~np.isnan(self.dates)])
        starts = np.flatnonzero(np.diff(ordered) > 0) + 1  # where a new date begins
        starts = starts[starts >= FEWEST_DATED_ROWS // 2]
        if not len(starts):
            return []
        folds = []
        for cut in sorted({starts[np.abs(starts - share * len(ordered)).argmin()] for share in FORWARD_CUTS}):
            last = ordered[min(cut + math.ceil(FORWARD_REACH * len(ordered)), len(ordered)) - 1]
            training = np.flatnonzero(dates < ordered[cut])
            later = np.flatnonzero((dates >= ordered[cut]) & (dates <= last))
            # A group that straddles the cut would flatter the error. Where most do, as countries followed
            # over the years, later rows of known groups are what gets forecast.
            unseen = later[~np.isin(self.groups[later], self.groups[training])]
            tested = unseen if 2 * len(unseen) >= len(later) else later
            folds.append(
                Fold(training, np.sort(np.random.default_rng(cut).permutation(tested)[:MOST_FORWARD_ROWS]))
            )
        return folds

    def standard_error(self, values: Floats, weights: Floats | None = None) -> Floats:
        """Of the weighted mean over the last axis, which has a value per row. Groups count as independent."""
        shares = np.full(self.rows, 1 / self.rows) if weights is None else weights / weights.sum()
        deviations = (values - (values @ shares)[..., None]) * shares
        unit = np.abs(deviations).max() or 1.0  # keeps the squares finite
        by_group = np.apply_along_axis(lambda row: np.bincount(self.groups, row), -1, deviations / unit)
        return unit * np.sqrt((by_group**2).sum(axis=-1) * self.group_count / max(self.group_count - 1, 1))


def enough_folds(folds: list[Fold], rows: float) -> list[Fold]:
    """The first folds that together hold out this many rows. A large table needs only some of its folds."""
    held_out = np.cumsum([len(fold.held_out) for fold in folds])
    return folds[: int(np.searchsorted(held_out, rows)) + 1]
