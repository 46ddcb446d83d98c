"""Cox's partial likelihood, with Efron's treatment of tied times."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.rules.losses import Loss
from ftree_cli.rules.row_weights import weighted

LEAST_RISK = 1e-290


class Ties(NamedTuple):
    """The distinct times, ascending, and an entry for each event in that order."""

    times: Floats
    places: Ints  # of each row among `times`
    event_places: Ints
    # The k-th of m events at one time sees only 1 - k / m of those m rows as still at risk.
    gone: Floats
    event_weights: Floats  # the mean row weight of the events at that time


@dataclass(frozen=True)
class Cox(Loss):
    """`targets` is 1 for an event and 0 for censoring. Adding a constant to all scores changes nothing."""

    times: Floats
    is_quadratic = False
    sets_intercept = False

    def take(self, rows: Ints) -> Self:
        return replace(super().take(rows), times=self.times[rows])

    def baseline(self) -> Floats:
        return np.zeros(1)

    def errors(self, scores: Floats) -> Floats:
        """These add up to minus the log partial likelihood.

        Expected minus observed events add up to 0, and give censored rows their part in standard errors.
        """
        if not scores.size:
            return scores[0]
        ties, centred = self._ties, scores[0] - scores.max()
        at_risk, expected = self._risks(centred)
        logs = self._by_time(np.log(at_risk)) / np.maximum(self._by_time(np.ones(len(at_risk))), 1)
        return self.targets[0] * (logs[ties.places] - centred - 1) + expected

    def residuals(self, scores: Floats) -> Floats:
        return self.targets - self.curvatures(scores)

    def curvatures(self, scores: Floats) -> Floats:
        """Each row's expected events. As a diagonal, they bound the Hessian from above."""
        return self._risks(scores[0] - scores.max())[1]

    def shrunk_toward(self, scores: Floats, share: float) -> Self:
        """Unchanged, since an order of events has no expected value to move toward."""
        return self

    def strata(self) -> Ints:
        return self._rare_events()

    def cumulative_hazard(self, scores: Floats) -> tuple[Floats, Floats]:
        """The times, and by each the cumulative hazard of a row whose score is 0."""
        at_risk, _ = self._risks(scores[0] - scores.max())
        hazards = self._by_time(self._ties.event_weights / at_risk)
        return self._ties.times, np.cumsum(hazards) * np.exp(-scores.max())

    def _risks(self, scores: Floats) -> tuple[Floats, Floats]:
        """The total risk that each event was drawn from, and each row's expected events."""
        ties, relative = self._ties, np.exp(scores)
        risks = weighted(relative, self.row_weights)
        present = np.cumsum(np.bincount(ties.places, risks)[::-1])[::-1]
        failing = np.bincount(ties.places, risks * self.targets[0])
        at_risk = np.maximum(present[ties.event_places] - ties.gone * failing[ties.event_places], LEAST_RISK)
        hazards = ties.event_weights / at_risk
        spared = self.targets[0] * self._by_time(ties.gone * hazards)[ties.places]
        return at_risk, relative * (np.cumsum(self._by_time(hazards))[ties.places] - spared)

    def _by_time(self, of_events: Floats) -> Floats:
        return np.bincount(self._ties.event_places, of_events, len(self._ties.times)).astype(np.float64)

    @cached_property
    def _ties(self) -> Ties:
        times, places = np.unique(self.times, return_inverse=True)
        events = np.sort(places[self.targets[0] > 0])
        counts = np.bincount(events, minlength=len(times))[events]
        totals = np.bincount(places, weighted(self.targets[0], self.row_weights))[events]
        earlier_ties = np.arange(len(events)) - events.searchsorted(events)
        return Ties(times, places, events, earlier_ties / counts, totals / counts)
