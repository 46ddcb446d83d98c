"""Sums of weighted curves in float32, four curves and SINGLE_LANES points at a time."""

from typing import Any, NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import VECTORISED, subroutine
from ftree_cli.trees.lanes import (
    LANES,
    SINGLE_LANES,
    add,
    add_product,
    broadcast,
    keep_rolled,
    load,
    multiply,
    store,
    store_totals,
    subtract,
    widen,
)
from ftree_cli.trees.vectors import Record, Singles, aligned_zeros, clear, record

# A float32 sum drifts, so after this many rows it starts again from a float64 one.
LONGEST_SINGLE_SUM = 128
# The float64 sums are made of float32 sums of this many rows.
PARTIAL_SUM_ROWS = 32


class SingleSums(NamedTuple):
    curves: Singles  # (rows, points), padded with zeros to whole lanes
    mean: Singles  # of the current node
    running: Singles  # S, during a scan
    partial: Singles  # zero between uses
    total: Floats
    rest: Floats  # for `find_mean`
    state: Record  # `has_mean` is false until the current node's mean is found

    @classmethod
    def of(cls, curves: Singles) -> Self:
        mean, running, partial = aligned_zeros(3, curves.shape[1], np.float32)
        total, rest = aligned_zeros(2, curves.shape[1])
        return cls(curves, mean, running, partial, total, rest, record(has_mean=bool))


@subroutine(math=VECTORISED)
def find_mean(sums: SingleSums, rows: Ints, weights: Floats, weight: float, leading: int) -> float:
    """Set the mean of a node whose `rows` have this `weight` in all, and return its squared length.

    The sum of the `leading` rows is left in `sums.total`.
    """
    clear(sums.total)
    _add_rows(sums, rows[leading:], weights)
    for t in range(len(sums.mean)):
        sums.rest[t], sums.total[t] = sums.total[t], 0.0
    _add_rows(sums, rows[:leading], weights)
    square = 0.0
    for t in range(len(sums.mean)):
        sums.mean[t] = mean = (sums.total[t] + sums.rest[t]) * (1 / weight)
        square += mean * mean
    sums.state["has_mean"] = True
    return square


@subroutine(math=VECTORISED)
def squared_sums(
    sums: SingleSums, order: Ints, weights: Floats, lefts: Floats, start: int, stop: int, squares: Singles
) -> None:
    """For k from `start` to `stop`, set `squares[k]` to |S|^2, S being the residuals' sum up to `order[k]`.

    `lefts[k]` is the weight of the first k rows. A node's first scan gets the sum before `start` as it finds
    the mean. A later one adds up the shorter side, since the residuals of all rows add up to 0.
    """
    mean, running, total = sums.mean, sums.running, sums.total
    added, is_backward = 0, False
    if sums.state["has_mean"]:
        clear(total)
        is_backward = 2 * start > len(order) and stop - start <= LONGEST_SINGLE_SUM
    else:
        find_mean(sums, order, weights, lefts[len(order)], start)
        added = start
    sign = -1.0 if is_backward else 1.0
    for first in range(start, stop, LONGEST_SINGLE_SUM):
        _add_rows(sums, order[first:] if is_backward else order[added:first], weights)
        weight, added = lefts[len(order)] - lefts[first] if is_backward else lefts[first], first
        for t in range(len(mean)):
            running[t] = sign * (total[t] - weight * mean[t])
        _scan(sums, order[first : min(first + LONGEST_SINGLE_SUM, stop)], weights, squares[first:])


@subroutine()
def _add_rows(sums: SingleSums, rows: Ints, weights: Floats) -> None:
    """Add the weighted rows to `sums.total`."""
    total, partial, zero = sums.total, sums.partial, broadcast(np.float32(0))
    for k in range(0, len(rows), 4):
        (wa, a), (wb, b), (wc, c), (wd, d) = _four_rows(sums.curves, rows, weights, k)
        for t in range(0, len(total), SINGLE_LANES):
            keep_rolled()
            four = add_product(multiply(wa, load(a, t)), wb, load(b, t))
            four = add_product(add_product(four, wc, load(c, t)), wd, load(d, t))
            store(partial, t, add(load(partial, t), four))
        if k + 4 >= len(rows) or (k + 4) % PARTIAL_SUM_ROWS == 0:
            for t in range(0, len(total), SINGLE_LANES):
                keep_rolled()
                low, high = widen(load(partial, t))
                store(total, t, add(load(total, t), low))
                store(total, t + LANES, add(load(total, t + LANES), high))
                store(partial, t, zero)


@subroutine(inline=True)
def _scan(sums: SingleSums, rows: Ints, weights: Floats, squares: Singles) -> None:
    """Add the rows' residuals to `sums.running`. Up to three places after the last square are overwritten."""
    means, running = sums.mean, sums.running
    for k in range(0, len(rows), 4):
        (wa, a), (wb, b), (wc, c), (wd, d) = _four_rows(sums.curves, rows, weights, k)
        after_a = after_b = after_c = after_d = broadcast(np.float32(0))
        for t in range(0, len(means), SINGLE_LANES):
            keep_rolled()
            mean = load(means, t)
            total = add_product(load(running, t), wa, subtract(load(a, t), mean))
            after_a = add_product(after_a, total, total)
            total = add_product(total, wb, subtract(load(b, t), mean))
            after_b = add_product(after_b, total, total)
            total = add_product(total, wc, subtract(load(c, t), mean))
            after_c = add_product(after_c, total, total)
            total = add_product(total, wd, subtract(load(d, t), mean))
            after_d = add_product(after_d, total, total)
            store(running, t, total)
        store_totals(squares, k, after_a, after_b, after_c, after_d)


@subroutine(inline=True)
def _four_rows(curves: Singles, rows: Ints, weights: Floats, k: int) -> Any:
    """The weight, in every lane, and the curve of each row from `k` on. Those past the end weigh 0."""
    first = np.uint64(k)
    a = b = c = d = rows[first]
    wa, wb, wc, wd = weights[a], 0.0, 0.0, 0.0
    if k + 1 < len(rows):
        b = rows[first + np.uint64(1)]
        wb = weights[b]
        if k + 2 < len(rows):
            c = rows[first + np.uint64(2)]
            wc = weights[c]
            if k + 3 < len(rows):
                d = rows[first + np.uint64(3)]
                wd = weights[d]
    return (
        (broadcast(np.float32(wa)), curves[a]),
        (broadcast(np.float32(wb)), curves[b]),
        (broadcast(np.float32(wc)), curves[c]),
        (broadcast(np.float32(wd)), curves[d]),
    )
