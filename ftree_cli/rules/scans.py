"""Finds the best condition to add to a rule, and the best range for a linear term, from histograms.

Each predictor is first screened by its residuals alone. The most promising ones then get a histogram of the
span's whole table, whose running totals give every candidate's exact gain (see `span`).
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from ftree_cli.data import Bools, Floats, Ints
from ftree_cli.kernels import VECTORISED, kernel, subroutine
from ftree_cli.rules.bins import BIN_SLOTS, CATEGORY, NUMBER, Bins
from ftree_cli.rules.span import COUNT, DEPENDENT, DEVIATION, RESIDUALS, SHARE, WEIGHT, Span
from ftree_cli.trees.vectors import add_scaled, clear, dot

# A rule keeps this share of its gain when it holds for most rows, or when its weight and outcome disagree.
MAJORITY_DISCOUNT, DISAGREEMENT_DISCOUNT = 0.9, 0.8
BOUND_DISCOUNT = 0.97  # and a linear term keeps this share for each end that is clipped
LEVEL_PRIOR = 2.0  # rows' worth of shrinkage, when a category's levels are put in order
CLIP_ROUNDS = 2
FEWEST_SLOPE_BINS = 2
WHOLE, LOWER, UPPER, SLOPE = range(4)  # of `Scan.lines`

# A predictor's best condition or range. A range lies between two knots.
FINDING = np.dtype([("gain", np.float64), ("low", np.int64), ("high", np.int64)], align=True)


class Constraints(NamedTuple):
    least_rows: float  # on either side of a rule
    least_share: float
    directions: Ints  # 1 or -1 for a monotone predictor, else 0
    moves_bounds: bool  # whether the search chooses where a linear term is clipped


class Scan(NamedTuple):
    """The results for each predictor, and the room to work them out in."""

    conditions: NDArray[Any]  # of FINDING
    passes: Bools  # (predictors, BIN_SLOTS): the bins that meet its best condition
    ranges: NDArray[Any]
    rough_gains: Floats  # from the screen, times the priorities
    rows: NDArray[np.uint32]
    weights: Floats  # of `rows`
    residuals: Floats  # (targets, rows): of `rows`
    sums: Floats  # (BIN_SLOTS, table's width): totals of the table's lines by bin
    moments: Floats  # the same, times the predictor's value
    squares: Floats  # (BIN_SLOTS,): of weight times squared value
    lines: Floats  # (4, table's width): totals over a rule, either side of a cut, and a linear term
    order: Ints  # this and the rest have an entry per bin
    keys: Floats
    gains: Floats

    @classmethod
    def of(cls, bins: Bins, span: Span) -> Self:
        predictors, (rows, width) = len(bins.sizes), span.table.shape
        return cls(
            conditions=np.zeros(predictors, FINDING),
            passes=np.zeros((predictors, BIN_SLOTS), bool),
            ranges=np.zeros(predictors, FINDING),
            rough_gains=np.zeros(predictors),
            rows=np.zeros(rows, np.uint32),
            weights=np.zeros(rows),
            residuals=np.zeros((len(span.fitted), rows)),
            sums=np.zeros((BIN_SLOTS + 1, width)),
            moments=np.zeros((BIN_SLOTS + 1, width)),
            squares=np.zeros(BIN_SLOTS + 1),
            lines=np.zeros((4, width)),
            order=np.zeros(BIN_SLOTS, np.int64),
            keys=np.zeros(BIN_SLOTS),
            gains=np.zeros(BIN_SLOTS),
        )


@kernel(math=VECTORISED)
def scan_rows(
    bins: Bins,
    span: Span,
    count: int,
    holds: Bools,
    forced_sign: int,
    priority: Floats,
    shortlist: int,
    with_ranges: bool,
    constraints: Constraints,
    scan: Scan,
) -> float:
    """Scan the rows where a rule `holds`, given a span of `count` terms. Return the gain of the rule itself.

    `forced_sign` is the sign that monotone predictors force on the rule's weight. `priority` multiplies each
    predictor's rough gain: 0 leaves it out, and infinity puts it on the shortlist unscreened.
    """
    size, width = 0, span.first_vector + count
    for row in range(len(holds)):
        scan.rows[size] = row
        size += holds[row]
    rows, whole = scan.rows[:size], scan.lines[WHOLE, :width]
    clear(whole)
    for place in range(size):
        line = span.table[rows[place], :width]
        add_scaled(whole, 1.0, line)
        scan.weights[place] = line[WEIGHT]
        for target in range(len(scan.residuals)):
            scan.residuals[target, place] = line[RESIDUALS + target]
    for predictor in range(len(priority)):
        scan.conditions[predictor]["gain"] = scan.ranges[predictor]["gain"] = 0.0
        scan.rough_gains[predictor] = priority[predictor]
        if 0 < priority[predictor] < np.inf:
            scan.rough_gains[predictor] *= _rough_gain(bins, predictor, rows, whole, scan)
    for _ in range(shortlist):
        predictor = 0
        for other in range(len(priority)):
            predictor = other if scan.rough_gains[other] > scan.rough_gains[predictor] else predictor
        if scan.rough_gains[predictor] <= 0:
            break
        scan.rough_gains[predictor] = 0.0
        is_linear = with_ranges and bins.kinds[predictor] == NUMBER
        _fill_histogram(bins, predictor, rows, span.table, width, is_linear, scan)
        _best_condition(bins, predictor, span, whole, forced_sign, constraints, scan)
        if is_linear:
            _best_range(bins, predictor, span, width, constraints, scan)
    return _rule_gain(whole, span, forced_sign, constraints)


@subroutine(math=VECTORISED)
def _rough_gain(bins: Bins, predictor: int, rows: Ints, whole: Floats, scan: Scan) -> float:
    """The gain of the predictor's best split, as a tree would count it."""
    codes, size, best = bins.codes[predictor], bins.sizes[predictor] + 1, 0.0
    weights, totals, gains = scan.squares[:size], scan.keys[:size], scan.gains[:size]  # used as scratch
    clear(weights)
    clear(gains)
    for target in range(len(scan.residuals)):
        clear(totals)
        own_weights, residuals = scan.weights, scan.residuals[target]
        for place in range(len(rows)):
            code = codes[rows[place]]
            totals[code] += residuals[place]
            if target == 0:
                weights[code] += own_weights[place]
        mean, total = whole[RESIDUALS + target] / whole[WEIGHT], 0.0
        for code in range(size):
            below = 0.0 if bins.kinds[predictor] == CATEGORY else total
            total = totals[code] - mean * weights[code] + below
            gains[code] += total * total
    least, weight = LEVEL_PRIOR * whole[WEIGHT] / len(rows), 0.0
    if bins.kinds[predictor] == CATEGORY:
        for code in range(size):
            best += gains[code] / (weights[code] + least)
        return best * (1.0 if size < 5 else 0.7)  # two sets of levels keep about this much
    for code in range(size - 1):
        weight += weights[code]
        best = max(best, gains[code] * whole[WEIGHT] / ((weight + least) * (whole[WEIGHT] - weight + least)))
    return best


@subroutine(math=VECTORISED)
def _fill_histogram(
    bins: Bins, predictor: int, rows: Ints, table: Floats, width: int, with_moments: bool, scan: Scan
) -> None:
    codes, values = bins.codes[predictor], bins.values[predictor]
    for code in range(bins.sizes[predictor] + 1):
        clear(scan.sums[code, :width])
        clear(scan.moments[code, : width if with_moments else 0])
        scan.squares[code] = 0.0
    for row in rows:
        code, line = codes[row], table[row, :width]
        add_scaled(scan.sums[code, :width], 1.0, line)
        if with_moments:
            add_scaled(scan.moments[code, :width], values[row], line)
            scan.squares[code] += values[row] * values[row] * line[WEIGHT]


@subroutine(math=VECTORISED)
def _gain(sums: Floats, square: float, first_vector: int, sign: int) -> float:
    """Of a term with these sums over the table. Only weights of the given sign count, if it is not 0."""
    unexplained, explained = square - dot(sums[first_vector:], sums[first_vector:]), 0.0
    for slope in sums[RESIDUALS:first_vector]:
        explained += slope * slope if slope * sign >= 0 else 0.0
    return explained / unexplained if unexplained > 10 * DEPENDENT * square else 0.0


@subroutine(math=VECTORISED)
def _rule_gain(sums: Floats, span: Span, sign: int, constraints: Constraints) -> float:
    rows, share = min(sums[COUNT], len(span.table) - sums[COUNT]), min(sums[SHARE], 1 - sums[SHARE])
    if rows < constraints.least_rows or share < constraints.least_share:
        return 0.0
    gain = _gain(sums, sums[WEIGHT], span.first_vector, sign)
    gain *= MAJORITY_DISCOUNT if sums[SHARE] > 0.5 + 1e-9 else 1.0
    return gain * (DISAGREEMENT_DISCOUNT if sums[DEVIATION] * sums[RESIDUALS] < 0 else 1.0)


@subroutine(math=VECTORISED)
def _best_condition(
    bins: Bins,
    predictor: int,
    span: Span,
    whole: Floats,
    forced_sign: int,
    constraints: Constraints,
    scan: Scan,
) -> None:
    """Try the first bins of an order, and the remaining ones, each with the missing values and without.

    With bins 0 1 2 and missing values m, the conditions are  0 | 1 2 m,  0 1 | 2 m,  0 1 2 | m,  and then
    m 0 | 1 2  and  m 0 1 | 2. A category's missing values are one more level.
    """
    size, found, order = bins.sizes[predictor], scan.conditions[predictor], scan.order
    lower, upper = scan.lines[LOWER, : len(whole)], scan.lines[UPPER, : len(whole)]
    is_category, direction = bins.kinds[predictor] == CATEGORY, constraints.directions[predictor]
    for missing_first in range(2 if scan.sums[size, COUNT] > 0 and not is_category else 1):
        for place in range(size + 1):
            order[place] = (place + size * missing_first) % (size + 1)
        used = _order_levels(size + 1, span, whole, scan) if is_category else size + 1
        best_cut, best_side = -1, 0
        clear(lower)
        for cut in range(used):
            if scan.sums[order[cut], COUNT] == 0:
                continue
            for column in range(len(whole)):
                lower[column] += scan.sums[order[cut], column]
                upper[column] = whole[column] - lower[column]
            if upper[COUNT] == 0:
                break
            for side in (-1, 1):  # the rule takes the bins up to the cut, or the others
                if forced_sign * side * direction >= 0:
                    sign = forced_sign if forced_sign else side * direction
                    gain = _rule_gain(lower if side < 0 else upper, span, sign, constraints)
                    if gain > found["gain"] * (1 + 1e-9):
                        found["gain"], best_cut, best_side = gain, cut, side
        for place in range(size + 1 if best_cut >= 0 else 0):
            scan.passes[predictor, order[place]] = place < used and (place <= best_cut) == (best_side < 0)


@subroutine(math=VECTORISED)
def _order_levels(count: int, span: Span, whole: Floats, scan: Scan) -> int:
    """Sort the levels by their mean residual, in the target where they differ most. Return how many occur."""
    least, widest, chosen = LEVEL_PRIOR * whole[WEIGHT] / whole[COUNT], -1.0, RESIDUALS
    for target in range(RESIDUALS, span.first_vector):
        spread = 0.0
        for level in range(count):
            spread += scan.sums[level, target] ** 2 / (scan.sums[level, WEIGHT] + least)
        if spread > widest:
            widest, chosen = spread, target
    mean, used = whole[chosen] / whole[WEIGHT], 0
    for level in range(count):
        line, place = scan.sums[level], level
        key = (line[chosen] + least * mean) / (line[WEIGHT] + least) if line[COUNT] > 0 else np.inf
        used += line[COUNT] > 0
        while place > 0 and scan.keys[place - 1] > key:
            scan.keys[place], scan.order[place] = scan.keys[place - 1], scan.order[place - 1]
            place -= 1
        scan.keys[place], scan.order[place] = key, level
    return used


@subroutine(math=VECTORISED)
def _best_range(
    bins: Bins, predictor: int, span: Span, width: int, constraints: Constraints, scan: Scan
) -> None:
    """Move each bound in turn to its best knot, from the whole range inward."""
    size, found = bins.sizes[predictor], scan.ranges[predictor]
    add_scaled(scan.sums[bins.fill_bins[predictor], :width], 1.0, scan.sums[size, :width])
    # From here on, entry b has the totals of the bins from b up.
    clear(scan.sums[size, :width])
    for code in range(size - 1, -1, -1):
        add_scaled(scan.sums[code, :width], 1.0, scan.sums[code + 1, :width])
        add_scaled(scan.moments[code, :width], 1.0, scan.moments[code + 1, :width])
        scan.squares[code] += scan.squares[code + 1]
    found["low"], found["high"] = 0, size
    # Even turns move the upper bound, and odd ones the lower. Fixed bounds take one turn, at the last knot.
    for turn in range(2 * CLIP_ROUNDS if constraints.moves_bounds else 1):
        held_low, held_high = (0, size) if turn < 2 else (found["low"], found["high"])
        for knot in range(size, -1 if constraints.moves_bounds else size - 1, -1):
            low, high = (knot, held_high) if turn % 2 else (held_low, knot)
            gain = _range_gain(bins.knots[predictor], low, high, span, width, predictor, constraints, scan)
            gain *= (BOUND_DISCOUNT if low > 0 else 1.0) * (BOUND_DISCOUNT if high < size else 1.0)
            if gain > found["gain"] * (1 + 1e-9):
                found["gain"], found["low"], found["high"] = gain, low, high


@subroutine(math=VECTORISED)
def _range_gain(
    knots: Floats,
    low: int,
    high: int,
    span: Span,
    width: int,
    predictor: int,
    constraints: Constraints,
    scan: Scan,
) -> float:
    """Of clip(x, a, b) - a, which is max(x - a, 0) - max(x - b, 0)."""
    a, b, from_a, from_b = knots[low], knots[high], scan.sums[low], scan.sums[high]
    if a >= b or from_a[COUNT] - from_b[COUNT] < constraints.least_rows:
        return 0.0
    # A slope over too few rows acts as a step, which a rule states more plainly.
    if high - low < FEWEST_SLOPE_BINS or from_a[SHARE] - from_b[SHARE] < constraints.least_share:
        return 0.0
    sums, moments_a, moments_b = scan.lines[SLOPE, :width], scan.moments[low], scan.moments[high]
    for column in range(width):
        sums[column] = moments_a[column] - a * from_a[column] - moments_b[column] + b * from_b[column]
    weight, moment = from_a[WEIGHT] - from_b[WEIGHT], moments_a[WEIGHT] - moments_b[WEIGHT]
    between = scan.squares[low] - scan.squares[high] - 2 * a * moment + a * a * weight
    square = between + (b - a) ** 2 * from_b[WEIGHT]
    return _gain(sums, square, span.first_vector, constraints.directions[predictor])
