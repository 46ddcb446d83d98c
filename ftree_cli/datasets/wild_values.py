"""Outliers that dwarf all other values, as typos and codes for "missing" do.

The grossest, called wild, are refused when a file is read. Lesser ones in a training response get a notice.
"""

import logging
import math
from collections.abc import Callable, Sequence

import numpy as np

from ftree_cli.data import Floats, Ints, Response
from ftree_cli.errors import FtreeError, setting
from ftree_cli.tables.column import Column
from ftree_cli.tables.table import Table
from ftree_cli.wording import counted, listed, quoted

log = logging.getLogger(__name__)

FEWEST_ROWS = 20
WILD_SHARE = 0.01  # the most rows or cells that count as outliers, and not as a subpopulation
WILD_SPANS = 10.0  # beyond the other rows' values, in widths of their range
WILD_RATIO = 100  # of the smallest wild cell to the largest other one
MOST_CODES = 0.2  # of the cells, where all wild ones hold the same number
SAMPLED_CELLS = 10_000
NAMED_CELLS = 5
WILD = setting("wild")


def checked_numbers(table: Table, indices: Sequence[int], values: Floats | None = None) -> Floats:
    """`table.numbers(indices)`, or `values` if that was already read, with the wild cells dealt with."""
    values = table.numbers(indices) if values is None else values
    return _without_wild_cells(values, lambda row: table.column(indices[row]))


def without_wild_column(column: Column, values: Floats) -> Floats:
    return _without_wild_cells(values[None], lambda _: column)[0]


def _without_wild_cells(values: Floats, column_of: Callable[[int], Column]) -> Floats:
    """Refuse, keep or empty the wild cells, as the dialect says. Each row of `values` is a file's column."""
    if not (bound := _wild_bound(values.ravel(order="K"))) or column_of(0).origin.dialect.wild == "keep":
        return values
    is_wild = np.abs(values) >= bound
    # A whole row or column of large values that differ is a quantity in another unit, and not an error.
    if (
        min(values.shape) > 1
        and np.ptp(values[is_wild])
        and (is_wild.all(axis=0).any() or is_wild.all(axis=1).any())
    ):
        return values
    cells = [(column_of(int(index)), int(row)) for index, row in np.argwhere(is_wild)[:NAMED_CELLS]]
    places = "; ".join(f"{column.place(row)}: {quoted(column.texts[row].as_py())}" for column, row in cells)
    count = int(is_wild.sum())
    places += f"; and {count - NAMED_CELLS:,} more" if count > NAMED_CELLS else ""
    if column_of(0).origin.dialect.wild == "missing":
        log.warning("Reading %s as missing: %s.", counted(count, "wild cell"), places)
        return np.where(is_wild, np.nan, values)
    largest = np.fmax.reduce(np.abs(values[~is_wild]))
    raise FtreeError(
        f"{places} {'is' if count == 1 else 'are'} over {WILD_RATIO} times the next largest value, "
        f"{largest:.6g}. Correct that, or add {WILD} missing or {WILD} keep."
    )


def _wild_bound(values: Floats) -> float | None:
    """A magnitude that separates the wild cells from the rest, or None if there are none.

    The gap must exceed the ratio of the rest's largest value to its median, so that a long tail passes.
    """
    largest = max(np.fmax.reduce(values, initial=0), -np.fmin.reduce(values, initial=0))
    # More values only narrow the gaps, so a sample clears nearly every file without a full sort.
    sample = _log_sizes(np.r_[values[:: len(values) // SAMPLED_CELLS | 1], largest])
    if not (np.diff(sample[len(sample) // 2 :]) >= math.log(WILD_RATIO)).any() and len(sample) > FEWEST_ROWS:
        return None
    sizes = _log_sizes(values)
    for last in np.flatnonzero(np.diff(sizes) >= math.log(WILD_RATIO)).tolist():
        count, gap = len(sizes) - last - 1, sizes[last + 1] - sizes[last]
        is_few = count <= max(3, (MOST_CODES if sizes[last + 1] == sizes[-1] else WILD_SHARE) * len(sizes))
        if is_few and last + 1 >= FEWEST_ROWS and gap > sizes[last] - sizes[last // 2]:
            return math.exp(sizes[last] + gap / 2)
    return None


def _log_sizes(values: Floats) -> Floats:
    """The sorted logarithms of the magnitudes, without zeros and NaN."""
    sizes = np.abs(values)
    return np.log(np.sort(sizes[sizes > 0]))


def report_outliers(ids: Sequence[str], response: Response) -> None:
    """Warn of rows far beyond all others. Forecasts are means, so one such row moves its neighbours'."""
    lows, highs = np.fmin.reduce(response.values, axis=1), np.fmax.reduce(response.values, axis=1)
    for sign, tops, bottoms in ((1, highs, lows), (-1, -lows, -highs)):
        if len(rows := _far_above(tops, bottoms)):
            point = int(np.nanargmax(sign * response.values[rows[0]]))
            place = f" at t = {response.grid.column()[point]}" if len(response.grid) > 1 else ""
            log.warning(
                f"{quoted(response.name)} is far {'above' if sign > 0 else 'below'} all its other values for "
                f"{listed([ids[row] for row in rows])}: {response.values[rows[0], point]:.8g}{place}. "
                "That pulls forecasts. Check its unit, or empty the cell if it means missing."
            )


def _far_above(tops: Floats, bottoms: Floats) -> Ints:
    """The few rows above a wide gap, the highest first."""
    order = np.argsort(-tops, kind="stable")[: np.count_nonzero(~np.isnan(tops))]
    if len(order) < FEWEST_ROWS:
        return order[:0]
    few = math.ceil(WILD_SHARE * len(order))
    highest = tops[order[: few + 1]]
    spans = highest[1:] - bottoms[order[few:]].min()
    gaps = np.flatnonzero((spans > 0) & (-np.diff(highest) > WILD_SPANS * spans))
    return order[: gaps.max(initial=-1) + 1]
