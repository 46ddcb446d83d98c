"""Which column holds the ids, and which ids of two files are the same."""

import contextlib
import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ftree_cli.data import Ints
from ftree_cli.errors import FtreeError, setting
from ftree_cli.names import loosely, without_point_zero
from ftree_cli.tables.arrays import is_filled, to_texts
from ftree_cli.tables.column import Column
from ftree_cli.tables.dates import YEAR, AmbiguousDate, looks_like_date, parse_dates
from ftree_cli.tables.table import Table, are_row_numbers
from ftree_cli.wording import quoted

# id, well_id, Well ID, PassengerId
ID_NAME = re.compile(r"(?i:(.*[\W_])?id)|.*[a-z]I[dD]")
OBSERVATION_NAME = re.compile(
    r"(well|sample|station|subject|site|patient|specimen)[ _]?(name|no|nr|number|code)?|name|api|uwi",
    re.IGNORECASE,
)
ONE_ROW = f"Give each id one row, or read a row per id and time with {setting('long')} ID,T,VALUE."


def is_id_name(header: str) -> bool:
    return bool(ID_NAME.fullmatch(header) or OBSERVATION_NAME.fullmatch(header))


def default_id_index(table: Table) -> int | None:
    """A column named `id`, or else a first column that has no name and is not empty."""
    index = table.find("id") if table.id_index is None else table.id_index
    if index is None and not table.headers[0] and is_filled(table.column(0).texts).any():
        return 0
    return index


def chosen_id_index(table: Table, id_column: str | None) -> int | None:
    return table.id_index if id_column is None else table.require(id_column, setting("id_column"))


def named_id_index(table: Table) -> int | None:
    """The first column that is named like ids, and differs in every row."""
    named = (index for index, header in enumerate(table.headers) if is_id_name(header))
    return next((index for index in named if is_distinct(table.column(index))), None)


def is_distinct(column: Column) -> bool:
    return (
        column.has_supported_type
        and len(column.levels.texts) == len(column)
        and bool(is_filled(column.texts).all())
    )


def are_default_names(ids: Sequence[str]) -> bool:
    """Whether these are the names that programs give to unnamed columns: 1, 2, ... or V1, V2, ..."""
    numbers = [re.sub(r"^(V|X|column|Column ?)", "", id_) for id_ in ids]
    return are_row_numbers(numbers) or (ids[0] == "column2" and are_row_numbers(["1", *numbers]))


def row_numbers(count: int) -> list[str]:
    return list(map(str, range(1, count + 1)))


def check_filled(column: Column) -> None:
    if not (filled := is_filled(column.texts)).all():
        raise FtreeError(
            f"{column.place(int(filled.argmin()))}: the id is empty. Fill it in or remove the row."
        )


def read_ids(column: Column, fix: str = ONE_ROW) -> list[str]:
    check_filled(column)
    ids: list[str] = column.texts.to_pylist()
    if len(set(ids)) < len(ids):
        first_rows: dict[str, int] = {}
        row = next(row for row, id_ in enumerate(ids) if first_rows.setdefault(id_, row) != row)
        earlier = f"{column.origin.row_word} {column.lines[first_rows[ids[row]]]}"
        raise FtreeError(f"{column.place(row)}: the id {quoted(ids[row])} is also on {earlier}. {fix}")
    return ids


def locate(wanted: Sequence[str], available: Sequence[str]) -> Ints:
    """The position of each wanted id among those available, or -1.

    Ids that another program respelled are matched too, provided that this confuses no two of them.
    """
    positions = _positions(wanted, available)
    if np.count_nonzero(positions >= 0) < min(len(wanted), len(available)):
        dates = _as_dates(wanted), _as_dates(available)
        wanted_keys, available_keys = (
            dates if all(dates) else (list(map(_key, x)) for x in (wanted, available))
        )
        if len(set(wanted_keys)) == len(wanted) and len(set(available_keys)) == len(available):
            return _positions(wanted_keys, available_keys)
    return positions


def overlap(first: Sequence[str], second: Sequence[str]) -> float:
    """The Jaccard index of two lists of ids, matched as by `locate`."""
    first, second = list(dict.fromkeys(first)), list(dict.fromkeys(second))
    common = np.count_nonzero(locate(first, second) >= 0)
    return float(common / (len(first) + len(second) - common))


def leading_overlaps(ids: Sequence[str], lists: Sequence[Sequence[str]]) -> list[float]:
    """The `overlap` with each list. One that is too long or short to be the best is skipped, and gets 0."""
    own = len(set(ids))
    bounds = [min(own, size) / max(own, size) for size in (len(set(each)) for each in lists)]
    shares = [0.0] * len(lists)
    for index in sorted(range(len(lists)), key=bounds.__getitem__, reverse=True):
        if bounds[index] >= max(shares):
            shares[index] = overlap(ids, lists[index])
    return shares


def items_where(items: Sequence[str], mask: ArrayLike) -> list[str]:
    """The items where the mask is true."""
    return [items[index] for index in np.flatnonzero(mask).tolist()]


def _positions(wanted: Sequence[str], available: Sequence[str]) -> Ints:
    position_of = {id_: position for position, id_ in enumerate(available)}
    return np.array([position_of.get(id_, -1) for id_ in wanted], np.int64)


def _key(id_: str) -> str:
    """The loose spelling of an id, which also undoes R's changes to headers: X12 and St..Johns."""
    return loosely(re.sub(r"\W", ".", without_point_zero(re.sub(r"^X(?=\d)", "", id_))))


def _as_dates(ids: Sequence[str]) -> list[str]:
    """The ids in one spelling if all are dates, and otherwise none. A year stands for its first day."""
    if ids and (re.fullmatch(YEAR, ids[0]) or looks_like_date(to_texts(ids[:1]))[0]):
        with contextlib.suppress(AmbiguousDate):
            seconds = parse_dates(to_texts([re.sub(f"^({YEAR})$", r"\1-01-01", id_) for id_ in ids]))
            if not np.isnan(seconds).any():
                return list(map(str, seconds.tolist()))
    return []
