"""Metrics that may match a point with one at another t. Each curve takes part with all its own points."""

from typing import NamedTuple

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.distances.tiles import Comparison, Measure
from ftree_cli.kernels import VECTORISED_NO_NAN, from_bits, kernel, subroutine, to_bits

PAIRS = 64  # warped side by side, each in a vector lane
START, STOP = range(2)  # of a band


class Packed(NamedTuple):
    """Curves with their observed points moved to the front of each row."""

    values: Floats
    times: Floats
    points: Ints  # of the grid
    lengths: Ints

    def take(self, rows: slice) -> Packed:
        return Packed(self.values[rows], self.times[rows], self.points[rows], self.lengths[rows])


class Interleaved(NamedTuple):
    """One curve of each pair in a batch."""

    values: Floats  # (points, PAIRS)
    times: Floats
    lengths: Ints  # (PAIRS,)


def hausdorff(curves: Comparison) -> Measure:
    return _between_point_sets(curves, averaged=False)


def modified_hausdorff(curves: Comparison) -> Measure:
    return _between_point_sets(curves, averaged=True)


def frechet(curves: Comparison) -> Measure:
    curves, times = _without_units(curves)
    squares = _warped(curves, times, summed=False)
    return lambda rows, columns: np.sqrt(squares(rows, columns))


def dtw(curves: Comparison) -> Measure:
    """The sum is scaled up to the grid from the longer curve's length, the fewest terms a path can have."""
    curves, unit = curves.safe_to_square()
    squares = _warped(curves, curves.grid.points, summed=True)
    left, right = curves.both(lambda values: np.isfinite(values).mean(axis=1))
    return lambda rows, columns: (
        np.sqrt(squares(rows, columns) / np.maximum(left[rows, None], right[columns])) * unit
    )


def _without_units(curves: Comparison) -> tuple[Comparison, Floats]:
    """Values in standard deviations of all reference values, and t in standard deviations of the grid."""
    curves, unit = curves.safe_to_square()
    centre = np.nanmedian(curves.right)
    spread = np.nanstd(curves.right - centre) or 1 / unit
    times = curves.grid.points - curves.grid.points[0]
    return curves.transformed(lambda values: (values - centre) / spread), times / (times.std() or 1)


def _packed(curves: Comparison, times: Floats) -> tuple[Packed, Packed]:
    def pack(values: Floats) -> Packed:
        is_gap = np.isnan(values)
        points = np.argsort(is_gap, axis=1, kind="stable")
        observed = np.take_along_axis(np.where(is_gap, 0.0, values), points, axis=1)
        return Packed(observed, times[points], points, len(times) - is_gap.sum(axis=1))

    return curves.both(pack)


def _between_point_sets(curves: Comparison, averaged: bool) -> Measure:
    curves, times = _without_units(curves)
    left, right = _packed(curves, times)
    least_step = np.diff(times).min(initial=np.inf)

    def measure(rows: slice, columns: slice) -> Floats:
        tile = np.full((len(left.lengths[rows]), len(right.lengths[columns])), np.nan)
        _hausdorff_pairs(left.take(rows), right.take(columns), least_step, averaged, tile)
        return tile

    return measure


@kernel()
def _hausdorff_pairs(left: Packed, right: Packed, least_step: float, averaged: bool, tile: Floats) -> None:
    for row, x_length in enumerate(left.lengths):
        x, x_times = left.values[row, :x_length], left.times[row, :x_length]
        for column, y_length in enumerate(right.lengths):
            y, y_times = right.values[column, :y_length], right.times[column, :y_length]
            if x_length and y_length:
                tile[row, column] = max(
                    _directed(x, x_times, y, y_times, least_step, averaged),
                    _directed(y, y_times, x, x_times, least_step, averaged),
                )


@subroutine(math=VECTORISED_NO_NAN)
def _directed(
    x: Floats, x_times: Floats, y: Floats, y_times: Floats, least_step: float, averaged: bool
) -> float:
    """The largest or the mean distance from a point of x to the nearest point of y."""
    total, largest_square, beside = 0.0, 0.0, 0
    for point in range(len(x)):
        value, time = x[point], x_times[point]
        while y_times[beside] < time and beside < len(y) - 1:
            beside += 1
        # The point of y at this t, or the next, bounds the distance, and so how far off the nearest can lie.
        bound = (y[beside] - value) ** 2 + (y_times[beside] - time) ** 2
        if averaged or bound > largest_square:
            reach = int(min(np.sqrt(bound) / least_step, len(y)))
            start, stop = max(beside - reach - (y_times[beside] > time), 0), beside + reach + 1
            values, times = y[start:stop], y_times[start:stop]
            least = to_bits(bound)
            for other in range(len(times)):
                least = min(least, to_bits((values[other] - value) ** 2 + (times[other] - time) ** 2))
            total += np.sqrt(from_bits(least))
            largest_square = max(largest_square, from_bits(least))
    return total / len(x) if averaged else np.sqrt(largest_square)


def _warped(curves: Comparison, times: Floats, summed: bool) -> Measure:
    """The cheapest warping's sum of squared differences in value, or its largest square in the plane."""
    points, (all_left, all_right) = len(times), _packed(curves, times)
    window = points if curves.window is None else min(curves.window, points)
    bands_differ = window < points and curves.has_gaps
    common_band = np.add.outer(np.arange(points), [[-window], [window + 1]]).clip(0, points)

    def measure(rows: slice, columns: slice) -> Floats:
        left, right = all_left.take(rows), all_right.take(columns)
        costs = np.full(len(left.lengths) * len(right.lengths), np.nan)
        x, y = (
            Interleaved(lane_values, lane_times, np.zeros(PAIRS, np.int64))
            for lane_values, lane_times in np.zeros((2, 2, points, PAIRS))
        )
        bands = np.zeros((points, 2, PAIRS), np.int64) if bands_differ else common_band
        table, diagonal = np.empty((points + 1, PAIRS)), np.empty(PAIRS)
        pair_rows, pair_columns = np.divmod(np.arange(len(costs)), len(right.lengths))
        for first in range(0, len(costs), PAIRS):
            batch = slice(first, first + PAIRS)
            _gather(left, pair_rows[batch], x)
            _gather(right, pair_columns[batch], y)
            if bands_differ:
                _find_bands(left, pair_rows[batch], right, pair_columns[batch], window, bands)
            _warp_pairs(x, y, bands, summed, table, diagonal, costs[batch])
        return costs.reshape(len(left.lengths), len(right.lengths))

    return measure


@kernel()
def _gather(curves: Packed, rows: Ints, lanes: Interleaved) -> None:
    for lane, row in enumerate(rows):
        lanes.lengths[lane] = curves.lengths[row]
    for point in range(len(lanes.values)):
        values, times = lanes.values[point], lanes.times[point]
        for lane in range(len(rows)):
            row = np.uintp(rows[lane])  # unsigned, so that no check for a negative index is compiled
            values[lane], times[lane] = curves.values[row, point], curves.times[row, point]


@kernel()
def _find_bands(left: Packed, rows: Ints, right: Packed, columns: Ints, window: int, bands: Ints) -> None:
    """bands[i, :, lane] is the range of the right curve's points that point i of the left one may match."""
    for lane in range(len(rows)):
        x = left.points[rows[lane], : left.lengths[rows[lane]]]
        y = right.points[columns[lane], : right.lengths[columns[lane]]]
        start = stop = 0
        for i in range(len(x)):
            while start < len(y) and not _may_match(x, i, y, start, window):
                start += 1
            stop = max(start, stop)
            while stop < len(y) and _may_match(x, i, y, stop, window):
                stop += 1
            bands[i, START, lane], bands[i, STOP, lane] = start, stop


@subroutine(inline=True)
def _may_match(x: Ints, i: int, y: Ints, j: int, window: int) -> bool:
    """Matches with the nearest point never cross and leave no point out, so they alone make a path."""
    return abs(x[i] - y[j]) <= window or _is_nearest(y, j, x[i]) or _is_nearest(x, i, y[j])


@subroutine(inline=True)
def _is_nearest(points: Ints, index: int, target: int) -> bool:
    before, after = points[max(index - 1, 0)], points[min(index + 1, len(points) - 1)]
    return abs(points[index] - target) <= min(abs(before - target), abs(after - target))


@kernel(math=VECTORISED_NO_NAN)
def _warp_pairs(
    left: Interleaved,
    right: Interleaved,
    bands: Ints,
    summed: bool,
    table: Floats,
    diagonal: Floats,
    costs: Floats,
) -> None:
    """The usual dynamic programme, with a pair in each lane and one row of the table kept.

    After step i, table[j + 1] is the cost of the best path from (0, 0) to (i, j). A pair with fewer points
    than its neighbours is read off at its own corner, and what its lane computes beyond is ignored.
    `bands` has a column for each lane, or one for them all. Summing squares for x = 1 3 and y = 1 2 4:

        j                  0    1    2
        after i = 0        0    1    10    only steps along y lead here
        after i = 1        4    1    2     (x[i] - y[j])^2, plus the least of left, above and diagonal
    """
    lanes, bands_differ = len(costs), bands.shape[2] > 1
    x_longest = y_longest = stop = 0
    for lane in range(lanes):
        x_longest, y_longest = max(x_longest, left.lengths[lane]), max(y_longest, right.lengths[lane])
    table[:] = np.inf
    table[0] = 0.0
    for i in range(x_longest):
        starts, stops = bands[i, START], bands[i, STOP]
        start = y_longest
        for lane in range(lanes if bands_differ else 1):
            if i < left.lengths[lane] or not bands_differ:
                start, stop = min(start, starts[lane]), max(stop, stops[lane])
        for lane in range(lanes):
            diagonal[lane], table[start, lane] = table[start, lane], np.inf
        x, x_time = left.values[i], left.times[i]
        for j in range(start, min(stop, y_longest)):
            y, y_time, before, here = right.values[j], right.times[j], table[j], table[j + 1]
            if summed:
                for lane in range(lanes):
                    reached = _best_entry(before, here, diagonal, lane)
                    here[lane] = reached + (x[lane] - y[lane]) ** 2
            else:
                for lane in range(lanes):
                    reached = _best_entry(before, here, diagonal, lane)
                    here[lane] = max(reached, (x[lane] - y[lane]) ** 2 + (x_time[lane] - y_time[lane]) ** 2)
            if bands_differ:
                for lane in range(lanes):
                    here[lane] = here[lane] if (starts[lane] <= j) & (j < stops[lane]) else np.inf
        for lane in range(lanes):
            if left.lengths[lane] == i + 1:
                costs[lane] = table[right.lengths[lane], lane]


@subroutine(math=VECTORISED_NO_NAN, inline=True)
def _best_entry(before: Floats, above: Floats, diagonal: Floats, lane: int) -> float:
    """The cheapest of a cell's three predecessors. The one above is the next cell's diagonal."""
    best = min(before[lane], above[lane], diagonal[lane])
    diagonal[lane] = above[lane]
    return best
