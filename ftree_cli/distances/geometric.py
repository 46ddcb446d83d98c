"""Metrics that may match a point with one at another t. Each pair is compared on the points it shares."""

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.distances.tiles import Comparison, Measure
from ftree_cli.kernels import VECTORISED_NO_NAN, from_bits, kernel, subroutine, to_bits

LANES = 64  # pairs that are warped side by side


def hausdorff(curves: Comparison) -> Measure:
    return _between_point_sets(curves, averaged=False)


def modified_hausdorff(curves: Comparison) -> Measure:
    return _between_point_sets(curves, averaged=True)


def frechet(curves: Comparison) -> Measure:
    curves, times = _without_units(curves)
    squares = _warped(curves, times, summed=False)
    return lambda rows, columns: np.sqrt(squares(rows, columns))


def dtw(curves: Comparison) -> Measure:
    curves, unit = curves.safe_to_square()
    squares, overlap = _warped(curves, curves.grid.points, summed=True), curves.overlap()
    return lambda rows, columns: np.sqrt(squares(rows, columns) / overlap(rows, columns)) * unit


def _without_units(curves: Comparison) -> tuple[Comparison, Floats]:
    """Values in standard deviations of all reference values, and t in standard deviations of the grid."""
    curves, unit = curves.safe_to_square()
    centre = np.nanmedian(curves.right)
    spread = np.nanstd(curves.right - centre) or 1 / unit
    times = curves.grid.points - curves.grid.points[0]
    return curves.transformed(lambda values: (values - centre) / spread), times / (times.std() or 1)


@subroutine()
def _copy_shared(x: Floats, y: Floats, times: Floats, shared: Floats) -> int:
    """Fill the three rows of `shared` with x, y and t where both curves are observed. Returns how many."""
    count = 0
    for point in range(len(times)):
        if not np.isnan(x[point] - y[point]):
            shared[0, count], shared[1, count], shared[2, count] = x[point], y[point], times[point]
            count += 1
    return count


def _between_point_sets(curves: Comparison, averaged: bool) -> Measure:
    curves, times = _without_units(curves)
    least_step = np.diff(times).min(initial=np.inf)

    def measure(rows: slice, columns: slice) -> Floats:
        left, right = curves.left[rows], curves.right[columns]
        tile = np.full((len(left), len(right)), np.nan)
        _hausdorff_pairs(left, right, times, least_step, averaged, np.empty((3, len(times))), tile)
        return tile

    return measure


@kernel()
def _hausdorff_pairs(
    left: Floats,
    right: Floats,
    times: Floats,
    least_step: float,
    averaged: bool,
    shared: Floats,
    tile: Floats,
) -> None:
    for row in range(len(left)):
        for column in range(len(right)):
            count = _copy_shared(left[row], right[column], times, shared)
            if count:
                x, y, t = shared[0, :count], shared[1, :count], shared[2, :count]
                tile[row, column] = max(
                    _directed(x, y, t, least_step, averaged), _directed(y, x, t, least_step, averaged)
                )


@subroutine(math=VECTORISED_NO_NAN)
def _directed(x: Floats, y: Floats, t: Floats, least_step: float, averaged: bool) -> float:
    """The largest or the mean distance from a point of x to the nearest point of y."""
    total = largest = 0.0
    for point in range(len(t)):
        # The point of y at the same t bounds the distance, and so how far along t the nearest can lie.
        bound = abs(x[point] - y[point])
        if averaged or bound > largest:
            reach = int(min(bound / least_step, len(t)))
            start, stop = max(point - reach, 0), point + reach + 1
            values, times = y[start:stop], t[start:stop]
            least = to_bits(bound**2)
            for other in range(len(times)):
                square = (values[other] - x[point]) ** 2 + (times[other] - t[point]) ** 2
                least = min(least, to_bits(square))
            nearest = np.sqrt(from_bits(least))
            total += nearest
            largest = max(largest, nearest)
    return total / len(t) if averaged else largest


def _warped(curves: Comparison, times: Floats, summed: bool) -> Measure:
    """The cheapest warping's sum of squared differences in value, or its largest square in the plane."""
    points = len(times)
    window = points if curves.window is None else min(curves.window, points)

    def measure(rows: slice, columns: slice) -> Floats:
        left, right = curves.left[rows], curves.right[columns]
        costs = np.full(len(left) * len(right), np.nan)
        shared, counts = np.zeros((3, points, LANES)), np.empty(LANES, np.int64)
        table, diagonal = np.empty((points + 1, LANES)), np.empty(LANES)
        for first in range(0, len(costs), LANES):
            batch = costs[first : first + LANES]
            _gather_pairs(left, right, times, first, shared, counts[: len(batch)])
            _warp_pairs(shared, counts[: len(batch)], window, summed, table, diagonal, batch)
        return costs.reshape(len(left), len(right))

    return measure


@kernel()
def _gather_pairs(
    left: Floats, right: Floats, times: Floats, first: int, shared: Floats, counts: Ints
) -> None:
    for lane in range(len(counts)):
        row, column = divmod(first + lane, len(right))
        counts[lane] = _copy_shared(left[row], right[column], times, shared[:, :, lane])


@kernel(math=VECTORISED_NO_NAN)
def _warp_pairs(
    shared: Floats, counts: Ints, window: int, summed: bool, table: Floats, diagonal: Floats, costs: Floats
) -> None:
    """The usual dynamic programme, with a pair in each lane and one row of the table kept.

    After step i, table[j + 1] is the cost of the best path from (0, 0) to (i, j). A pair with fewer points
    than its neighbours is read off at its own corner, and what its lane computes later is ignored.
    """
    lanes, longest = len(counts), 0
    for lane in range(lanes):
        longest = max(longest, counts[lane])
    table[:] = np.inf
    table[0] = 0.0
    for i in range(longest):
        start = max(i - window, 0)
        for lane in range(lanes):
            diagonal[lane], table[start, lane] = table[start, lane], np.inf
        x, x_time = shared[0, i], shared[2, i]
        for j in range(start, min(i + window + 1, longest)):
            y, y_time, before, here = shared[1, j], shared[2, j], table[j], table[j + 1]
            if summed:
                for lane in range(lanes):
                    reached = _best_entry(before, here, diagonal, lane)
                    here[lane] = reached + (x[lane] - y[lane]) ** 2
            else:
                for lane in range(lanes):
                    reached = _best_entry(before, here, diagonal, lane)
                    here[lane] = max(reached, (x[lane] - y[lane]) ** 2 + (x_time[lane] - y_time[lane]) ** 2)
        for lane in range(lanes):
            if counts[lane] == i + 1:
                costs[lane] = table[i + 1, lane]


@subroutine(math=VECTORISED_NO_NAN, inline=True)
def _best_entry(before: Floats, above: Floats, diagonal: Floats, lane: int) -> float:
    """The cheapest of a cell's three predecessors. The one above is the next cell's diagonal."""
    best = min(before[lane], above[lane], diagonal[lane])
    diagonal[lane] = above[lane]
    return best
