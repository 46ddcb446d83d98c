"""The entry points for commands: training data, rows to predict, and rows with known outcomes."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ftree_cli.data import Dataset, Predictors, Response, Schema
from ftree_cli.datasets.axes import Layout, with_own_axes
from ftree_cli.datasets.curve_predictors import (
    training_curves,
    with_features,
    with_ranges,
    without_curve_names,
)
from ftree_cli.datasets.curve_sets import read_curves, without_empty_points, without_unobserved
from ftree_cli.datasets.curve_sources import open_sources, source_id_index
from ftree_cli.datasets.ids import chosen_id_index, items_where
from ftree_cli.datasets.known_axes import KnownAxes, on_known_axes
from ftree_cli.datasets.matching import pair_with_curves
from ftree_cli.datasets.model_tables import (
    id_index_or_default,
    known_id_index,
    model_columns,
    own_curves_layout,
    predicts_curves,
    read_rows_table,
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
from ftree_cli.datasets.roles import Roles, learn_predictors, learn_targets
from ftree_cli.datasets.rows import (
    encoded_rows,
    is_weighted,
    role_index,
    start_index_of,
    starts_of,
    training_predictors,
    weighted_rows,
    weights_of,
    with_events,
)
from ftree_cli.datasets.wild_values import report_outliers
from ftree_cli.tables.arrays import releasing_arrow_memory
from ftree_cli.tables.faults import also_checking
from ftree_cli.tables.reader import read_table
from ftree_cli.tables.table import Table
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
    exposure: str | None = None,
    event: str | None = None,
    curve_predictor: Sequence[str] | None = None,
    curve_components: bool = False,
    seed: int = 1,
    jobs: int = 1,
    **layout_fields: Any,
) -> Dataset:
    """Training data: the rows that have a response, in the order of the predictor file.

    The responses are the curve files, the targets, or else the table's own curves.
    `layout_fields` are the fields of `Layout`.
    `curve_components` adds principal component scores to the columns of each `curve_predictor`.
    """
    layout = Layout(**layout_fields)
    curves_in_table = layout.locates_curves and not (curve_paths or target)
    table = read_table(predictors_path, jobs, layout.dialects)
    table = per_id(table, layout) if curves_in_table else per_id_if_long(table, layout)
    sources = open_sources(table, curve_predictor, layout, bool(curve_paths) or curves_in_table, jobs, drop)
    lists = {
        "target": target,
        "drop": drop,
        "keep": without_curve_names(keep, table, sources),
        "categorical": categorical,
    }
    singles = {"group": group, "date": date, "weight": weight, "start": start}
    singles |= {"exposure": exposure, "event": event}
    roles = Roles.of(table, lists, singles, ordered or ())
    id_index = chosen_id_index(table, id_column)
    roles = with_ranges(roles, table, id_index, sources, keeps_some=bool(keep))
    dropped, roles = list(roles.dropped), without_own_curves(roles, table, layout, curves_in_table)
    check_predictors = partial(
        learn_predictors, table, roles, rows=np.arange(len(table)), has_curve_predictors=True
    )
    if curve_paths or curves_in_table:
        if curve_paths:
            not_ids = {*roles.dropped, *roles.kept, roles.weight}
            pairing = pair_with_curves(table, id_index, curve_paths, layout, jobs, not_ids)
        else:
            id_index = own_id_index(table, id_index)
            with also_checking(partial(check_predictors, id_index)):
                pairing = own_curves(table, id_index, layout, dropped)
        roles.check_id_column(table, pairing.id_index)
        pairing = pairing.where(is_weighted(table, roles.weight, pairing.rows))
        starts = starts_of(table, roles.start, pairing.rows)
        pairing = pairing.placed(with_own_axes(pairing.files, layout, starts))
    else:
        if id_index is None:
            not_ids = {*roles.dropped, *roles.kept, *roles.targets, roles.weight, roles.exposure, roles.event}
            id_index = source_id_index(table, sources, not_ids)
        roles.check_id_column(table, id_index)
        pairing = weighted_rows(table, id_index, roles.weight, roles.exposure)
        with also_checking(partial(check_predictors, id_index, rows=pairing.rows)):
            pairing = replace(pairing, responses=learn_targets(table, roles, pairing.kept_ids, pairing.rows))
    pairing = with_events(without_unobserved(table.name, pairing), table, roles.event)
    for response in pairing.responses:
        report_outliers(pairing.kept_ids, response)
    curves = training_curves(table, sources, pairing)
    rows = training_predictors(table, roles, pairing, curves)
    rows = replace(rows, roles=with_layout(rows.roles, table, layout, curves_in_table))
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
    **layout_fields: Any,
) -> Predictors:
    """Rows to predict, with their columns found by name and encoded as the model's were.

    `with_curves` says that their true curves will be read too, as `layout_fields` describe them. With that or
    `with_starts`, the rows get start dates from the column `start`, or else from the model's start column if
    the table has it.
    """
    table = read_rows_table(path, schema, jobs=jobs, **layout_fields)
    indices = model_columns(table, schema)
    id_index = id_index_or_default(table, known_id_index(table, schema, id_column), indices)
    layout = Layout(**layout_fields).recalling(schema.roles)
    has_curves = with_curves or bool(schema.roles.long and predicts_curves(schema))
    sources = open_sources(table, curve_predictor, layout, has_curves, jobs)
    rows = encoded_rows(table, indices, schema, weighted_rows(table, id_index, None), sources)
    if blank := items_where(rows.ids, np.isnan(rows.values).all(axis=1)):
        log.warning("%s: every predictor is missing for %s.", table.name, listed(blank))
    start_index = start_index_of(table, schema, start) if with_curves or with_starts else None
    return replace(rows, starts=starts_of(table, start_index, np.arange(len(table))))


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
    **layout_fields: Any,
) -> Dataset:
    """Rows with known outcomes: the responses that were supplied, on the model's grids and by its names.

    `training` has the start dates of the ids that the model knows.
    """
    table = read_rows_table(predictors_path, schema, jobs=jobs, **layout_fields)
    own = None if curve_paths else own_curves_layout(table, schema, Layout(**layout_fields))
    layout, curves_in_table = own or Layout(**layout_fields).recalling(schema.roles), own is not None
    table = per_id(table, layout) if curves_in_table else table
    indices = model_columns(table, schema)
    id_index = known_id_index(table, schema, id_column)
    weight_index = role_index(table, schema, schema.roles.weight)
    if curve_paths or curves_in_table:
        if curve_paths:
            pairing = pair_with_curves(table, id_index, curve_paths, layout, jobs)
        else:
            pairing = own_curves(table, id_index_or_default(table, id_index, indices), layout)
        pairing = pairing.where(is_weighted(table, weight_index, pairing.rows))
        starts = starts_of(table, start_index_of(table, schema, start), pairing.rows)
        known = KnownAxes.of(schema, training)
        pairing = pairing.placed(on_known_axes(pairing.files, layout, known, starts))
    else:
        id_index = id_index_or_default(table, id_index, indices)
        exposure_index = role_index(table, schema, schema.roles.exposure)
        pairing = weighted_rows(table, id_index, weight_index, exposure_index)
        pairing = replace(pairing, responses=targets_in_table(table, schema, pairing.kept_ids, pairing.rows))
    pairing = without_unobserved(table.name, pairing)
    if event := schema.roles.event:
        pairing = with_events(pairing, table, table.require(event, "the model's event column"))
    weights = weights_of(table, weight_index, pairing.rows)
    sources = open_sources(table, curve_predictor, layout, bool(curve_paths) or curves_in_table, jobs)
    rows = encoded_rows(table, indices, schema, pairing, sources)
    return Dataset(replace(rows, weights=weights), pairing.responses)


def read_curve_sets(paths: Sequence[str], **options: Any) -> tuple[list[str], tuple[Response, ...]]:
    """Curves without predictors: their ids and their responses."""
    pairing = read_curves(paths, **options)
    return pairing.kept_ids, pairing.responses
