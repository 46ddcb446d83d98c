"""Find in a later table what a model was fitted on: its layout, its predictors and its ids."""

from collections.abc import Sequence
from typing import Any

from ftree_cli.data import Schema
from ftree_cli.datasets.axes import Layout
from ftree_cli.datasets.ids import chosen_id_index, default_id_index
from ftree_cli.datasets.long_curves import has_columns
from ftree_cli.datasets.one_table import PerIdTable, holds_curves, per_id_if_long
from ftree_cli.datasets.outcomes import TARGET_KINDS
from ftree_cli.datasets.ranges import cut_to_table
from ftree_cli.errors import FtreeError
from ftree_cli.names import split_names
from ftree_cli.tables.reader import read_table
from ftree_cli.tables.table import Table
from ftree_cli.wording import counted, listed


def read_rows_table(path: str | Table, schema: Schema, *, jobs: int = 1, **layout_fields: Any) -> Table:
    """A table of rows for a model, with one row per id even where the file has one per id and time."""
    layout = Layout(**layout_fields)
    return per_id_if_long(read_table(path, jobs, layout.dialects), layout, schema.roles)


def has_own_curves(table: Table, schema: Schema, **layout_fields: Any) -> bool:
    """Whether a table of rows also holds true curves."""
    layout = cut_to_table(Layout(**layout_fields).recalling(schema.roles), table)
    return predicts_curves(schema) and holds_curves(table, layout)


def own_curves_layout(table: Table, schema: Schema, layout: Layout) -> Layout | None:
    """Where a table of rows has its true curves: as the user says, or as the training table had them."""
    own = cut_to_table(layout.recalling(schema.roles), table)
    is_long = isinstance(table, PerIdTable) or (own.long and has_columns(table, split_names(own.long)[:2]))
    return own if predicts_curves(schema) and (layout.locates_curves or own.curve or is_long) else None


def predicts_curves(schema: Schema) -> bool:
    return any(grid.kind not in TARGET_KINDS for grid in schema.grids.values())


def known_id_index(table: Table, schema: Schema, id_column: str | None) -> int | None:
    """The column that the user names, or else the one that held the ids when the model was fitted."""
    if id_column is None and schema.id_column and table.id_index is None:
        return table.find(schema.id_column)
    return chosen_id_index(table, id_column)


def id_index_or_default(table: Table, id_index: int | None, predictor_indices: Sequence[int]) -> int | None:
    """`id_index` if it is known, or else the default id column, unless that is one of the predictors."""
    if id_index is not None:
        return id_index
    default = default_id_index(table)
    return None if default in predictor_indices else default


def model_columns(table: Table, schema: Schema) -> list[int]:
    """The table's column for each of the model's predictors that does not come from a curve."""
    names = [column.name for column in schema.columns if not column.curve]
    indices = [table.find(name, rivals=names) for name in names]
    if absent := [name for name, index in zip(names, indices, strict=True) if index is None]:
        raise FtreeError(
            f"{table.name} lacks {counted(len(absent), 'column')} of the model: {listed(absent, 12)}. "
            f"It has {listed(table.headers, 12)}."
        )
    return [index for index in indices if index is not None]
