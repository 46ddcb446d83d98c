"""Quick approximations of a node's squared-error gains, with bounds on how far they can be off.

The COARSE scan sees only the curves' leading scores, and bounds what the remainders add (`projection.py`).
The FINE scan sees whole curves, but only between the first and the last cut that could still win:

    cut                          0    1    2    3    4    5
    gain of the scores          10   42   50   47   20    8    cut 2 gains at least 50, which is the floor
    bound on the remainders      6    5    5    5    5    6
    could reach the floor        no   no   yes  yes  no   no   so FINE scans cuts 2 and 3

Often the best cut's only rivals are its neighbours, and `outranks_neighbours` settles that without FINE.

Both work in float32. If rounding has moved the sum S of the left residuals by at most e, |S|^2 is off by
2 |S| e + e^2, and by a rounding unit per term for its own summation. A gain is |S|^2 W / (W_left W_right).
"""

from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import VECTORISED, from_bits, subroutine, to_bits
from ftree_cli.trees.cost import COARSE, Search
from ftree_cli.trees.lanes import SINGLE_LANES
from ftree_cli.trees.projection import Projection
from ftree_cli.trees.single_sums import LONGEST_SINGLE_SUM, SingleSums, find_mean, squared_sums
from ftree_cli.trees.vectors import Record, Singles, aligned_zeros, plus, record, whole_lanes

ROUNDING = 2.0**-24
# Apart from the running sum's own roundings, S is off by this many rounding units of the node's weighted
# lengths: 15 from the mean, 14 from the rows added up before the scan, 2 from rounding their sum, 7 from the
# rows scanned, and 4 to spare for the projection and for errors of second order.
ROUNDINGS = 42
# Values are scaled to below 2^20, where squared sums cannot overflow. Counting every row as at least this
# long covers what underflows.
SHORTEST = 2.0**-36
# The squares of sums shorter than this can underflow, as they may in a node of very light rows.
SHORTEST_SUM = 2.0**-60
# The remainders are those of the rounded curves, and the sums that bound them are rounded too.
REMAINDER_MARGIN = 1.01
# The best split seldom gains more than this share of a node's cost, so a higher bound would exclude no cut.
USUAL_GAIN_SHARE = 0.25
# Shorter curves are scanned whole about as soon as their scores and bounds would be.
FEWEST_PROJECTED_POINTS = 128


class Screen(NamedTuple):
    """Everything in it is measured in units of 1 / `scale`."""

    whole: SingleSums
    leading: SingleSums  # of the projection's scores
    projection: Projection
    lengths: Floats  # of the curves
    scale: float
    node: Record  # see `_around`
    lefts: Floats  # the weight of the first k rows of a scan
    remainder_sums: Floats  # over the same rows, of w^2 |remainder|^2
    ceilings: Floats  # by cut: a bound on the remainders' gain
    squares: Singles  # by cut: |S|^2

    @classmethod
    def of(cls, values: Floats, projects: bool = False, jobs: int = 1) -> Self:
        rows, points = values.shape
        rounded = aligned_zeros(rows, whole_lanes(points), np.float32)
        largest = max(values.max(initial=0.0), -values.min(initial=0.0))
        scale = 2.0 ** min(20 - int(np.frexp(largest)[1]), 500)
        np.multiply(values, scale, out=rounded[:, :points], casting="same_kind")
        lengths = np.sqrt(np.einsum("ij,ij->i", values, values)) * scale + SHORTEST
        components = SINGLE_LANES if projects and points >= FEWEST_PROJECTED_POINTS else 0
        return cls._around(rounded, Projection.of(rounded, components, jobs), lengths, scale)

    def with_own_scratch(self) -> Self:
        return self._around(self.whole.curves, self.projection, self.lengths, self.scale)

    @classmethod
    def _around(cls, rounded: Singles, projection: Projection, lengths: Floats, scale: float) -> Self:
        node = record(
            weight=float,
            length=float,  # this and the next two are sums over the rows, times their weights
            square=float,
            remainder=float,
            usual_gain=float,  # of remainders that are uncorrelated
            rows=np.int64,
            rounding=float,  # a bound on that of the gains in the latest scan of the scores
            is_projected=bool,  # whether its scans begin with the scores
        )
        whole, leading = SingleSums.of(rounded), SingleSums.of(projection.scores)
        lefts, remainder_sums, ceilings = np.zeros((3, len(rounded) + 1))
        squares = np.empty(len(rounded) + 3, np.float32)
        return cls(whole, leading, projection, lengths, scale, node, lefts, remainder_sums, ceilings, squares)


@subroutine()
def open_screen(screen: Screen, rows: Ints, weights: Floats, precision: int) -> tuple[float, float]:
    """Prepare the node's scans, first COARSE and then FINE. Return its weight, and a bound on its cost."""
    node = screen.node
    if precision == COARSE:
        _measure_node(screen, rows, weights)
        node["is_projected"], screen.whole.state["has_mean"] = len(screen.leading.mean) > 0, False
    if precision == COARSE and node["is_projected"]:
        mean_square = find_mean(screen.leading, rows, weights, node["weight"], 0)
        leading_cost = node["square"] - node["remainder"] - node["weight"] * mean_square
        usual_ceiling = min(node["remainder"], screen.projection.overlap * node["usual_gain"])
        node["is_projected"] = usual_ceiling < USUAL_GAIN_SHARE * leading_cost
    return node["weight"], node["square"] / screen.scale**2


@subroutine()
def screened_gains(screen: Screen, order: Ints, search: Search, gains: Floats) -> tuple[float, float]:
    """As `Cost.prefix_gains`."""
    start, stop, unscale = search.min_bucket - 1, len(gains), 1 / screen.scale**2
    _weigh_sides(screen, order, search.weights)
    if screen.node["is_projected"]:
        # Adding the remainders' usual gain keeps the estimates of the losing predictors unbiased.
        usual = screen.node["usual_gain"] * unscale
        rounding = _scan_gains(screen, screen.leading, order, search.weights, start, stop, usual, gains)
        screen.node["rounding"] = rounding
        error, omitted = usual + rounding, _bound_remainders(screen, start, stop)
        if search.precision == COARSE:
            return error, omitted
        floor = search.floor - error
        while start < stop and gains[start] + screen.ceilings[start] < floor:
            start += 1
        while start < stop and gains[stop - 1] + screen.ceilings[stop - 1] < floor:
            stop -= 1
        if start == stop:
            return 0.0, 0.0
    return _scan_gains(screen, screen.whole, order, search.weights, start, stop, 0.0, gains), 0.0


@subroutine()
def outranks_neighbours(screen: Screen, cut: int, search: Search, gains: Floats) -> bool:
    """As `Cost.is_clear_winner`, after a COARSE scan.

    Nearby cuts part nearly the same rows, so their remainders gain nearly the same. Write that gain as |u|^2,
    with u = S sqrt(W / (W_left W_right)). Two cuts' gains then differ by at most |u - v| (|u| + |v|).
    """
    lead = gains[cut] - 2 * screen.node["rounding"] - 4 * search.tolerance
    for other in range(search.min_bucket - 1, len(gains)):
        if gains[other] + screen.ceilings[other] >= lead and other != cut:
            apart = _remainders_apart(screen, min(cut, other) + 1, max(cut, other) + 1)
            if (
                gains[other] + apart * (np.sqrt(screen.ceilings[cut]) + np.sqrt(screen.ceilings[other]))
                >= lead
            ):
                return False
    return True


@subroutine(inline=True)
def _remainders_apart(screen: Screen, fewer: int, more: int) -> float:
    """A bound on |u - v|, for the cuts that send `fewer` and `more` rows left.

    In u, a left row has the coefficient w sqrt(W_right / (W W_left)), and a right one minus w sqrt(W_left /
    (W W_right)). So only the rows between the two cuts count for much in u - v.
    """
    weight, sums, overlap = screen.node["weight"], screen.remainder_sums, screen.projection.overlap
    first = np.sqrt((weight - screen.lefts[fewer]) / screen.lefts[fewer])
    second = np.sqrt((weight - screen.lefts[more]) / screen.lefts[more])
    everyone = _all_remainders(screen)
    between = sums[more] - sums[fewer] + (everyone - sums[screen.node["rows"]])
    outside = (first - second) ** 2 * sums[fewer] + (1 / second - 1 / first) ** 2 * (everyone - sums[more])
    moved = np.sqrt(overlap * outside) + (second + 1 / first) * np.sqrt(min(more - fewer, overlap) * between)
    rounding = 2 * ROUNDING * screen.node["length"] * (first + second + 1 / first + 1 / second)
    return REMAINDER_MARGIN * (moved + rounding) / (np.sqrt(weight) * screen.scale)


@subroutine(inline=True)
def _all_remainders(screen: Screen) -> float:
    """The last of `remainder_sums`, rounded up so that no difference from it cancels to too little."""
    return screen.remainder_sums[screen.node["rows"]] * (1 + screen.node["rows"] * 2.0**-50)


@subroutine(inline=True)
def _measure_node(screen: Screen, rows: Ints, weights: Floats) -> None:
    weight = length = square = remainder = usual = 0.0
    for k in range(len(rows)):
        row_weight, row_length = weights[rows[k]], screen.lengths[rows[k]]
        rest = row_weight * screen.projection.remainders[rows[k]]
        weight += row_weight
        length += row_weight * row_length
        square += row_weight * row_length * row_length
        remainder += rest
        usual += row_weight * rest
    node = screen.node
    node["weight"], node["length"], node["square"] = weight, length, square
    node["remainder"], node["usual_gain"], node["rows"] = remainder, usual / weight, len(rows)


@subroutine(inline=True)
def _weigh_sides(screen: Screen, order: Ints, weights: Floats) -> None:
    """Fill in `lefts` and `remainder_sums`."""
    lefts, sums, remainders = screen.lefts[1:], screen.remainder_sums[1:], screen.projection.remainders
    left = rest = 0.0
    is_projected = screen.node["is_projected"]
    for k in range(len(order)):
        weight = weights[order[k]]
        lefts[k] = left = plus(left, weight)
        if is_projected:
            sums[k] = rest = plus(rest, weight * weight * remainders[order[k]])


@subroutine(math=VECTORISED)
def _bound_remainders(screen: Screen, start: int, stop: int) -> float:
    """Fill in `ceilings`, in the units of the gains, and return the highest.

    In S, a left row has the coefficient w W_right / W, and a right one -w W_left / W. Also, the remainders
    cannot gain more than their whole sum of squares.
    """
    weight, most = screen.node["weight"], screen.node["remainder"]
    lefts, ceilings = screen.lefts[start + 1 :], screen.ceilings[start:stop]
    sums, everyone = screen.remainder_sums[start + 1 :], _all_remainders(screen)
    overlap, factor, highest = screen.projection.overlap / weight, REMAINDER_MARGIN / screen.scale**2, 0
    for k in range(len(ceilings)):
        left, right = lefts[k], weight - lefts[k]
        squares = (right * right * sums[k] + left * left * (everyone - sums[k])) / (left * right)
        ceilings[k] = ceiling = factor * from_bits(min(to_bits(overlap * squares), to_bits(most)))
        highest = max(highest, to_bits(ceiling))
    return from_bits(highest)


@subroutine(math=VECTORISED)
def _scan_gains(
    screen: Screen,
    sums: SingleSums,
    order: Ints,
    weights: Floats,
    start: int,
    stop: int,
    offset: float,
    gains: Floats,
) -> float:
    """Set `gains[start:stop]` to the gains of `sums` plus `offset`, and return a bound on their rounding."""
    squared_sums(sums, order, weights, screen.lefts, start, stop, screen.squares)
    weight, unscale = screen.node["weight"], 1 / screen.scale**2
    lefts, squares, scanned = screen.lefts[start + 1 :], screen.squares[start:stop], gains[start:stop]
    largest = best = steepest = 0
    for k in range(len(scanned)):
        factor, square = weight / (lefts[k] * (weight - lefts[k])), np.float64(squares[k])
        gain = square * factor
        largest, best = max(largest, to_bits(square)), max(best, to_bits(gain))
        steepest = max(steepest, to_bits(gain * factor))
        scanned[k] = gain * unscale + offset
    # Each step also rounds the running sum, by a unit of its length.
    steps = 1.1 * min(len(scanned), LONGEST_SINGLE_SUM)
    drift = (
        ROUNDING * (ROUNDINGS * screen.node["length"] + steps * np.sqrt(from_bits(largest))) + SHORTEST_SUM
    )
    lightest = min(lefts[0], weight - lefts[len(scanned) - 1])  # `factor` is at most 2 / lightest
    summation = (len(sums.mean) // SINGLE_LANES + 7) * ROUNDING * from_bits(best)
    return (2 * drift * (np.sqrt(from_bits(steepest)) + drift / lightest) + summation) * unscale
