"""What the grower is given: sorted predictors, limits, and memory to work in."""

from typing import Any, NamedTuple, Self

import numpy as np
from numba.types import boolean, int64, void
from numpy.typing import NDArray

from ftree_cli.data import Floats, Ints
from ftree_cli.handles import Interface
from ftree_cli.trees.cost import BOUNDS, FLOATS, MOST_ENUMERATED_LEVELS, ROWS
from ftree_cli.trees.evidence import levels_differ, most_distinct_level
from ftree_cli.trees.lanes import LANES
from ftree_cli.trees.nodes import NODE, ROW, Nodes
from ftree_cli.trees.ranking import Profiles, rank_levels
from ftree_cli.trees.splits import CUT, DOUBT, SplitScratch
from ftree_cli.trees.vectors import Record, record

RANDOM_MODULUS = 2**31 - 1
# Over the split nodes where a predictor was drawn: its best gains per unit of weight, and their number.
TALLY = np.dtype([("gain", np.float64), ("nodes", np.float64)])
# Few tables have a category of many levels, and the others need not wait for these kernels to compile.
MANY_LEVELS = Interface(
    "ManyLevels",
    levels_differ=boolean(ROWS, BOUNDS, FLOATS),
    most_distinct_level=int64(ROWS, BOUNDS, FLOATS, int64),
    rank_levels=void(ROWS, BOUNDS, FLOATS, BOUNDS),
)


class SortedPredictors(NamedTuple):
    columns: Floats  # (predictors, rows)
    # (predictors + 1, rows + LANES): the rows by each predictor, missing last, and then heaviest first.
    order: Ints
    level_counts: Ints  # 0 for a predictor that splits on a threshold
    tie_bits: Ints  # (predictors, rows / 8): see `may_tie`

    @classmethod
    def of(cls, values: Floats, level_counts: Ints, weights: Floats | None = None) -> Self:
        """Costs subtract a node's first row from the others. Their sums cancel least with the heaviest."""
        columns = np.ascontiguousarray(values.T)
        rows = len(values)
        order = np.zeros((len(columns) + 1, rows + LANES), ROW)
        is_tied = np.empty(columns.shape, bool)
        for index, column in enumerate(columns):
            order[index, :rows] = ascending = np.argsort(column)
            ordered = column[ascending]
            rises = ordered[1:] > ordered[:-1]
            is_tied[index, ascending] = ~(np.r_[True, rises] & np.r_[rises, True]) | np.isnan(ordered)
        order[-1, :rows] = np.arange(rows) if weights is None else np.argsort(-weights, kind="stable")
        return cls(columns, order, level_counts, np.packbits(is_tied, axis=1, bitorder="little"))

    @property
    def has_categories(self) -> bool:
        return bool(self.level_counts.any())

    @property
    def has_many_levels(self) -> bool:
        return bool(self.level_counts.max() >= MOST_ENUMERATED_LEVELS)  # missing can be one level more


class Limits(NamedTuple):
    """When to stop splitting. Sizes count distinct rows."""

    mtry: int
    min_split: int
    min_bucket: int
    max_depth: int
    cp: float = 0.0
    max_leaves: int = 0  # when set, the best split of all open leaves is taken first
    screen: bool = False  # approximate the gains first; costs are then left to `fill_costs`
    trusts_levels: bool = False  # the caller has shown that categories of many levels have an effect


class Workspace(NamedTuple):
    """One thread's memory. After `grow` it holds the tree."""

    nodes: Nodes  # `start` and `stop` point into `order[-1]`
    node_weights: Floats
    left_counts: Ints  # by node: the rows that its threshold sends left
    levels: Ints  # as `Tree.levels`
    rivals: Nodes  # (nodes, predictors): each predictor's best split, when asked for
    tallies: NDArray[Any]  # a TALLY per predictor
    order: Ints  # as `SortedPredictors.order`, but with each node's rows together
    is_left: Ints  # by row, for the split that is being made
    spare: Ints  # for `partition`
    open_leaves: Ints  # those with a split that is yet to be made
    shuffled: Ints  # the predictors, led by those drawn for the current node
    tried: Nodes  # by predictor: its best split of the current node
    doubts: NDArray[Any]  # a DOUBT for each of those
    cuts: NDArray[Any]  # and a CUT, for a predictor that splits on a threshold
    state: Record  # of the random numbers, and the length of `levels` that is in use
    shows_no_effect: Ints  # by predictor: its many levels do not differ, so they are parted one at a time
    scratch: SplitScratch
    many_levels: Any  # MANY_LEVELS, bound to the rows' `Profiles`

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
        # The current node lists the levels of every predictor, once for each of the three precisions.
        level_room = (listed.sum() if keep_rivals else listed.max()) + 3 * predictors.level_counts.sum()
        most_levels = int(predictors.level_counts.max())
        methods = (levels_differ, most_distinct_level, rank_levels) if predictors.has_many_levels else ()
        return cls(
            nodes=nodes,
            node_weights=np.empty(len(nodes)),
            left_counts=np.empty(len(nodes), np.int64),
            levels=np.empty(level_room, np.int32),
            rivals=np.empty((len(nodes) if keep_rivals else 0, width), NODE),
            tallies=np.empty(width, TALLY),
            order=np.zeros(predictors.order.shape, ROW),
            is_left=np.empty(rows, np.uint8),
            spare=np.zeros(rows + 2 * LANES, ROW),
            open_leaves=np.empty(len(nodes), np.int64),
            shuffled=np.empty(width, np.int64),
            tried=np.zeros(width, NODE),
            doubts=np.zeros(width, DOUBT),
            cuts=np.zeros(width, CUT),
            state=record(random=np.int64, levels_used=np.int64),
            shows_no_effect=np.zeros(width, np.uint8),
            scratch=SplitScratch.of(rows, most_levels),
            many_levels=MANY_LEVELS.bind(Profiles.of(profiles, most_levels, groups), *methods),
        )
