"""Forward selection with swaps: the few terms whose least-squares fit comes closest to a target."""

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import VECTORISED, kernel
from ftree_cli.rules.problems import Gram

# A term that keeps less than this share of its square is a combination of the chosen ones.
DEPENDENT = 1e-7
# A move must gain this share of the error that is left, and more than rounding could.
LEAST_GAIN = 1e-3
ROUNDING = 1e-11


class ForwardSelection:
    """Keeps the regression of the target and of every term on the chosen terms, by rank-one updates."""

    def __init__(self, gram: Gram, targets: Floats, signs: Floats) -> None:
        design, centred = gram.design, targets - targets.mean(axis=1, keepdims=True)
        self._gram, self._signs = gram, signs
        self._slopes = design.products(centred)  # of each term with the target's residuals
        self._unexplained = design.squares()  # each term's own squared residual
        self._floors = DEPENDENT * self._unexplained
        self._error = self._total = float(np.square(centred).sum()) / design.rows
        self._terms: list[int] = []
        # One row per chosen term, with room for more.
        self._products, self._loadings = np.empty((2, 0, len(design)))
        self._weights, self._inverse = np.empty((0, len(targets))), np.empty((0, 0))
        self._make_room(1)
        self._add(0)

    def grow_to(self, size: int, swaps: bool) -> Ints:
        """Add terms, then swap while that helps. Return them in order, with the intercept."""
        self._make_room(size + 1)
        while len(self._terms) <= size and self._move(swap=False):
            pass
        for _ in range(2 * size if swaps else 0):
            if len(self._terms) == 1 or not self._move(swap=True):
                break
        return np.sort(self._terms)

    def _move(self, swap: bool) -> bool:
        if swap:
            chosen = slice(1, len(self._terms))
            leavers = self._loadings[chosen], self._weights[chosen], self._inverse.diagonal()[chosen].copy()
        else:  # the same as replacing a term that does nothing
            leavers = np.zeros((1, len(self._signs))), np.zeros((1, len(self._slopes))), np.ones(1)
        gains = np.zeros(leavers[0].shape)
        _replacement_gains(*leavers, self._slopes, self._unexplained, self._floors, self._signs, gains)
        leaving, entering = divmod(int(gains.argmax()), len(self._signs))
        gain = gains[leaving, entering]
        if gain <= LEAST_GAIN * self._error + ROUNDING * self._total:
            return False
        if swap:
            self._remove(1 + leaving)
        self._add(entering)
        self._error -= gain
        return True

    def _add(self, term: int) -> None:
        new, (slot,) = len(self._terms), self._gram.slots(np.array([term]))
        self._products[new] = self._gram.table[slot]
        loadings, variance = self._loadings[:new, term].copy(), 1 / self._unexplained[term]
        residual = self._products[new] - loadings @ self._products[:new]
        self._loadings[new], self._weights[new] = residual * variance, self._slopes[:, term] * variance
        _subtract_outer(self._loadings, loadings, self._loadings[new])
        _subtract_outer(self._weights, loadings, self._weights[new])
        _subtract_outer(self._slopes, self._weights[new], residual)
        self._unexplained -= residual * self._loadings[new]
        border = np.append(loadings, -1.0)
        self._inverse[new] = self._inverse[:, new] = 0
        _subtract_outer(self._inverse, border, -variance * border)
        self._terms.append(term)

    def _remove(self, place: int) -> None:
        """Hand a term's share back to the others, and move the last term into its place."""
        last, variance = len(self._terms) - 1, 1 / self._inverse[place, place]
        loadings, weights = self._loadings[place].copy(), self._weights[place].copy()
        shares = self._inverse[place, : last + 1] * variance
        _subtract_outer(self._slopes, -variance * weights, loadings)
        self._unexplained += variance * loadings * loadings
        _subtract_outer(self._loadings, shares, loadings)
        _subtract_outer(self._weights, shares, weights)
        _subtract_outer(self._inverse, shares, shares / variance)
        for rows in (self._products, self._loadings, self._weights, self._inverse, self._inverse.T):
            rows[place] = rows[last]
        self._terms[place] = self._terms[last]
        self._terms.pop()

    def _make_room(self, count: int) -> None:
        if count > len(self._inverse):
            more = (0, max(count, 32))
            self._products = np.pad(self._products, (more, (0, 0)))
            self._loadings = np.pad(self._loadings, (more, (0, 0)))
            self._weights, self._inverse = np.pad(self._weights, (more, (0, 0))), np.pad(self._inverse, more)


@kernel(math=VECTORISED)
def _subtract_outer(matrix: Floats, left: Floats, right: Floats) -> None:
    """From the matrix's top left corner."""
    for i in range(len(left)):
        row, factor = matrix[i], left[i]
        for j in range(len(right)):
            row[j] -= factor * right[j]


@kernel(math=VECTORISED)
def _replacement_gains(
    loadings: Floats,
    weights: Floats,
    precisions: Floats,
    slopes: Floats,
    unexplained: Floats,
    floors: Floats,
    signs: Floats,
    gains: Floats,
) -> None:
    """Turn zeros in `gains[i, j]` into the fall in squared error when term j replaces the i-th chosen one."""
    for chosen in range(len(loadings)):
        loading, gain, variance, lost = loadings[chosen], gains[chosen], 1 / precisions[chosen], 0.0
        for column in range(len(slopes)):
            freed = weights[chosen, column] * variance
            lost += freed * weights[chosen, column]
            for term in range(len(gain)):
                slope = slopes[column, term] + loading[term] * freed
                gain[term] += slope * slope if slope * signs[term] >= 0 else 0.0
        for term in range(len(gain)):
            square = unexplained[term] + loading[term] * loading[term] * variance
            gain[term] = gain[term] / square - lost if square > floors[term] else 0.0
