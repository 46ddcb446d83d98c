"""What `fit` says about its data and its model."""

import logging
from typing import TYPE_CHECKING

import numpy as np

from ftree_cli.data import Dataset, Response
from ftree_cli.errors import setting
from ftree_cli.models.model import HELD_OUT, LATER
from ftree_cli.models.tree_fitting import TreeFitting
from ftree_cli.reports.console import log_table
from ftree_cli.reports.curve_predictors import log_curve_predictors
from ftree_cli.reports.drawing import draw_tree
from ftree_cli.reports.trees import TreeView
from ftree_cli.trees.pruning import PruningTable
from ftree_cli.wording import counted

if TYPE_CHECKING:
    from ftree_cli.models.blend_fitting import BlendFitting

log = logging.getLogger(__name__)

MOST_DRAWN_LEAVES = 20
PRUNING_ROWS_AROUND_BEST = 5


def log_data(data: Dataset) -> None:
    rows, columns = len(data.predictors.ids), len(data.schema.inputs)
    responses = ", ".join(map(_describe, data.responses))
    log.info(f"{counted(rows, 'observation')}, {counted(columns, 'predictor')}; {responses}")
    log_curve_predictors(data.schema)


def log_trees(fitting: TreeFitting) -> None:
    model, pruning = fitting.learner, fitting.pruning
    settings, forest = model.settings, model.forest
    if fitting.tuned:
        chosen = " ".join(f"{setting(name)} {value:g}" for name, value in fitting.tuned.items())
        log.info(f"Pilot forests chose {chosen}")
    leaves = round((len(forest.nodes) / forest.size + 1) / 2)
    if pruning is not None:
        _log_pruning(pruning)
    if model.is_single:
        log.info(
            f"One tree with {counted(leaves, 'leaf', 'leaves')} (cost {settings.cost}, cp {settings.cp:.3g})"
        )
        log.info("\n%s\n", draw_tree(TreeView(model), MOST_DRAWN_LEAVES))
    else:
        details = f"cost {settings.cost}, mtry {settings.mtry}, min-bucket {settings.min_bucket}"
        log.info(f"{counted(forest.size, 'tree')} with about {counted(leaves, 'leaf', 'leaves')} ({details})")


def log_blend(fitting: BlendFitting) -> None:
    blend, names = fitting.learner, list(fitting.data.schema.grids)
    shares = np.array([blend.shares, blend.later_shares])[: len(fitting.part_errors)].ravel()
    errors = fitting.part_errors.reshape(-1, 2)
    columns = {
        "rows": np.repeat([HELD_OUT, LATER][: len(fitting.part_errors)], len(names)).tolist(),
        "response": names * len(fitting.part_errors),
        "forest rmse": errors[:, 0],
        "weight": (1 - shares).round(2),
        "process rmse": errors[:, 1],
        "weight ": shares.round(2),
    }
    log_table(columns, "The forest is blended with a Gaussian process:")


def _log_pruning(table: PruningTable) -> None:
    rows = np.arange(len(table.cp))
    rows = rows[(abs(rows - table.best) <= PRUNING_ROWS_AROUND_BEST) | (rows == 0) | (rows == rows[-1])]
    columns = {
        "cp": table.cp[rows],
        "leaves": table.leaves[rows],
        "error": table.error[rows].round(4),
        "standard_error": table.standard_error[rows].round(4),
        "": ["chosen" if row == table.best else "" for row in rows],
    }
    log_table(columns, "Cross-validated squared error, as a share of the mean's:")


def _describe(response: Response) -> str:
    grid = response.grid
    if grid.kind in ("scalar", "class"):
        return response.name + (
            f" ({counted(len(grid), 'class', 'classes')})" if grid.kind == "class" else ""
        )
    if response.records is not None:
        return f"{response.name} in {counted(len(response.records.rows), 'record')}, on {len(grid):,} points"
    gaps = np.isnan(response.values).mean()
    return f"{response.name} at {counted(len(grid), 'point')}" + (f" ({gaps:.1%} unobserved)" if gaps else "")
