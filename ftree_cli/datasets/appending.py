"""A predictor table with one more column."""

import logging
from collections.abc import Sequence

import numpy as np

from ftree_cli.data import Floats, Ints
from ftree_cli.datasets.ids import chosen_id_index, items_where
from ftree_cli.datasets.matching import find_id_index, locate_rows, row_keys, table_ids
from ftree_cli.errors import FtreeError, setting
from ftree_cli.tables.arrays import keep_only, to_arrow
from ftree_cli.tables.dialect import Dialects
from ftree_cli.tables.reader import read_table
from ftree_cli.tables.writer import Columns
from ftree_cli.wording import listed, quoted

log = logging.getLogger(__name__)


def with_column(
    predictors_path: str,
    name: str,
    ids: Sequence[str],
    values: Floats | Ints,
    *,
    id_column: str | None = None,
    by_position: bool = False,
    dialects: Dialects | None = None,
) -> Columns:
    """The predictor table with its cells as they were, and one more column that is matched to it by id."""
    table = read_table(predictors_path, dialects=dialects)
    if table.find(name) is not None:
        raise FtreeError(
            f"{table.name} already has a column {quoted(name)}. Choose another {setting('name')}."
        )
    id_index = chosen_id_index(table, id_column)
    id_index = find_id_index(table, [] if by_position else [ids]) if id_index is None else id_index
    keys = row_keys(table, id_index, table_ids(table, id_index), "the curves", ids, by_position)
    positions = locate_rows(table.name, keys, "the curves", ids)
    if lacking := items_where(keys, positions < 0):
        log.warning("%s: %s stays empty for %s, with no curve.", table.name, quoted(name), listed(lacking))
    indices = table.occupied_columns()
    table.check_distinct(indices)
    added = keep_only(to_arrow(np.asarray(values)[positions]), positions >= 0)
    columns = {index: table.column(index) for index in indices}
    kept = {c.header: c.cells if index == id_index else c.with_decimal_points for index, c in columns.items()}
    return {**kept, name: added}
