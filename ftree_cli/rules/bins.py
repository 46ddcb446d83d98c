"""Predictors cut into bins at round numbers, so that a search can try every condition from a histogram."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ftree_cli.conditions import Condition, roundest
from ftree_cli.data import Bools, Floats, Ints, Predictor
from ftree_cli.rules.terms import Linear

BIN_SLOTS = 256  # a predictor's bins, and one for its missing values
FEWEST_BINS, MOST_BINS, ROWS_PER_BIN = 48, 240, 16  # the slots that are left take sharp cuts
NUMBER, ORDERED, CATEGORY = range(3)


class Bins(NamedTuple):
    """Bin b of a number holds `knots[b] <= value < knots[b + 1]`. Bin `sizes[p]` holds the missing values."""

    codes: NDArray[np.uint8]  # (predictors, rows)
    sizes: Ints
    kinds: Ints
    # The rest serve linear terms. Values and knots are scaled to the range, and are 0 where missing.
    values: Floats  # (predictors, rows)
    knots: Floats  # (predictors, BIN_SLOTS)
    fill_bins: Ints  # of the value that stands in for a missing one


class Binning(NamedTuple):
    """How one predictor is cut."""

    column: Predictor
    knots: Floats  # of a number or an order: the least value, the cuts, and the greatest value
    level_bins: Ints  # of a category. Past the limit, the rarest levels share a bin

    @classmethod
    def of(cls, column: Predictor, known: Floats) -> Self:
        """`known` has the predictor's values in ascending order."""
        if column.kind == "category":
            counts = np.bincount(known.astype(np.int64), minlength=len(column.levels))
            ranks = np.argsort(np.argsort(-counts, kind="stable"))
            return cls(column, np.zeros(0), np.minimum(ranks, BIN_SLOTS - 2))
        known = known if len(known) else np.zeros(1)
        count = int(np.clip(len(known) // ROWS_PER_BIN, FEWEST_BINS, MOST_BINS))
        marks = np.unique(known)
        if len(marks) > count:
            marks = np.unique(known[np.linspace(0, len(known) - 1, count + 1).round().astype(np.int64)])
        cuts = marks[1:] - 0.5 if column.kind == "ordered" else _round_cuts(marks, column)
        return cls(column, np.r_[known[0], cuts, known[-1]], np.zeros(0, np.int64))

    @property
    def size(self) -> int:
        return len(self.knots) - 1 if len(self.knots) else int(self.level_bins.max(initial=0)) + 1

    def also_cut_at(self, cut: float) -> Self:
        has_room = 0 < len(self.knots) < BIN_SLOTS - 1 and self.knots[0] < cut < self.knots[-1]
        if not has_room or cut in self.knots:
            return self
        return self._replace(knots=np.insert(self.knots, self.knots.searchsorted(cut), cut))

    def codes(self, values: Floats) -> Ints:
        if self.column.kind == "category":
            return np.r_[self.level_bins, self.size][np.nan_to_num(values, nan=-1).astype(np.int64)]
        return np.where(np.isnan(values), self.size, self.knots[1:-1].searchsorted(values, side="right"))

    def condition(self, predictor: int, passes: Bools) -> Condition:
        """The condition that the bins marked in `passes` meet."""
        missing, known = bool(passes[self.size]), np.flatnonzero(passes[: self.size])
        if self.column.kind == "category":
            levels = frozenset(np.flatnonzero(passes[self.level_bins]).tolist())
            return Condition(predictor, levels=levels, missing=missing)
        if not len(known):
            return Condition(predictor, low=np.inf, missing=missing)
        bounds = [-np.inf, *self.knots[1:-1].tolist(), np.inf]
        return Condition(predictor, bounds[known[0]], bounds[known[-1] + 1], missing=missing)


def binned(columns: Floats, binnings: list[Binning], linear_terms: dict[int, Linear]) -> Bins:
    """`columns` is (predictors, rows). Only the predictors with a linear term count as numbers."""
    codes = np.array([each.codes(column) for each, column in zip(binnings, columns, strict=True)], np.uint8)
    sizes = np.array([binning.size for binning in binnings], np.int64)
    kinds = np.array([CATEGORY if each.column.kind == "category" else ORDERED for each in binnings], np.int64)
    values, knots = np.zeros(columns.shape), np.zeros((len(sizes), BIN_SLOTS))
    fill_bins = np.zeros_like(sizes)
    for index, term in linear_terms.items():
        binning = binnings[index]
        unit = binning.knots[-1] / 2 - binning.knots[0] / 2  # in halves, so that no difference overflows
        clipped = np.clip(np.nan_to_num(columns[index], nan=term.fill), term.low, term.high)
        values[index] = (clipped / 2 - term.fill / 2) / unit
        knots[index, : len(binning.knots)] = (binning.knots / 2 - term.fill / 2) / unit
        kinds[index], fill_bins[index] = NUMBER, binning.codes(np.array([term.fill]))[0]
    return Bins(codes, sizes, kinds, values, knots, fill_bins)


def _round_cuts(marks: Floats, column: Predictor) -> Floats:
    """A round number above each mark and at most the next: `roundest`, for many numbers at a time."""
    low, high = marks[:-1], marks[1:]
    if column.kind == "date":
        return np.array([roundest(*pair, column) for pair in zip(low.tolist(), high.tolist(), strict=True)])
    cuts, middle = high.copy(), low / 2 + high / 2
    with np.errstate(all="ignore"):
        exponents = np.floor(np.log10(high - low))
        for exponent, multiple in ((exponents - 1, 5), (exponents, 1), (exponents, 5), (exponents + 1, 1)):
            # Whole powers of ten are exact, so 0.3 comes out as 3 / 10.
            above, below = multiple * 10 ** np.maximum(exponent, 0), 10 ** np.maximum(-exponent, 0)
            rounded = np.floor(middle * below / above + 0.5) * above / below
            cuts = np.where((low < rounded) & (rounded <= high), rounded, cuts)
    return cuts
