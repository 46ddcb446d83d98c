"""Pair the curves of files with each other and with rows of predictors."""

import logging
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ftree_cli.data import Bools, Floats, Ints, Response
from ftree_cli.datasets.axes import CurveFile, Layout, PlacedCurves
from ftree_cli.datasets.curve_files import CurveFiles, swapped_files_error
from ftree_cli.datasets.ids import (
    are_default_names,
    default_id_index,
    is_distinct,
    is_id_name,
    items_where,
    leading_overlaps,
    locate,
    named_id_index,
    overlap,
    read_ids,
    row_numbers,
)
from ftree_cli.datasets.orientation import T_NAME
from ftree_cli.datasets.predictors import FEWEST_NEARLY_DISTINCT
from ftree_cli.errors import FtreeError, setting
from ftree_cli.tables.arrays import to_floats, to_texts
from ftree_cli.tables.column import Column
from ftree_cli.tables.dates import looks_like_date
from ftree_cli.tables.table import Table, are_row_numbers
from ftree_cli.wording import counted, listed

log = logging.getLogger(__name__)

# The share of distinct cells in a candidate id column. It is below 1 so that duplicate ids get reported.
NEARLY_UNIQUE = 0.9
LEAST_CHANCE = 1e-4  # a match of numbers that is less probable than this is no coincidence


@dataclass(frozen=True)
class Pairing:
    """The rows of a predictor table that have responses."""

    id_index: int | None
    ids: list[str]  # of all rows
    rows: Ints  # the indices of those that are kept
    responses: tuple[Response, ...] = ()
    starts: Floats | None = None  # of each of `rows`, where the curves have dates
    files: tuple[CurveFile, ...] = ()  # the curves of `rows`, until they have an axis and are responses

    def where(self, kept: Bools) -> Self:
        if kept.all():
            return self
        rows = np.flatnonzero(kept)
        return replace(
            self,
            rows=self.rows[rows],
            responses=tuple(response.take(rows) for response in self.responses),
            starts=None if self.starts is None else self.starts[rows],
            files=tuple(file.take(rows) for file in self.files),
        )

    def placed(self, curves: PlacedCurves) -> Self:
        return replace(self, responses=curves.responses, starts=curves.starts, files=())

    @property
    def kept_ids(self) -> list[str]:
        return self.ids if len(self.rows) == len(self.ids) else [self.ids[row] for row in self.rows]


def table_ids(table: Table, id_index: int | None) -> list[str]:
    if id_index is not None:
        return read_ids(table.column(id_index))
    table.report_empty_rows("an id")
    return row_numbers(len(table))


def pair_with_curves(
    table: Table,
    id_index: int | None,
    paths: Sequence[str],
    layout: Layout,
    jobs: int,
    not_ids: Container[int | None] = (),
) -> Pairing:
    """Read the curve files and match them to the rows. If `id_index` is None, their ids help to find it."""
    files = CurveFiles(paths, layout, jobs, table)
    if _looks_swapped(table, files.possible_ids):
        raise swapped_files_error(table)
    if id_index is None:
        id_index = find_id_index(table, [] if layout.by_position else files.possible_ids, not_ids)
    ids = table_ids(table, id_index)
    curves = files.read(row_numbers(len(ids)) if layout.by_position else ids)
    keys = row_keys(table, id_index, ids, curves[0].source, curves[0].ids, layout.by_position)
    return replace(align(table.name, keys, curves), id_index=id_index, ids=ids)


def find_id_index(
    table: Table, possible_ids: Sequence[Sequence[str]], not_ids: Container[int | None] = ()
) -> int | None:
    """The column that best matches any of these lists of ids, or else the default one.

    `not_ids` have another role, so shuffled row numbers in them are not taken for ids.
    """
    default = default_id_index(table)
    if not (possible_ids := [ids for ids in possible_ids if ids]):
        return default

    def score(index: int) -> float:
        texts = table.column(index).texts.to_pylist()
        return max(leading_overlaps(texts, possible_ids))

    scores = {} if default is None else {default: score(default)}
    if default is not None and table.headers[default] and scores[default] > 0.5:
        return default
    for index in range(len(table.headers)):
        column = table.column(index)
        if _could_hold_ids(column) and not (index in not_ids and _could_be_ranks(column)):
            # A few numbers can match by chance. Names cannot.
            is_evidence = column.kind != "number" or any(
                _matches_beyond_chance(column, i) for i in possible_ids
            )
            if is_evidence and (found := score(index)):
                scores[index] = found
    best = max(scores, key=lambda index: (scores[index], bool(table.headers[index])), default=None)
    if best is not None and _could_be_ranks(column := table.column(best)):
        log.warning(
            f"%s matches rows to curves. Confirm that with {setting('id_column')}, "
            f"or add {setting('by_position')}.",
            column.title,
        )
    return best


def _matches_beyond_chance(column: Column, ids: Sequence[str]) -> bool:
    """Whether a numeric column shares more values with `ids` than a measurement would by chance."""
    numbers = column.parsed.values[np.isfinite(column.parsed.values)]
    is_named = is_id_name(column.header)
    if not is_named and (numbers % 1 > 0).any():
        return False
    texts, ids = column.levels.texts.to_pylist(), list(dict.fromkeys(ids))
    hits = int(np.count_nonzero(locate(texts, ids) >= 0))
    if 2 * hits <= min(len(texts), len(ids)):
        return False
    if is_named or 2 * hits > len(texts) + len(ids) - hits or not len(numbers):
        return True
    density = min(len(texts) / (float(numbers.max()) - float(numbers.min()) + 1), 1)
    return bool(density**hits < LEAST_CHANCE)


def _could_be_ranks(column: Column) -> bool:
    """Whether the column is a shuffle of the row numbers, which matches curves 1, 2, ... even if no id."""
    texts = column.texts.to_pylist()
    is_shuffled = not are_row_numbers(texts) and are_row_numbers(
        sorted(texts, key=lambda text: (len(text), text))
    )
    return is_shuffled and bool(column.header) and not is_id_name(column.header)


def _could_hold_ids(column: Column) -> bool:
    if not column.has_supported_type:
        return False
    is_stored_number = not column.is_stored_as_text and column.kind == "number"
    if is_stored_number and (np.abs(np.modf(to_floats(column.cells))[0]) > 0).any():
        return False  # a measurement, which would be slow to write out as text
    return len(column.levels.texts) >= min(NEARLY_UNIQUE * len(column), len(column) - 1)


def align(source: str, ids: Sequence[str], curves: Sequence[CurveFile]) -> Pairing:
    """Which of the ids of `source` have a curve in every file, and those curves in that order."""
    by_file: dict[str, Ints] = {}
    for file, file_ids in {each.source: each.ids for each in curves}.items():
        by_file[file] = locate_rows(source, ids, file, file_ids)
        if lacking := items_where(ids, by_file[file] < 0):
            count = counted(len(lacking), "id")
            log.warning("%s: left out %s with no curve in %s: %s.", source, count, file, listed(lacking))
    positions = [by_file[each.source] for each in curves]
    rows = np.flatnonzero(np.min(positions, axis=0) >= 0)
    if not len(rows):
        raise FtreeError(f"No id is in all of {', '.join(each.source for each in curves)}. Check their ids.")
    files = (_take_rows(each, found[rows]) for each, found in zip(curves, positions, strict=True))
    return Pairing(None, list(ids), rows, files=tuple(files))


def _take_rows(file: CurveFile, rows: Ints) -> CurveFile:
    """Like `file.take`, but without a copy if the rows are already in order."""
    return file if np.array_equal(rows, np.arange(len(file.ids))) else file.take(rows)


def locate_rows(source: str, ids: Sequence[str], curve_source: str, curve_ids: Sequence[str]) -> Ints:
    """The position of each id's curve, or -1. Curves that no id claims are reported."""
    positions = locate(ids, curve_ids)
    if positions.max() < 0:
        raise FtreeError(
            f"{source} and {curve_source} have no id in common: {listed(ids, 3)} against "
            f"{listed(curve_ids, 3)}. Spell them alike, name the id column with {setting('id_column')}, "
            f"or add {setting('by_position')}."
        )
    if spare := items_where(curve_ids, ~np.isin(np.arange(len(curve_ids)), positions)):
        count = counted(len(spare), "curve")
        log.warning("%s: left out %s with no match in %s: %s.", curve_source, count, source, listed(spare))
    return positions


def row_keys(
    table: Table,
    id_index: int | None,
    ids: Sequence[str],
    curve_source: str,
    curve_ids: Sequence[str],
    by_position: bool = False,
) -> Sequence[str]:
    """The id of each row's curve: the row's own, or that of the curve in its position if it has none."""
    has_no_ids = id_index is None or (not table.headers[id_index] and are_row_numbers(ids))
    if not by_position and (not has_no_ids or set(curve_ids) <= set(ids)):
        return ids
    if len(curve_ids) != len(table):
        raise FtreeError(
            f"{table.name} has {counted(len(table), 'row')} for {counted(len(curve_ids), 'curve')} in "
            f"{curve_source}, and no column holds their ids, such as {listed(curve_ids[:1])}. "
            f"Name that column with {setting('id_column')}, or give each row its curve in the same order."
        )
    if by_position:
        return curve_ids
    if not (expected := _apparent_id_column(table, curve_ids)):
        log.info("%s has no id column, so its rows are matched to the curves by position.", table.name)
    elif are_default_names(curve_ids):
        message = "%s has no ids to compare with %s, so rows are matched by position."
        log.warning(message, curve_source, expected.title)
    else:
        raise FtreeError(
            f"{expected.title} does not hold the ids of {curve_source}: "
            f"{listed(expected.texts[:3].to_pylist())} against {listed(curve_ids[:3])}. "
            f"Spell them alike, or add {setting('by_position')} if the order is the same."
        )
    return curve_ids


def _apparent_id_column(table: Table, curve_ids: Sequence[str]) -> Column | None:
    """A column that plainly identifies rows: by its header, its many names, or dates like the curves'."""
    if (index := named_id_index(table)) is not None:
        return table.column(index)
    kind = "date" if looks_like_date(to_texts(curve_ids[:1]))[0] else "text"
    columns = map(table.column, range(len(table.headers)) if len(table) >= FEWEST_NEARLY_DISTINCT else ())
    return next((c for c in columns if c.has_supported_type and c.kind == kind and is_distinct(c)), None)


def _looks_swapped(table: Table, possible_ids: Sequence[Sequence[str]]) -> bool:
    """Whether the table's headers match the first column of the curve file, as when the two are swapped."""
    first, *others = table.headers
    could_be_curves = len(others) > 1 and (not first or bool(T_NAME.fullmatch(first)))
    return could_be_curves and any(overlap(others, ids) > 0.5 for ids in possible_ids[1:2])
