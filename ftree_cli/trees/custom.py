"""A cost that the user wrote in Python. The grower runs uncompiled around it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.errors import FtreeError
from ftree_cli.trees.cost import Search

CostFunction = Callable[[Floats], float]


@dataclass
class CustomCost:
    function: CostFunction
    responses: Sequence[Floats]
    scales: Sequence[float]
    min_bucket: int = 1  # the function is never shown a side smaller than this
    node_cost: float = 0.0

    @classmethod
    def of(cls, function: CostFunction, responses: Sequence[Floats]) -> Self:
        roots = [abs(_call(function, values.copy())) or 1.0 for values in responses]
        return cls(function, responses, [1 / root for root in roots] if len(roots) > 1 else [1.0])

    def with_own_scratch(self) -> Self:
        return replace(self)

    def open_node(self, rows: Ints, weights: Floats, precision: int) -> float:
        self.node_cost = self._cost(rows, weights)
        return self.node_cost

    def prefix_gains(self, order: Ints, search: Search, gains: Floats) -> tuple[float, float]:
        gains[:] = [self._gain(order[: k + 1], order[k + 1 :], search.weights) for k in range(len(gains))]
        return 0.0, 0.0

    def is_clear_winner(self, cut: int, search: Search, gains: Floats) -> bool:
        return False  # never asked, as nothing is omitted

    def subset_gains(self, order: Ints, bounds: Ints, weights: Floats, gains: Floats) -> None:
        levels = np.repeat(np.arange(len(bounds) - 1), np.diff(bounds))
        for mask in range(1, len(gains)):
            is_left = (mask >> levels) & 1 == 1
            gains[mask] = self._gain(order[is_left], order[~is_left], weights)

    def _gain(self, left: Ints, right: Ints, weights: Floats) -> float:
        if min(len(left), len(right)) < self.min_bucket:
            return -math.inf
        return self.node_cost - self._cost(left, weights) - self._cost(right, weights)

    def _cost(self, rows: Ints, weights: Floats) -> float:
        rows = np.sort(rows)  # equal sets give equal bits, so that ties stay ties
        # `build_cost` refuses rows with weights of their own, so these are counts of draws.
        draws = np.repeat(rows, weights[rows].astype(int))
        pairs = zip(self.scales, self.responses, strict=True)
        return sum(scale * _call(self.function, values[draws]) for scale, values in pairs)


def _call(function: CostFunction, curves: Floats) -> float:
    try:
        cost = float(function(curves))
    except Exception as error:
        raise FtreeError(f"The custom cost failed on {len(curves)} curves: {error!r}") from error
    if not math.isfinite(cost):
        raise FtreeError(f"The custom cost gave {cost} for {len(curves)} curves; it must be finite.")
    return cost
