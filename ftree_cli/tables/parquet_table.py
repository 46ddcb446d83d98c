"""Parquet files as tables."""

import unicodedata

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ftree_cli.data import SECONDS_PER_DAY, Floats, Ints
from ftree_cli.errors import FtreeError
from ftree_cli.memory import require_memory
from ftree_cli.tables.arrays import TEXT, text_scalar, to_arrow, to_floats
from ftree_cli.tables.column import Origin
from ftree_cli.tables.limits import MAX_CELLS
from ftree_cli.tables.numbers import Notation
from ftree_cli.tables.table import Table

PLAIN_NUMBERS = {stored.id for stored in (pa.float64(), pa.float32(), pa.int64(), pa.int32())}


class ParquetTable(Table):
    def __init__(self, name: str, content: pa.Table) -> None:
        self._content = content
        self._types = content.schema.types
        texts = (self._cells(index) for index, stored in enumerate(self._types) if _is_string(stored))
        origin = Origin(name, Notation.of(texts, "", name), "row")
        headers = [unicodedata.normalize("NFC", header).strip() for header in content.schema.names]
        super().__init__(origin, headers, np.arange(1, len(content) + 1))

    def _cells(self, index: int) -> pa.Array:
        cells, stored = self._content.column(index), self._types[index]
        if pa.types.is_dictionary(stored):
            cells, stored = cells.cast(stored.value_type), stored.value_type
        if pa.types.is_duration(stored):
            microseconds = to_floats(
                cells.cast(pa.duration("us"), safe=False).cast(pa.int64()).combine_chunks()
            )
            return to_arrow(microseconds / (1e6 * SECONDS_PER_DAY))
        if pa.types.is_float32(stored) or (pa.types.is_decimal(stored) and stored.scale > 0):
            # By way of its digits, 0.7 becomes the same float as it would from CSV.
            return cells.cast(TEXT).cast(pa.float64()).combine_chunks()
        as_text = (_is_string, pa.types.is_decimal, pa.types.is_boolean, pa.types.is_null, pa.types.is_time)
        if any(is_of_type(stored) for is_of_type in as_text):
            texts = pc.coalesce(cells.cast(TEXT).combine_chunks(), text_scalar(""))
            return pc.utf8_trim_whitespace(texts)
        return cells.combine_chunks()

    def _bulk_numbers(self, indices: Ints) -> tuple[Floats, Ints]:
        is_plain = np.array([self._types[index].id in PLAIN_NUMBERS for index in indices.tolist()], bool)
        values = np.zeros((len(indices), len(self)))
        start = 0
        for batch in self._content.select(indices[is_plain].tolist()).to_batches() if is_plain.any() else ():
            matrix = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy().T
            if matrix.shape == values.shape:
                return matrix.astype(np.float64, copy=False), indices[:0]
            values[is_plain, start : start + len(batch)] = matrix
            start += len(batch)
        return values, np.flatnonzero(~is_plain)


def read_parquet_table(content: bytes, name: str) -> Table:
    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        MAX_CELLS.check(file.metadata.num_rows * file.metadata.num_columns, name)
        require_memory(2 * 8 * file.metadata.num_rows * file.metadata.num_columns, f"Reading {name}")
        table = file.read(use_threads=False)
        table.validate(full=True)
        return ParquetTable(name, _with_index_first(table))
    except (pa.ArrowException, OSError, ValueError, LookupError) as error:
        if isinstance(error, MemoryError):
            raise
        raise FtreeError(
            f"{name}: the Parquet data is cut short or damaged. Copy or save it again."
        ) from error


def _is_string(stored: pa.DataType) -> bool:
    return pa.types.is_string(stored) or pa.types.is_large_string(stored) or pa.types.is_string_view(stored)


def _with_index_first(table: pa.Table) -> pa.Table:
    """pandas stores its index last, or only describes it when it is a range."""
    described = orjson.loads((table.schema.metadata or {}).get(b"pandas", b"{}"))
    for index in reversed(described.get("index_columns", [])):
        if isinstance(index, str) and (position := table.schema.get_field_index(index)) >= 0:
            table = table.remove_column(position).add_column(0, index, table.column(position))
        elif isinstance(index, dict):
            values = range(index["start"], index["stop"], index["step"])
            if len(values) == len(table) and (index["name"] or values != range(len(table))):
                cells = to_arrow(np.arange(values.start, values.stop, values.step))
                table = table.add_column(0, str(index["name"] or ""), cells)
    return table
