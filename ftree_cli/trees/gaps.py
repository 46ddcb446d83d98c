"""The sum of squared residuals of curves with gaps: each point counts the curves observed there."""

from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import VECTORISED, subroutine
from ftree_cli.trees.cost import MOST_ENUMERATED_LEVELS
from ftree_cli.trees.vectors import add_scaled, aligned_zeros, clear, fetch_ahead, lowest_bit, minus


class GappyCost(NamedTuple):
    values: Floats  # NaN where unobserved
    anchor: Floats  # at each point of the current node: the first observed value,
    offset: Floats  # the mean's offset from it,
    observed: Floats  # and the weight observed
    totals: Floats  # residual sums: the left side's, then each group's
    counts: Floats  # the weight behind each of those

    @classmethod
    def of(cls, values: Floats) -> Self:
        width = values.shape[1]
        anchor, offset, observed = (aligned_zeros(1, width)[0] for _ in range(3))
        totals, counts = (aligned_zeros(MOST_ENUMERATED_LEVELS, width) for _ in range(2))
        return cls(values, anchor, offset, observed, totals, counts)

    def with_own_scratch(self) -> Self:
        return self.of(self.values)

    def open_node(self, rows: Ints, weights: Floats, exact: bool) -> float:
        anchor, offset, observed = self.anchor, self.offset, self.observed
        for t in range(len(anchor)):
            anchor[t], offset[t], observed[t] = np.nan, 0.0, 0.0
        for k in range(len(rows)):
            fetch_ahead(self.values, rows, k)
            row_weight, curve = weights[rows[k]], self.values[rows[k]]
            for t in range(len(curve)):
                value = curve[t]
                anchor[t] = first = value if anchor[t] != anchor[t] else anchor[t]
                offset[t] += row_weight * minus(value, first) if value == value else 0.0
                observed[t] += row_weight if value == value else 0.0
        for t in range(len(anchor)):
            offset[t] /= observed[t] if observed[t] > 0 else 1.0
        cost = 0.0
        for k in range(len(rows)):
            curve, square = self.values[rows[k]], 0.0
            for t in range(len(curve)):
                residual = minus(minus(curve[t], anchor[t]), offset[t])
                square += residual * residual if residual == residual else 0.0
            cost += weights[rows[k]] * square
        return cost

    def prefix_gains(self, order: Ints, weights: Floats, exact: bool, gains: Floats) -> float:
        total, count = self.totals[0], self.counts[0]
        clear(total)
        clear(count)
        for k in range(len(gains)):
            fetch_ahead(self.values, order, k)
            _add_residual(self, order[k], weights[order[k]], total, count)
            gains[k] = _gain(total, count, self.observed)
        return 0.0

    def subset_gains(self, order: Ints, bounds: Ints, weights: Floats, gains: Floats) -> None:
        totals, counts = self.totals, self.counts
        for slot in range(len(bounds) - 1):
            clear(totals[slot])
            clear(counts[slot])
        for group in range(len(bounds) - 2):
            for k in range(bounds[group], bounds[group + 1]):
                _add_residual(self, order[k], weights[order[k]], totals[group + 1], counts[group + 1])
        # In Gray code order, each subset differs from the one before by a single group.
        for step in range(1, len(gains)):
            mask, group = step ^ (step >> 1), lowest_bit(step)
            sign = 1.0 if (mask >> group) & 1 else -1.0
            add_scaled(totals[0], sign, totals[group + 1])
            add_scaled(counts[0], sign, counts[group + 1])
            gains[mask] = _gain(totals[0], counts[0], self.observed)


@subroutine(math=VECTORISED, inline=True)
def _add_residual(cost: GappyCost, row: int, row_weight: float, total: Floats, count: Floats) -> None:
    curve = cost.values[row]
    for t in range(len(curve)):
        residual = minus(minus(curve[t], cost.anchor[t]), cost.offset[t])
        total[t] += row_weight * residual if residual == residual else 0.0
        count[t] += row_weight if residual == residual else 0.0


@subroutine(math=VECTORISED, inline=True)
def _gain(total: Floats, count: Floats, observed: Floats) -> float:
    gain = 0.0
    for t in range(len(total)):
        both_sides = count[t] * (observed[t] - count[t])
        share = observed[t] / both_sides
        gain += total[t] * total[t] * share if both_sides > 0 else 0.0
    return gain
