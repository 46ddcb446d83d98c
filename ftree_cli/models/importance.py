"""The importance of a tree model's predictors, by each method."""

from dataclasses import dataclass

import numpy as np

from ftree_cli.data import Floats, Ints, Schema
from ftree_cli.errors import FtreeError, UsageError
from ftree_cli.models.trees import TreeModel
from ftree_cli.trees import importance
from ftree_cli.trees.components import column_means


@dataclass(frozen=True)
class Importance:
    measure: str  # what the numbers are, for an axis
    values: Floats  # (predictors,), or (predictors, points) by time
    standard_error: Floats | None = None

    def ranking(self, schema: Schema) -> Ints:
        """The predictors, most important first. By time, each response has an equal say."""
        overall = self.values
        if overall.ndim == 2:
            totals = [self.values[:, span].sum(axis=1) for span in schema.spans.values()]
            overall = np.sum([total / (np.abs(total).max() or 1.0) for total in totals], axis=0)
        return np.argsort(-overall, kind="stable")


def tree_importance(model: TreeModel, method: str | None, by_time: bool, seed: int, jobs: int) -> Importance:
    method = method or ("sensitivity" if model.is_single else "permutation")
    rows, outcomes = model.data.predictors.values, model.data.outcomes()
    if method == "permutation":
        rise = importance.permutation(model.held_out(jobs), rows, outcomes, _point_weights(model), seed, jobs)
        if rise.by_row.size == 0:
            raise FtreeError("No training row was left out of any tree. Use --method gain.")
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
        raise UsageError("An ensemble keeps no competing splits. Use --by-time with gain or permutation.")
    (tree,) = model.forest.trees()
    return Importance("sensitivity", importance.sensitivity_by_time(tree, model.rivals, rows, outcomes))


def _point_weights(model: TreeModel) -> Floats:
    """A mean over t. Several responses each count relative to their variance."""
    parts = []
    for response in model.data.responses:
        weights = response.grid.quadrature() / response.grid.quadrature().sum()
        if len(model.data.responses) > 1:
            weights /= weights @ column_means((response.values - column_means(response.values)) ** 2) or 1.0
        parts.append(weights)
    return np.concatenate(parts)
