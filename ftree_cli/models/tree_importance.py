"""The importance of a tree model's predictors, by each method."""

import numpy as np

from ftree_cli.data import Floats
from ftree_cli.errors import FtreeError, UsageError, setting
from ftree_cli.models.learner import Importance
from ftree_cli.models.trees import TreeLearner
from ftree_cli.trees import importance
from ftree_cli.trees.components import column_means


def tree_importance(
    model: TreeLearner, method: str | None, by_time: bool, seed: int, jobs: int
) -> Importance:
    method = method or ("sensitivity" if model.is_single else "permutation")
    rows, outcomes = model.data.predictors.values, model.data.outcomes()
    if method == "permutation":
        rise = importance.permutation(model.held_out(jobs), rows, outcomes, _point_weights(model), seed, jobs)
        if rise.by_row.size == 0:
            raise FtreeError(f"No training row was left out of any tree. Use {setting('method')} gain.")
        measure = "rise in out-of-bag squared error"
        return (
            Importance(measure, rise.by_point)
            if by_time
            else Importance(measure, rise.mean, rise.standard_error)
        )
    if method == "gain":
        if by_time:
            return Importance(
                "fall in squared error", importance.gain_by_time(model.forest, rows, outcomes, jobs)
            )
        return Importance("fall in cost per tree", importance.gain(model.forest, rows.shape[1]))
    if not by_time:
        return Importance("sensitivity", model.sensitivity)
    if model.rivals is None:
        raise UsageError(
            f"An ensemble keeps no competing splits. Use {setting('by_time')} with gain or permutation."
        )
    (tree,) = model.forest.trees()
    return Importance("sensitivity", importance.sensitivity_by_time(tree, model.rivals, rows, outcomes))


def _point_weights(model: TreeLearner) -> Floats:
    """A mean over t. Several responses each count relative to their variance."""
    parts = []
    for response in model.data.responses:
        weights = response.grid.quadrature() / response.grid.quadrature().sum()
        if len(model.data.responses) > 1:
            weights /= weights @ column_means((response.values - column_means(response.values)) ** 2) or 1.0
        parts.append(weights)
    return np.concatenate(parts)
