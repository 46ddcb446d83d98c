"""Read curve files, and pair their curves with each other and with rows of predictors."""

import logging
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pyarrow.compute as pc

from ftree_cli.data import Bools, Floats, Ints, Response
from ftree_cli.datasets.axes import CurveFile, Layout
from ftree_cli.datasets.curves import Curves
from ftree_cli.datasets.ids import (
    default_id_index,
    is_id_name,
    locate,
    overlap,
    picked,
    read_ids,
    row_numbers,
)
from ftree_cli.datasets.long_curves import parse_long, read_long
from ftree_cli.datasets.readings import Readings
from ftree_cli.datasets.wide_curves import T_NAME, WideCurves
from ftree_cli.errors import FtreeError, setting
from ftree_cli.tables.arrays import to_floats, to_numpy, to_texts
from ftree_cli.tables.column import Column
from ftree_cli.tables.formats import plain_name
from ftree_cli.tables.reader import read_table
from ftree_cli.tables.table import Table, counts_rows
from ftree_cli.wording import counted, listed

log = logging.getLogger(__name__)

# A column is taken for the ids even with a few repeats, so that those get reported.
NEARLY_UNIQUE = 0.9


class CurveFiles:
    """The curve files of one command."""

    def __init__(
        self, paths: Sequence[str], layout: Layout, jobs: int, predictors: Container[str] = ()
    ) -> None:
        self._paths, self._layout, self._jobs, self._predictors = paths, layout, jobs, predictors
        self._long = None if layout.long is None else parse_long(layout.long)
        # The others wait their turn, so that only one file's text is in memory at a time.
        self._opened = [self._open(paths[0])]

    @property
    def possible_ids(self) -> list[list[str]]:
        first = self._opened[0]
        return first.possible_ids if isinstance(first, WideCurves) else [first.ids]

    def read(self, known_ids: Sequence[str] | None) -> list[CurveFile]:
        found: list[CurveFile] = []
        for path in self._paths:
            file = self._opened.pop() if self._opened else self._open(path)
            found.append(file.read(response_name(path), known_ids) if isinstance(file, WideCurves) else file)
            known_ids = known_ids or found[0].ids
            del file  # before the next one is opened
        return _with_distinct_names(found)

    def _open(self, path: str) -> WideCurves | Readings:
        table = read_table(path, self._jobs)
        return (
            WideCurves(table, self._predictors)
            if self._long is None
            else read_long(table, self._long, self._layout.calendar, self._layout.repeats)
        )


@dataclass(frozen=True)
class Pairing:
    """The rows of a predictor table that have responses."""

    id_index: int | None
    ids: list[str]  # of all rows
    rows: Ints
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

    def placed(self, responses: tuple[Response, ...], starts: Floats | None) -> Self:
        return replace(self, responses=responses, starts=starts, files=())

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
    """`id_index` is the id column if it is known, and otherwise the curves' ids help to find it."""
    if layout.long is not None and _is_long(table, parse_long(layout.long)):
        raise _swapped(table)
    files = CurveFiles(paths, layout, jobs, table.headers)
    if _is_wide(table, files.possible_ids):
        raise _swapped(table)
    if id_index is None:
        id_index = find_id_index(table, files.possible_ids, not_ids)
    ids = table_ids(table, id_index)
    curves = files.read(ids)
    keys = row_keys(table, id_index, ids, curves[0].source, curves[0].ids)
    return replace(align(table.name, keys, curves), id_index=id_index, ids=ids)


def find_id_index(
    table: Table, possible_ids: Sequence[Sequence[str]], not_ids: Container[int | None] = ()
) -> int | None:
    """The column that best matches any of these lists of ids, or else the default one.

    `not_ids` have another role, so shuffled row numbers in them are not taken for ids.
    """
    default = default_id_index(table)

    def score(index: int) -> float:
        texts = table.column(index).texts.to_pylist()
        return max(overlap(texts, ids) for ids in possible_ids)

    scores = {} if default is None else {default: score(default)}
    if default is not None and table.headers[default] and scores[default] > 0.5:
        return default
    wanted = to_texts([id_ for ids in possible_ids for id_ in ids])
    fewest = min(len(table), *map(len, possible_ids)) / 2
    for index in range(len(table.headers)):
        column = table.column(index)
        if _could_hold_ids(column) and not (index in not_ids and _could_be_ranks(column)):
            # A few numbers can match by chance. Names cannot.
            hits = to_numpy(pc.is_in(column.levels[0], wanted)).sum()
            if (hits > fewest or column.kind != "number") and (found := score(index)):
                scores[index] = found
    best = max(scores, key=lambda index: (scores[index], bool(table.headers[index])), default=None)
    if best is not None and _could_be_ranks(column := table.column(best)):
        log.warning(
            f"%s matches rows to curves. Confirm that with {setting('id_column')}, "
            f"or match by position with {setting('drop')}.",
            column.title,
        )
    return best


def _could_be_ranks(column: Column) -> bool:
    """The row numbers in another order match curves numbered 1, 2, ... whether or not they are ids."""
    texts = column.texts.to_pylist()
    is_shuffled = not counts_rows(texts) and counts_rows(sorted(texts, key=lambda text: (len(text), text)))
    return is_shuffled and bool(column.header) and not is_id_name(column.header)


def _could_hold_ids(column: Column) -> bool:
    if not column.is_interpretable:
        return False
    is_stored_number = not column.is_written and column.kind == "number"
    if is_stored_number and (np.abs(np.modf(to_floats(column.cells))[0]) > 0).any():
        return False  # a measurement, which would be slow to write out as text
    return len(column.levels[0]) >= min(NEARLY_UNIQUE * len(column), len(column) - 1)


def align(source: str, ids: Sequence[str], curves: Sequence[CurveFile]) -> Pairing:
    """Which of the ids of `source` have a curve in every file, and those curves in that order."""
    by_file: dict[str, Ints] = {}
    for file, file_ids in {each.source: each.ids for each in curves}.items():
        by_file[file] = locate_rows(source, ids, file, file_ids)
        if lacking := picked(ids, by_file[file] < 0):
            count = counted(len(lacking), "id")
            log.warning("%s: left out %s with no curve in %s: %s.", source, count, file, listed(lacking))
    positions = [by_file[each.source] for each in curves]
    rows = np.flatnonzero(np.min(positions, axis=0) >= 0)
    if not len(rows):
        raise FtreeError(f"No id is in all of {', '.join(each.source for each in curves)}. Check their ids.")
    files = (_take_rows(each, found[rows]) for each, found in zip(curves, positions, strict=True))
    return Pairing(None, list(ids), rows, files=tuple(files))


def _take_rows(file: CurveFile, rows: Ints) -> CurveFile:
    """Copies the curves only if they move."""
    return file if np.array_equal(rows, np.arange(len(file.ids))) else file.take(rows)


def locate_rows(source: str, ids: Sequence[str], curve_source: str, curve_ids: Sequence[str]) -> Ints:
    """The position of each id's curve, or -1. Curves that no id claims are reported."""
    positions = locate(ids, curve_ids)
    if positions.max() < 0:
        raise FtreeError(
            f"{source} and {curve_source} have no id in common: {listed(ids, 3)} against "
            f"{listed(curve_ids, 3)}. Spell them alike, or name the id column with {setting('id_column')}."
        )
    if spare := picked(curve_ids, ~np.isin(np.arange(len(curve_ids)), positions)):
        count = counted(len(spare), "curve")
        log.warning("%s: left out %s with no match in %s: %s.", curve_source, count, source, listed(spare))
    return positions


def row_keys(
    table: Table, id_index: int | None, ids: Sequence[str], curve_source: str, curve_ids: Sequence[str]
) -> Sequence[str]:
    """The id of each row's curve: the row's own, or that of the curve in its position if it has none."""
    are_row_numbers = id_index is None or (not table.headers[id_index] and counts_rows(ids))
    if not are_row_numbers or set(curve_ids) <= set(ids):
        return ids
    if len(curve_ids) != len(table):
        raise FtreeError(
            f"{table.name} has {counted(len(table), 'row')} for {counted(len(curve_ids), 'curve')} in "
            f"{curve_source}, and no column holds their ids, such as {listed(curve_ids[:1])}. "
            "Add an id column, or give each row its curve in the same order."
        )
    if expected := list(filter(is_id_name, table.headers)):
        message = "%s: %s does not hold the curves' ids, such as %s, so rows are matched by position."
        log.warning(message, table.name, listed(expected), listed(curve_ids[:1]))
    else:
        log.info("%s has no id column, so its rows are matched to the curves by position.", table.name)
    return curve_ids


def _is_long(table: Table, names: Sequence[str]) -> bool:
    if any(table.find(name) is None for name in names):
        return False
    return len(table.column(table.require(names[0], setting("long"))).levels[0]) < len(table)


def _is_wide(table: Table, possible_ids: Sequence[Sequence[str]]) -> bool:
    """Whether the table's headers are the ids in the first column of the file that was given as curves."""
    first, *others = table.headers
    could_be_curves = len(others) > 1 and (not first or bool(T_NAME.fullmatch(first)))
    return could_be_curves and any(overlap(others, ids) > 0.5 for ids in possible_ids[1:])


def _swapped(table: Table) -> FtreeError:
    return FtreeError(
        f"{table.name} holds curves, not predictors. Give the predictors first, then the curves."
    )


def response_name(path: str) -> str:
    is_unnamed = path == "-" or path.startswith(("/dev/fd/", "/dev/stdin", "/proc/"))
    return "curves" if is_unnamed else plain_name(path).stem.encode(errors="replace").decode()


def _with_distinct_names(found: Sequence[CurveFile]) -> list[CurveFile]:
    taken: set[str] = set()

    def distinct(wanted: str) -> str:
        name, copies = wanted, 1
        while name in taken:
            copies += 1
            name = f"{wanted}_{copies}"
        taken.add(name)
        return name

    return [
        replace(file, response=replace(file.response, name=distinct(file.response.name)))
        if isinstance(file, Curves)
        else replace(file, names=tuple(map(distinct, file.names)))
        for file in found
    ]
