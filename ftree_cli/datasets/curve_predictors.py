"""Curves as predictors: matched to the rows of a table, and turned into columns."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ftree_cli.curves.features import CurveFeatures
from ftree_cli.data import CurvePredictor, Dataset, Ints, Predictor, Predictors, Response
from ftree_cli.datasets.axes import CurveFile, with_own_axes
from ftree_cli.datasets.curve_sets import without_empty_points
from ftree_cli.datasets.curve_sources import CURVE_PREDICTOR, CurveSource
from ftree_cli.datasets.curves import Curves
from ftree_cli.datasets.groups import replicate_groups
from ftree_cli.datasets.ids import items_where, locate
from ftree_cli.datasets.known_axes import KnownAxes, on_known_axes
from ftree_cli.datasets.matching import Pairing, locate_rows, row_keys
from ftree_cli.datasets.outcomes import model_names
from ftree_cli.datasets.ranges import ColumnRange, find_columns
from ftree_cli.datasets.roles import Roles, listed_names
from ftree_cli.errors import FtreeError, UsageError
from ftree_cli.tables.table import Table
from ftree_cli.wording import counted, listed, quoted

log = logging.getLogger(__name__)

RENAME = f"Name it, as in {CURVE_PREDICTOR} NAME=FILE or NAME=FIRST:LAST."
FROM_THE_START = "Each curve must begin where the training curves did."
MOST_UNCOVERED_SHARE = 0.5


@dataclass(frozen=True)
class TrainingCurve:
    curve: Response  # a row for each training row, all NaN where it has no curve
    headers: tuple[str, ...]


def without_curve_names(
    names: Sequence[str] | None, table: Table, sources: Sequence[CurveSource]
) -> list[str]:
    """The listed predictors, without those that name a curve and no column of the table."""
    curves = {name for source in sources for name in source.names}
    words = listed_names(table, names or ())
    return [word for word in words if word not in curves or table.find(word) is not None]


def with_ranges(
    roles: Roles, table: Table, id_index: int | None, sources: Sequence[CurveSource], keeps_some: bool
) -> Roles:
    """Drop the columns of the ranges from the plain predictors, and refuse any other role for them.

    `keeps_some` says that the user listed predictors to keep. If all of those are curves, every column is
    dropped.
    """
    ranged = {index for source in sources if isinstance(source, ColumnRange) for index in source.indices}
    roles = replace(roles, named={**roles.named, "id_column": [id_index]})
    keys = ("target", "keep", "id_column", "categorical", "ordered", "group", "weight", "exposure", "event")
    roles.check_unnamed(table, ranged, keys, f"lies in the range of {CURVE_PREDICTOR}")
    left_out = range(len(table.headers)) if keeps_some and not roles.kept else ranged
    return replace(roles, dropped=roles.dropped.union(left_out))


def replicates_with_curves(rows: Predictors, curves: Sequence[TrainingCurve]) -> Ints | None:
    """The groups of replicates. Each curve is compared by two random projections of its values."""
    for each in curves:
        values = each.curve.values
        mixes = np.random.default_rng(0).normal(size=(2, values.shape[1]))
        sums = np.column_stack([np.nansum(values * mix, axis=1) for mix in mixes])
        sums[np.isnan(values).all(axis=1)] = np.nan
        columns = rows.columns + 2 * (Predictor(each.curve.name),)
        rows = replace(rows, columns=columns, values=np.hstack([rows.values, sums]))
    return replicate_groups(rows)


def training_curves(table: Table, sources: Sequence[CurveSource], pairing: Pairing) -> list[TrainingCurve]:
    found = []
    for source in sources:
        file, rows = _read_for_rows(table, source, pairing, is_training=True)
        if isinstance(source, ColumnRange) and isinstance(file, Curves):
            placed: Sequence[Response] = [file.response]  # a point per column, however sparse
        else:
            placed = with_own_axes([file], source.layout, None).responses
        for curve in placed:
            has_values = ~np.isnan(curve.values).all(axis=0)
            if has_values.sum() < 2:
                raise FtreeError(f"{file.source}: {quoted(curve.name)} has values at fewer than two points.")
            headers = items_where(source.headers, has_values) if isinstance(source, ColumnRange) else ()
            curve = _for_all_rows(without_empty_points(curve), rows, file.source, pairing.kept_ids)
            if any(np.array_equal(curve.values, each.values, equal_nan=True) for each in pairing.responses):
                raise UsageError(
                    f"{file.source}: {quoted(curve.name)} is both a response and a {CURVE_PREDICTOR}."
                )
            found.append(TrainingCurve(curve, tuple(headers)))
    return found


def with_features(
    data: Dataset, curves: Sequence[TrainingCurve], components: bool, seed: int, jobs: int
) -> Dataset:
    """Append each curve's feature columns. They are chosen given all the columns before them."""
    for each in curves:
        rows = data.predictors
        features = CurveFeatures.fit(each.curve, each.headers, data, components, seed, jobs)
        new_names = {features.name, *(column.name for column in features.columns)}
        if new_names.intersection([*data.schema.inputs, *rows.names]):
            raise UsageError(f"The curve {quoted(features.name)} shares its name with a predictor. {RENAME}")
        values = np.hstack([rows.values, features.values(each.curve)])
        data = replace(data, predictors=replace(rows, columns=rows.columns + features.columns, values=values))
    if curves and (is_blank := np.isnan(data.predictors.values).all(axis=1)).any():
        blank = items_where(data.predictors.ids, is_blank)
        log.warning("Left out %s with nothing to predict from: %s.", counted(len(blank), "id"), listed(blank))
        return data.take(np.flatnonzero(~is_blank))
    return data


def with_new_curves(
    rows: Predictors,
    table: Table,
    known: Sequence[CurvePredictor],
    sources: Sequence[CurveSource],
    pairing: Pairing,
) -> Predictors:
    """Add the columns of a model's curves: from `sources`, or else from the range that it was fitted on."""
    if sources and not known:
        raise UsageError(f"This model has no curve as a predictor. Leave {CURVE_PREDICTOR} out.")
    files = [_read_for_rows(table, source, pairing, is_training=False) for source in sources]
    supplied = [name for file, _ in files for name in file.names]
    wanted = [each.name for each in known if each.name in supplied or not _in_table(table, each)]
    if len(supplied) > len(wanted):
        wanted = [each.name for each in known]
    names = iter(model_names(supplied, wanted) if supplied else ())
    grids, curves = {each.name: each.grid for each in known}, {}
    for source, (file, found) in zip(sources, files, strict=True):
        own = tuple(next(names) for _ in file.names)
        axes = KnownAxes({name: grids[name] for name in own}, advice=FROM_THE_START, verb="read")
        for curve in on_known_axes([file.renamed(own)], source.layout, axes).responses:
            curves[curve.name] = _for_all_rows(curve, found, file.source, rows.ids)
    columns, values = rows.columns, [rows.values]
    for each in known:
        curve = curves.get(each.name) or _stored_range(table, each, pairing)
        _report_short_curves(curve, rows.ids)
        columns, values = columns + each.columns, [*values, each.values(curve)]
    return replace(rows, columns=columns, values=np.hstack(values)) if known else rows


def _read_for_rows(
    table: Table, source: CurveSource, pairing: Pairing, is_training: bool
) -> tuple[CurveFile, Ints]:
    """The curves of the paired rows, and which of those rows have one."""
    file = source.read(pairing.ids)
    if isinstance(source, ColumnRange):
        return file.take(pairing.rows), np.arange(len(pairing.rows))
    keys = row_keys(table, pairing.id_index, pairing.ids, file.source, file.ids, source.layout.by_position)
    positions = (
        locate_rows(table.name, keys, file.source, file.ids) if is_training else locate(keys, file.ids)
    )
    positions = positions[pairing.rows]
    if positions.max() < 0:
        raise FtreeError(
            f"{file.source} has no curve for any row of {table.name}, such as {listed(pairing.kept_ids, 3)}. "
            f"It has {listed(file.ids, 3)}. Give these rows' own curves."
        )
    return file.take(positions[positions >= 0]), np.flatnonzero(positions >= 0)


def _for_all_rows(curve: Response, rows: Ints, source: str, ids: Sequence[str]) -> Response:
    """Expand the curves of `rows` to one for each of `ids`, with NaN and a notice for the others."""
    if len(rows) < len(ids):
        values = np.full((len(ids), len(curve.grid)), np.nan)
        values[rows] = curve.values
        records = curve.records and replace(curve.records, rows=rows[curve.records.rows])
        curve = replace(curve, values=values, records=records)
    if lacking := items_where(ids, np.isnan(curve.values).all(axis=1)):
        message = "%s: %s counts as missing for %s with no curve: %s."
        log.warning(message, source, quoted(curve.name), counted(len(lacking), "id"), listed(lacking))
    return curve


def _in_table(table: Table, known: CurvePredictor) -> bool:
    return any(index is not None for index in find_columns(table, known.headers))


def _stored_range(table: Table, known: CurvePredictor, pairing: Pairing) -> Response:
    """Read a curve from the columns that it had in training. Absent ones count as gaps."""
    if not _in_table(table, known):
        advice = f"Give these rows' curves with {CURVE_PREDICTOR} FILE."
        if known.headers:
            span = f"{quoted(known.headers[0])} to {quoted(known.headers[-1])}"
            advice = f"Add its columns, {span}, to {table.name}, or give {CURVE_PREDICTOR} FILE."
        raise FtreeError(f"The model predicts from the curve {quoted(known.name)}. {advice}")
    indices = find_columns(table, known.headers)
    is_there = np.array([index is not None for index in indices])
    if absent := items_where(known.headers, ~is_there):
        message = "%s lacks %s of %s, which count as gaps: %s."
        log.warning(message, table.name, counted(len(absent), "column"), quoted(known.name), listed(absent))
    there = ColumnRange(table, known.name, [index for index in indices if index is not None], known.grid)
    values = np.full((len(pairing.rows), len(known.grid)), np.nan)
    values[:, is_there] = there.read(pairing.ids).response.values[pairing.rows]
    curve = Response(known.name, known.grid, values)
    return _for_all_rows(curve, np.arange(len(values)), table.name, pairing.kept_ids)


def _report_short_curves(curve: Response, ids: Sequence[str]) -> None:
    """Warn of curves whose first and last values span under half of the grid."""
    is_known = ~np.isnan(curve.values)
    uncovered = is_known.argmax(axis=1) + is_known[:, ::-1].argmax(axis=1)
    if short := items_where(ids, uncovered > MOST_UNCOVERED_SHARE * len(curve.grid)):
        message = (
            "%s covers under half of its range of t for %s. The rest is estimated, so they are less sure."
        )
        log.warning(message, quoted(curve.name), listed(short))
