"""What commands can ask of either kind of model."""

from collections.abc import Sequence
from typing import Protocol

from ftree_cli.data import Floats, Schema


class Model(Protocol):
    @property
    def schema(self) -> Schema: ...

    @property
    def additive_scale(self) -> str:
        """The name of the scale of `partial_dependence`, when it is not the response's own."""

    def predict(self, rows: Floats, jobs: int) -> Floats:
        """All responses side by side, a row per row of predictors. Classes give their probabilities."""

    def partial_dependence(self, background: Floats, of: Sequence[int], points: Floats, jobs: int) -> Floats:
        """For each row of `points`, the mean over `background` with the predictors `of` taken from that row.

        RuleFit answers on the scale where its terms add up: log odds for classes, log rate for counts.
        """
