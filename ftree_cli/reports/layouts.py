"""Long tables: a row for each point of each response."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ftree_cli.data import Schema
from ftree_cli.tables.writer import Coded, Columns


def each(labels: NDArray[Any] | Sequence[Any], times: int) -> Coded:
    """Every label `times` in a row."""
    return Coded(np.repeat(np.arange(len(labels), dtype=np.int32), times), labels)


def from_rows(headers: Sequence[str], rows: Sequence[Sequence[Any]]) -> Columns:
    """A table from at least one row of cells."""
    return dict(zip(headers, zip(*rows, strict=True), strict=True))


def point_columns(schema: Schema, repeats: int) -> dict[str, Coded]:
    """`response` and `t` for all points side by side, `repeats` times over. A plain number has no t."""
    grids = list(schema.grids.values())
    parts = [np.array([np.nan]) if grid.kind == "scalar" else grid.column() for grid in grids]
    responses = np.repeat(np.arange(len(grids), dtype=np.int32), [len(grid) for grid in grids])
    return {
        "response": Coded(np.tile(responses, repeats), list(schema.grids)),
        "t": Coded(np.tile(np.arange(len(responses), dtype=np.int32), repeats), np.concatenate(parts)),
    }
