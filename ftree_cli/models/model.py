"""A model: what it takes and gives, the learner that predicts, and its errors on held-out rows."""

from dataclasses import dataclass

from ftree_cli.bands.calibration import Calibration
from ftree_cli.bands.domain import Domain
from ftree_cli.bands.error_covariance import ErrorCovariance
from ftree_cli.data import Floats, Ints, Schema
from ftree_cli.models.learner import Learner

HELD_OUT, LATER = "held-out", "later"

Scores = dict[str, dict[str, float]]  # by response, then by metric


@dataclass(frozen=True)
class ResponseBands:
    never_negative: bool
    # (2, KNOWN_SHARES): factors on a band after a history, pointwise and cumulative. Empty if uncalibrated.
    after_history: Floats
    pointwise: Calibration
    cumulative: Calibration | None = None  # of running integrals, for curves
    summed: Calibration | None = None  # of running sums, for curves that are observed once a step

    def of(self, sums: bool | None) -> Calibration:
        """The calibration of running sums (True), running integrals (False) or the points (None)."""
        return (
            self.pointwise if sums is None else (self.summed if sums else self.cumulative) or self.pointwise
        )


@dataclass(frozen=True)
class HeldOutErrors:
    scores: dict[str, Scores]  # under HELD_OUT, and under LATER when the rows have an order in time
    bands: dict[str, ResponseBands]  # by response. Classes have none, nor has a response with too few rows
    latest_date: float | None = None  # of the training rows, when they were validated forward
    covariance: ErrorCovariance | None = None  # when every response has bands


@dataclass(frozen=True)
class Model:
    """The fields after `learner` are None where a file of format 1 does not allow working them out."""

    schema: Schema
    learner: Learner
    errors: HeldOutErrors | None = None
    domain: Domain | None = None
    fingerprint: Ints | None = None  # recognises the training set, for a learner that does not hold it
    arg_step: float | None = None  # integrals take even steps of this size, and not the spacing of t
