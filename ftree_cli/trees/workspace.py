"""What the grower is given: sorted predictors, limits, and memory to work in."""

from typing import NamedTuple, Self

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.trees.nodes import NODE, ROW, Nodes
from ftree_cli.trees.ranking import Profiles
from ftree_cli.trees.splits import SplitScratch

RANDOM_MODULUS = 2**31 - 1


class SortedPredictors(NamedTuple):
    columns: Floats  # (predictors, rows)
    order: Ints  # (predictors + 1, rows): rows by each predictor, missing last; then heaviest first
    level_counts: Ints  # 0 for a predictor that splits on a threshold

    @classmethod
    def of(cls, values: Floats, level_counts: Ints, weights: Floats | None = None) -> Self:
        """Costs measure from a node's first row. From its heaviest, their sums cancel least."""
        columns = np.ascontiguousarray(values.T)
        order = np.empty((len(columns) + 1, len(values)), ROW)
        for index, column in enumerate(columns):
            order[index] = np.argsort(column)
        order[-1] = np.arange(len(values)) if weights is None else np.argsort(-weights, kind="stable")
        return cls(columns, order, level_counts)


class Limits(NamedTuple):
    """When to stop splitting. Sizes count distinct rows."""

    mtry: int
    min_split: int
    min_bucket: int
    max_depth: int
    cp: float = 0.0
    max_leaves: int = 0  # when set, the best split of all open leaves is taken first
    screen: bool = False  # look in float32 first; costs are then left to `fill_costs`
    trusts_levels: bool = False  # the caller has shown that categories of many levels have an effect


class Workspace(NamedTuple):
    """One thread's memory. After `grow` it holds the tree."""

    nodes: Nodes  # `start` and `stop` point into `order[-1]`
    levels: Ints
    rivals: Nodes  # (nodes, predictors): each predictor's best split, when asked for
    sensitivity: (
        Floats  # (2, predictors): the sum of best gain per unit of weight, and the nodes that were tried
    )
    order: Ints
    is_left: Ints
    spare: Ints
    open_leaves: Ints
    shuffled: Ints
    tried: Nodes
    uncertainty: Floats  # (predictors, 2): the runner-up's gain and the error bound
    state: Ints  # the random state, and the levels in use
    is_doubted: Ints  # by predictor: its many levels show no effect, so they are parted one at a time
    scratch: SplitScratch
    profiles: Profiles

    @classmethod
    def of(
        cls,
        predictors: SortedPredictors,
        limits: Limits,
        profiles: Floats,
        keep_rivals: bool = False,
        groups: Ints | None = None,
    ) -> Self:
        """`profiles` is what many levels are ranked by: see `Profiles`."""
        width, rows = predictors.columns.shape
        leaves = min(limits.max_leaves or rows, rows // limits.min_bucket + 1)
        nodes = np.empty(2 * leaves + 1, NODE)
        listed = np.minimum(predictors.level_counts * len(nodes), rows * (limits.max_depth + 1))
        level_room = (listed.sum() if keep_rivals else listed.max()) + predictors.level_counts.sum()
        most_levels = int(predictors.level_counts.max())
        return cls(
            nodes=nodes,
            levels=np.empty(level_room, np.int32),
            rivals=np.empty((len(nodes) if keep_rivals else 0, width), NODE),
            sensitivity=np.empty((2, width)),
            order=np.empty((width + 1, rows + 1), ROW),
            is_left=np.empty(rows, np.uint8),
            spare=np.empty(rows, ROW),
            open_leaves=np.empty(len(nodes), np.int64),
            shuffled=np.empty(width, np.int64),
            tried=np.zeros(width, NODE),
            uncertainty=np.empty((width, 2)),
            state=np.empty(2, np.int64),
            is_doubted=np.zeros(width, np.uint8),
            scratch=SplitScratch.of(rows, most_levels),
            profiles=Profiles.of(profiles, most_levels, groups),
        )
