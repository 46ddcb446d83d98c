"""Stable partitions of the grower's sorted lists, eight rows at a time and without a branch.

A split sends rows 1, 4 and 6 left. Every list keeps its order on both sides, so the children need no sort:

    by x0    4 2 6 | 0 1 5 3    ->    4 6 1 | 2 0 5 3
    by x1    3 1 0 | 6 5 4 2    ->    1 6 4 | 3 0 5 2

For the list by x0, the rows' sides read 1 0 1 0 1 0 0. As the bits of a number they select the shuffle
(0, 2, 4, ...) that packs the left rows, and their complement selects (1, 3, 5, 6, ...) for the right ones.
"""

import numpy as np

from ftree_cli.data import Ints
from ftree_cli.kernels import kernel, subroutine
from ftree_cli.trees.lanes import LANES, keep_rolled, load, permute, store

_ALL_LEFT = (1 << LANES) - 1
_IS_SET = np.arange(_ALL_LEFT + 1)[:, None] >> np.arange(LANES) & 1
# By a number of LANES bits: the positions of its set bits, followed by the others, and how many are set.
_PACKING = np.argsort(-_IS_SET, axis=1, kind="stable").astype(np.int32).ravel()
_SET_BITS = _IS_SET.sum(axis=1).astype(np.uint8)


@kernel()
def partition(
    sources: Ints, targets: Ints, start: int, middle: int, stop: int, is_left: Ints, spare: Ints
) -> None:
    """Write each list's stretch from `start` to `stop` with its left rows first. They end at `middle`.

    `targets` may be `sources`. All lists, and `spare`, are followed by LANES more row numbers.
    """
    for index in range(len(sources)):
        source, target = sources[index], targets[index]
        following = load(target, stop)  # whole vectors spill over the end
        lefts, rights = start, 0
        coming = _sides(source, np.uint64(start), is_left)
        for k in range(start, stop, LANES):
            rows, sides = load(source, k), coming
            coming = _sides(source, np.uint64(min(k + LANES, stop)), is_left)  # ahead, to hide its latency
            store(target, lefts, permute(rows, load(_PACKING, LANES * sides)))
            store(spare, rights, permute(rows, load(_PACKING, LANES * (_ALL_LEFT - sides))))
            count = _SET_BITS[np.uint64(sides)]
            lefts += count
            rights += LANES - count
        for k in range(middle, stop, LANES):
            keep_rolled()
            store(target, k, load(spare, k - middle))
        store(target, stop, following)


@subroutine(inline=True)
def _sides(rows: Ints, first: np.uint64, is_left: Ints) -> int:
    """Bit b tells whether `rows[first + b]` goes left."""
    sides = 0
    for lane in range(LANES):
        sides = 2 * sides + is_left[rows[first + np.uint64(LANES - 1 - lane)]]
    return sides
