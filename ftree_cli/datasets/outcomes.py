"""Known outcomes, arranged as a model predicts them."""

import logging
from collections.abc import Sequence

import numpy as np

from ftree_cli.data import Grid, Ints, Response, Schema
from ftree_cli.datasets.ids import locate
from ftree_cli.datasets.predictors import encode_levels
from ftree_cli.datasets.roles import target_response
from ftree_cli.errors import FtreeError
from ftree_cli.tables.table import Table
from ftree_cli.wording import counted, listed, quoted

log = logging.getLogger(__name__)

TARGET_KINDS = ("scalar", "class")
SAME_POINT = 1e-4  # as a share of the grid's finest step


def targets_in_table(table: Table, schema: Schema, ids: list[str], rows: Ints) -> tuple[Response, ...]:
    """Those of the model's targets that the table has a column for. A class that it lacks is all zeros."""
    targets = {name: grid for name, grid in schema.grids.items() if grid.kind in TARGET_KINDS}
    if not targets:
        raise FtreeError(f"The model predicts the curves {listed(list(schema.grids))}. Give their files too.")
    responses = []
    for name, grid in targets.items():
        if (index := table.find(name, rivals=schema.names)) is None:
            continue
        column = table.column(index).take(rows)
        values, unknown = (
            encode_levels(column, grid.labels) if grid.kind == "class" else (column.numbers(), [])
        )
        if unknown:
            texts, codes = column.levels
            values[np.isin(texts.to_pylist(), unknown)[codes]] = -1
            message = "%s: the model has no class %s, so its predictions for those rows count as wrong."
            log.warning(message, column.title, listed(unknown))
        responses.append(target_response(table.name, ids, name, grid, values))
    if not responses:
        raise FtreeError(
            f"{table.name} has no column {listed(list(targets))} with the true outcomes. Add it."
        )
    return tuple(responses)


def onto_model_grids(supplied: Sequence[Response], schema: Schema) -> tuple[Response, ...]:
    """The supplied curves under the model's names, in its order and at its points."""
    grids = {name: grid for name, grid in schema.grids.items() if grid.kind not in TARGET_KINDS}
    if not grids:
        raise FtreeError(f"The model predicts the column {listed(list(schema.grids))}. Give no curve files.")
    by_name = dict(zip(_model_names([each.name for each in supplied], list(grids)), supplied, strict=True))
    return tuple(_onto_grid(by_name[name], name, grid) for name, grid in grids.items() if name in by_name)


def _model_names(supplied: Sequence[str], known: Sequence[str]) -> list[str]:
    """Files are matched by name, as oil.csv or oil_2025.csv is to oil, and by order when no name tells."""

    def match(name: str) -> str | None:
        within = [each for each in known if each.casefold() in name.casefold()]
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


def _onto_grid(response: Response, name: str, grid: Grid) -> Response:
    positions = _positions(grid, response.grid)
    if positions.max() < 0:
        found, wanted = (listed(list(map(str, each.column())), 3) for each in (response.grid, grid))
        raise FtreeError(
            f"The curves {quoted(response.name)} have t = {found}, but the model has t = {wanted}."
        )
    if spare := list(map(str, np.delete(response.grid.column(), positions[positions >= 0]))):
        count = counted(len(spare), "point")
        log.warning(
            "%s: left out %s that the model does not predict: t = %s.", response.name, count, listed(spare)
        )
    if positions[0] < 0 and grid.kind == "number":  # counting from 0 in one file and from 1 in the other
        starts = (each.column()[0] for each in (response.grid, grid))
        log.warning(
            "%s starts at t = %s, and the model at %s. Points are matched by t.", response.name, *starts
        )
    values = response.values.take(positions, axis=1)
    values[:, positions < 0] = np.nan
    return Response(name, grid, values)


def _positions(wanted: Grid, available: Grid) -> Ints:
    """Where each wanted point is among those available, or -1."""
    if wanted.kind != available.kind:
        return np.full(len(wanted), -1)
    if wanted.kind == "label":
        return locate(wanted.labels, available.labels)
    midpoints = (available.points[1:] + available.points[:-1]) / 2
    nearest = np.searchsorted(midpoints, wanted.points)
    tolerance = SAME_POINT * np.diff(wanted.points).min() if len(wanted) > 1 else 0
    return np.where(np.abs(available.points[nearest] - wanted.points) <= tolerance, nearest, -1)
