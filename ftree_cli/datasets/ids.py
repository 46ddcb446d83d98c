"""Which column holds the ids, and which ids of two files are the same."""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ftree_cli.data import Ints
from ftree_cli.errors import FtreeError, setting
from ftree_cli.tables.arrays import is_filled
from ftree_cli.tables.column import Column
from ftree_cli.tables.table import Table
from ftree_cli.wording import quoted

# id, well_id, Well ID, PassengerId
ID_NAME = re.compile(r"(?i:(.*[\W_])?id)|.*[a-z]I[dD]")
OBSERVATION_NAME = re.compile(
    r"(well|sample|station|subject|site)[ _]?(name|no|nr|number|code)?|name|api|uwi", re.IGNORECASE
)


def is_id_name(header: str) -> bool:
    return bool(ID_NAME.fullmatch(header) or OBSERVATION_NAME.fullmatch(header))


def default_id_index(table: Table) -> int | None:
    """A column named `id`, or else a first column that has no name and is not empty."""
    index = table.find("id")
    if index is None and not table.headers[0] and is_filled(table.column(0).texts).any():
        return 0
    return index


def chosen_id_index(table: Table, id_column: str | None) -> int | None:
    return None if id_column is None else table.require(id_column, setting("id_column"))


def row_numbers(count: int) -> list[str]:
    return list(map(str, range(1, count + 1)))


def check_filled(column: Column) -> None:
    if not (filled := is_filled(column.texts)).all():
        raise FtreeError(
            f"{column.place(int(filled.argmin()))}: the id is empty. Fill it in or remove the row."
        )


def read_ids(column: Column, fix: str = "Keep one row for each id.") -> list[str]:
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
        wanted_keys, available_keys = list(map(_key, wanted)), list(map(_key, available))
        if len(set(wanted_keys)) == len(wanted) and len(set(available_keys)) == len(available):
            return _positions(wanted_keys, available_keys)
    return positions


def overlap(first: Sequence[str], second: Sequence[str]) -> float:
    """The share of all ids that both lists hold."""
    first, second = list(dict.fromkeys(first)), list(dict.fromkeys(second))
    common = np.count_nonzero(locate(first, second) >= 0)
    return float(common / (len(first) + len(second) - common))


def picked(ids: Sequence[str], chosen: ArrayLike) -> list[str]:
    return [ids[row] for row in np.flatnonzero(chosen).tolist()]


def _positions(wanted: Sequence[str], available: Sequence[str]) -> Ints:
    position_of = {id_: position for position, id_ in enumerate(available)}
    return np.array([position_of.get(id_, -1) for id_ in wanted], np.int64)


def _key(id_: str) -> str:
    """Undo letter case, pandas' 12.0 for 12, and R's X12 and St..Johns in headers."""
    plain = re.sub(r"^X(?=\d)|(?<=\d)\.0$", "", unicodedata.normalize("NFKC", id_))
    return re.sub(r"[\W_]", ".", plain).casefold()
