"""The lasso and the group lasso, by a working set: a term enters if it violates the KKT conditions."""

from typing import NamedTuple

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.rules.descent import Penalty, norms
from ftree_cli.rules.design import Fit
from ftree_cli.rules.problems import Problem

LEAST_ENTERING = 30
ROUNDING = 1e-12  # of slopes, relative to a standardised target


class Convergence(NamedTuple):
    tolerance: float  # in the optimality conditions, as a share of each term's price
    rounds: int


ROUGH = Convergence(0.05, 6)
FINE = Convergence(0.002, 40)


def solve(
    problem: Problem, start: Fit, penalty: Penalty, convergence: Convergence, among: Ints | None = None
) -> Fit:
    """Minimise the mean loss plus the penalty, over all terms or those `among`, which include `start`'s."""
    among = np.arange(len(penalty.prices)) if among is None else among
    fit, offered = start, penalty.take(among)
    for _ in range(convergence.rounds if len(among) > 1 else 0):
        slopes, used = problem.slopes(fit, among), among.searchsorted(fit.terms)
        violations = _violations(slopes, used, fit.weights, offered)
        if violations.max() <= convergence.tolerance:
            break
        violations[used] = 0
        entering = np.flatnonzero(violations > 0)
        # Near copies of a rule violate the conditions together, and adding one of them is enough.
        worst = np.argsort(-violations[entering], kind="stable")[: LEAST_ENTERING + fit.size // 2]
        fit = fit.including(among[entering[worst]])
        slopes = slopes.take(among.searchsorted(fit.terms), axis=1)
        fit = problem.improve(fit, slopes, penalty.take(fit.terms), convergence.tolerance / 3).pruned()
    return fit


def strength_of_first_entry(problem: Problem, constant: Fit, penalty: Penalty) -> float:
    """The multiple of `penalty` above which every weight is 0."""
    slopes = penalty.permitted(problem.slopes(constant, np.arange(len(penalty.prices))))
    strength = float((norms(slopes)[1:] / penalty.prices[1:]).max(initial=0.0))
    return strength if strength > ROUNDING else 0.0


def _violations(slopes: Floats, used: Ints, weights: Floats, penalty: Penalty) -> Floats:
    """Of the KKT conditions, relative to each price. A used term's slopes equal its penalty's gradient."""
    prices, permitted = penalty.prices.copy(), penalty.permitted(slopes)
    prices[0] = prices[1:].min()
    violations = norms(permitted) - prices
    imbalance = np.where(weights == 0, permitted[:, used], slopes[:, used])
    imbalance[:, 1:] -= weights[:, 1:] * (prices[used[1:]] / norms(weights[:, 1:]))
    violations[used] = norms(imbalance)
    return violations / prices
