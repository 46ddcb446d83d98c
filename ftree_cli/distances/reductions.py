"""One vectorised loop for everything shaped like a matrix product with other operations than + and *.

Each reduction passes over NaN, which marks both gaps and padding.
"""

from typing import NamedTuple

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.kernels import compiled_method, kernel, subroutine

DEPTH = 8  # points reduced in registers between one load and store of a total
WIDTH = 256  # pairs reduced side by side; DEPTH x WIDTH numbers stay in the first-level cache


class SumOfDifferences(NamedTuple):
    start: float = 0.0

    def step(self, total: float, x: float, y: float) -> float:
        difference = abs(x - y)
        return total + (difference if difference > 0 else 0.0)


class SumOfRelativeDifferences(NamedTuple):
    start: float = 0.0

    def step(self, total: float, x: float, y: float) -> float:
        ratio = abs(x - y) / (abs(x) + abs(y))
        return total + (ratio if ratio > 0 else 0.0)


class LargestDifference(NamedTuple):
    start: float = 0.0

    def step(self, total: float, x: float, y: float) -> float:
        difference = abs(x - y)
        return difference if difference > total else total


class LeastSum(NamedTuple):
    """The min-plus product."""

    start: float = np.inf

    def step(self, total: float, x: float, y: float) -> float:
        return x + y if x + y < total else total


Reduction = SumOfDifferences | SumOfRelativeDifferences | LargestDifference | LeastSum
compiled_method("step")


def reduce_pairs(operation: Reduction, left: Floats, right: Floats) -> Floats:
    """Reduce every row of `left` with every row of `right`, point by point."""
    totals = np.full((len(left), len(right)), operation.start)
    slab = np.empty(DEPTH * WIDTH)
    _reduce_pairs(operation, np.ascontiguousarray(left), np.ascontiguousarray(right), slab, totals)
    return totals


@kernel()
def _reduce_pairs(operation: Reduction, left: Floats, right: Floats, slab: Floats, totals: Floats) -> None:
    """Vectors run across pairs, so each pair is reduced in plain order and equal curves give equal bits."""
    for first in range(0, len(right), WIDTH):
        others = right[first : first + WIDTH]
        for point in range(0, left.shape[1], DEPTH):
            for other in range(len(others)):
                values = _eight_from(others[other], point)
                for offset in range(DEPTH):
                    slab[offset * WIDTH + other] = values[offset]
            for row in range(len(left)):
                values = _eight_from(left[row], point)
                running = totals[row, first : first + WIDTH]
                for other in range(len(running)):
                    total = running[other]
                    for offset in range(DEPTH):
                        total = operation.step(total, values[offset], slab[offset * WIDTH + other])
                    running[other] = total


@subroutine(inline=True)
def _eight_from(curve: Floats, point: int) -> tuple[float, ...]:
    """DEPTH values as a tuple, which lives in registers."""
    rest = curve[point:]
    return (
        rest[0],
        _at(rest, 1),
        _at(rest, 2),
        _at(rest, 3),
        _at(rest, 4),
        _at(rest, 5),
        _at(rest, 6),
        _at(rest, 7),
    )


@subroutine(inline=True)
def _at(values: Floats, index: int) -> float:
    return values[index] if index < len(values) else np.nan
