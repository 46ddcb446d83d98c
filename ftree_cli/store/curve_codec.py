"""Descriptions of curves, and curves that are predictors, as fields of the model file."""

import dataclasses

import numpy as np
from msgspec import Struct

from ftree_cli.curves.description import Description
from ftree_cli.curves.features import CurveFeatures
from ftree_cli.curves.forms import Form
from ftree_cli.data import Floats, Grid, Schema
from ftree_cli.store.arrays import pack
from ftree_cli.store.fields import Fields, Index, NotEmpty, distinct, read, record_fields, require
from ftree_cli.store.schema_codec import StoredGrid, grid_fields
from ftree_cli.tables.limits import MAX_MAGNITUDE


class _StoredComponents(Struct):
    form: Form
    loadings: Floats


class _StoredCurve(StoredGrid, kw_only=True):
    columns: list[str]
    form: Form
    anchors: NotEmpty[Index]
    components: list[_StoredComponents]
    description: Description


class _StoredCurves(Struct):
    curve_predictors: list[_StoredCurve] = []


def curve_predictor_fields(schema: Schema) -> Fields:
    curves = [curve for curve in schema.curves if isinstance(curve, CurveFeatures)]
    return {"curve_predictors": list(map(_fields_of, curves))} if curves else {}


def with_curve_predictors(schema: Schema, document: Fields) -> Schema:
    """Tie the last columns to the curves that they are made from."""
    curves = map(_curve_from, read(_StoredCurves, document).curve_predictors)
    made = tuple(column for curve in curves for column in curve.columns)
    first = len(schema.columns) - len(made)
    require([column.name for column in made] == schema.names[first:], "a curve does not fit its predictors")
    return dataclasses.replace(schema, columns=schema.columns[:first] + made)


def check_description(description: Description, grid: Grid) -> None:
    factors, (first, stop) = description.factors, description.core
    shapes = {factors.mean.shape, factors.noise.shape, factors.loadings.shape[1:]}
    require(shapes == {(len(grid),)} and first < stop <= len(grid), "a description does not fit its curves")
    is_finite = np.isfinite(factors.mean + factors.loadings.sum(axis=0)).all()
    require(
        is_finite and (factors.noise > 0).all() and 0 < description.unit < 1e200,
        "a description is out of range",
    )
    require(abs(description.origin) <= MAX_MAGNITUDE, "a description is out of range")


def _fields_of(curve: CurveFeatures) -> Fields:
    return grid_fields(curve.name, curve.grid) | {
        "columns": list(curve.headers),
        "form": dataclasses.asdict(curve.form),
        "anchors": curve.anchors.tolist(),
        "components": [
            {"form": dataclasses.asdict(form), "loadings": pack(loadings)}
            for form, loadings in curve.loadings.items()
        ],
        "description": record_fields(curve.description),
    }


def _curve_from(stored: _StoredCurve) -> CurveFeatures:
    grid, headers, anchors = stored.grid(), distinct(stored.columns, "columns"), np.array(stored.anchors)
    loadings = {each.form: each.loadings for each in stored.components}
    require(
        anchors.max() < len(grid)
        and len(headers) in (0, len(grid))
        and all(each.shape[1:] == anchors.shape for each in loadings.values()),
        "a curve does not fit its grid",
    )
    for form in (stored.form, *loadings):
        is_known = 0 <= form.derivative <= 2 and (form.width == 0 or 0.5 <= form.width <= len(grid))
        require(is_known, "a curve's form is unknown")
    check_description(stored.description, grid)
    return CurveFeatures(stored.name, grid, headers, stored.description, stored.form, anchors, loadings)
