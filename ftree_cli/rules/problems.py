"""A loss on a design, as the lasso sees it: slopes at a fit, and a Newton step from there."""

from typing import Protocol

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.rules.descent import Penalty, descend
from ftree_cli.rules.design import Design, Fit
from ftree_cli.rules.losses import Loss

LEAST_CURVATURE = 1e-6
MOST_HALVINGS = 30


class Problem(Protocol):
    def slopes(self, fit: Fit, among: Ints) -> Floats:
        """Minus the gradient of the mean loss, for the terms `among`."""

    def improve(self, fit: Fit, slopes: Floats, penalty: Penalty, tolerance: float) -> Fit:
        """Better weights for the fit's terms, whose slopes and penalty are given."""


class Gram:
    """The rows of a design's Gram matrix, each computed when first needed."""

    def __init__(self, design: Design) -> None:
        self.design = design
        self._slots = np.full(len(design), -1)
        self._table = np.empty((min(len(design), 512), len(design)))
        self._filled = 0
        self._dense_by_rule = design.rule_products(design.dense)

    @property
    def table(self) -> Floats:
        return self._table[: self._filled]

    def slots(self, terms: Ints) -> Ints:
        """Where these terms' rows are in `table`. Ask before reading it."""
        new = np.sort(terms[self._slots[terms] < 0])
        if len(new):
            stop = self._filled + len(new)
            if stop > len(self._table):
                known, self._table = self.table, np.empty((min(2 * stop, len(self._slots)), len(self._slots)))
                self._table[: len(known)] = known
            self._compute(new, self._table[self._filled : stop])
            self._slots[new], self._filled = np.arange(self._filled, stop), stop
        return self._slots[terms]

    def row(self, term: int) -> Floats:
        if self._slots[term] < 0:
            self.slots(np.array([term]))
        return self._table[self._slots[term]]

    def _compute(self, terms: Ints, rows: Floats) -> None:
        design, width = self.design, len(self.design.dense)
        dense, rules = terms[terms < width], terms[terms >= width] - width
        of_dense, of_rules = rows[: len(dense)], rows[len(dense) :]
        of_dense[:, :width] = design.dense_products(design.dense[dense])
        of_dense[:, width:], of_rules[:, :width] = self._dense_by_rule[dense], self._dense_by_rule[:, rules].T
        of_rules[:, width:] = design.overlaps(rules)


class LeastSquares:
    """Squared error, solved from the Gram matrix alone."""

    def __init__(self, gram: Gram, targets: Floats) -> None:
        self.gram = gram
        self.products = gram.design.products(targets)

    def slopes(self, fit: Fit, among: Ints) -> Floats:
        slots = self.gram.slots(fit.terms)
        table = self.gram.table
        if 8 * len(among) < table.shape[1]:
            return self.products[:, among] - fit.weights @ table[slots[:, None], among]
        by_slot = np.zeros((len(fit.weights), len(table)))  # spares a copy of the terms' rows
        by_slot[:, slots] = fit.weights
        return (self.products - by_slot @ table).take(among, axis=1)

    def improve(self, fit: Fit, slopes: Floats, penalty: Penalty, tolerance: float) -> Fit:
        slots = self.gram.slots(fit.terms)
        weights = descend(self.gram.table, slots, fit.terms, slopes, fit.weights, penalty, tolerance)
        return Fit(fit.terms, weights)


class Likelihood:
    """Any other loss, by proximal Newton steps."""

    def __init__(self, design: Design, loss: Loss) -> None:
        self.design, self.loss = design, loss

    def slopes(self, fit: Fit, among: Ints) -> Floats:
        design = self.design if len(among) == len(self.design) else self.design.take(among)
        return design.products(self.loss.residuals(self.design.scores(fit)))

    def improve(self, fit: Fit, slopes: Floats, penalty: Penalty, tolerance: float) -> Fit:
        scores = self.design.scores(fit)
        hessian = self.design.take(fit.terms).hessian(self.loss.curvatures(scores) + LEAST_CURVATURE)
        each = np.arange(len(hessian))
        step = descend(hessian, each, each, slopes, fit.weights, penalty, tolerance) - fit.weights
        change = self.design.scores(Fit(fit.terms, step))
        objective = self.loss.mean_error(scores) + penalty.of(fit.weights)
        for share in 0.5 ** np.arange(MOST_HALVINGS):
            weights = fit.weights + share * step
            if self.loss.mean_error(scores + share * change) + penalty.of(weights) <= objective:
                return Fit(fit.terms, weights)
        return fit


def problem_for(loss: Loss, gram: Gram) -> Problem:
    return LeastSquares(gram, loss.targets) if type(loss) is Loss else Likelihood(gram.design, loss)
