"""Forward selection with swaps: the few terms whose least-squares fit comes closest to a target."""

from typing import NamedTuple

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import VECTORISED, kernel, subroutine
from ftree_cli.rules.problems import Gram
from ftree_cli.rules.row_weights import weighted
from ftree_cli.rules.span import DEPENDENT
from ftree_cli.trees.vectors import add_scaled, clear

# A move must gain this share of the error that is left, and more than rounding could.
LEAST_GAIN = 1e-3
ROUNDING = 1e-11


class Regression(NamedTuple):
    """Of the target and of every term on the chosen terms, kept up by rank-one updates."""

    slopes: Floats  # (columns, terms): of each term with the target's residuals
    unexplained: Floats  # each term's own squared residual
    floors: Floats  # a term with less than this unexplained is linearly dependent on the chosen ones
    signs: Floats
    # These have a row per chosen term. The last row is spare, and stands for a term that does nothing.
    products: Floats  # its row of the Gram matrix
    loadings: Floats  # its coefficient in the regression of each term
    weights: Floats
    inverse: Floats  # of the chosen terms' Gram matrix
    scratch: Floats


class ForwardSelection:
    def __init__(self, gram: Gram, targets: Floats, signs: Floats, most_terms: int) -> None:
        design = gram.design
        centred = targets - weighted(targets, design.row_weights).mean(axis=1, keepdims=True)
        squares, room = design.squares(), min(most_terms + 1, len(design)) + 1
        products, loadings = np.zeros((2, room, len(design)))
        weights, inverse = np.zeros((room, len(targets))), np.eye(room)
        known = design.products(centred), squares, DEPENDENT * squares, signs
        self._fit = Regression(*known, products, loadings, weights, inverse, np.empty(len(design)))
        self._error = self._total = (
            float(weighted(np.square(centred), design.row_weights).sum()) / design.rows
        )
        self._gram = gram
        self._terms: list[int] = []
        self._add(0)

    def grow_to(self, size: int, swaps: bool) -> Ints:
        """Add terms, then swap while that helps. Return them in order, with the intercept."""
        while len(self._terms) <= min(size, len(self._fit.inverse) - 2) and self._move(swap=False):
            pass
        for _ in range(2 * size if swaps else 0):
            if not self._move(swap=True):
                break
        return np.sort(self._terms)

    def _move(self, swap: bool) -> bool:
        spare = len(self._fit.inverse) - 1
        leavers = (1, len(self._terms)) if swap else (spare, spare + 1)
        gain, leaving, entering = _best_replacement(self._fit, *leavers)
        if gain <= LEAST_GAIN * self._error + ROUNDING * self._total:
            return False
        if swap:
            _remove_term(self._fit, leaving, len(self._terms) - 1)
            self._terms[leaving] = self._terms[-1]
            self._terms.pop()
        self._add(entering)
        self._error -= gain
        return True

    def _add(self, term: int) -> None:
        products = self._gram.row(term)
        _add_term(self._fit, term, len(self._terms), products)
        self._terms.append(term)


@kernel(math=VECTORISED)
def _best_replacement(fit: Regression, first: int, stop: int) -> tuple[float, int, int]:
    """The largest fall in squared error when some term replaces a chosen one, with both their numbers.

    A term gains slope^2 / unexplained. Dropping a chosen term of weight b, which has the variance v given the
    other chosen ones, loses b^2 v. A term with the loading l on it then has l b v more slope and l^2 v more
    unexplained. For b = 2, v = 1, l = 1, a slope of 1 and 0.5 unexplained, the swap gains 3^2 / 1.5 - 4 = 2.
    """
    best, leaving, entering, gains = 0.0, 0, 0, fit.scratch
    for chosen in range(first, stop):
        loading, variance, lost = fit.loadings[chosen], 1 / fit.inverse[chosen, chosen], 0.0
        clear(gains)
        for column in range(len(fit.slopes)):
            freed, slopes = fit.weights[chosen, column] * variance, fit.slopes[column]
            lost += freed * fit.weights[chosen, column]
            for term in range(len(gains)):
                slope = slopes[term] + loading[term] * freed
                gains[term] += slope * slope if slope * fit.signs[term] >= 0 else 0.0
        better = 0
        for term in range(len(gains)):
            square = fit.unexplained[term] + loading[term] * loading[term] * variance
            gains[term] = gains[term] / square - lost if square > fit.floors[term] else 0.0
            better += gains[term] > best
        for term in range(len(gains) if better else 0):
            if gains[term] > best:
                best, leaving, entering = gains[term], chosen, term
    return best, leaving, entering


@kernel(math=VECTORISED)
def _add_term(fit: Regression, term: int, new: int, products: Floats) -> None:
    """Put a term in row `new`. It explains what the others leave of it."""
    residual, variance = fit.scratch, 1 / fit.unexplained[term]
    for other in range(len(products)):
        fit.products[new, other] = residual[other] = products[other]
    for chosen in range(new):
        add_scaled(residual, -fit.loadings[chosen, term], fit.products[chosen])
    for other in range(len(products)):
        fit.loadings[new, other] = residual[other] * variance
        fit.unexplained[other] -= residual[other] * residual[other] * variance
    for column in range(len(fit.slopes)):
        fit.weights[new, column] = fit.slopes[column, term] * variance
        add_scaled(fit.slopes[column], -fit.weights[new, column], residual)
    for chosen in range(new):
        fit.inverse[new, chosen] = fit.inverse[chosen, new] = -fit.loadings[chosen, term] * variance
    fit.inverse[new, new] = variance
    for chosen in range(new):
        _hand_over(fit, new, chosen, -fit.loadings[chosen, term], new)


@kernel(math=VECTORISED)
def _remove_term(fit: Regression, place: int, last: int) -> None:
    """Hand a term's share back to the others, and move the last term into its place."""
    variance, loadings = 1 / fit.inverse[place, place], fit.loadings[place]
    for column in range(len(fit.slopes)):
        add_scaled(fit.slopes[column], variance * fit.weights[place, column], loadings)
    for other in range(len(loadings)):
        fit.unexplained[other] += variance * loadings[other] * loadings[other]
    for chosen in range(last + 1):
        if chosen != place:
            _hand_over(fit, place, chosen, -variance * fit.inverse[place, chosen], last + 1)
    for rows in (fit.products, fit.loadings, fit.weights, fit.inverse):
        for other in range(rows.shape[1]):
            rows[place, other] = rows[last, other]
    for chosen in range(last):
        fit.inverse[chosen, place] = fit.inverse[chosen, last]


@subroutine(math=VECTORISED)
def _hand_over(fit: Regression, source: int, target: int, share: float, count: int) -> None:
    add_scaled(fit.loadings[target], share, fit.loadings[source])
    add_scaled(fit.weights[target], share, fit.weights[source])
    add_scaled(fit.inverse[target], share, fit.inverse[source, :count])
