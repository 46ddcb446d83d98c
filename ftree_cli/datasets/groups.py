"""Which rows are drawn and held out together."""

import logging
from collections.abc import Sequence

import numpy as np

from ftree_cli.data import Floats, Ints, Predictors
from ftree_cli.datasets.predictors import encode_levels, find_levels, report_lookalikes
from ftree_cli.datasets.replicates import find_replicates, may_name_subjects
from ftree_cli.errors import FtreeError, setting
from ftree_cli.tables.column import Column
from ftree_cli.wording import counted, listed, quoted

log = logging.getLogger(__name__)


def read_levels(column: Column) -> tuple[tuple[str, ...], Floats]:
    """A column's own levels, and each row's index among them, or NaN."""
    levels = find_levels(column, lambda: True)
    report_lookalikes(column, levels)
    return levels, encode_levels(column, levels).codes


def group_codes(levels: Sequence[str], codes: Floats) -> Ints:
    """Level codes as group codes. Each row with an empty cell gets a group of its own."""
    return np.where(np.isnan(codes), len(levels) + np.arange(len(codes)), codes).astype(np.int64)


def read_groups(column: Column) -> Ints | None:
    """A code for each row, or None if each is a group of its own."""
    levels, codes = read_levels(column)
    if len(empty := np.flatnonzero(np.isnan(codes))):
        message = "%s: no group is given for %s, from this one on. Each is a group of its own."
        log.warning(message, column.place(int(empty[0])), counted(len(empty), "row"))
    known, groups = np.unique(group_codes(levels, codes), return_inverse=True)
    if len(known) == 1:
        raise FtreeError(
            f"{column.title} puts all rows in one group, so none could be held out. "
            f"Choose another {setting('group')}."
        )
    return groups if len(known) < len(groups) else None


def replicate_groups(predictors: Predictors) -> Ints | None:
    """A code for each row's group of replicates, or None if the predictors show none."""
    is_numeric = np.array([column.kind in ("number", "date") for column in predictors.columns])
    if (found := find_replicates(predictors.values, is_numeric)) is None:
        _suggest_groups(predictors)
        return None
    sizes = np.bincount(found.groups)
    names = list(dict.fromkeys(predictors.columns[index].name for index in found.columns))
    log.info(
        "%s are replicates, in %s that agree on %s. Each group is held out whole. "
        "To overrule that, give %s your own groups, or %s for none.",
        counted(int(sizes[sizes > 1].sum()), "row"),
        counted(int((sizes > 1).sum()), "group"),
        "every predictor" if len(found.columns) == len(predictors.columns) else listed(names),
        setting("group"),
        f"the id column {quoted(predictors.id_column)}" if predictors.id_column else "a column of ids",
    )
    return found.groups


def _suggest_groups(predictors: Predictors) -> None:
    """Suggest categories that may be groups. Only the user knows whether new rows bring new levels."""
    for index in np.flatnonzero(predictors.level_counts):
        if may_name_subjects(predictors.values[:, index]):
            log.info(
                "%s has many levels of a few rows each. If new rows will have new ones, as new patients do, "
                "name it with %s, or the held-out errors will be too low.",
                quoted(predictors.names[index]),
                setting("group"),
            )
