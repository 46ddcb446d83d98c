"""A fitted tree, bag of trees or random forest."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from ftree_cli.curves.description import Description
from ftree_cli.curves.forecast_smoothing import Smoother
from ftree_cli.data import Bools, Dataset, Floats, Grid, Ints, Response, Schema
from ftree_cli.models import gaps
from ftree_cli.trees.averaging import Averager
from ftree_cli.trees.components import column_means, summarise
from ftree_cli.trees.criteria import Criterion, error_values
from ftree_cli.trees.dependence import partial_dependence
from ftree_cli.trees.nodes import Forest, Nodes
from ftree_cli.trees.weights import relative_weights, weights_within
from ftree_cli.trees.workspace import Limits


@dataclass(frozen=True)
class TreeSettings:
    """How the trees were grown, with every choice made."""

    cost: str
    type: Literal["single", "bagging", "randomforest"]
    mtry: int
    min_split: int
    min_bucket: int
    max_depth: int
    cp: float
    seed: int
    shrink: float = 0.0
    stretch: float = 1.0
    arg_step: float | None = None
    components: int | None = None
    distance: str | None = None
    pruned: bool = False  # `cp` was applied after growing
    from_file: bool = False  # the cost needs a function or a matrix that the model does not hold

    def criterion(self) -> Criterion | None:
        if self.from_file:
            return None
        return Criterion(self.cost, self.arg_step, self.components, self.distance or "euclidean")

    def limits(self) -> Limits:
        """Those of growth, before any pruning."""
        return Limits(
            self.mtry, self.min_split, self.min_bucket, self.max_depth, 0.0 if self.pruned else self.cp
        )


@dataclass(frozen=True)
class TreeLearner:
    data: Dataset
    settings: TreeSettings
    forest: Forest
    sensitivity: Floats
    rivals: Nodes | None = None  # for a single tree: (nodes, predictors), each one's best split
    descriptions: dict[str, Description] = field(default_factory=dict)  # of the responses with gaps
    smoothers: dict[str, Smoother] = field(default_factory=dict)
    filled: Dataset | None = None  # spares a fit from working out `completed` again

    kind = "trees"
    additive_scale = ""
    variance_power = None

    @cached_property
    def schema(self) -> Schema:
        return self.data.schema

    @property
    def is_single(self) -> bool:
        return self.settings.type == "single"

    @property
    def training(self) -> Dataset:
        return self.data

    @cached_property
    def weights(self) -> Floats | None:
        return relative_weights(self.data.predictors.weights)

    @cached_property
    def completed(self) -> Dataset:
        """A model of format 1 has no descriptions, and its leaves average the observed points alone."""
        return self.filled or gaps.completed(self.data, self.descriptions, 1)

    def whole_curves(self) -> Dataset:
        """`completed`, for a model of format 1 too. Trees grow only on these."""
        return gaps.completed(self.completed, gaps.described(self.completed, 1), 1)

    @cached_property
    def averager(self) -> Averager:
        values, certainties = self._leaf_curves(slice(None)), self.completed.certainties()
        return Averager(self.forest, values, self.settings.shrink, self.weights, certainties)

    def averager_within(self, forest: Forest, training: Ints) -> Averager:
        """For trees that were grown on these rows alone."""
        rows = len(self.data.predictors.values)
        weights = None if self.weights is None else weights_within(training, self.weights, rows)
        values = self.averager.values if self.settings.stretch == 1 else self._leaf_curves(training)
        return replace(self.averager, forest=forest, values=values, weights=weights)

    def _leaf_curves(self, training: Ints | slice) -> Floats:
        """What the leaves average."""
        data, stretch = self.completed, self.settings.stretch
        if stretch == 1:
            return data.outcomes()
        return np.hstack(
            [_stretched(part.values, stretch, training, self.weights) for part in data.responses]
        )

    def predict(self, rows: Floats, jobs: int, is_later: Bools | None = None) -> Floats:
        return gaps.apply_smoothers(self.averager.predict(rows, jobs), self.smoothers, self.schema)

    def predict_per_tree(self, rows: Floats, jobs: int) -> Floats:
        """(rows, trees, points)"""
        return gaps.apply_smoothers(self.averager.predict_per_tree(rows, jobs), self.smoothers, self.schema)

    def partial_dependence(self, background: Floats, of: Sequence[int], points: Floats, jobs: int) -> Floats:
        means = partial_dependence(self.averager, background, of, points, jobs)
        return gaps.apply_smoothers(means, self.smoothers, self.schema)

    def smoothed_by(self, smoothers: dict[str, Smoother]) -> Self:
        return replace(self, smoothers=smoothers)

    def condensed(self) -> Self:
        """The same trees on a few numbers per row that keep most of the differences between rows."""
        summary = summarise(error_values(self.whole_curves().responses, self.weights), self.weights)
        response = Response("summary", Grid.labelled("label", [""] * summary.shape[1]), summary)
        data = replace(self.data, responses=(response,))
        return replace(self, data=data, descriptions={}, smoothers={}, filled=None)


def _stretched(values: Floats, stretch: float, training: Ints | slice, weights: Floats | None) -> Floats:
    """Averaging pulls forecasts toward the mean curve; averaging these instead undoes that.

    Rates, counts and shares have bounds, so a response with no negative value keeps to its observed range.
    """
    seen = values[training]
    mean = column_means(seen, None if weights is None else weights[training])
    stretched = mean + stretch * (values - mean)
    least, most = np.fmin.reduce(seen, axis=None), np.fmax.reduce(seen, axis=None)
    return np.clip(stretched, least, most, out=stretched) if least >= 0 else stretched
