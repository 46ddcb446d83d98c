"""Minimises a quadratic plus a group-lasso penalty over a few terms, by accelerated coordinate descent."""

from typing import Any, NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.kernels import VECTORISED, kernel, subroutine

MOST_SWEEPS = 2000
# Rules are often linearly dependent, and rounding must not make their Hessian indefinite.
DAMPING = 1e-4
# An iterate stacks these two arrays of (columns, terms). Slopes are the negative gradient of the quadratic.
WEIGHTS, SLOPES = range(2)


class Penalty(NamedTuple):
    """A term costs its price (glmnet's penalty factor) times the Euclidean norm of its weights."""

    prices: Floats  # 0 for the intercept
    signs: Floats  # 1 or -1 where the weights must have that sign, else 0

    def take(self, terms: Ints) -> Self:
        return type(self)(self.prices[terms], self.signs[terms])

    def times(self, strength: float) -> Self:
        return type(self)(self.prices * strength, self.signs)

    def of(self, weights: Floats) -> float:
        return float(self.prices @ norms(weights))

    def permitted(self, slopes: Floats) -> Floats:
        """The part of each term's slopes that its sign lets it follow."""
        return np.where(slopes * self.signs < 0, 0.0, slopes)


def norms(columns: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->j", columns, columns))


def descend(
    table: Floats,
    rows: Ints,
    terms: Ints,
    slopes: Floats,
    weights: Floats,
    penalty: Penalty,
    tolerance: float,
) -> Floats:
    """The best weights, to within `tolerance` times each price in the optimality conditions.

    The quadratic has the Hessian `table[rows][:, terms]` and, at `weights`, falls along `slopes`. Its first
    term is the intercept, which is eliminated: centred rules are far less correlated.
    """
    with_intercept = table[rows[0], terms]
    means = with_intercept / with_intercept[0]
    gram: Any = np.empty((len(terms), len(terms)), np.float32)  # it only steers: callers check in float64
    _gather_centred(table, rows, terms, means, gram)
    start = np.stack([weights, slopes - slopes[:, :1] * means])
    current = start.copy()
    _minimise(gram, penalty, tolerance, start, current, start.copy(), np.empty(len(weights)))
    best = current[WEIGHTS]
    best[:, 0] += slopes[:, 0] / with_intercept[0] - (best - weights) @ means
    return best


@kernel(math=VECTORISED)
def _gather_centred(table: Floats, rows: Ints, terms: Ints, means: Floats, gram: Floats) -> None:
    for i in range(len(terms)):
        row, with_intercept = table[rows[i]], table[rows[i], terms[0]]
        for j in range(len(terms)):
            gram[i, j] = row[np.uint64(terms[j])] - with_intercept * means[j]
        gram[i, i] *= 1 + DAMPING


@kernel(math=VECTORISED)
def _minimise(
    gram: Floats,
    penalty: Penalty,
    tolerance: float,
    start: Floats,
    current: Floats,
    previous: Floats,
    pull: Floats,
) -> int:
    """Sweep with Nesterov's momentum, dropping it whenever the objective rises. Return the sweeps made.

    `start`, `current` and `previous` are iterates. Slopes are linear in the weights, so both are
    extrapolated alike.
    """
    objective, run = np.inf, 0
    for sweep in range(MOST_SWEEPS):
        momentum = max(run - 1, 0) / (run + 2)
        for part in (WEIGHTS, SLOPES):
            for column in range(len(pull)):
                now, before = current[part, column], previous[part, column]
                for term in range(len(now)):
                    now[term], before[term] = now[term] + momentum * (now[term] - before[term]), now[term]
        if _sweep(gram, penalty, current[WEIGHTS], current[SLOPES], pull) < tolerance:
            if momentum == 0:
                return sweep + 1
            run = 0  # momentum also moves the weights, so confirm with a sweep without it
            continue
        reached = _objective(penalty, start, current)
        objective, run = reached, (run + 1 if reached <= objective else 0)
    return MOST_SWEEPS


@subroutine(math=VECTORISED)
def _sweep(gram: Floats, penalty: Penalty, weights: Floats, slopes: Floats, pull: Floats) -> float:
    """Give each term in turn its best weights. Return the largest change of slope, relative to its price.

    This is soft thresholding. `pull` is the slope with the term's weights at 0. At a price of 1 and a
    curvature of 2, the pull (3, 4) has the norm 5, and gives the weights (1 - 1 / 5) (3, 4) / 2 = (1.2, 1.6).
    """
    largest = 0.0
    for term in range(1, len(gram)):
        products, price, square = gram[term], penalty.prices[term], 0.0
        for column in range(len(pull)):
            force = slopes[column, term] + products[term] * weights[column, term]
            pull[column] = force if force * penalty.signs[term] >= 0 else 0.0
            square += pull[column] * pull[column]
        is_used = square > price * price and products[term] > 0
        factor = (1 - price / np.sqrt(square)) / products[term] if is_used else 0.0
        for column in range(len(pull)):
            change = factor * pull[column] - weights[column, term]
            if change != 0:
                weights[column, term] = factor * pull[column]
                largest = max(largest, abs(change) * products[term] / price)
                moved = slopes[column]
                for other in range(len(moved)):
                    moved[other] -= change * products[other]
    return largest


@subroutine(math=VECTORISED)
def _objective(penalty: Penalty, start: Floats, current: Floats) -> float:
    """Up to a constant: a quadratic falls by the step times the mean of the slopes at its ends."""
    total = 0.0
    for term in range(1, current.shape[2]):
        square = 0.0
        for column in range(current.shape[1]):
            step = current[WEIGHTS, column, term] - start[WEIGHTS, column, term]
            total -= step * (start[SLOPES, column, term] + current[SLOPES, column, term]) / 2
            square += current[WEIGHTS, column, term] ** 2
        total += penalty.prices[term] * np.sqrt(square)
    return total
