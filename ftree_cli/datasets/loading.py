"""What commands ask of their input files."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ftree_cli.data import Bools, Dataset, Floats, Ints, Predictors, Response, RowRoles, Schema
from ftree_cli.datasets.axes import Layout, with_own_axes
from ftree_cli.datasets.curve_predictors import (
    TrainingCurve,
    replicates_with_curves,
    training_curves,
    with_features,
    with_new_curves,
    with_ranges,
    without_curves,
)
from ftree_cli.datasets.curve_sets import read_curves, without_empty_points, without_unobserved
from ftree_cli.datasets.curve_sources import Source, open_sources, source_id_index
from ftree_cli.datasets.follow_up import has_exposure, read_events, read_exposures
from ftree_cli.datasets.groups import read_groups
from ftree_cli.datasets.ids import chosen_id_index, default_id_index, picked
from ftree_cli.datasets.known_axes import KnownAxes, on_known_axes
from ftree_cli.datasets.matching import (
    Pairing,
    pair_with_curves,
    table_ids,
)
from ftree_cli.datasets.outcomes import targets_in_table
from ftree_cli.datasets.predictors import encode_column, side_by_side
from ftree_cli.datasets.roles import Roles, learn_predictors, learn_targets
from ftree_cli.datasets.time_order import dates_of_new_rows, with_default_dates, with_named_dates
from ftree_cli.datasets.weights import has_weight, read_weights
from ftree_cli.datasets.wild_values import report_wild_values
from ftree_cli.errors import FtreeError, setting
from ftree_cli.tables.arrays import releasing_arrow_memory
from ftree_cli.tables.column import Column
from ftree_cli.tables.reader import read_table
from ftree_cli.tables.table import Table
from ftree_cli.wording import counted, listed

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
    start: str | None = None,
    exposure: str | None = None,
    event: str | None = None,
    curve_predictor: Sequence[str] | None = None,
    curve_components: bool = False,
    seed: int = 1,
    jobs: int = 1,
    **layout: Any,
) -> Dataset:
    """Training data: the rows that have a response, in the order of the predictor file.

    The responses are the curve files, or without any the targets. `layout` has the fields of `Layout`.
    `curve_components` adds principal component scores to the columns of each `curve_predictor`.
    """
    table = read_table(predictors_path, jobs)
    sources = open_sources(table, curve_predictor, Layout(**layout), bool(curve_paths), jobs, drop)
    lists = {
        "target": target,
        "drop": drop,
        "keep": without_curves(keep, table, sources),
        "categorical": categorical,
    }
    singles = {"group": group, "date": date, "weight": weight, "start": start}
    singles |= {"exposure": exposure, "event": event}
    roles = Roles.of(table, lists, singles, ordered or ())
    id_index = chosen_id_index(table, id_column)
    roles = with_ranges(roles, table, id_index, sources, keeps_some=bool(keep))
    if curve_paths:
        not_ids = {*roles.dropped, *roles.kept, roles.weight}
        pairing = pair_with_curves(table, id_index, curve_paths, Layout(**layout), jobs, not_ids)
        roles.check_id_column(table, pairing.id_index)
        pairing = pairing.where(_has_weight(table, roles.weight, pairing.rows))
        starts = _starts(table, roles.start, pairing.rows)
        pairing = pairing.placed(*with_own_axes(pairing.files, Layout(**layout), starts))
    else:
        if id_index is None:
            not_ids = {*roles.dropped, *roles.kept, *roles.targets, roles.weight, roles.exposure, roles.event}
            id_index = source_id_index(table, sources, not_ids)
        roles.check_id_column(table, id_index)
        pairing = _weighted_rows(table, id_index, roles.weight, roles.exposure)
        pairing = replace(pairing, responses=learn_targets(table, roles, pairing.kept_ids, pairing.rows))
    pairing = _with_events(without_unobserved(table.name, pairing), table, roles.event)
    for response in pairing.responses:
        report_wild_values(pairing.kept_ids, response)
    curves = training_curves(table, sources, pairing)
    rows = _training_rows(table, roles, pairing, curves)
    data = Dataset(rows, tuple(map(without_empty_points, pairing.responses)))
    return with_features(data, curves, curve_components, seed, jobs)


@releasing_arrow_memory()
def read_new_rows(
    path: str | Table,
    schema: Schema,
    *,
    id_column: str | None = None,
    with_curves: bool = False,
    with_starts: bool = False,
    start: str | None = None,
    curve_predictor: Sequence[str] | None = None,
    jobs: int = 1,
    **layout: Any,
) -> Predictors:
    """Rows to predict, with their columns found by name and encoded as the model's were.

    `with_curves` says that their true curves will be read too. `layout` then describes those, and the rows
    get start dates: from the column `start`, or the model's if the table has it.
    `with_starts` asks for those alone.
    """
    table = read_table(path, jobs)
    indices = _model_columns(table, schema)
    id_index = _known_id_index(table, schema, id_column)
    id_index = _default_id_index(table, indices) if id_index is None else id_index
    sources = open_sources(table, curve_predictor, Layout(**layout), with_curves, jobs)
    rows = _new_rows(table, indices, schema, _weighted_rows(table, id_index, None), sources)
    if blank := picked(rows.ids, np.isnan(rows.values).all(axis=1)):
        log.warning("%s: every predictor is missing for %s.", table.name, listed(blank))
    start_index = _start_index(table, schema, start) if with_curves or with_starts else None
    return replace(rows, starts=_starts(table, start_index, np.arange(len(table))))


@releasing_arrow_memory()
def read_outcomes(
    predictors_path: str | Table,
    curve_paths: Sequence[str] | None,
    schema: Schema,
    training: Dataset | None = None,
    *,
    id_column: str | None = None,
    start: str | None = None,
    curve_predictor: Sequence[str] | None = None,
    jobs: int = 1,
    **layout: Any,
) -> Dataset:
    """Rows with known outcomes: the responses that were supplied, on the model's grids and by its names.

    `training` has the start dates of the ids that the model knows.
    """
    table = read_table(predictors_path, jobs)
    indices = _model_columns(table, schema)
    id_index = _known_id_index(table, schema, id_column)
    weight_index = _role_index(table, schema, schema.roles.weight)
    if curve_paths:
        pairing = pair_with_curves(table, id_index, curve_paths, Layout(**layout), jobs)
        pairing = pairing.where(_has_weight(table, weight_index, pairing.rows))
        starts = _starts(table, _start_index(table, schema, start), pairing.rows)
        known = KnownAxes.of(schema, training)
        pairing = pairing.placed(*on_known_axes(pairing.files, Layout(**layout), known, starts))
    else:
        id_index = _default_id_index(table, indices) if id_index is None else id_index
        exposure_index = _role_index(table, schema, schema.roles.exposure)
        pairing = _weighted_rows(table, id_index, weight_index, exposure_index)
        pairing = pairing.placed(targets_in_table(table, schema, pairing.kept_ids, pairing.rows), None)
    pairing = without_unobserved(table.name, pairing)
    if event := schema.roles.event:
        pairing = _with_events(pairing, table, table.require(event, "The model's event column"))
    weights = _weights(table, weight_index, pairing.rows)
    sources = open_sources(table, curve_predictor, Layout(**layout), bool(curve_paths), jobs)
    rows = _new_rows(table, indices, schema, pairing, sources)
    return Dataset(replace(rows, weights=weights), pairing.responses)


def read_curve_sets(paths: Sequence[str], **options: Any) -> tuple[list[str], tuple[Response, ...]]:
    """Curves without predictors: their ids and their responses."""
    pairing = read_curves(paths, **options)
    return pairing.kept_ids, pairing.responses


def _training_rows(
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
        weights=_weights(table, roles.weight, rows),
    )
    if roles.group is None:
        predictors = replace(predictors, groups=replicates_with_curves(predictors, curves))
    elif roles.group != id_index:
        predictors = replace(predictors, groups=read_groups(table.column(roles.group).take(rows)))
    if roles.date is not None:
        return with_named_dates(predictors, table.column(roles.date).take(rows))
    return with_default_dates(predictors, _column(table, id_index, rows), pairing.starts)


def _new_rows(
    table: Table, indices: Sequence[int], schema: Schema, pairing: Pairing, sources: Sequence[Source]
) -> Predictors:
    cells = (table.column(index).take(pairing.rows) for index in indices)
    encoded = list(map(encode_column, cells, schema.columns))
    columns = tuple(column for column, _ in encoded)
    values = side_by_side([each for _, each in encoded]) if encoded else np.empty((len(pairing.rows), 0))
    id_column = _header(table, pairing.id_index)
    rows = Predictors(pairing.kept_ids, columns, values, id_column, schema.roles, starts=pairing.starts)
    rows = with_new_curves(rows, table, schema.curves, sources, pairing)
    dates = _column(table, _role_index(table, schema, schema.roles.date), pairing.rows)
    ids = _column(table, pairing.id_index, pairing.rows)
    exposures = _exposures(table, _role_index(table, schema, schema.roles.exposure), pairing.rows)
    return replace(rows, dates=dates_of_new_rows(rows, dates, ids, pairing.starts), exposures=exposures)


def _weighted_rows(
    table: Table, id_index: int | None, weight_index: int | None, exposure_index: int | None = None
) -> Pairing:
    """The rows whose weight and exposure are not 0, with no responses yet."""
    pairing = Pairing(id_index, table_ids(table, id_index), np.arange(len(table)))
    pairing = pairing.where(_has_weight(table, weight_index, pairing.rows))
    exposures = _column(table, exposure_index, pairing.rows)
    return pairing if exposures is None else pairing.where(has_exposure(exposures))


def _exposures(table: Table, index: int | None, rows: Ints) -> Floats | None:
    return None if index is None else read_exposures(table.column(index).take(rows))


def _with_events(pairing: Pairing, table: Table, index: int | None) -> Pairing:
    if index is None:
        return pairing
    events = read_events(table.column(index).take(pairing.rows))
    return replace(pairing, responses=tuple(replace(each, events=events) for each in pairing.responses))


def _has_weight(table: Table, index: int | None, rows: Ints) -> Bools:
    return np.ones(len(rows), bool) if index is None else has_weight(table.column(index).take(rows))


def _weights(table: Table, index: int | None, rows: Ints) -> Floats | None:
    return None if index is None else read_weights(table.column(index).take(rows))


def _starts(table: Table, index: int | None, rows: Ints) -> Floats | None:
    return None if index is None else table.column(index).take(rows).dates()


def _start_index(table: Table, schema: Schema, start: str | None) -> int | None:
    if start is None:
        return _role_index(table, schema, schema.roles.start)
    return table.require(start, setting("start"))


def _column(table: Table, index: int | None, rows: Ints) -> Column | None:
    return None if index is None else table.column(index).take(rows)


def _role_index(table: Table, schema: Schema, name: str | None) -> int | None:
    return None if name is None else table.find(name, rivals=schema.names)


def _header(table: Table, index: int | None) -> str | None:
    return None if index is None else table.headers[index]


def _known_id_index(table: Table, schema: Schema, id_column: str | None) -> int | None:
    """The column that the user names, or else the one that held the ids when the model was fitted."""
    if id_column is None and schema.id_column:
        return table.find(schema.id_column)
    return chosen_id_index(table, id_column)


def _default_id_index(table: Table, predictor_indices: Sequence[int]) -> int | None:
    index = default_id_index(table)
    return None if index in predictor_indices else index


def _model_columns(table: Table, schema: Schema) -> list[int]:
    names = [column.name for column in schema.columns if not column.curve]
    indices = [table.find(name, rivals=names) for name in names]
    if absent := [name for name, index in zip(names, indices, strict=True) if index is None]:
        raise FtreeError(
            f"{table.name} lacks {counted(len(absent), 'column')} of the model: {listed(absent, 12)}. "
            f"It has {listed(table.headers, 12)}."
        )
    return [index for index in indices if index is not None]
