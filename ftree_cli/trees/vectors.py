"""Small pieces of arithmetic and memory that the trees' kernels share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import VECTORISED, prefetch, subroutine
from ftree_cli.trees.lanes import LANES, SINGLE_LANES

Singles = NDArray[np.float32]
Record = Any  # one element of a structured array

LOOKAHEAD = 8  # rows
# Passes over a whole forest take this many points at a time: few enough for all rows to stay in the cache.
STRIP_WIDTH = 2 * LANES


@subroutine(inline=True)
def minus(value: float, centre: float) -> float:
    """A subtraction that the compiler may not reorder, which would bring a large offset back."""
    return value - centre


@subroutine(inline=True)
def plus(total: float, addend: float) -> float:
    """An addition that keeps its loop scalar, where vectors would have to be gathered value by value."""
    return total + addend


@subroutine(math=VECTORISED)
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for t in range(len(first)):
        total += first[t] * second[t]
    return total


@subroutine(inline=True)
def clear(array: NDArray[Any]) -> None:
    for t in range(len(array)):
        array[t] = 0


@subroutine(math=VECTORISED, inline=True)
def add_scaled(total: Floats, factor: float, addend: NDArray[Any]) -> None:
    for t in range(len(addend)):
        total[t] += factor * addend[t]


@subroutine(inline=True)
def fetch_ahead(values: NDArray[Any], rows: Ints, k: int) -> None:
    """Prefetch the start of a row that comes LOOKAHEAD steps later. The processor then fetches the rest."""
    if k + LOOKAHEAD < len(rows):
        address = np.intp(values.ctypes.data) + rows[k + LOOKAHEAD] * values.strides[0]
        for line in range(8):
            prefetch(address + min(64 * line, values.strides[0] - 1))


@subroutine(inline=True)
def lowest_bit(mask: int) -> int:
    bit = 0
    while not (mask >> bit) & 1:
        bit += 1
    return bit


def whole_lanes(width: int) -> int:
    """A width padded so that loops over it have no remainder."""
    return -(-width // SINGLE_LANES) * SINGLE_LANES


def record(**fields: type) -> Record:
    """Named numbers that a kernel can change, all 0 at first."""
    return np.zeros(1, np.dtype(list(fields.items()), align=True))[0]


def aligned_zeros(rows: int, width: int, dtype: type = np.float64) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = rows * width * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(rows, width)
