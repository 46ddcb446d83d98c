"""Builds a short list by searching for each term, and revising each given the others. Nothing is random.

This is stepwise least squares. A term's gain is how much it lowers the squared error once all weights are
refitted. A rule grows a step at a time: `age < 25`, then `age < 25 & power >= 7`, and then `age` is cut again
within `power >= 7`, since the best threshold for the pair is seldom the one that was best alone.
"""

import math
from typing import NamedTuple

import numpy as np

from ftree_cli.data import Bools, Floats
from ftree_cli.rules.bins import CATEGORY, Bins
from ftree_cli.rules.candidates import condition_length
from ftree_cli.rules.scans import Constraints, Scan, scan_rows
from ftree_cli.rules.span import Span, add_term, remove_term

# A term's merit is its gain over its price, which is 1 plus these. Plain terms recur from sample to sample.
PRICE_PER_CONDITION = 0.4  # beyond the first
ROOT_SHORTLIST, SHORTLIST = 6, 2  # the predictors that get an exact scan: on all rows, and within a rule
USED_PRIORITY = 4.0  # the screen understates what a second term on a predictor can add
NEW_PARENTS, OLD_PARENTS = 2, 1  # rules that are extended in the search for a term
MOST_SWAPS = 2
ROUNDING = 1e-9


class Step(NamedTuple):
    """A condition on bins."""

    predictor: int
    passes: bytes  # a flag for each bin, and a last one for missing values

    @property
    def flags(self) -> Bools:
        return np.frombuffer(self.passes, bool)

    def opposite(self) -> Step:
        return Step(self.predictor, (~self.flags).tobytes())


class Range(NamedTuple):
    """A linear term, clipped at two of its predictor's knots."""

    predictor: int
    low: int
    high: int


Steps = tuple[Step, ...]  # a rule


class Found(NamedTuple):
    merit: float
    term: Steps | Range


NOTHING = Found(0.0, ())


class ListSearch:
    """Least squares on the span's targets. `is_open` marks the predictors that it may use."""

    def __init__(
        self,
        bins: Bins,
        span: Span,
        constraints: Constraints,
        is_open: Bools,
        most_steps: int,
        with_ranges: bool,
    ) -> None:
        self.terms: list[Steps | Range] = []
        self._bins, self._span, self._constraints, self._scan = bins, span, constraints, Scan.of(bins, span)
        self._most_steps, self._with_ranges = most_steps, with_ranges
        self._priority = is_open.astype(np.float64)  # by predictor; see `scan_rows`
        self._gains = self._scan.conditions["gain"]  # a view, which each scan overwrites
        self._is_category = (bins.kinds == CATEGORY).tolist()
        self._has_directions = bool(constraints.directions.any())
        self._everywhere = np.ones(bins.codes.shape[1], bool)
        self._step_rows: dict[Step, Bools] = {}
        self._last_merits: dict[Steps, float] = {}  # of extending each rule, when that was last tried
        add_term(span, 0, self._everywhere.astype(np.float64))
        self._least_gain = ROUNDING * span.squared_error()

    def grow_to(self, size: int) -> None:
        """Add terms, revise them all, and then offer the weakest one's place to any other."""
        while len(self.terms) < size and self._add(self._best_new().term):
            pass
        for _ in range(len(self.terms)):
            self._add(self._revised(self._remove(0)).term)
        for _ in range(MOST_SWAPS if self.terms else 0):
            costs = self._span.removal_costs(len(self.terms) + 1)[1:]
            old = self._remove(int(np.argmin(costs / [self._price(term) for term in self.terms])))
            new = _best(self._revised(old), self._best_new()).term
            if not self._add(new) or new == old:
                break

    def _add(self, term: Steps | Range) -> bool:
        if isinstance(term, Range):
            low, high = self._bins.knots[term.predictor, [term.low, term.high]]
            values = np.clip(self._bins.values[term.predictor], low, high) - low
        else:
            values = self._rows_of(term).astype(np.float64)
        if is_added := bool(term) and add_term(self._span, len(self.terms) + 1, values):
            self.terms.append(term)
        return is_added

    def _remove(self, place: int) -> Steps | Range:
        remove_term(self._span, len(self.terms) + 1, place + 1)
        return self.terms.pop(place)

    def _best_new(self) -> Found:
        """The best term on one predictor, or a longer rule that grows from a promising one."""
        priority = self._priority.copy()
        priority[list({self._parent_from(term)[0].predictor for term in self.terms})] *= USED_PRIORITY
        plain = self._scanned((), priority, ROOT_SHORTLIST)
        if self._most_steps == 1:
            return plain
        leading = np.argsort(-self._gains, kind="stable")[:NEW_PARENTS].tolist()
        parents: list[Steps] = [(self._found_step(each),) for each in leading if self._gains[each]]
        # A scan of all rows misses an interaction whose predictors' main effects are already fitted.
        known = dict.fromkeys(map(self._parent_from, self.terms))
        parents += sorted(known, key=lambda rule: -self._last_merits.get(rule, math.inf))[:OLD_PARENTS]
        longer = _best(NOTHING, *map(self._extended, dict.fromkeys(parents)))
        while longer.term:
            longer = _best(longer, self._revised(longer.term))
            if isinstance(longer.term, Range) or len(longer.term) == self._most_steps:
                break
            if (further := self._extended(longer.term)).merit <= longer.merit:
                break
            longer = further
        return _best(plain, longer)

    def _extended(self, rule: Steps) -> Found:
        """With one more step, on either side of its last."""
        sides = (rule, (*rule[:-1], rule[-1].opposite()))
        found = _best(*(self._scanned(side, self._priority, SHORTLIST, or_itself=False) for side in sides))
        self._last_merits[rule] = found.merit
        return found

    def _revised(self, term: Steps | Range) -> Found:
        """Each step in turn may move, change sides, give way to another predictor, or go."""
        if isinstance(term, Range) or len(term) == 1:
            only = np.zeros(len(self._priority))
            only[self._parent_from(term)[0].predictor] = np.inf
            return self._scanned((), only, 1)
        best = NOTHING
        for step in term:
            current = best.term or term
            if step in current and len(current) > 1 and not isinstance(current, Range):
                priority = self._priority.copy()
                priority[step.predictor] = np.inf
                others = tuple(other for other in current if other != step)
                best = _best(best, self._scanned(others, priority, SHORTLIST))
        return best

    def _scanned(self, rule: Steps, priority: Floats, shortlist: int, or_itself: bool = True) -> Found:
        """The best term that adds a step to a rule. The rule with no steps leads to linear terms too."""
        signs = set(map(self._forced_sign, rule)) - {0} if self._has_directions else set()
        if len(signs) > 1:  # no sign of its weight would keep both predictors monotone
            return NOTHING
        with_ranges, count, price = self._with_ranges and not rule, len(self.terms) + 1, self._price(rule)
        choices = self._rows_of(rule), sum(signs), priority, shortlist, with_ranges
        gain = scan_rows(self._bins, self._span, count, *choices, self._constraints, self._scan)
        best = Found(gain / price, rule) if rule and or_itself and gain > self._least_gain else NOTHING
        for predictor in self._gains.nonzero()[0].tolist():
            gain = self._gains.item(predictor)
            if gain > max(
                self._least_gain, best.merit * (price + PRICE_PER_CONDITION)
            ):  # one more condition at least
                longer = (*rule, self._found_step(predictor))
                best = _best(best, Found(gain / self._price(longer), longer))
        if with_ranges:
            for predictor in np.flatnonzero(self._scan.ranges["gain"] > self._least_gain).tolist():
                gain, low, high = self._scan.ranges.item(predictor)
                best = _best(best, Found(gain, Range(predictor, low, high)))
        return best

    def _price(self, term: Steps | Range) -> float:
        if isinstance(term, Range):
            return 1.0  # the scan has allowed for its bounds
        length = 0.0
        for predictor, passes in term:
            is_category = self._is_category[predictor]
            length += condition_length(min(passes.count(0), passes.count(1))) if is_category else 1.0
        return 1 + PRICE_PER_CONDITION * (length - 1)

    def _found_step(self, predictor: int) -> Step:
        return Step(predictor, self._scan.passes[predictor, : self._bins.sizes[predictor] + 1].tobytes())

    def _forced_sign(self, step: Step) -> int:
        """1 if a monotone predictor's move switches this step on, and -1 if off."""
        lowest, highest = step.passes[0], step.passes[-2]
        return int(self._constraints.directions[step.predictor]) * (highest - lowest)

    def _parent_from(self, term: Steps | Range) -> Steps:
        """A rule with room for another step. For a linear term, that is the lower half of its range."""
        if not isinstance(term, Range):
            return term[: max(self._most_steps - 1, 1)]
        middle = max((term.low + term.high) // 2, 1)
        is_lower = np.arange(self._bins.sizes[term.predictor] + 1) < middle
        return (Step(term.predictor, is_lower.tobytes()),)

    def _rows_of(self, rule: Steps) -> Bools:
        rows = self._everywhere
        for step in rule:
            if step not in self._step_rows:
                self._step_rows[step] = step.flags.take(self._bins.codes[step.predictor])
            rows = rows & self._step_rows[step]
        return rows


def _best(best: Found, *others: Found) -> Found:
    """Of those that differ only by rounding, the first."""
    for other in others:
        best = other if other.merit > best.merit * (1 + ROUNDING) else best
    return best
