"""Short lists that imitate a long model. Its scores hold little noise for an exact search to overfit."""

import numpy as np

from ftree_cli.conditions import Condition
from ftree_cli.data import Bools, Floats, Ints
from ftree_cli.rules.bins import Binning, binned
from ftree_cli.rules.candidates import Candidates
from ftree_cli.rules.losses import Loss
from ftree_cli.rules.pool import Pool
from ftree_cli.rules.row_weights import weighted
from ftree_cli.rules.scans import Constraints
from ftree_cli.rules.search import ListSearch, Range, Step
from ftree_cli.rules.span import Span
from ftree_cli.rules.terms import Linear
from ftree_cli.rules.training import Rows

# Rows are weighted by the loss's curvature plus this share of its mean, so that confident rows still count.
CURVATURE_FLOOR = 0.25
MOST_TARGETS = 6
SAME_PREDICTOR, MOST_COMPARED_PREDICTORS = 0.99999, 500  # the first is a correlation


class ShortLists:
    """Ever longer lists, searched on a `sample` of the rows. `scores` are the long model's, at all rows."""

    def __init__(
        self,
        rows: Rows,
        sample: Ints,
        scores: Floats,
        binnings: list[Binning],
        is_open: Bools,
        most_terms: int,
    ) -> None:
        training, settings, loss = rows.training, rows.training.settings, rows.loss.take(sample)
        span = _span_of(loss, scores.take(sample, axis=1), bool(settings.monotone), most_terms)
        widest = training.linear_terms
        if settings.winsorize is None:
            widest = {predictor: training.writer.linear_term(predictor, 0.0, 1.0) for predictor in widest}
        bins = binned(rows.columns.take(sample, axis=1), binnings, widest)
        support = training.least_support
        constraints = Constraints(
            support.of_rows * len(sample), support.of_weight, training.directions, settings.winsorize is None
        )
        self._rows, self._binnings, self._widest = rows, binnings, widest
        self._conditions: dict[Step, Condition] = {}
        is_open = is_open & ~_repeats_another(bins.values, training.directions)
        self.search = ListSearch(
            bins, span, constraints, is_open, settings.max_conditions, settings.terms == "both"
        )

    def pool(self) -> Pool:
        """The terms that the search has now, on all rows."""
        terms = self.search.terms
        rules = [list(map(self._condition, term)) for term in terms if not isinstance(term, Range)]
        linear = [self._linear(term) for term in terms if isinstance(term, Range)]
        return Pool.of(self._rows, linear, Candidates.of_conditions(rules))

    def _condition(self, step: Step) -> Condition:
        if step not in self._conditions:
            binning = self._binnings[step.predictor]
            self._conditions[step] = binning.condition(step.predictor, step.flags)
        return self._conditions[step]

    def _linear(self, term: Range) -> Linear:
        whole, knots = self._widest[term.predictor], self._binnings[term.predictor].knots
        low = float(knots[term.low]) if term.low else whole.low
        return whole.clipped(low, float(knots[term.high]) if term.high < len(knots) - 1 else whole.high)


def _repeats_another(values: Floats, directions: Ints) -> Bools:
    """Which predictors are an earlier one in other units, as a call's charge is of its minutes.

    A list would mix the two by chance. `values` is (predictors, rows), and constant for all but numbers.
    """
    is_repeat = np.zeros(len(values), bool)
    compared = np.flatnonzero((np.ptp(values, axis=1) > 0) & (directions == 0))[:MOST_COMPARED_PREDICTORS]
    if len(compared) > 1:
        is_same = np.abs(np.corrcoef(values[compared])) > SAME_PREDICTOR
        for place, predictor in enumerate(compared):
            is_repeat[predictor] = (is_same[place, :place] & ~is_repeat[compared[:place]]).any()
    return is_repeat


def _span_of(loss: Loss, scores: Floats, keeps_signs: bool, most_terms: int) -> Span:
    """The scores as targets of weighted least squares, which approximates the loss near them.

    Many columns give way to their principal components, or to a few of themselves if signs must be kept.
    """
    curvatures, rows = loss.curvatures(scores), scores.shape[1]
    curvatures, targets = curvatures + CURVATURE_FLOOR * loss.mean(curvatures), scores
    if len(targets) > MOST_TARGETS and keeps_signs:
        targets = targets[np.linspace(0, len(targets) - 1, MOST_TARGETS).round().astype(np.int64)]
    elif len(targets) > MOST_TARGETS:
        centred = targets - loss.mean(targets)[:, None]
        directions = np.linalg.eigh(weighted(centred, loss.row_weights) @ centred.T).eigenvectors
        targets = directions[:, -MOST_TARGETS:].T @ centred
    # Only a single outcome is above or below its mean.
    deviations = loss.residuals(loss.constant_scores())[0] if len(scores) == 1 else np.zeros(rows)
    shares = weighted(np.full(rows, 1 / rows), loss.row_weights)
    return Span.empty(targets, shares * curvatures, shares, shares * deviations, most_terms + 1)
