"""What commands ask of their input files."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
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
from ftree_cli.datasets.groups import read_groups
from ftree_cli.datasets.ids import chosen_id_index, picked
from ftree_cli.datasets.known_axes import KnownAxes, on_known_axes
from ftree_cli.datasets.matching import (
    Pairing,
    pair_with_curves,
    table_ids,
)
from ftree_cli.datasets.model_tables import (
    known_id_index,
    model_columns,
    predicts_curves,
    read_rows_table,
    spare_id_index,
)
from ftree_cli.datasets.one_table import (
    own_curves,
    own_id_index,
    per_id,
    per_id_if_long,
    with_layout,
    without_own_curves,
)
from ftree_cli.datasets.outcomes import targets_in_table
from ftree_cli.datasets.predictors import encode_column, side_by_side
from ftree_cli.datasets.roles import Roles, learn_predictors, learn_targets
from ftree_cli.datasets.time_order import dates_of_new_rows, with_default_dates, with_named_dates
from ftree_cli.datasets.weights import has_weight, read_weights
from ftree_cli.datasets.wild_values import report_wild_values
from ftree_cli.errors import setting
from ftree_cli.tables.arrays import releasing_arrow_memory
from ftree_cli.tables.column import Column
from ftree_cli.tables.faults import also_checking, read_each
from ftree_cli.tables.reader import read_table
from ftree_cli.tables.table import Table
from ftree_cli.tables.times import read_dates
from ftree_cli.wording import listed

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
    curve_predictor: Sequence[str] | None = None,
    curve_components: bool = False,
    seed: int = 1,
    jobs: int = 1,
    **layout: Any,
) -> Dataset:
    """Training data: the rows that have a response, in the order of the predictor file.

    The responses are the curve files, the targets, or else the table's own curves.
    `layout` has the fields of `Layout`.
    `curve_components` adds principal component scores to the columns of each `curve_predictor`.
    """
    laid_out = Layout(**layout)
    is_alone = laid_out.locates_curves and not (curve_paths or target)
    table = (per_id if is_alone else per_id_if_long)(
        read_table(predictors_path, jobs, laid_out.dialects), laid_out
    )
    sources = open_sources(table, curve_predictor, laid_out, bool(curve_paths) or is_alone, jobs, drop)
    lists = {
        "target": target,
        "drop": drop,
        "keep": without_curves(keep, table, sources),
        "categorical": categorical,
    }
    singles = {"group": group, "date": date, "weight": weight, "start": start}
    roles = Roles.of(table, lists, singles, ordered or ())
    id_index = chosen_id_index(table, id_column)
    roles = with_ranges(roles, table, id_index, sources, keeps_some=bool(keep))
    dropped, roles = list(roles.dropped), without_own_curves(roles, table, laid_out, is_alone)
    check_predictors = partial(learn_predictors, table, roles, rows=np.arange(len(table)), has_curves=True)
    if curve_paths or is_alone:
        if curve_paths:
            not_ids = {*roles.dropped, *roles.kept, roles.weight}
            pairing = pair_with_curves(table, id_index, curve_paths, laid_out, jobs, not_ids)
        else:
            id_index = own_id_index(table, id_index)
            with also_checking(partial(check_predictors, id_index)):
                pairing = own_curves(table, id_index, laid_out, dropped)
        roles.check_id_column(table, pairing.id_index)
        pairing = pairing.where(_has_weight(table, roles.weight, pairing.rows))
        starts = _starts(table, roles.start, pairing.rows)
        pairing = pairing.placed(*with_own_axes(pairing.files, laid_out, starts))
    else:
        if id_index is None:
            id_index = source_id_index(
                table, sources, {*roles.dropped, *roles.kept, *roles.targets, roles.weight}
            )
        roles.check_id_column(table, id_index)
        pairing = _weighted_rows(table, id_index, roles.weight)
        with also_checking(partial(check_predictors, id_index, rows=pairing.rows)):
            pairing = replace(pairing, responses=learn_targets(table, roles, pairing.kept_ids, pairing.rows))
    pairing = without_unobserved(table.name, pairing)
    for response in pairing.responses:
        report_wild_values(pairing.kept_ids, response)
    curves = training_curves(table, sources, pairing)
    rows = _training_rows(table, roles, pairing, curves)
    rows = replace(rows, roles=with_layout(rows.roles, table, laid_out, is_alone))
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
    table = read_rows_table(path, schema, jobs=jobs, **layout)
    indices = model_columns(table, schema)
    id_index = known_id_index(table, schema, id_column)
    id_index = spare_id_index(table, indices) if id_index is None else id_index
    laid_out = Layout(**layout).recalling(schema.roles)
    has_curves = with_curves or bool(schema.roles.long and predicts_curves(schema))
    sources = open_sources(table, curve_predictor, laid_out, has_curves, jobs)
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
    table = read_rows_table(predictors_path, schema, jobs=jobs, **layout)
    laid_out = Layout(**layout).recalling(schema.roles)
    is_alone = not curve_paths and predicts_curves(schema) and laid_out.locates_curves
    is_alone = is_alone and bool(laid_out.long or laid_out.curve or not laid_out.is_recalled)
    table = per_id(table, laid_out) if is_alone else table
    indices = model_columns(table, schema)
    id_index = known_id_index(table, schema, id_column)
    weight_index = _role_index(table, schema, schema.roles.weight)
    if curve_paths or is_alone:
        if curve_paths:
            pairing = pair_with_curves(table, id_index, curve_paths, laid_out, jobs)
        else:
            pairing = own_curves(
                table, spare_id_index(table, indices) if id_index is None else id_index, laid_out
            )
        pairing = pairing.where(_has_weight(table, weight_index, pairing.rows))
        starts = _starts(table, _start_index(table, schema, start), pairing.rows)
        known = KnownAxes.of(schema, training)
        pairing = pairing.placed(*on_known_axes(pairing.files, laid_out, known, starts))
    else:
        id_index = spare_id_index(table, indices) if id_index is None else id_index
        pairing = _weighted_rows(table, id_index, weight_index)
        pairing = pairing.placed(targets_in_table(table, schema, pairing.kept_ids, pairing.rows), None)
    pairing = without_unobserved(table.name, pairing)
    weights = _weights(table, weight_index, pairing.rows)
    sources = open_sources(table, curve_predictor, laid_out, bool(curve_paths) or is_alone, jobs)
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
        ),
        starts=pairing.starts,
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
    pairs = zip(indices, schema.columns, strict=False)
    encoded = read_each(lambda pair: encode_column(table.column(pair[0]).take(pairing.rows), pair[1]), pairs)
    columns = tuple(column for column, _ in encoded)
    values = side_by_side([each for _, each in encoded]) if encoded else np.empty((len(pairing.rows), 0))
    id_column = _header(table, pairing.id_index)
    rows = Predictors(pairing.kept_ids, columns, values, id_column, schema.roles, starts=pairing.starts)
    rows = with_new_curves(rows, table, schema.curves, sources, pairing)
    dates = _column(table, _role_index(table, schema, schema.roles.date), pairing.rows)
    ids = _column(table, pairing.id_index, pairing.rows)
    return replace(rows, dates=dates_of_new_rows(rows, dates, ids, pairing.starts))


def _weighted_rows(table: Table, id_index: int | None, weight_index: int | None) -> Pairing:
    """The rows whose weight is not 0, with no responses yet."""
    pairing = Pairing(id_index, table_ids(table, id_index), np.arange(len(table)))
    return pairing.where(_has_weight(table, weight_index, pairing.rows))


def _has_weight(table: Table, index: int | None, rows: Ints) -> Bools:
    return np.ones(len(rows), bool) if index is None else has_weight(table.column(index).take(rows))


def _weights(table: Table, index: int | None, rows: Ints) -> Floats | None:
    return None if index is None else read_weights(table.column(index).take(rows))


def _starts(table: Table, index: int | None, rows: Ints) -> Floats | None:
    return None if index is None else read_dates(table.column(index).take(rows))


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
