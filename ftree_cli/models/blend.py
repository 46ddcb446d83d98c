"""A forest and a Gaussian process, weighted by their held-out errors."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from ftree_cli.curves.forecast_smoothing import Smoother
from ftree_cli.data import Bools, Dataset, Floats, Schema
from ftree_cli.models import gaps
from ftree_cli.models.process import ProcessLearner
from ftree_cli.models.trees import TreeLearner


@dataclass(frozen=True)
class BlendLearner:
    forest: TreeLearner
    process: ProcessLearner
    # The process's share of each response's forecast; the forest has the rest.
    shares: Floats
    later_shares: Floats  # for rows that come after the training rows
    smoothers: dict[str, Smoother] = field(default_factory=dict)

    kind = "blend"
    additive_scale = ""
    variance_power = None

    @property
    def schema(self) -> Schema:
        return self.forest.schema

    @property
    def training(self) -> Dataset:
        return self.forest.data

    def predict(self, rows: Floats, jobs: int, is_later: Bools | None = None) -> Floats:
        shares = (
            self.shares if is_later is None else np.where(is_later[:, None], self.later_shares, self.shares)
        )
        return self._joined(self.forest.predict(rows, jobs), self.process.predict(rows, jobs), shares)

    def partial_dependence(self, background: Floats, of: Sequence[int], points: Floats, jobs: int) -> Floats:
        by_forest = self.forest.partial_dependence(background, of, points, jobs)
        return self._joined(
            by_forest, self.process.partial_dependence(background, of, points, jobs), self.shares
        )

    def smoothed_by(self, smoothers: dict[str, Smoother]) -> Self:
        return replace(self, smoothers=smoothers)

    def condensed(self) -> Self:
        """Both parts must predict the same points, so a blend stays as it is."""
        return self

    def _joined(self, by_forest: Floats, by_process: Floats, shares: Floats) -> Floats:
        return gaps.apply_smoothers(
            mixed(by_forest, by_process, shares, self.schema), self.smoothers, self.schema
        )


def mixed(by_forest: Floats, by_process: Floats, shares: Floats, schema: Schema) -> Floats:
    """`shares` has the process's share of each response, for all rows or for each."""
    forecasts = np.empty(by_forest.shape)
    for index, span in enumerate(schema.spans.values()):
        share = shares[..., index, None]
        forecasts[:, span] = (1 - share) * by_forest[:, span] + share * by_process[:, span]
    return forecasts
