"""Distance matrices under any metric, for one response or several."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ftree_cli.data import Floats, Response
from ftree_cli.distances.correlation import correlation
from ftree_cli.distances.euclidean import euclidean, l2
from ftree_cli.distances.gaps import ENOUGH_OVERLAP, Completer, by_overlap
from ftree_cli.distances.geometric import dtw, frechet, hausdorff, modified_hausdorff
from ftree_cli.distances.names import GEOMETRIC_METRICS, WARPING_METRICS
from ftree_cli.distances.pointwise import binary, canberra, manhattan, maximum, minkowski
from ftree_cli.distances.tiles import Comparison, Measure
from ftree_cli.errors import FtreeError, setting
from ftree_cli.memory import require_memory
from ftree_cli.threads import blocks, map_in_order

METRICS: dict[str, Callable[[Comparison], Measure]] = {
    "euclidean": euclidean,
    "manhattan": manhattan,
    "maximum": maximum,
    "canberra": canberra,
    "binary": binary,
    "minkowski": minkowski,
    "l2": l2,
    "correlation": correlation,
    "hausdorff": hausdorff,
    "modified-hausdorff": modified_hausdorff,
    "frechet": frechet,
    "dtw": dtw,
}

# A step compares one point with another. Tiles are small enough for the cache, and for a prompt Ctrl-C.
LARGEST_TILE, SMALLEST_TILE = 256, 8
STEPS_PER_TILE = 2e8
MOST_STEPS = 1e13


@dataclass(frozen=True)
class Observations:
    """Rows with an id, and one or more responses each."""

    ids: Sequence[str]
    responses: Sequence[Response]


@dataclass(frozen=True)
class Distance:
    """How curves are compared."""

    metric: str = "euclidean"
    weights: Sequence[float] | None = None  # one for each response
    power: float = 2.0
    window: int | None = None

    def steps_per_pair(self, points: int) -> int:
        if self.metric in WARPING_METRICS and self.window is not None:
            return points * min(points, 2 * self.window + 1)
        return points**2 if self.metric in GEOMETRIC_METRICS else points


def distance_matrix(
    responses: Sequence[Response],
    ids: Sequence[str],
    metric: str,
    *,
    weights: Sequence[float] | None = None,
    power: float = 2.0,
    jobs: int = 1,
    advance: Callable[[int], None] = lambda pairs: None,
) -> Floats:
    """The square matrix alone. See `measure_curves`."""
    return measure_curves(
        Observations(ids, responses), Distance(metric, weights, power), jobs=jobs, advance=advance
    )


def pair_count(known: Observations, new: Observations | None = None) -> int:
    """What the calls to `advance` add up to."""
    return len(known.responses) * (
        math.comb(len(known.ids), 2) + len(known.ids) * len(new.ids if new else ())
    )


def measure_curves(
    known: Observations,
    distance: Distance,
    new: Observations | None = None,
    *,
    jobs: int = 1,
    advance: Callable[[int], None] = lambda pairs: None,
) -> Floats:
    """A column for each known curve, and a row for each known curve and then each new one.

    The known rows are exactly symmetric, and the same with or without new curves. Several responses are each
    divided by their largest known distance, weighted and added.
    """
    _check_feasible(known, distance, new)
    weights = [1.0] * len(known.responses) if distance.weights is None else distance.weights
    if len(weights) == 1:
        return _measure_response(known, 0, distance, new, jobs, advance)
    total = np.zeros(_shape(known, new))
    for index, weight in enumerate(weights):
        if weight:
            part = _measure_response(known, index, distance, new, jobs, advance)
            part /= part[: len(known.ids)].max() or 1
            part *= weight
            total += part
            del part  # before the next one is allocated
    return total


def _shape(known: Observations, new: Observations | None) -> tuple[int, int]:
    return len(known.ids) + (len(new.ids) if new else 0), len(known.ids)


def _check_feasible(known: Observations, distance: Distance, new: Observations | None) -> None:
    rows, columns = _shape(known, new)
    copies = min(len(known.responses), 2)
    require_memory(copies * 8 * rows * columns, f"A distance matrix of {rows:,} x {columns:,}")
    points = max(len(response.grid) for response in known.responses)
    steps = pair_count(known, new) * distance.steps_per_pair(points)
    if steps > MOST_STEPS:
        narrower = (
            f" or a narrow {setting('window')} in `ftree distmat`"
            if distance.metric in WARPING_METRICS
            else ""
        )
        raise FtreeError(
            f"The {distance.metric} distances of {rows:,} curves of {points:,} points take "
            f"{steps:.1e} steps, and the limit is {MOST_STEPS:.0e}. Use fewer curves or points{narrower}."
        )


def _measure_response(
    known: Observations,
    index: int,
    distance: Distance,
    new: Observations | None,
    jobs: int,
    advance: Callable[[int], None],
) -> Floats:
    response, count = known.responses[index], len(known.ids)
    matrix = np.empty(_shape(known, new))
    completer = Completer(response, distance.metric, jobs)
    curves = Comparison(response.values, response.values, response.grid, distance.power, distance.window)
    names = (response.name, known.ids, known.ids)
    _fill(matrix[:count], *completer.prepared(curves, None), distance, jobs, advance, names)
    if new:
        # A view is never the reference itself, which would ask for a square matrix.
        curves = replace(curves, left=new.responses[index].values.view())
        names = (response.name, new.ids, known.ids)
        _fill(
            matrix[count:], *completer.prepared(curves, new.responses[index]), distance, jobs, advance, names
        )
        # Completing a known curve again would change its last digits, and so its position.
        known_rows = {name: row for row, name in enumerate(known.ids)}
        for row, (name, values) in enumerate(zip(new.ids, curves.left, strict=True), start=count):
            if name in known_rows and np.array_equal(values, curves.right[known_rows[name]], equal_nan=True):
                matrix[row] = matrix[known_rows[name]]
    return matrix


def _fill(
    matrix: Floats,
    curves: Comparison,
    whole: Comparison | None,
    distance: Distance,
    jobs: int,
    advance: Callable[[int], None],
    names: tuple[str, Sequence[str], Sequence[str]],
) -> None:
    """Compute a matrix tile by tile. `names` are the response's, the rows' and the columns'."""
    metric, symmetric = METRICS[distance.metric], curves.is_square
    measure = by_overlap(metric, curves, whole) if whole else metric(curves)
    side = int(math.sqrt(STEPS_PER_TILE / distance.steps_per_pair(len(curves.grid))))
    side = min(max(side // SMALLEST_TILE, 1) * SMALLEST_TILE, LARGEST_TILE)

    def fill_tile(place: tuple[slice, slice]) -> int:
        rows, columns = place
        with np.errstate(all="ignore"):
            tile = measure(rows, columns)
        pairs = tile.size
        if symmetric and rows == columns:
            tile, pairs = np.triu(tile, 1), math.comb(len(tile), 2)
            tile = tile + tile.T
        if not np.isfinite(tile.max()):
            row, column = np.argwhere(~np.isfinite(tile))[0] + (rows.start, columns.start)
            name, row_ids, column_ids = names
            is_completed = np.isfinite(curves.left[row] - curves.right[column]).mean() < ENOUGH_OVERLAP
            compared = whole if whole and is_completed else curves
            reason = _why_undefined(compared.left[row], compared.right[column], distance.metric)
            raise FtreeError(f"{name}: curves '{row_ids[row]}' and '{column_ids[column]}' {reason}")
        matrix[rows, columns] = tile
        if symmetric:
            matrix[columns, rows] = tile.T
        return pairs

    row_blocks, column_blocks = (blocks(count, side) for count in matrix.shape)
    places = (
        (rows, columns)
        for number, rows in enumerate(row_blocks)
        for columns in column_blocks[number if symmetric else 0 :]
    )
    for pairs in map_in_order(fill_tile, places, jobs):
        advance(pairs)


def _why_undefined(x: Floats, y: Floats, metric: str) -> str:
    shared = np.isfinite(x) & np.isfinite(y)
    if np.isnan(x).all() or np.isnan(y).all():
        empty = "first" if np.isnan(x).all() else "second"
        return f"have no distance: the {empty} has no value here. Leave it out, or fill it in."
    if metric == "correlation":
        flat = "first" if np.ptp(x[shared]) == 0 else "second"
        return (
            f"have no correlation: the {flat} does not vary where they are compared. "
            "Leave it out, or use another metric."
        )
    return "are too far apart for a 64-bit number. Express the values in a larger unit."
