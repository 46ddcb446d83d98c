"""Names the training outcomes that dwarf all others, as a typo or a code for "missing" does."""

import logging
import math
from collections.abc import Sequence

import numpy as np

from ftree_cli.data import Floats, Ints, Response
from ftree_cli.wording import listed, quoted

log = logging.getLogger(__name__)

FEWEST_ROWS = 20
WILD_SHARE = 0.01  # of the rows; more of them are a kind of their own
WILD_SPANS = 10.0  # beyond the other rows' values, in widths of their range


def report_wild_values(ids: Sequence[str], response: Response) -> None:
    """Forecasts are means, so one such value moves all those near its row."""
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
