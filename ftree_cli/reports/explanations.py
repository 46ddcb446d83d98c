"""Reasons, importance and effects as tables."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from ftree_cli.data import Floats, Predictor, Predictors, Schema, date_texts
from ftree_cli.models.effects import Dependence
from ftree_cli.models.learner import Importance
from ftree_cli.models.trees import TreeLearner
from ftree_cli.reports.layouts import each, point_columns
from ftree_cli.reports.trees import TreeView, neighbour_table
from ftree_cli.tables.writer import Cells, Coded, Columns
from ftree_cli.threads import blocks

if TYPE_CHECKING:
    from ftree_cli.models.rules import RuleLearner


def reasons_table(
    model: "TreeLearner | RuleLearner",
    predictors: Predictors,
    response: str | None,
    neighbours: int,
    jobs: int,
) -> Iterable[Columns]:
    """Why each row gets its prediction: RuleFit's terms, a tree's leaf, or a forest's neighbours."""
    if not isinstance(model, TreeLearner):
        from ftree_cli.reports.rules import explanation_table

        return explanation_table(model, predictors, response)
    if model.is_single:
        return [TreeView(model).leaf_table(predictors, explained=True)]
    return neighbour_table(model, predictors, neighbours, jobs)


def importance_table(importance: Importance, schema: Schema) -> Columns:
    order = importance.ranking(schema)
    names, values = [schema.names[predictor] for predictor in order], importance.values[order]
    if values.ndim == 2:
        keys = {"predictor": each(names, values.shape[1]), **point_columns(schema, len(names))}
        return {**keys, "importance": values.ravel()}
    relative = values / values[0] if values[0] > 0 else np.zeros(len(values))
    table: dict[str, Cells] = {"predictor": names, "importance": values, "relative": relative}
    if importance.standard_error is not None:
        table["standard_error"] = importance.standard_error[order]
    return table


def local_importance_table(model: "RuleLearner", predictors: Predictors) -> Iterator[Columns]:
    names = predictors.names
    for rows in blocks(len(predictors.ids), 1_000_000 // len(names) + 1):
        values = model.local_importance(predictors.values[rows])
        order = np.argsort(-values, axis=1, kind="stable")
        yield {
            "id": each(predictors.ids[rows], len(names)),
            "predictor": Coded(order.ravel(), names),
            "importance": np.take_along_axis(values, order, axis=1).ravel(),
        }


def dependence_table(dependence: Dependence, schema: Schema) -> Columns:
    shape = dependence.values.shape
    points: dict[str, Cells] = {**point_columns(schema, dependence.values.size // shape[-1])}
    kinds = [grid.kind for grid in schema.grids.values()]
    if kinds in (["scalar"], ["class"]):
        points = {"class": points["t"]} if kinds == ["class"] else {}
    points["value"] = dependence.values.ravel()
    keys = {
        column.name + "_" * (column.name in points): Coded(codes.ravel(), axis_labels(column, axis))
        for column, axis, codes in zip(dependence.columns, dependence.axes, np.indices(shape), strict=False)
    }
    return keys | points


def axis_labels(column: Predictor, axis: Floats) -> Floats | list[str]:
    if column.levels:
        return list(column.levels)
    return date_texts(axis) if column.kind == "date" else axis
