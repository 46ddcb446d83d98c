"""A fitted tree, bag of trees or random forest."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from ftree_cli.data import Dataset, Floats, Grid, Response, Schema
from ftree_cli.errors import FtreeError, setting
from ftree_cli.trees.averaging import Averager
from ftree_cli.trees.components import column_means, summarise
from ftree_cli.trees.criteria import Criterion, build_cost, error_values
from ftree_cli.trees.dependence import partial_dependence
from ftree_cli.trees.ensemble import Plan, grow_folds
from ftree_cli.trees.nodes import Forest, Nodes
from ftree_cli.trees.pruning import prune
from ftree_cli.trees.workspace import Limits


@dataclass(frozen=True)
class Settings:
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

    def criterion(self) -> Criterion:
        if self.from_file:
            raise FtreeError(
                "A single tree's errors are measured by growing it again, and its cost came from a file. "
                f"Fit with {setting('type')} bagging or randomforest, which have out-of-bag errors."
            )
        return Criterion(self.cost, self.arg_step, self.components, self.distance or "euclidean")


@dataclass(frozen=True)
class TreeLearner:
    data: Dataset
    settings: Settings
    forest: Forest
    sensitivity: Floats
    rivals: Nodes | None = None  # for a single tree: (nodes, predictors), each one's best split

    additive_scale = ""

    @cached_property
    def schema(self) -> Schema:
        return self.data.schema

    @property
    def is_single(self) -> bool:
        return self.settings.type == "single"

    @cached_property
    def averager(self) -> Averager:
        values, stretch = self.data.outcomes(), self.settings.stretch
        if stretch != 1:
            values = np.hstack([_stretched(response.values, stretch) for response in self.data.responses])
        return Averager(self.forest, values, self.settings.shrink)

    def predict(self, rows: Floats, jobs: int) -> Floats:
        return self.averager.predict(rows, jobs)

    def partial_dependence(self, background: Floats, of: Sequence[int], points: Floats, jobs: int) -> Floats:
        return partial_dependence(self.averager, background, of, points, jobs)

    def held_out(self, jobs: int, criterion: Criterion | None = None) -> Averager:
        """Trees that each lack some training rows, to measure errors on.

        A single tree lacks none, so it is grown again on folds. Only `fit` still has the `criterion` of a
        cost that came from a file.
        """
        if not self.is_single:
            return self.averager
        settings = self.settings
        cost = build_cost(criterion or settings.criterion(), self.data, jobs)
        cp = 0.0 if settings.pruned else settings.cp
        limits = Limits(settings.mtry, settings.min_split, settings.min_bucket, settings.max_depth, cp)
        folds = grow_folds(Plan.of(cost, self.data, limits, settings.seed), jobs)
        if settings.pruned:
            folds = Forest.of([prune(tree, settings.cp)[0] for tree in folds.trees()])
        return replace(self.averager, forest=folds)

    def out_of_bag(self, jobs: int, criterion: Criterion | None = None) -> Floats:
        """Predictions for the training rows from trees that never saw them."""
        return self.held_out(jobs, criterion).predict_out_of_bag(self.data.predictors.values, jobs)

    def condensed(self) -> Self:
        """The same trees on a few numbers per row that keep most of the differences between rows."""
        summary = summarise(error_values(self.data.responses))
        response = Response("summary", Grid.labelled("label", [""] * summary.shape[1]), summary)
        return replace(self, data=replace(self.data, responses=(response,)))


def _stretched(values: Floats, stretch: float) -> Floats:
    """Averaging pulls forecasts toward the mean curve; averaging these instead undoes that.

    Rates, counts and shares have bounds, so a response with no negative value keeps to its observed range.
    """
    mean = column_means(values)
    stretched = mean + stretch * (values - mean)
    return stretched if (values < 0).any() else np.clip(stretched, np.nanmin(values), np.nanmax(values))
