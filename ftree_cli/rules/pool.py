"""The terms that a model may choose from, as a design on the training rows, with a price for each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.rules.bitsets import counts, weighted_counts
from ftree_cli.rules.candidates import Candidates, distinct_rules
from ftree_cli.rules.descent import Penalty
from ftree_cli.rules.design import Design
from ftree_cli.rules.row_weights import spread
from ftree_cli.rules.terms import Linear
from ftree_cli.rules.training import Rows

PRICE_PER_CONDITION = 0.25  # beyond the first
# At 0 a rule's price ignores its support; at 1 it is as if the rule were standardised.
STANDARDISATION = 0.3
# Rules are fitted to the rows that they are then weighed on, so linear terms are penalised less: they are
# scaled to this standard deviation, where a typical rule has 0.4.
LINEAR_SPREAD = 0.6


@dataclass(frozen=True)
class Pool:
    """The design's terms are the intercept, `linear` and then `candidates`."""

    linear: Sequence[Linear]
    centres: Floats  # these two standardise the linear terms
    scales: Floats
    candidates: Candidates
    design: Design
    penalty: Penalty

    @classmethod
    def of(cls, rows: Rows, linear: Sequence[Linear], candidates: Candidates) -> Self:
        """Without the rules that are too rare, repeat another, or break a monotone direction."""
        training, row_weights, count = rows.training, rows.loss.row_weights, len(rows.numbers)
        is_skope = training.settings.select == "skope"  # its rules predict the positive class
        bits = candidates.bits(rows.columns)
        supports, row_shares = weighted_counts(bits, row_weights) / count, counts(bits) / count
        if not is_skope:
            candidates, bits, supports = candidates.of_minorities(bits, supports, count)
        rises, falls = candidates.switches(training.directions)
        signs = np.ones(len(bits)) if is_skope else rises.astype(np.float64) - falls
        is_allowed = ~falls if is_skope else ~(rises & falls)
        for shares, least in zip((supports, row_shares), training.least_support, strict=True):
            is_allowed &= np.minimum(shares, 1 - shares) >= least
        kept = np.flatnonzero(is_allowed)
        kept = kept[distinct_rules(bits[kept], count)]
        candidates, supports = candidates.take(kept), supports[kept]
        by_support = (2 * np.sqrt(supports * (1 - supports))) ** STANDARDISATION
        by_length = 1 + PRICE_PER_CONDITION * (candidates.lengths - 1)
        penalty = Penalty(
            np.r_[0.0, np.ones(len(linear)), by_support * by_length],
            np.r_[0.0, training.directions[[term.predictor for term in linear]], signs[kept]],
        )
        dense = _dense(linear, rows.columns)
        centres = rows.loss.mean(dense[1:])
        scales = np.array([spread(values, row_weights) or 1.0 for values in dense[1:]]) / LINEAR_SPREAD
        design = Design(_standardised(dense, centres, scales), bits[kept], row_weights)
        return cls(linear, centres, scales, candidates, design, penalty)

    def take(self, terms: Ints) -> Self:
        """Some terms, in ascending order from the intercept."""
        first_rule = len(self.design.dense)
        linear, rules = terms[(terms > 0) & (terms < first_rule)] - 1, terms[terms >= first_rule] - first_rule
        return type(self)(
            [self.linear[index] for index in linear],
            self.centres[linear],
            self.scales[linear],
            self.candidates.take(rules),
            self.design.take(terms),
            self.penalty.take(terms),
        )

    def design_at(self, columns: Floats) -> Design:
        dense = _standardised(_dense(self.linear, columns), self.centres, self.scales)
        return Design(dense, self.candidates.bits(columns))

    def predictors(self) -> list[set[int]]:
        """Of each term but the intercept."""
        return [*({term.predictor} for term in self.linear), *self.candidates.predictors()]


def _dense(linear: Sequence[Linear], columns: Floats) -> Floats:
    dense = np.ones((1 + len(linear), columns.shape[1]))
    for values, term in zip(dense[1:], linear, strict=True):
        values[:] = term.factor(term.predictor, columns[term.predictor])
    return dense


def _standardised(dense: Floats, centres: Floats, scales: Floats) -> Floats:
    dense[1:] -= centres[:, None]
    dense[1:] /= scales[:, None]
    return dense
