"""The baseline hazard of a Cox model, which turns a relative hazard into a survival curve."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from ftree_cli.data import Floats

MOST_STEPS = 500


@dataclass(frozen=True)
class BaselineHazard:
    """The cumulative hazard of a row whose relative hazard is 1. It steps up at each time."""

    times: Floats  # ascending; the last is the longest follow-up
    cumulative: Floats

    @classmethod
    def thinned(cls, times: Floats, cumulative: Floats) -> Self:
        steps = np.union1d(np.flatnonzero(np.diff(cumulative, prepend=0)), [len(times) - 1])
        kept = steps[np.linspace(0, len(steps) - 1, min(len(steps), MOST_STEPS)).round().astype(np.int64)]
        return cls(times[kept], cumulative[kept])

    def survival(self, hazards: Floats, at: Floats) -> Floats:
        """(rows, times): the chance of no event by each time."""
        return np.exp(-np.outer(hazards, np.r_[0.0, self.cumulative][self.times.searchsorted(at, "right")]))
