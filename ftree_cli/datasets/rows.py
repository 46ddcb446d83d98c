"""The paired rows of a table as predictors, with their weights, exposures, groups and dates."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ftree_cli.data import Bools, Floats, Ints, Predictors, Schema
from ftree_cli.datasets.curve_predictors import TrainingCurve, replicates_with_curves, with_new_curves
from ftree_cli.datasets.curve_sources import CurveSource
from ftree_cli.datasets.follow_up import has_exposure, read_events, read_exposures
from ftree_cli.datasets.groups import read_groups
from ftree_cli.datasets.matching import Pairing, table_ids
from ftree_cli.datasets.predictors import EncodedColumn, encode_column, stack_columns
from ftree_cli.datasets.roles import Roles, learn_predictors
from ftree_cli.datasets.time_order import dates_of_new_rows, with_default_dates, with_named_dates
from ftree_cli.datasets.weights import has_weight, read_weights
from ftree_cli.errors import setting
from ftree_cli.row_roles import RowRoles
from ftree_cli.tables.column import Column
from ftree_cli.tables.faults import read_each
from ftree_cli.tables.table import Table
from ftree_cli.tables.times import read_dates


def training_predictors(
    table: Table, roles: Roles, pairing: Pairing, curves: Sequence[TrainingCurve]
) -> Predictors:
    id_index, rows = pairing.id_index, pairing.rows
    predictors = Predictors(
        pairing.kept_ids,
        *learn_predictors(table, roles, id_index, rows, bool(curves)),
        _header(table, id_index),
        RowRoles(
            group=_header(table, roles.group),
            weight=_header(table, roles.weight),
            start=_header(table, roles.start),
            exposure=_header(table, roles.exposure),
            event=_header(table, roles.event),
        ),
        starts=pairing.starts,
        exposures=_exposures(table, roles.exposure, rows),
        weights=weights_of(table, roles.weight, rows),
    )
    if roles.group is None:
        predictors = replace(predictors, groups=replicates_with_curves(predictors, curves))
    elif roles.group != id_index:
        predictors = replace(predictors, groups=read_groups(table.column(roles.group).take(rows)))
    if roles.date is not None:
        return with_named_dates(predictors, table.column(roles.date).take(rows))
    return with_default_dates(predictors, _column(table, id_index, rows), pairing.starts)


def encoded_rows(
    table: Table, indices: Sequence[int], schema: Schema, pairing: Pairing, sources: Sequence[CurveSource]
) -> Predictors:
    """The paired rows, encoded as the model's were. `indices` are the columns of its plain predictors."""

    def encode(position: int) -> EncodedColumn:
        return encode_column(table.column(indices[position]).take(pairing.rows), schema.columns[position])

    columns, values = stack_columns(read_each(encode, range(len(indices))), len(pairing.rows))
    id_column = _header(table, pairing.id_index)
    rows = Predictors(pairing.kept_ids, columns, values, id_column, schema.roles, starts=pairing.starts)
    rows = with_new_curves(rows, table, schema.curves, sources, pairing)
    dates = _column(table, role_index(table, schema, schema.roles.date), pairing.rows)
    ids = _column(table, pairing.id_index, pairing.rows)
    exposures = _exposures(table, role_index(table, schema, schema.roles.exposure), pairing.rows)
    return replace(rows, dates=dates_of_new_rows(rows, dates, ids, pairing.starts), exposures=exposures)


def weighted_rows(
    table: Table, id_index: int | None, weight_index: int | None, exposure_index: int | None = None
) -> Pairing:
    """The rows whose weight and exposure are not 0, with no responses yet."""
    pairing = Pairing(id_index, table_ids(table, id_index), np.arange(len(table)))
    pairing = pairing.where(is_weighted(table, weight_index, pairing.rows))
    exposures = _column(table, exposure_index, pairing.rows)
    return pairing if exposures is None else pairing.where(has_exposure(exposures))


def _exposures(table: Table, index: int | None, rows: Ints) -> Floats | None:
    return None if index is None else read_exposures(table.column(index).take(rows))


def with_events(pairing: Pairing, table: Table, index: int | None) -> Pairing:
    if index is None:
        return pairing
    events = read_events(table.column(index).take(pairing.rows))
    return replace(pairing, responses=tuple(replace(each, events=events) for each in pairing.responses))


def is_weighted(table: Table, index: int | None, rows: Ints) -> Bools:
    """Which of the rows have a weight other than 0."""
    return np.ones(len(rows), bool) if index is None else has_weight(table.column(index).take(rows))


def weights_of(table: Table, index: int | None, rows: Ints) -> Floats | None:
    return None if index is None else read_weights(table.column(index).take(rows))


def starts_of(table: Table, index: int | None, rows: Ints) -> Floats | None:
    return None if index is None else read_dates(table.column(index).take(rows))


def start_index_of(table: Table, schema: Schema, start: str | None) -> int | None:
    if start is None:
        return role_index(table, schema, schema.roles.start)
    return table.require(start, setting("start"))


def _column(table: Table, index: int | None, rows: Ints) -> Column | None:
    return None if index is None else table.column(index).take(rows)


def role_index(table: Table, schema: Schema, name: str | None) -> int | None:
    return None if name is None else table.find(name, rivals=schema.names)


def _header(table: Table, index: int | None) -> str | None:
    return None if index is None else table.headers[index]
