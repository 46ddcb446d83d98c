"""A forecast as a weighted mean of the training curves, which is the quicker way for a few rows.

Working out every node's curve costs a pass over all points for each draw of each tree. The weights of one
row cost a single step for each draw, and the curves are then passed over once for the whole forest.
"""

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.trees.nodes import Forest

# One row's weights take about as long as this many points of every node's curve. NumPy's overhead for each
# tree adds as much as this many more training rows would.
POINTS_PER_ROW, OVERHEAD_ROWS = 25, 4000


def is_quicker(rows: int, training_rows: int, points: int) -> bool:
    """Whether `training_shares` forecasts so many rows sooner than working out every node's curve."""
    return rows * POINTS_PER_ROW * (training_rows + OVERHEAD_ROWS) < points * training_rows


def training_shares(forest: Forest, leaves: Ints, weights: Floats, shrink: float) -> Floats:
    """(rows, training rows): each one's share of each forecast. `leaves` is (trees, rows).

    Along a path, a tree predicts the root's mean plus `step * (child's mean - parent's mean)` for each
    split. So a node's mean counts for the step into it less the step out of it, and with steps of 1 only
    the leaf's counts.
    """
    shares = np.zeros((leaves.shape[1], len(weights)))
    for tree, reached in zip(forest.trees(), leaves, strict=True):
        starts, stops = tree.nodes["start"].copy(), tree.nodes["stop"].copy()
        drawn = weights[tree.members]
        for row, leaf in enumerate(reached):
            # Each node's draws are a stretch of its parent's, so the path is the stretches around the leaf's.
            path = np.flatnonzero((starts <= starts[leaf]) & (stops >= stops[leaf]))
            # A path of three nodes cuts the draws into five rings, of depths 0, 1, 2, 1 and 0.
            lengths = np.diff(np.concatenate([starts[path], stops[path][::-1]]))
            depths = np.repeat(len(path) - 1 - np.abs(np.arange(1 - len(path), len(path))), lengths)
            node_weights = np.cumsum(np.bincount(depths, drawn)[::-1])[::-1]
            steps = np.concatenate([[1.0], 1 / (1 + shrink / node_weights[:-1]), [0.0]])
            by_depth = np.cumsum((steps[:-1] - steps[1:]) / node_weights)
            shares[row] += np.bincount(tree.members, by_depth[depths] * drawn, len(weights))
    return shares / forest.size
