"""One table that holds both the predictors and the curves."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ftree_cli.data import Floats, Ints
from ftree_cli.datasets.axes import CurveFile, Layout
from ftree_cli.datasets.curve_files import with_distinct_names
from ftree_cli.datasets.ids import default_id_index, is_distinct, named_id_index
from ftree_cli.datasets.long_curves import LongTable, has_columns, parse_long
from ftree_cli.datasets.matching import Pairing, table_ids
from ftree_cli.datasets.predictors import FEWEST_NEARLY_DISTINCT
from ftree_cli.datasets.ranges import column_range, find_span, require_span
from ftree_cli.datasets.roles import Roles
from ftree_cli.datasets.series import Series
from ftree_cli.errors import setting
from ftree_cli.row_roles import RowRoles
from ftree_cli.tables.arrays import is_filled
from ftree_cli.tables.column import Column
from ftree_cli.tables.numbers import is_missing
from ftree_cli.tables.table import Table
from ftree_cli.wording import listed, quoted

log = logging.getLogger(__name__)

CURVE = setting("curve")
MOST_TYPOS, IDS_PER_TYPO = 3, 20


class PerIdTable(Table):
    """A long table as one row per id. A column that varies within an id is refused when it is asked for."""

    def __init__(self, long: LongTable) -> None:
        table, self.long = long.table, long
        self._added = {
            name: cells for name, cells in long.added_columns().items() if table.find(name) is None
        }
        self._firsts = np.unique(long.owners, return_index=True)[1]
        super().__init__(table.origin, [*table.headers, *self._added], table.lines[self._firsts])
        self.id_index = long.id_index

    def column(self, index: int) -> Column:
        long, header = self.long, self.headers[index]
        if index == long.id_index or index >= len(long.table.headers):
            cells = long.ids if index == long.id_index else self._added[header]
            return Column(self.origin, header, cells, self.lines)
        column, (records, differing) = long.table.column(index), long.representatives(index)
        for record in differing[:1].tolist():
            owner = long.owners[record]
            column.refuse(
                record,
                f"differs from {self.origin.row_word} {column.lines[records[owner]]}, which is also of "
                f"{quoted(long.ids[owner].as_py())}. Give each id one value, "
                f"or leave the column out with {setting('drop')}.",
            )
        return column.take(records)

    def occupied_columns(self) -> list[int]:
        return [*self.long.table.occupied_columns(), *range(len(self.long.table.headers), len(self.headers))]

    def varies(self, index: int) -> bool:
        """Whether the column changes within ids.

        One that is filled once per id, and not always in the first record, marks an event and also varies.
        """
        if index == self.id_index or index >= len(self.long.table.headers):
            return False
        records, differing = self.long.representatives(index)
        if len(differing) or np.array_equal(records, self._firsts):
            return len(differing) > self._most_typos
        filled = np.flatnonzero(~is_missing(self.long.table.column(index).texts))
        return len(np.unique(self.long.owners[filled])) == len(filled)

    @property
    def _most_typos(self) -> int:
        """Up to this many differing records are refused as typos, so that no predictor is lost to them."""
        return min(MOST_TYPOS, len(self) // IDS_PER_TYPO)

    def _cells(self, index: int) -> pa.Array:
        return self.column(index).cells

    def _bulk_numbers(self, indices: Ints) -> tuple[Floats, Ints]:
        return np.zeros((len(indices), len(self))), np.arange(len(indices))


def per_id(table: Table, layout: Layout) -> Table:
    """The rows of a table that is known to hold its own curves."""
    if isinstance(table, PerIdTable) or layout.curve:
        return table
    return PerIdTable(Series(table, layout) if layout.period else LongTable(table, layout))


def per_id_if_long(table: Table, layout: Layout, fitted: RowRoles | None = None) -> Table:
    """One row per id, if the table is long by `layout` or by that of the `fitted` model. Else as it is."""
    if layout.long and not layout.period and _repeats_ids(table, parse_long(layout.long)):
        return per_id(table, layout)
    if fitted and fitted.long and fitted.period:
        return per_id(table, layout if layout.period and layout.long else layout.as_fitted(fitted))
    for own in (layout, layout.as_fitted(fitted)) if fitted and fitted.long else ():
        if own.long and _repeats_ids(table, parse_long(own.long)[:2]):
            return per_id(table, own)
    return table


def holds_curves(table: Table, layout: Layout) -> bool:
    """Whether the table has any values where `layout` expects curves."""
    if isinstance(table, PerIdTable):
        indices, table = table.long.value_indices, table.long.table
    else:
        indices = [index for text in layout.curve or () for index in find_span(table, text) or ()]
    return any(is_filled(table.column(index).texts).any() for index in indices)


def own_id_index(table: Table, id_index: int | None) -> int | None:
    """The id column where no other file shows it: by its header, or a first column of distinct text."""
    for find in (default_id_index, named_id_index):
        id_index = find(table) if id_index is None else id_index
    if id_index is None and len(table) >= FEWEST_NEARLY_DISTINCT and is_distinct(first := table.column(0)):
        return 0 if first.kind == "text" else None
    return id_index


def own_curves(table: Table, id_index: int | None, layout: Layout, dropped: Sequence[int] = ()) -> Pairing:
    ids = table_ids(table, id_index)
    files: list[CurveFile]
    if isinstance(table, PerIdTable):
        files = [replace(table.long.read().combined(layout.repeats), ids=ids)]
    else:
        files = [column_range(table, text, CURVE, dropped).read(ids) for text in layout.curve or ()]
    return Pairing(id_index, ids, np.arange(len(table)), files=tuple(with_distinct_names(files)))


def without_own_curves(roles: Roles, table: Table, layout: Layout, curves_in_table: bool) -> Roles:
    """Drop from the predictors the columns of the curves, and those that vary within an id."""
    if isinstance(table, PerIdTable):
        option = setting("period" if layout.period else "long")
        for name in table.long.value_names if curves_in_table else ():
            table.require(name, option)
        if not layout.long:
            table.long.leave_out(roles.dropped)
        held = {*table.long.time_indices, *table.long.value_indices} - {table.id_index}
        unused = () if roles.kept else set(table.occupied_columns()) - held - roles.dropped
        varying = [index for index in sorted(unused) if table.varies(index)]
        if names := [table.headers[index] for index in varying if table.headers[index]]:
            message = "%s: left out %s: a predictor needs one value for each %s."
            log.warning(message, table.name, listed(names, 12), layout.period or "id")
    elif curves_in_table:
        option, varying = CURVE, []
        held = {index for text in layout.curve or () for index in require_span(table, text, CURVE)}
    else:
        return roles
    keys = ("target", "keep", "group", "weight")
    roles.check_unnamed(table, held, keys, f"is part of the curves of {option}")
    return replace(roles, dropped=roles.dropped.union(held, varying))


def with_layout(roles: RowRoles, table: Table, layout: Layout, curves_in_table: bool) -> RowRoles:
    """Add the layout to the roles that a model stores, so that it can read the next such file."""
    long = table.long.description if isinstance(table, PerIdTable) else None
    if long or layout.period:
        roles = replace(roles, long=long, period=layout.period, step=layout.step, repeats=layout.repeats)
    return replace(roles, curves=tuple(layout.curve or ())) if curves_in_table else roles


def _repeats_ids(table: Table, names: Sequence[str]) -> bool:
    if isinstance(table, PerIdTable) or not has_columns(table, names):
        return False
    return len(table.column(table.require(names[0], setting("long"))).levels.texts) < len(table)
