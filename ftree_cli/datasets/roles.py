"""Give each column of a training table its role: target, predictor or none."""

import functools
import itertools
import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ftree_cli.data import Floats, Grid, Ints, Predictor, Response
from ftree_cli.datasets.curves import check_magnitude
from ftree_cli.datasets.ids import items_where
from ftree_cli.datasets.predictors import (
    learn_column,
    reason_to_leave_out,
    stack_columns,
    writes_na_for_missing,
)
from ftree_cli.datasets.wild_values import without_wild_column
from ftree_cli.errors import FtreeError, UsageError, setting
from ftree_cli.memory import require_memory
from ftree_cli.names import split_names
from ftree_cli.tables.arrays import matches, to_texts
from ftree_cli.tables.faults import read_each
from ftree_cli.tables.limits import MAX_CLASSES
from ftree_cli.tables.numbers import looks_numeric
from ftree_cli.tables.table import Table
from ftree_cli.wording import quoted

log = logging.getLogger(__name__)

TARGET = setting("target")
# Settings that cannot name the same column.
CONFLICTS = (
    *itertools.combinations(("target", "keep", "group", "weight", "event"), 2),
    *itertools.product(("target", "keep", "group"), ("exposure",)),
    *itertools.product(("target", "keep"), ("drop",)),
    *itertools.product(("target", "weight", "exposure", "event"), ("date", "start")),
    *itertools.combinations(("weight", "categorical", "ordered"), 2),
)


@dataclass(frozen=True)
class Roles:
    """What the options say about columns, by index."""

    targets: list[int]
    dropped: set[int]
    kept: set[int]  # empty when any column may be a predictor
    categorical: set[int]
    ordered: dict[int, list[str]]
    group: int | None
    date: int | None
    weight: int | None
    start: int | None
    exposure: int | None
    event: int | None
    named: Mapping[str, Sequence[int | None]]  # the columns that each setting names, by the setting

    @classmethod
    def of(
        cls,
        table: Table,
        lists: Mapping[str, Sequence[str] | None],
        singles: Mapping[str, str | None],
        ordered: Sequence[str],
    ) -> Self:
        """`lists` and `singles` hold the column names that each setting gives."""
        orders = {
            table.require(name, setting("ordered")): levels for name, levels in map(_parse_ordered, ordered)
        }
        named = {key: find_all(table, names or (), setting(key)) for key, names in lists.items()}
        single = {key: table.require(name, setting(key)) for key, name in singles.items() if name is not None}
        named |= {"ordered": list(orders)} | {key: [index] for key, index in single.items()}
        for first, second in CONFLICTS:
            if both := set(named.get(first, ())) & set(named.get(second, ())):
                header = quoted(table.headers[min(both)])
                raise UsageError(f"{header} is named by both {setting(first)} and {setting(second)}.")
        return cls(
            targets=list(dict.fromkeys(named["target"])),
            dropped=set(named["drop"]),
            kept=set(named["keep"]),
            categorical=set(named["categorical"]),
            ordered=orders,
            group=single.get("group"),
            date=single.get("date", single.get("start")),
            weight=single.get("weight"),
            start=single.get("start"),
            exposure=single.get("exposure"),
            event=single.get("event"),
            named=named,
        )

    def check_unnamed(self, table: Table, indices: Collection[int], keys: Sequence[str], role: str) -> None:
        """Refuse any of these columns that a setting in `keys` names. `role` says what it already does."""
        for key in keys:
            if both := set(indices).intersection(self.named.get(key, ())):
                header = quoted(table.headers[min(both)])
                raise UsageError(f"{header} {role}, so {setting(key)} cannot name it.")

    def check_id_column(self, table: Table, id_index: int | None) -> None:
        if id_index is not None:
            keys = ("target", "keep", "weight", "exposure", "event")
            self.check_unnamed(table, [id_index], keys, "holds the ids")

    def has_declared_levels(self, index: int) -> bool:
        return index in self.categorical or index in self.ordered


def learn_targets(table: Table, roles: Roles, ids: list[str], rows: Ints) -> tuple[Response, ...]:
    def learn(index: int) -> Response:
        column = table.column(index).take(rows)
        kind = None if roles.has_declared_levels(index) else column.kind
        if kind == "date":
            raise FtreeError(f"{column.title} holds dates. A {TARGET} must hold numbers or classes.")
        if kind == "text" and (reason := reason_to_leave_out(column)):
            raise FtreeError(f"{column.title} cannot be a {TARGET}: {reason}.")
        predictor, values = learn_column(
            column, index in roles.categorical, roles.ordered.get(index), lambda: True
        )
        MAX_CLASSES.check(len(predictor.levels), column.title)
        if predictor.levels:
            grid = Grid.labelled("class", predictor.levels)
        else:
            grid, values = Grid.labelled("scalar", [predictor.name]), without_wild_column(column, values)
        return target_response(table.name, ids, predictor.name, grid, values)

    return tuple(read_each(learn, roles.targets))


def target_response(source: str, ids: list[str], name: str, grid: Grid, values: Floats) -> Response:
    """A column of numbers, or of indices into the grid's classes, as a response."""
    require_memory(9 * len(values) * len(grid), f"{source}, with a column for each class of {quoted(name)},")
    matrix = np.array(values[:, None])
    if grid.kind == "class":
        matrix = np.where(np.isnan(matrix), np.nan, matrix == grid.points)
    check_magnitude(source, ids, matrix)
    return Response(name, grid, matrix)


def learn_predictors(
    table: Table, roles: Roles, id_index: int | None, rows: Ints, has_curve_predictors: bool
) -> tuple[tuple[Predictor, ...], Floats]:
    """Encode every column that has no other role and is neither empty nor an identifier."""
    taken = {id_index, *roles.targets, *roles.dropped, roles.group, roles.weight, roles.exposure, roles.event}
    indices = [index for index in sorted(roles.kept) or table.occupied_columns() if index not in taken]
    if table.dialect.header is None:
        _check_has_header(table, [h for index, h in enumerate(table.headers) if index not in roles.dropped])
    table.check_distinct([index for index in indices if table.headers[index]])

    @functools.cache
    def na_is_missing() -> bool:
        return any(writes_na_for_missing(table.column(index)) for index in [*indices, *roles.targets])

    learned = []

    def learn(index: int) -> None:
        column = table.column(index).take(rows)
        if not column.header:
            if index:  # the first holds row names
                log.warning("%s: left out column %d, which has no header.", table.name, index + 1)
        elif not (roles.kept or roles.has_declared_levels(index)) and (reason := reason_to_leave_out(column)):
            log.warning("%s: left out %s: %s.", table.name, quoted(column.header), reason)
        else:
            encoded = learn_column(
                column, index in roles.categorical, roles.ordered.get(index), na_is_missing
            )
            if np.isnan(encoded.values).all():
                log.warning("%s: left out %s, which is empty.", table.name, quoted(column.header))
            else:
                learned.append(encoded)

    read_each(learn, indices)
    if not (learned or has_curve_predictors):
        raise FtreeError(f"{table.name} has no column left to predict from. Add predictors, or drop fewer.")
    return stack_columns(learned, len(rows))


def listed_names(table: Table, names: Sequence[str]) -> list[str]:
    """Split each name at its commas, unless it is a header as it stands."""
    return [part for name in names for part in ([name] if table.find(name) is not None else name.split(","))]


def find_all(table: Table, names: Sequence[str], option: str) -> list[int]:
    return [table.require(name, option) for name in listed_names(table, names)]


def _parse_ordered(option: str) -> tuple[str, list[str]]:
    name, _, text = option.partition("=")
    levels = split_names(text)
    if len(levels) < 2 or not all(levels) or len(set(levels)) < len(levels):
        raise UsageError(
            f"{setting('ordered')} {option}: name a column and its different levels, as in size=low,mid,high."
        )
    return name, levels


def _check_has_header(table: Table, names: list[str]) -> None:
    """Refuse a header that is mostly numbers, unless its decimals are sorted, as wavelengths are."""
    headers = to_texts(names)
    decimals = items_where(names, matches(headers, r"-?\d+\.\d+"))
    steps = np.diff(list(map(float, decimals)))
    are_sorted = (len(steps) > 1 and (steps > 0).all()) or (len(steps) > 5 and (steps < 0).all())
    if decimals and not are_sorted and 2 * looks_numeric(headers).sum() >= len(headers):
        raise FtreeError(
            f"{table.name} starts with data, such as {decimals[0]}. Add a row of column names or "
            f"{setting('no_header')}, or confirm that this is one with {setting('header')}."
        )
