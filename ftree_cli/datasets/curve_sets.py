"""Read curves without a predictor table, and drop the rows and points that have no values."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ftree_cli.data import Grid, Ints, Predictors, Response
from ftree_cli.datasets.axes import CurveFile, Layout, with_own_axes
from ftree_cli.datasets.curve_files import CurveFiles
from ftree_cli.datasets.curves import Curves
from ftree_cli.datasets.ids import items_where, locate
from ftree_cli.datasets.known_axes import KnownAxes, on_known_axes
from ftree_cli.datasets.matching import Pairing, align
from ftree_cli.errors import FtreeError
from ftree_cli.tables.arrays import releasing_arrow_memory
from ftree_cli.wording import counted, listed, quoted

log = logging.getLogger(__name__)


@releasing_arrow_memory()
def read_curves(
    paths: Sequence[str], known: KnownAxes | None = None, *, jobs: int = 1, **layout_fields: Any
) -> Pairing:
    """The ids that all files have, in the first one's order, with curves on `known` axes or their own."""
    layout = Layout(**layout_fields)
    files = CurveFiles(paths, layout, jobs).read(None)
    pairing = align(files[0].source, files[0].ids, files)
    if known is None:
        pairing = pairing.placed(with_own_axes(pairing.files, layout, None))
    else:
        pairing = pairing.placed(on_known_axes(pairing.files, layout, known))
    return without_unobserved(files[0].source, pairing)


@releasing_arrow_memory()
def read_curves_of(
    rows: Predictors, paths: Sequence[str], known: KnownAxes, *, jobs: int = 1, **layout_fields: Any
) -> Pairing:
    """The curves of those of `rows` that have any, on `known` axes. Other ids' curves are ignored."""
    layout = Layout(**layout_fields)
    files = CurveFiles(paths, layout, jobs).read(rows.ids)
    if layout.by_position:
        files = [
            replace(file, ids=list(rows.ids)) if len(file.ids) == len(rows.ids) else file for file in files
        ]
    positions = [locate(rows.ids, file.ids) for file in files]
    for file, own in zip(files, positions, strict=True):
        if own.max() < 0:
            raise FtreeError(
                f"{file.source} has no curve for any of the ids to predict, such as {rows.ids[0]}."
            )
    found = np.flatnonzero(np.max(positions, axis=0) >= 0)
    ids = [rows.ids[row] for row in found.tolist()]
    files = [_padded(file, own[found], ids) for file, own in zip(files, positions, strict=True)]
    starts = None if rows.starts is None else rows.starts[found]
    return Pairing(None, list(rows.ids), found).placed(on_known_axes(files, layout, known, starts))


def _padded(file: CurveFile, positions: Ints, ids: list[str]) -> CurveFile:
    """The curves at `positions`, and an empty one for each -1."""
    taken = replace(file.take(positions), ids=ids)
    if isinstance(taken, Curves):
        taken.response.values[positions < 0] = np.nan
    return taken


def without_unobserved(source: str, pairing: Pairing) -> Pairing:
    """Leave out the rows that have no value of any response."""
    is_observed = [~np.isnan(response.values).all(axis=1) for response in pairing.responses]
    for response, observed in zip(pairing.responses, is_observed, strict=True):
        if not observed.any():
            raise FtreeError(f"{quoted(response.name)} is missing for every id of {source}. Check its file.")
    kept = np.any(is_observed, axis=0)
    if not kept.all():
        ids = items_where(pairing.kept_ids, ~kept)
        names = listed([response.name for response in pairing.responses])
        log.warning(
            "%s: left out %s with no value of %s: %s.", source, counted(len(ids), "id"), names, listed(ids)
        )
    return pairing.where(kept)


def without_empty_points(response: Response) -> Response:
    """Leave out the points where no curve has a value. A resampled grid keeps all of its points."""
    kept = ~np.isnan(response.values).all(axis=0)
    if kept.all() or response.grid.is_resampled:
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
