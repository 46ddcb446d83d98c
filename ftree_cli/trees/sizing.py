"""How many trees an ensemble gets when the user leaves that open.

The squared error of a mean of B trees is E + V / B, where V is the variance between the trees' forecasts and
E is what no number of trees removes. Trees are added until V / B is a negligible share of E.
"""

import math
from collections.abc import Sequence

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.trees.averaging import Averager
from ftree_cli.trees.names import MOST_DEFAULT_TREES
from ftree_cli.trees.nodes import Forest, Tree

# Up to this many rows, trees cost so little that a table gets them all.
FULL_SIZE_ROWS = 1000
# With this many, a row is out of bag for about 37, which still gives it a steady held-out forecast.
FEWEST_TREES = 100
# Of the squared error, and so half as much of its root.
NEGLIGIBLE_SHARE = 0.005
MOST_MEASURED_ROWS = 5000


def fewest_trees(rows: int) -> int:
    return max(MOST_DEFAULT_TREES * FULL_SIZE_ROWS // max(rows, FULL_SIZE_ROWS), FEWEST_TREES)


def useful_trees(
    trees: Sequence[Tree], rows: Floats, targets: Floats, shrink: float, weights: Floats | None, jobs: int
) -> int:
    """Judge by the first `trees` how many it takes to predict `targets` from the training `rows`."""
    targets = targets / (np.abs(targets).max() or 1.0)
    chosen = np.arange(0, len(rows), -(-len(rows) // MOST_MEASURED_ROWS))
    first, second = (
        Averager(Forest.of(half), targets, shrink, weights).predict_out_of_bag(rows, jobs, chosen)
        for half in (trees[::2], trees[1::2])
    )
    # The halves are independent, so the product of their residuals is free of V, and their difference of E.
    errors = ((targets[chosen] - first) * (targets[chosen] - second)).sum(axis=1)
    spreads = np.square(first - second).sum(axis=1) / 2
    shares = ~np.isnan(errors) * (1.0 if weights is None else weights[chosen])
    error, spread = (float(shares @ np.nan_to_num(each)) for each in (errors, spreads))
    variance = spread * len(trees) / 2 / math.e  # a row is out of bag for 1 / e of a half's trees
    if variance >= MOST_DEFAULT_TREES * NEGLIGIBLE_SHARE * error:
        return MOST_DEFAULT_TREES
    return max(len(trees), 10 * math.ceil(variance / (NEGLIGIBLE_SHARE * error) / 10))
