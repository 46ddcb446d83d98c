"""What commands ask of their input files."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ftree_cli.data import Bools, Dataset, Floats, Grid, Ints, Predictors, Response, RowRoles, Schema
from ftree_cli.datasets.groups import read_groups, replicate_groups
from ftree_cli.datasets.ids import default_id_index, picked
from ftree_cli.datasets.matching import (
    CurveFiles,
    Pairing,
    align,
    find_id_index,
    locate_rows,
    pair_with_curves,
    row_keys,
    table_ids,
)
from ftree_cli.datasets.outcomes import onto_model_grids, targets_in_table
from ftree_cli.datasets.predictors import encode_column, side_by_side
from ftree_cli.datasets.roles import Roles, learn_predictors, learn_targets
from ftree_cli.datasets.time_order import dates_of_new_rows, with_default_dates, with_named_dates
from ftree_cli.datasets.weights import has_weight, read_weights
from ftree_cli.errors import FtreeError, setting
from ftree_cli.tables.arrays import keep_only, releasing_arrow_memory, to_arrow
from ftree_cli.tables.column import Column
from ftree_cli.tables.reader import read_table
from ftree_cli.tables.table import Table
from ftree_cli.tables.writer import Columns
from ftree_cli.wording import counted, listed, quoted

log = logging.getLogger(__name__)


@releasing_arrow_memory()
def read_dataset(
    predictors_path: str,
    curve_paths: Sequence[str] | None,
    *,
    target: Sequence[str] | None = None,
    id_column: str | None = None,
    drop: Sequence[str] | None = None,
    keep: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    ordered: Sequence[str] | None = None,
    group: str | None = None,
    date: str | None = None,
    weight: str | None = None,
    long: str | None = None,
    calendar: bool = False,
    jobs: int = 1,
) -> Dataset:
    """Training data: the rows that have a response, in the order of the predictor file.

    The responses are the curve files, or without any the targets.
    """
    table = read_table(predictors_path, jobs)
    lists = {"target": target, "drop": drop, "keep": keep, "categorical": categorical}
    roles = Roles.of(table, lists, {"group": group, "date": date, "weight": weight}, ordered or ())
    id_index = _chosen_id_index(table, id_column)
    if curve_paths:
        not_ids = {*roles.dropped, *roles.kept, roles.weight}
        pairing = pair_with_curves(table, id_index, curve_paths, long, calendar, jobs, not_ids)
        roles.check_id_column(table, pairing.id_index)
        pairing = pairing.where(_has_weight(table, roles.weight, pairing.rows))
    else:
        id_index = default_id_index(table) if id_index is None else id_index
        roles.check_id_column(table, id_index)
        pairing = _weighted_rows(table, id_index, roles.weight)
        pairing = replace(pairing, responses=learn_targets(table, roles, pairing.kept_ids, pairing.rows))
    pairing = _without_unobserved(table.name, pairing)
    return Dataset(
        _training_rows(table, roles, pairing), tuple(map(_without_empty_points, pairing.responses))
    )


@releasing_arrow_memory()
def read_new_rows(path: str, schema: Schema, *, id_column: str | None = None, jobs: int = 1) -> Predictors:
    """Rows to predict, with their columns found by name and encoded as the model's were."""
    table = read_table(path, jobs)
    indices = _model_columns(table, schema)
    id_index = _known_id_index(table, schema, id_column)
    id_index = _default_id_index(table, indices) if id_index is None else id_index
    rows = _new_rows(table, indices, schema, _weighted_rows(table, id_index, None))
    if blank := picked(rows.ids, np.isnan(rows.values).all(axis=1)):
        log.warning("%s: every predictor is missing for %s.", table.name, listed(blank))
    return rows


@releasing_arrow_memory()
def read_outcomes(
    predictors_path: str,
    curve_paths: Sequence[str] | None,
    schema: Schema,
    *,
    id_column: str | None = None,
    long: str | None = None,
    calendar: bool = False,
    jobs: int = 1,
) -> Dataset:
    """Rows with known outcomes: the responses that were supplied, on the model's grids and by its names."""
    table = read_table(predictors_path, jobs)
    indices = _model_columns(table, schema)
    id_index = _known_id_index(table, schema, id_column)
    weight_index = _role_index(table, schema, schema.roles.weight)
    if curve_paths:
        pairing = pair_with_curves(table, id_index, curve_paths, long, calendar, jobs)
        pairing = pairing.where(_has_weight(table, weight_index, pairing.rows))
        responses = onto_model_grids(pairing.responses, schema)
    else:
        id_index = _default_id_index(table, indices) if id_index is None else id_index
        pairing = _weighted_rows(table, id_index, weight_index)
        responses = targets_in_table(table, schema, pairing.kept_ids, pairing.rows)
    pairing = _without_unobserved(table.name, replace(pairing, responses=responses))
    weights = _weights(table, weight_index, pairing.rows)
    return Dataset(replace(_new_rows(table, indices, schema, pairing), weights=weights), pairing.responses)


@releasing_arrow_memory()
def read_curve_sets(
    paths: Sequence[str], *, long: str | None = None, calendar: bool = False, jobs: int = 1
) -> tuple[list[str], tuple[Response, ...]]:
    """Curves without predictors: the ids that all files have, in the first one's order, and their curves."""
    curves = CurveFiles(paths, long, calendar, jobs).read(None)
    source, ids = curves[0].source, curves[0].ids
    pairing = _without_unobserved(source, align(source, ids, curves))
    return pairing.kept_ids, pairing.responses


def with_column(
    predictors_path: str,
    name: str,
    ids: Sequence[str],
    values: Floats | Ints,
    *,
    id_column: str | None = None,
) -> Columns:
    """The predictor table with its cells as they were, and one more column that is matched to it by id."""
    table = read_table(predictors_path)
    if table.find(name) is not None:
        raise FtreeError(
            f"{table.name} already has a column {quoted(name)}. Choose another {setting('name')}."
        )
    id_index = _chosen_id_index(table, id_column)
    id_index = find_id_index(table, [ids]) if id_index is None else id_index
    keys = row_keys(table, id_index, table_ids(table, id_index), "the curves", ids)
    positions = locate_rows(table.name, keys, "the curves", ids)
    if lacking := picked(keys, positions < 0):
        log.warning("%s: %s stays empty for %s, with no curve.", table.name, quoted(name), listed(lacking))
    indices = table.occupied_columns()
    table.check_distinct(indices)
    added = keep_only(to_arrow(np.asarray(values)[positions]), positions >= 0)
    columns = {index: table.column(index) for index in indices}
    kept = {c.header: c.cells if index == id_index else c.with_decimal_points for index, c in columns.items()}
    return {**kept, name: added}


def _training_rows(table: Table, roles: Roles, pairing: Pairing) -> Predictors:
    id_index, rows = pairing.id_index, pairing.rows
    predictors = Predictors(
        pairing.kept_ids,
        *learn_predictors(table, roles, id_index, rows),
        _header(table, id_index),
        RowRoles(group=_header(table, roles.group), weight=_header(table, roles.weight)),
        weights=_weights(table, roles.weight, rows),
    )
    if roles.group is None:
        predictors = replace(predictors, groups=replicate_groups(predictors))
    elif roles.group != id_index:
        predictors = replace(predictors, groups=read_groups(table.column(roles.group).take(rows)))
    if roles.date is not None:
        return with_named_dates(predictors, table.column(roles.date).take(rows))
    return with_default_dates(predictors, _column(table, id_index, rows), pairing.first_dates)


def _new_rows(table: Table, indices: Sequence[int], schema: Schema, pairing: Pairing) -> Predictors:
    cells = (table.column(index).take(pairing.rows) for index in indices)
    columns, values = zip(*map(encode_column, cells, schema.columns), strict=True)
    id_column = _header(table, pairing.id_index)
    rows = Predictors(pairing.kept_ids, columns, side_by_side(values), id_column, schema.roles)
    dates = _column(table, _role_index(table, schema, schema.roles.date), pairing.rows)
    ids = _column(table, pairing.id_index, pairing.rows)
    return replace(rows, dates=dates_of_new_rows(rows, dates, ids, pairing.first_dates))


def _weighted_rows(table: Table, id_index: int | None, weight_index: int | None) -> Pairing:
    """The rows whose weight is not 0, with no responses yet."""
    pairing = Pairing(id_index, table_ids(table, id_index), np.arange(len(table)), ())
    return pairing.where(_has_weight(table, weight_index, pairing.rows))


def _has_weight(table: Table, index: int | None, rows: Ints) -> Bools:
    return np.ones(len(rows), bool) if index is None else has_weight(table.column(index).take(rows))


def _weights(table: Table, index: int | None, rows: Ints) -> Floats | None:
    return None if index is None else read_weights(table.column(index).take(rows))


def _column(table: Table, index: int | None, rows: Ints) -> Column | None:
    return None if index is None else table.column(index).take(rows)


def _role_index(table: Table, schema: Schema, name: str | None) -> int | None:
    return None if name is None else table.find(name, rivals=schema.names)


def _header(table: Table, index: int | None) -> str | None:
    return None if index is None else table.headers[index]


def _chosen_id_index(table: Table, id_column: str | None) -> int | None:
    return None if id_column is None else table.require(id_column, setting("id_column"))


def _known_id_index(table: Table, schema: Schema, id_column: str | None) -> int | None:
    """The column that the user names, or else the one that held the ids when the model was fitted."""
    if id_column is None and schema.id_column:
        return table.find(schema.id_column)
    return _chosen_id_index(table, id_column)


def _default_id_index(table: Table, predictor_indices: Sequence[int]) -> int | None:
    index = default_id_index(table)
    return None if index in predictor_indices else index


def _model_columns(table: Table, schema: Schema) -> list[int]:
    indices = [table.find(name, rivals=schema.names) for name in schema.names]
    if absent := [name for name, index in zip(schema.names, indices, strict=True) if index is None]:
        raise FtreeError(
            f"{table.name} lacks {counted(len(absent), 'column')} of the model: {listed(absent, 12)}. "
            f"It has {listed(table.headers, 12)}."
        )
    return [index for index in indices if index is not None]


def _without_unobserved(source: str, pairing: Pairing) -> Pairing:
    is_observed = [~np.isnan(response.values).all(axis=1) for response in pairing.responses]
    for response, observed in zip(pairing.responses, is_observed, strict=True):
        if not observed.any():
            raise FtreeError(f"{quoted(response.name)} is missing for every id of {source}. Check its file.")
    kept = np.any(is_observed, axis=0)
    if not kept.all():
        ids = picked(pairing.kept_ids, ~kept)
        names = listed([response.name for response in pairing.responses])
        log.warning(
            "%s: left out %s with no value of %s: %s.", source, counted(len(ids), "id"), names, listed(ids)
        )
    return pairing.where(kept)


def _without_empty_points(response: Response) -> Response:
    """Nothing could be predicted where no curve is observed."""
    kept = ~np.isnan(response.values).all(axis=0)
    if kept.all():
        return response
    grid = response.grid
    points = list(map(str, grid.column()[~kept]))
    count = counted(len(points), "point")
    log.warning("%s: left out %s where no curve has a value: t = %s.", response.name, count, listed(points))
    if grid.kind == "label":
        grid = Grid.labelled("label", grid.column()[kept].tolist())
    else:
        grid = replace(grid, points=grid.points[kept])
    return Response(response.name, grid, response.values.compress(kept, axis=1))
