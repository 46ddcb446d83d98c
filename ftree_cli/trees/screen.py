"""A first look at a node's squared-error gains in float32, with a bound on what rounding can have done.

Each step of a scan rounds the row, the mean, their difference, the weight, its product with that, and the
running sum S, each by at most one rounding unit of its length. If S is off by e at most, |S|^2 is off by
2 |S| e + e^2, and by a unit per term for its own summation. A gain is |S|^2 times W / (W_left W_right).

Rows are taken four at a time, so that the sums are loaded and stored a quarter as often.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import VECTORISED, from_bits, subroutine, to_bits
from ftree_cli.trees.vectors import aligned_zeros, clear, fetch_ahead, whole_vectors

ROUNDING = 2.0**-24
# Values are scaled to below 2^20, where squared sums cannot overflow. Counting every row as at least this
# long covers what underflows.
SHORTEST = 2.0**-36
# The squares of sums shorter than this can underflow, as they may in a node of very light rows.
SHORTEST_SUM = 2.0**-60
# In longer scans a float32 sum drifts too far to tell neighbouring thresholds apart.
LONGEST_FLOAT32_SUM = 2500

Singles = NDArray[np.float32]


class Screen(NamedTuple):
    rounded: Singles  # the values times `scale`, padded with zeros
    lengths: Floats  # of its rows
    scale: float
    node: Floats  # the current node's weight, and the sum of its lengths
    mean: Singles
    short_sum: Singles
    long_sum: Floats
    lefts: Floats  # the weight on the left after each row

    @classmethod
    def of(cls, values: Floats) -> Self:
        rounded = aligned_zeros(len(values), whole_vectors(values.shape[1]), np.float32)
        largest = max(values.max(initial=0.0), -values.min(initial=0.0))
        scale = 2.0 ** min(20 - int(np.frexp(largest)[1]), 500)
        np.multiply(values, scale, out=rounded[:, : values.shape[1]], casting="same_kind")
        lengths = np.sqrt(np.einsum("ij,ij->i", values, values)) * scale + SHORTEST
        return cls(rounded, lengths, scale, *_scratch(*rounded.shape))

    def with_own_scratch(self) -> Self:
        return type(self)(self.rounded, self.lengths, self.scale, *_scratch(*self.rounded.shape))


def _scratch(rows: int, width: int) -> tuple[Floats, Singles, Singles, Floats, Floats]:
    mean, short_sum = aligned_zeros(2, width, np.float32)
    return np.empty(2), mean, short_sum, aligned_zeros(1, width)[0], np.empty(rows + 3)


@subroutine(math=VECTORISED)
def open_screen(screen: Screen, rows: Ints, weights: Floats) -> tuple[float, float]:
    """Find the node's mean. Return its weight, and an upper bound on its cost."""
    total = screen.long_sum
    clear(total)
    for k in range(0, len(rows), 4):
        (wa, a), (wb, b), (wc, c), (wd, d) = _four_rows(screen.rounded, rows, weights, k)
        for t in range(len(total)):
            total[t] += wa * a[t] + wb * b[t] + wc * c[t] + wd * d[t]
    weight = length = energy = 0.0
    for k in range(len(rows)):
        weight += weights[rows[k]]
        length += weights[rows[k]] * screen.lengths[rows[k]]
        energy += weights[rows[k]] * screen.lengths[rows[k]] ** 2
    for t in range(len(total)):
        screen.mean[t] = total[t] * (1 / weight)
    screen.node[0], screen.node[1] = weight, length
    return weight, energy / screen.scale**2


@subroutine(math=VECTORISED)
def screened_gains(screen: Screen, order: Ints, weights: Floats, gains: Floats) -> float:
    """As `Cost.prefix_gains`."""
    if len(order) > LONGEST_FLOAT32_SUM:
        _squared_sums(screen, order, weights, screen.long_sum, gains)
        unit = ROUNDING**2
    else:
        _squared_sums(screen, order, weights, screen.short_sum, gains)
        unit = ROUNDING
    weight, lefts, unscale = screen.node[0], screen.lefts, 1 / screen.scale**2
    all_squares, best, steepest = 0.0, 0, 0
    for k in range(len(gains)):
        factor = weight / (lefts[k] * (weight - lefts[k]))
        all_squares += gains[k]
        gain = gains[k] * factor
        best, steepest = max(best, to_bits(gain)), max(steepest, to_bits(gain * factor))
        gains[k] = gain * unscale
    # A step rounds the lengths of at most 5 rows and 11 means, the mean's own rounding included.
    drift = 16 * ROUNDING * screen.node[1] + 1.1 * unit * np.sqrt(len(gains) * all_squares) + SHORTEST_SUM
    lightest = min(lefts[0], weight - lefts[len(gains) - 1])  # no factor exceeds 2 over this
    summation = (len(screen.mean) + 2) * unit * from_bits(best)
    return (2 * drift * (np.sqrt(from_bits(steepest)) + drift / lightest) + summation) * unscale


@subroutine(math=VECTORISED)
def _squared_sums(screen: Screen, order: Ints, weights: Floats, running: Any, squares: Floats) -> None:
    """Set `squares[k]` to |S|^2 after row k, in the precision of `running`."""
    mean, last = screen.mean, len(squares) - 1
    clear(running)
    zero, left, lefts = running[0], 0.0, screen.lefts
    for k in range(0, len(squares), 4):
        (wa, a), (wb, b), (wc, c), (wd, d) = _four_rows(screen.rounded, order, weights, k)
        for step in range(k, k + 4):
            left = lefts[step] = left + weights[order[min(step, last)]]
        after_a = after_b = after_c = after_d = zero
        for t in range(len(mean)):
            total = _plus(running[t], wa, a[t], mean[t])
            after_a += total * total
            total = _plus(total, wb, b[t], mean[t])
            after_b += total * total
            total = _plus(total, wc, c[t], mean[t])
            after_c += total * total
            total = running[t] = _plus(total, wd, d[t], mean[t])
            after_d += total * total
        # Past the end these overwrite each other, and the last one to land is the right one.
        squares[min(k + 3, last)], squares[min(k + 2, last)] = after_d, after_c
        squares[min(k + 1, last)], squares[k] = after_b, after_a


@subroutine(math=frozenset({"contract"}), inline=True)
def _plus(total: Any, weight: Any, value: Any, mean: Any) -> Any:
    """Not to be reordered: the bound follows these very steps."""
    return total + weight * (value - mean)


@subroutine(inline=True)
def _four_rows(rounded: Singles, rows: Ints, weights: Floats, k: int) -> Any:
    return (
        _row(rounded, rows, weights, k),
        _row(rounded, rows, weights, k + 1),
        _row(rounded, rows, weights, k + 2),
        _row(rounded, rows, weights, k + 3),
    )


@subroutine(inline=True)
def _row(rounded: Singles, rows: Ints, weights: Floats, k: int) -> tuple[np.float32, Singles]:
    """Row k with its weight, which is 0 past the end."""
    fetch_ahead(rounded, rows, k)
    row = rows[min(k, len(rows) - 1)]
    return np.float32(weights[row] if k < len(rows) else 0.0), rounded[row]
