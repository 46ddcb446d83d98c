"""Gradient boosting of small trees of random size, whose nodes become the candidate rules."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from ftree_cli.data import Bools, Floats, Ints
from ftree_cli.handles import handle
from ftree_cli.kernels import kernel, subroutine
from ftree_cli.rules.losses import Loss
from ftree_cli.rules.row_weights import weighted
from ftree_cli.sampling import Sampler
from ftree_cli.threads import blocks
from ftree_cli.trees.grower import Grower, append_tree
from ftree_cli.trees.nodes import LEAF, LEVELS, NODE, NODES, ROW, Forest, Tree, goes_left, is_below
from ftree_cli.trees.scalar import ScalarCost
from ftree_cli.trees.workspace import Limits, SortedPredictors, Workspace

# The trees of a round share one quadratic approximation of the loss, and move a log-scale score only so far.
TREES_PER_ROUND, LONGEST_MOVE = 20, 1.0


@dataclass(frozen=True)
class Boosting:
    trees: int
    rate: float  # 0 makes it bagging
    share: float  # of the groups, for each tree
    mean_leaves: float
    max_depth: int
    min_bucket: int
    mtry: int


class Draws(NamedTuple):
    """Every random choice of a run."""

    groups: Ints  # of each row
    is_drawn: Bools  # one subsample of the groups, repeated twice. Each tree reads it from its own offset
    offsets: Ints
    leaves: Ints
    seeds: Ints
    picks: Floats  # uniform; they choose the column that each tree is grown on

    @classmethod
    def of(cls, sampler: Sampler, plan: Boosting, rng: np.random.Generator) -> Self:
        is_drawn = np.empty(sampler.group_count, bool)
        is_drawn[sampler.groups] = sampler.subsample(plan.share, rng)
        leaves = 2 + rng.exponential(plan.mean_leaves - 1.5, plan.trees).astype(np.int64)
        offsets, seeds = rng.integers(len(is_drawn), size=plan.trees), rng.integers(1, 2**30, plan.trees)
        groups, picks = sampler.groups.astype(ROW), rng.random(plan.trees)
        return cls(groups, np.tile(is_drawn, 2), offsets, np.minimum(leaves, 16), seeds, picks)


class Progress(NamedTuple):
    """What the trees of a round have done so far."""

    moves: Floats  # (columns, rows): of the scores
    residuals: Floats
    curvatures: Floats  # (rows,), as are the next three
    row_weights: Floats
    weights: Floats  # the same for the rows of the current tree, and 0 for the others
    leaves: Ints
    leaf_steps: Floats  # (nodes,), as is the next
    leaf_curvatures: Floats
    running_squares: Floats  # cumulative sums of the columns' squared residuals


class _Growth(NamedTuple):
    grower: Any  # from `Grower.bound`
    targets: Floats  # the values that its cost reads
    columns: Floats
    work: Workspace


def boost(
    values: Floats, level_counts: Ints, loss: Loss, plan: Boosting, draws: Draws
) -> tuple[Forest, Floats]:
    """Return the trees, which list no members, and the residuals that they leave."""
    predictors = SortedPredictors.of(values, level_counts, loss.row_weights)
    cost = ScalarCost.of(np.empty(len(values)))
    most_leaves = int(draws.leaves.max())
    limits = Limits(
        plan.mtry, 2 * plan.min_bucket, plan.min_bucket, plan.max_depth, 0.0, most_leaves, trusts_levels=True
    )
    work = Workspace.of(predictors, limits, cost.values.reshape(-1, 1))
    progress = Progress(
        moves=np.empty(loss.targets.shape),
        residuals=np.empty(loss.targets.shape),
        curvatures=np.empty(len(values)),
        row_weights=weighted(np.ones(len(values)), loss.row_weights),
        weights=np.empty(len(values)),
        leaves=np.empty(len(values), ROW),
        leaf_steps=np.empty(len(work.nodes)),
        leaf_curvatures=np.empty(len(work.nodes)),
        running_squares=np.empty(len(loss.targets)),
    )
    nodes = np.empty(int((2 * draws.leaves - 1).sum()), NODE)
    levels = np.empty(int(draws.leaves.sum() * level_counts.max()), np.int32)
    forest = Forest(nodes, levels, np.empty(0, ROW), np.zeros((plan.trees + 1, 3), np.int64))
    scores = loss.constant_scores()
    growth = handle(_Growth(Grower.of(cost, predictors, work).bound(), cost.values, predictors.columns, work))
    for trees in blocks(plan.trees, TREES_PER_ROUND):
        progress.moves[:] = 0
        progress.residuals[:], progress.curvatures[:] = loss.residuals(scores), loss.curvatures(scores)
        _add_trees(trees.start, trees.stop, plan.rate, growth, limits, draws, progress, forest)
        scores += (
            progress.moves if loss.is_quadratic else np.clip(progress.moves, -LONGEST_MOVE, LONGEST_MOVE)
        )
    nodes, levels = nodes[: forest.starts[-1, NODES]], levels[: forest.starts[-1, LEVELS]].copy()
    return forest._replace(nodes=nodes, levels=levels), loss.residuals(scores)


@kernel()
def _add_trees(
    first: int,
    stop: int,
    rate: float,
    growth: _Growth,
    limits: Limits,
    draws: Draws,
    progress: Progress,
    forest: Forest,
) -> None:
    """Each tree is grown on one column of residuals and then fitted to all, so width costs little.

    A column is drawn in proportion to its squared residuals.
    """
    work = growth.work
    for index in range(first, stop):
        _add_up_squares(progress)
        column = 0
        while progress.running_squares[column] < draws.picks[index] * progress.running_squares[-1]:
            column += 1
        is_drawn = draws.is_drawn[draws.offsets[index] :]
        for row in range(len(growth.targets)):
            growth.targets[row] = progress.residuals[column, row]
            progress.weights[row] = progress.row_weights[row] * is_drawn[draws.groups[row]]
        mtry, min_split, min_bucket, max_depth, cp, _, screen, trusts_levels = limits
        sized = Limits(mtry, min_split, min_bucket, max_depth, cp, draws.leaves[index], screen, trusts_levels)
        count = growth.grower.grow(progress.weights, sized, draws.seeds[index])
        tree = Tree(work.nodes[:count], work.levels[: work.state["levels_used"]], forest.members)
        append_tree(work, count, index, forest)
        _route(tree, growth.columns, progress.leaves)
        _step(progress, rate)


@subroutine()
def _route(tree: Tree, columns: Floats, leaves: Ints) -> None:
    """The tree is small, so a vectorised pass over all rows per split beats walking it row by row."""
    for row in range(len(leaves)):
        leaves[row] = 0
    for index in range(len(tree.nodes)):
        split = tree.nodes[index]
        if split["predictor"] == LEAF:
            continue
        column, right = columns[split["predictor"]], split["left"] + 1
        threshold, missing_left = split["threshold"], split["missing_left"] != 0
        if threshold == threshold:
            for row in range(len(leaves)):
                child = right - is_below(column[row], threshold, missing_left)
                leaves[row] = ROW(child) if leaves[row] == index else leaves[row]
        else:
            for row in range(len(leaves)):
                if leaves[row] == index:
                    leaves[row] = right - goes_left(split, tree.levels, column[row])


@subroutine()
def _add_up_squares(progress: Progress) -> None:
    total = 0.0
    for column in range(len(progress.residuals)):
        for row in range(len(progress.weights)):
            total += progress.row_weights[row] * progress.residuals[column, row] ** 2
        progress.running_squares[column] = total


@subroutine()
def _step(progress: Progress, rate: float) -> None:
    """Move each leaf's rows by a share of Newton's step."""
    steps, curvatures = progress.leaf_steps, progress.leaf_curvatures
    for column in range(len(progress.moves)):
        for node in range(len(steps)):
            steps[node], curvatures[node] = 0.0, 1.0  # a ridge penalty of 1
        for row in range(len(progress.leaves)):
            leaf, weight = progress.leaves[row], progress.row_weights[row]
            steps[leaf] += weight * progress.residuals[column, row]
            curvatures[leaf] += weight * progress.curvatures[row]
        for node in range(len(steps)):
            steps[node] *= rate / curvatures[node]
        for row in range(len(progress.leaves)):
            progress.moves[column, row] += steps[progress.leaves[row]]
            progress.residuals[column, row] -= progress.curvatures[row] * steps[progress.leaves[row]]
