"""Importance and effects as tables."""

import numpy as np

from ftree_cli.data import Floats, Predictor, Schema, date_texts
from ftree_cli.forecasts.effects import PartialDependence
from ftree_cli.models.learner import Importance
from ftree_cli.reports.layouts import each, point_columns
from ftree_cli.tables.writer import Cells, Coded, Columns


def importance_table(importance: Importance, schema: Schema) -> Columns:
    order = importance.ranking(schema)
    inputs = list(schema.inputs)
    names, values = [inputs[predictor] for predictor in order], importance.values[order]
    if values.ndim == 2:
        keys = {"predictor": each(names, values.shape[1]), **point_columns(schema, len(names))}
        return {**keys, "importance": values.ravel()}
    relative = values / values[0] if values[0] > 0 else np.zeros(len(values))
    table: dict[str, Cells] = {"predictor": names, "importance": values, "relative": relative}
    if importance.standard_error is not None:
        table["standard_error"] = importance.standard_error[order]
    return table


def dependence_table(dependence: PartialDependence, schema: Schema) -> Columns:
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
