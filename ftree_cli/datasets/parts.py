"""Several files that are the parts of one table, and not a response each."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ftree_cli.datasets.curves import Curves
from ftree_cli.datasets.readings import COMBINE, Readings
from ftree_cli.errors import FtreeError
from ftree_cli.tables.formats import EXTENSIONS, plain_name
from ftree_cli.wording import listed

log = logging.getLogger(__name__)


def joined_parts(files: Sequence[Readings], repeats: str | None) -> list[Readings]:
    """Join long files into one if they are parts of a table, and otherwise return them as they are.

    Parts have the same columns and few records in common, and are either named alike or split by id or time.
    """
    if len(files) == 1 or len({(file.names, file.kind, file.unit) for file in files}) > 1:
        return list(files)
    whole, parts = _stacked(files)
    sources = [file.source for file in files]
    changes_part = np.diff(parts) != 0
    shared = np.flatnonzero(whole.continues & changes_part & (np.diff(whole.times) == 0))
    if 2 * len(shared) >= min(len(file.times) for file in files):
        return list(files)
    # Within an id, parts that were cut by id or by time follow one another and never alternate.
    visits = len(np.unique(whole.rows * len(files) + parts)) - len(whole.ids)
    if not _are_named_alike(sources) and np.count_nonzero(whole.continues & changes_part) > visits:
        return list(files)
    if len(shared) and repeats is None:
        first, second = (sources[part] for part in parts[shared[0] : shared[0] + 2])
        raise FtreeError(f"{first} and {second} both have a record of {whole.describe(shared[0])}. {COMBINE}")
    log.warning("Reading %s as the parts of one table.", listed(sources, 3))
    return [whole]


def refuse_wide_parts(files: Sequence[Curves]) -> None:
    """Refuse Parquet files that look like parts of one table: named alike, and sharing no id or no time."""
    sources = [file.source for file in files]
    are_parquet = all(EXTENSIONS.get(plain_name(name).suffix.lower()) == "parquet" for name in sources)
    if len(files) > 1 and are_parquet and _are_named_alike(sources):
        first, second = (set(file.response.grid.column().tolist()) for file in files[:2])
        if first.isdisjoint(second) or set(files[0].ids).isdisjoint(files[1].ids):
            raise FtreeError(
                f"{listed(sources, 3)} look like the parts of one table. "
                "Name their folder in their place, or rename them if each is a response."
            )


def _stacked(files: Sequence[Readings]) -> tuple[Readings, np.ndarray]:
    """All records in order, and the file that each is from."""
    places: dict[str, int] = {}
    rows = np.concatenate(
        [np.array([places.setdefault(id_, len(places)) for id_ in file.ids])[file.rows] for file in files]
    )
    times, values = np.concatenate([f.times for f in files]), np.hstack([f.values for f in files])
    parts = np.repeat(np.arange(len(files)), [len(file.times) for file in files])
    order = np.lexsort((times, rows))
    source = f"{files[0].source} and its other parts"
    whole = replace(files[0], source=source, ids=list(places), rows=rows[order], times=times[order])
    return replace(whole, values=values[:, order]), parts[order]


def _are_named_alike(paths: Sequence[str]) -> bool:
    """Whether the names differ only in numbers and hashes, as `part-0-9f3c` and `part-1-07ab` do."""
    return len({re.sub(r"[0-9a-f]{4,}|\d+", "0", plain_name(path).name) for path in paths}) == 1
