"""The small pieces of a model file: packed arrays, the schema, and checked values.

Readers here raise ValueError, KeyError or TypeError, which `load_model` reports as a damaged file.
"""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pybase64

from ftree_cli.data import Floats, Grid, Ints, Predictor, RowRoles, Schema
from ftree_cli.units import UNIT_SECONDS, Axis

Fields = dict[str, Any]


def require(holds: Any, fault: str) -> None:
    if not holds:
        raise ValueError(fault)


def pack(array: Floats | Ints) -> Fields:
    data = pybase64.b64encode_as_string(np.ascontiguousarray(array, "<f8").reshape(-1).view(np.uint8).data)
    return {"dtype": "<f8", "shape": list(array.shape), "data": data}


def unpack(fields: Fields, shape: tuple[int, ...]) -> Floats:
    data = pybase64.b64decode_as_bytearray(fields["data"], validate=True)
    is_whole = fields["shape"] == list(shape) and len(data) == 8 * math.prod(shape)
    require(fields["dtype"] == "<f8" and is_whole, "a packed array has the wrong type or shape")
    array = np.frombuffer(data, "<f8").reshape(shape)
    require(not np.isinf(array).any(), "a packed array holds an infinity")
    return array


def texts(values: Any, what: str) -> tuple[str, ...]:
    require(isinstance(values, list) and set(map(type, values)) <= {str}, f"{what} must be a list of texts")
    require(len(set(values)) == len(values), f"{what} must be distinct")
    return tuple(values)


def numbers(values: Any, what: str) -> Floats:
    require(isinstance(values, list) and set(map(type, values)) <= {int, float}, f"{what} must be numbers")
    return np.array(values, np.float64)


def schema_fields(schema: Schema) -> Fields:
    return {
        "id_column": schema.id_column,
        "roles": dataclasses.asdict(schema.roles),
        "predictors": [
            {"name": column.name, "kind": column.kind}
            | ({"levels": list(column.levels)} if column.levels else {})
            for column in schema.columns
        ],
        "responses": [grid_fields(name, grid) for name, grid in schema.grids.items()],
    }


def grid_fields(name: str, grid: Grid) -> Fields:
    fields = {"name": name, "kind": grid.kind, "t": list(grid.labels) or grid.points.tolist()}
    return fields | ({"axis": dataclasses.asdict(grid.axis)} if grid.axis and not grid.labels else {})


def schema_from(document: Fields) -> Schema:
    id_column, predictors, responses = document["id_column"], document["predictors"], document["responses"]
    require(id_column is None or isinstance(id_column, str), "the id column must be text")
    require(_names(predictors, "predictors") and _names(responses, "responses"), "nothing is modelled")
    columns = tuple(_predictor_from(fields) for fields in predictors)
    roles = dict(document.get("roles", {}))
    curves = tuple(map(str, roles.pop("curves", ())))
    require(all(name is None or isinstance(name, str) for name in roles.values()), "a role must be text")
    grids = {fields["name"]: grid_from(fields) for fields in responses}
    return Schema(columns, id_column, grids, RowRoles(**roles, curves=curves))


def _names(entries: Sequence[Fields], what: str) -> tuple[str, ...]:
    return texts([fields["name"] for fields in entries], f"the names of the {what}")


def _predictor_from(fields: Fields) -> Predictor:
    levels = texts(fields.get("levels", []), "levels")
    kinds = ("category", "ordered") if levels else ("number", "date", "category")  # an unused one lists none
    require(fields["kind"] in kinds, f"the kind of predictor {fields['name']} is wrong")
    return Predictor(fields["name"], fields["kind"], levels)


def grid_from(fields: Fields) -> Grid:
    require(len(fields["t"]), f"response {fields['name']} has no points")
    if fields["kind"] in ("label", "class", "scalar"):
        return Grid.labelled(fields["kind"], texts(fields["t"], "labels"))
    points = numbers(fields["t"], "t")
    require(fields["kind"] in ("number", "date") and (np.diff(points) > 0).all(), "t must ascend")
    return Grid(fields["kind"], points, axis=_axis_from(fields["axis"]) if "axis" in fields else None)


def _axis_from(fields: Fields) -> Axis:
    axis = Axis(**fields)
    require(
        axis.unit in UNIT_SECONDS or (axis.unit is None and not axis.from_dates), "the unit of t is unknown"
    )
    require(type(axis.count) is int and 0 < axis.count < 2**53, "the step of t is no whole number")
    require(axis.unit is None or axis.seconds < 1e12, "the step of t is too long")
    return axis
