"""Descriptions of curves, and curves that are predictors, as fields of the model file."""

import dataclasses

import numpy as np

from ftree_cli.curves.description import Description
from ftree_cli.curves.features import CurveFeatures
from ftree_cli.curves.forms import Form
from ftree_cli.data import Grid, Schema
from ftree_cli.store.fields import Fields, grid_fields, grid_from, numbers, pack, require, texts, unpack
from ftree_cli.store.records import record_fields, record_from
from ftree_cli.tables.limits import MAX_MAGNITUDE


def curve_predictor_fields(schema: Schema) -> Fields:
    curves = [curve for curve in schema.curves if isinstance(curve, CurveFeatures)]
    return {"curve_predictors": list(map(_fields_of, curves))} if curves else {}


def with_curve_predictors(schema: Schema, document: Fields) -> Schema:
    """Tie the last columns to the curves that they are made from."""
    made = tuple(column for each in document.get("curve_predictors", ()) for column in _from(each).columns)
    first = len(schema.columns) - len(made)
    require([column.name for column in made] == schema.names[first:], "a curve does not fit its predictors")
    return dataclasses.replace(schema, columns=schema.columns[:first] + made)


def description_from(fields: Fields, grid: Grid) -> Description:
    description = record_from(Description, fields)
    factors, (first, stop) = description.factors, description.core
    shapes = {factors.mean.shape, factors.noise.shape, factors.loadings.shape[1:]}
    require(shapes == {(len(grid),)} and first < stop <= len(grid), "a description does not fit its curves")
    is_finite = np.isfinite(factors.mean + factors.loadings.sum(axis=0)).all()
    require(
        is_finite and (factors.noise > 0).all() and 0 < description.unit < 1e200,
        "a description is out of range",
    )
    require(abs(description.origin) <= MAX_MAGNITUDE, "a description is out of range")
    return description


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


def _from(fields: Fields) -> CurveFeatures:
    (name,), grid = texts([fields["name"]], "a name"), grid_from(fields)
    headers, anchors = texts(fields["columns"], "columns"), numbers(fields["anchors"], "anchors")
    is_on_grid = len(anchors) and np.isin(anchors, np.arange(len(grid))).all()
    require(is_on_grid and len(headers) in (0, len(grid)), "a curve does not fit its grid")
    loadings = {
        _form_from(each["form"], grid): unpack(each["loadings"], (each["loadings"]["shape"][0], len(anchors)))
        for each in fields["components"]
    }
    description, form = description_from(fields["description"], grid), _form_from(fields["form"], grid)
    return CurveFeatures(name, grid, headers, description, form, anchors.astype(np.int64), loadings)


def _form_from(fields: Fields, grid: Grid) -> Form:
    form = Form(**fields)
    is_known = type(form.standardised) is bool and type(form.derivative) is int and 0 <= form.derivative <= 2
    require(is_known and (form.width == 0 or 0.5 <= form.width <= len(grid)), "a curve's form is unknown")
    return form
