"""Forward selection with swaps: the few terms whose least-squares fit comes closest to a target."""

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import VECTORISED, kernel
from ftree_cli.rules.descent import Penalty
from ftree_cli.rules.problems import Gram

# A term that keeps less than this share of its square is a combination of the chosen ones.
DEPENDENT = 1e-7
# A move must gain this share of the error that is left, and more than rounding could.
LEAST_GAIN = 1e-3
ROUNDING = 1e-11


class ForwardSelection:
    def __init__(self, gram: Gram, targets: Floats, penalty: Penalty) -> None:
        centred = targets - targets.mean(axis=1, keepdims=True)
        self._gram, self._signs = gram, penalty.signs
        self._products, self._squares = gram.design.products(centred), gram.design.squares()
        self._total = float(np.square(centred).sum()) / gram.design.rows
        self._choose(np.zeros(1, np.int64))

    def grow_to(self, size: int) -> Ints:
        """Add terms, then swap while that helps. Return them in order, with the intercept."""
        while len(self._terms) <= size and self._move(swap=False):
            pass
        for _ in range(2 * size):
            if not self._move(swap=True):
                break
        return np.sort(self._terms)

    def _choose(self, terms: Ints) -> None:
        """Regress the target and every term on these terms."""
        slots = self._gram.slots(terms)
        rows = self._gram.table[slots]
        inverse = np.linalg.inv(rows[:, terms])
        self._terms, self._precisions = terms, np.array(inverse.diagonal(), np.float64)
        self._loadings, self._weights = inverse @ rows, self._products[:, terms] @ inverse
        self._slopes = self._products - self._weights @ rows
        self._unexplained = self._squares - np.einsum("ij,ij->j", self._loadings, rows)
        self._error = self._total - float((self._weights * self._products[:, terms]).sum())

    def _move(self, swap: bool) -> bool:
        if swap:  # leaving a term out hands its share back to the slopes and squares of all
            loadings, weights, precisions = self._loadings[1:], self._weights.T[1:], self._precisions[1:]
        else:
            loadings, weights = np.zeros((1, len(self._squares))), np.zeros((1, len(self._weights)))
            precisions = np.ones(1)
        gains = np.zeros(loadings.shape)
        floors = DEPENDENT * self._squares
        _replacement_gains(
            loadings, weights.copy(), precisions, self._slopes, self._unexplained, floors, self._signs, gains
        )
        gains[:, self._terms] = 0
        if gains.max(initial=0.0) <= LEAST_GAIN * self._error + ROUNDING * self._total:
            return False
        leaving, entering = divmod(int(gains.argmax()), len(self._squares))
        self._choose(np.append(np.delete(self._terms, leaving + 1) if swap else self._terms, entering))
        return True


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
