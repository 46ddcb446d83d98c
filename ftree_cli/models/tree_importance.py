"""The importance of a tree model's predictors, by each method."""

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.errors import FtreeError, UsageError, setting
from ftree_cli.models.learner import Importance
from ftree_cli.models.tree_fitting import refitting
from ftree_cli.models.trees import TreeLearner
from ftree_cli.sampling import Sampler
from ftree_cli.trees import importance
from ftree_cli.trees.components import column_means


def tree_importance(
    model: TreeLearner, method: str | None, by_time: bool, seed: int, jobs: int, bounds: Ints | None = None
) -> Importance:
    """Of each run of columns between `bounds`, by default of each of the schema's inputs."""
    bounds = model.schema.input_bounds if bounds is None else bounds
    method = method or ("sensitivity" if model.is_single else "permutation")
    if method == "permutation":
        return _permutation(model, by_time, bounds, seed, jobs)
    found = _of_columns(model, method, by_time, jobs)
    # Gains add up. Sensitivity also counts the splits not made, so a sum would count a curve many times.
    pooling = np.add if method == "gain" else np.maximum
    return Importance(found.measure, pooling.reduceat(found.values, bounds[:-1]))


def _of_columns(model: TreeLearner, method: str, by_time: bool, jobs: int) -> Importance:
    rows, outcomes = model.data.predictors.values, model.completed.outcomes()
    if method == "gain":
        if by_time:
            return Importance(
                "fall in squared error",
                importance.gain_by_time(model.forest, rows, outcomes, model.weights, jobs),
            )
        return Importance("fall in cost per tree", importance.gain(model.forest, rows.shape[1]))
    if not by_time:
        return Importance("sensitivity", model.sensitivity)
    if model.rivals is None:
        raise UsageError(
            f"An ensemble keeps no competing splits. Use {setting('by_time')} with gain or permutation."
        )
    (tree,) = model.forest.trees()
    return Importance(
        "sensitivity", importance.sensitivity_by_time(tree, model.rivals, rows, outcomes, model.weights)
    )


def _permutation(model: TreeLearner, by_time: bool, bounds: Ints, seed: int, jobs: int) -> Importance:
    averager, predictors = model.averager, model.data.predictors
    if model.is_single:
        fitting = refitting(model, jobs)
        if fitting is None:
            raise FtreeError(
                "A single tree's errors are measured by growing it again, and its cost came from a file. "
                f"Fit with {setting('type')} bagging or randomforest, which have out-of-bag errors."
            )
        averager = fitting.trees_with_rows_left_out(jobs)
    rise = importance.permutation(
        averager, predictors.values, bounds, model.data.outcomes(), point_weights(model), seed, jobs
    )
    return from_rises(rise, model, by_time)


def from_rises(rise: importance.PermutationRise, model: TreeLearner, by_time: bool) -> Importance:
    predictors, measure = model.data.predictors, "rise in out-of-bag squared error"
    if not len(rise.rows):
        raise FtreeError(f"No training row was left out of any tree. Use {setting('method')} gain.")
    if by_time:
        return Importance(measure, rise.by_point)
    weights = None if model.weights is None else model.weights[rise.rows]
    # Over groups of rows, since more trees cannot make up for having few observations.
    standard_error = Sampler.of(predictors).take(rise.rows).standard_error(rise.by_row, weights)
    return Importance(measure, np.average(rise.by_row, 1, weights), standard_error)


def point_weights(model: TreeLearner) -> Floats:
    """A mean over t. Several responses each count relative to their variance."""
    parts = []
    for response in model.data.responses:
        weights = response.grid.quadrature() / response.grid.quadrature().sum()
        if len(model.data.responses) > 1:
            squares = (response.values - column_means(response.values, model.weights)) ** 2
            weights /= weights @ column_means(squares, model.weights) or 1.0
        parts.append(weights)
    return np.concatenate(parts)
