"""Further inputs for the rows to forecast: their histories, their groups, and their labels for totals."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ftree_cli.data import Dataset, Floats, Predictors, Schema
from ftree_cli.datasets.axes import Layout
from ftree_cli.datasets.curve_sets import read_curves_of
from ftree_cli.datasets.groups import group_codes, read_levels
from ftree_cli.datasets.ids import items_where, locate
from ftree_cli.datasets.known_axes import KnownAxes
from ftree_cli.datasets.matching import table_ids
from ftree_cli.datasets.outcomes import TARGET_KINDS
from ftree_cli.errors import UsageError, setting
from ftree_cli.tables.table import Table
from ftree_cli.wording import counted, listed, quoted

log = logging.getLogger(__name__)


def read_known_points(
    rows: Predictors,
    paths: Sequence[str],
    schema: Schema,
    training: Dataset | None,
    option: str,
    jobs: int = 1,
    **layout_fields: Any,
) -> tuple[Predictors, Floats]:
    """The rows with any start dates that the files show, and their curves, with NaN where unknown."""
    if all(grid.kind in TARGET_KINDS for grid in schema.grids.values()):
        raise UsageError(
            f"{setting(option)} takes curves, and this model predicts a column. Use `ftree score`."
        )
    recalled = vars(Layout(**layout_fields).recalling(schema.roles))
    found = read_curves_of(rows, paths, KnownAxes.of(schema, training), jobs=jobs, **recalled)
    curves = np.full((len(rows.ids), schema.width), np.nan)
    for response in found.responses:
        curves[found.rows, schema.spans[response.name]] = response.values
    if lacking := items_where(rows.ids, np.isnan(curves).all(axis=1)):
        log.info("%s has no points for %s: %s.", paths[0], counted(len(lacking), "id"), listed(lacking))
    if found.starts is None:
        return rows, curves
    starts = np.full(len(rows.ids), np.nan) if rows.starts is None else rows.starts.copy()
    starts[found.rows] = np.where(np.isnan(starts[found.rows]), found.starts, starts[found.rows])
    return replace(rows, starts=starts), curves


def with_groups(rows: Predictors, table: Table) -> Predictors:
    """Add the rows' groups, from the column that gave the model's."""
    if (name := rows.roles.group) is None:
        return rows
    if (index := table.find(name)) is None:
        message = (
            "%s lacks %s, so each row counts as a group of its own. The band is too narrow if rows share one."
        )
        log.warning(message, table.name, quoted(name))
        return rows
    return replace(rows, groups=group_codes(*read_levels(table.column(index))))


def read_labels(rows: Predictors, table: Table, name: str) -> list[str]:
    """Each row's value in the column `name`."""
    column = table.column(table.require(name, setting("by")))
    if len(rows.ids) < len(table):
        ids = table_ids(table, None if rows.id_column is None else table.find(rows.id_column))
        column = column.take(locate(rows.ids, ids))
    levels, codes = read_levels(column)
    return ["(missing)" if np.isnan(code) else levels[int(code)] for code in codes]
