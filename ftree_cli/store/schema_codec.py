"""What a model takes and gives, as fields of the model file."""

import dataclasses
from typing import Literal

import numpy as np
from msgspec import Struct

from ftree_cli.data import Grid, Predictor, Schema
from ftree_cli.row_roles import RowRoles
from ftree_cli.store.fields import Fields, NotEmpty, distinct, read, require
from ftree_cli.units import UNIT_SECONDS, Axis


class StoredGrid(Struct, kw_only=True):
    name: str
    kind: Literal["number", "date", "label", "class", "scalar"]
    t: NotEmpty[float | str]
    axis: Axis | None = None

    def grid(self) -> Grid:
        if self.kind in ("label", "class", "scalar"):
            return Grid.labelled(self.kind, distinct(read(list[str], self.t), "labels"))
        points = np.array(read(list[float], self.t))
        require((np.diff(points) > 0).all(), "t must ascend")
        if axis := self.axis:
            is_known = axis.unit in UNIT_SECONDS or (axis.unit is None and not axis.from_dates)
            require(is_known, "the unit of t is unknown")
            is_sound = 0 < axis.count < 2**53 and (axis.unit is None or axis.seconds < 1e12)
            require(is_sound, "the step of t is out of range")
        return Grid(self.kind, points, axis=axis)


class _StoredPredictor(Struct):
    name: str
    kind: Literal["number", "date", "category", "ordered"]
    levels: list[str] = []

    def predictor(self) -> Predictor:
        # A category that no rule uses lists no levels.
        fits = self.kind == "category" or bool(self.levels) == (self.kind == "ordered")
        require(fits, f"the kind of predictor {self.name} is wrong")
        return Predictor(self.name, self.kind, distinct(self.levels, "levels"))


class _StoredSchema(Struct):
    id_column: str | None
    predictors: NotEmpty[_StoredPredictor]
    responses: NotEmpty[StoredGrid]
    roles: RowRoles = RowRoles()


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
    stored = read(_StoredSchema, document)
    distinct([each.name for each in stored.predictors], "the names of the predictors")
    distinct([each.name for each in stored.responses], "the names of the responses")
    columns = tuple(each.predictor() for each in stored.predictors)
    return Schema(
        columns, stored.id_column, {each.name: each.grid() for each in stored.responses}, stored.roles
    )
