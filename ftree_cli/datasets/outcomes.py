"""Known outcomes, arranged as a model predicts them."""

import logging
from collections.abc import Sequence

import numpy as np

from ftree_cli.data import Floats, Grid, Ints, Response, Schema
from ftree_cli.datasets.predictors import encode_levels
from ftree_cli.datasets.roles import target_response
from ftree_cli.datasets.wild_values import without_wild_column
from ftree_cli.errors import FtreeError
from ftree_cli.names import loosely
from ftree_cli.tables.arrays import is_filled
from ftree_cli.tables.column import Column
from ftree_cli.tables.table import Table
from ftree_cli.wording import listed

log = logging.getLogger(__name__)

TARGET_KINDS = ("scalar", "class")


def has_targets(table: Table, schema: Schema) -> bool:
    """Whether the table holds any true outcome of a column that the model predicts."""
    names = [name for name, grid in schema.grids.items() if grid.kind in TARGET_KINDS]
    found = (table.find(name, rivals=schema.names) for name in names)
    return any(index is not None and is_filled(table.column(index).texts).any() for index in found)


def targets_in_table(table: Table, schema: Schema, ids: list[str], rows: Ints) -> tuple[Response, ...]:
    """The model's targets that the table has a column for. A row of an unknown class is all zeros."""
    targets = {name: grid for name, grid in schema.grids.items() if grid.kind in TARGET_KINDS}
    if not targets:
        raise FtreeError(f"The model predicts the curves {listed(list(schema.grids))}. Give their files too.")
    responses = []
    for name, grid in targets.items():
        if (index := table.find(name, rivals=schema.names)) is None:
            continue
        column = table.column(index).take(rows)
        if grid.kind == "class":
            values = _class_codes(column, grid)
        else:
            values = without_wild_column(column, column.numbers())
        responses.append(target_response(table.name, ids, name, grid, values))
    if not responses:
        raise FtreeError(
            f"{table.name} has no column {listed(list(targets))} with the true outcomes. Add it."
        )
    return tuple(responses)


def _class_codes(column: Column, grid: Grid) -> Floats:
    """Each row's index among the model's classes: NaN if missing, and -1 for a class that it lacks."""
    codes, unknown = encode_levels(column, grid.labels)
    if unknown:
        codes[np.isin(column.levels.texts.to_pylist(), unknown)[column.levels.codes]] = -1
        message = "%s: the model has no class %s, so its predictions for those rows count as wrong."
        log.warning(message, column.title, listed(unknown))
    return codes


def curve_grids(schema: Schema) -> dict[str, Grid]:
    grids = {name: grid for name, grid in schema.grids.items() if grid.kind not in TARGET_KINDS}
    if not grids:
        raise FtreeError(f"The model predicts the column {listed(list(schema.grids))}. Give no curve files.")
    return grids


def model_names(supplied: Sequence[str], known: Sequence[str]) -> list[str]:
    """The known name for each supplied one: one that it contains, as oil_2025 does oil, or else by order."""

    def match(name: str) -> str | None:
        within = [each for each in known if loosely(each) in loosely(name)]
        return name if name in known else max(within, key=len, default=None)

    found = [name for name in map(match, supplied) if name is not None]
    if len(set(found)) == len(supplied):
        return found
    if len(supplied) == len(known) and all(
        match(a) in (None, b) for a, b in zip(supplied, known, strict=True)
    ):
        if len(known) > 1:
            log.warning("Taking the curves %s to be %s, in that order.", listed(supplied), listed(known))
        else:
            log.info("Taking the curves %s to be %s.", listed(supplied), listed(known))
        return list(known)
    raise FtreeError(
        f"The curves are named {listed(supplied)}, but {listed(known)} belong here. Rename them."
    )
