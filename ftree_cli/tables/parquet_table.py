"""Parquet files and folders as tables."""

import contextlib
import unicodedata
from collections.abc import Iterator
from dataclasses import replace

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
from ftree_cli.tables.dialect import Dialect
from ftree_cli.tables.limits import MAX_CELLS, MAX_ROWS
from ftree_cli.tables.numbers import Notation
from ftree_cli.tables.table import Table
from ftree_cli.threads import blocks

PLAIN_NUMBERS = {stored.id for stored in (pa.float64(), pa.float32(), pa.int64(), pa.int32())}
STRINGS = {stored.id for stored in (pa.string(), pa.large_string(), pa.string_view())}
POWERS_OF_TEN = np.array([float(10**power) for power in range(23)])  # those that float64 holds exactly
CACHED_CELLS = 1 << 14


class ParquetTable(Table):
    def __init__(self, name: str, content: pa.Table, dialect: Dialect) -> None:
        self._content = content
        self._types = content.schema.types
        texts = (self._cells(index) for index, stored in enumerate(self._types) if _is_string(stored))
        origin = Origin(
            name,
            Notation.of(texts, "", name, dialect),
            "row",
            replace(dialect, header=dialect.header or None),
        )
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
        if pa.types.is_float32(stored):
            return to_arrow(_via_shortest_digits(to_floats(cells.combine_chunks())))
        if pa.types.is_decimal(stored) and stored.scale > 0:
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
                values = matrix.astype(np.float64, copy=False)
            else:
                values[is_plain, start : start + len(batch)] = matrix
            start += len(batch)
        float32s = np.flatnonzero([pa.types.is_float32(self._types[index]) for index in indices.tolist()])
        for span in blocks(len(float32s), CACHED_CELLS // len(self) + 1):
            values[float32s[span]] = _via_shortest_digits(values[float32s[span]].ravel()).reshape(
                -1, len(self)
            )
        return values, np.flatnonzero(~is_plain)


def read_parquet_table(content: bytes, name: str, dialect: Dialect) -> Table:
    with _refusing_errors(f"{name}: the Parquet data is cut short or damaged. Copy or save it again."):
        file = pq.ParquetFile(pa.BufferReader(content))
        _check_size(file.metadata.num_rows, file.metadata.num_columns, name)
        return _table(file.read(use_threads=False), name, dialect)


def read_parquet_folder(path: str, dialect: Dialect) -> Table:
    """The parts of one table. Subfolders such as `year=2020` give a column."""
    import pyarrow.dataset as ds

    complaint = f"{path} is a directory, but not of the whole Parquet parts of one table. Name a file in it."
    with _refusing_errors(complaint):
        parts = ds.dataset(path, format="parquet", partitioning="hive")
        stored = pa.unify_schemas(
            [part.physical_schema for part in parts.get_fragments()], promote_options="permissive"
        )
        # As text, so that well=007 keeps its zeros.
        keys = pa.schema((name, pa.string()) for name in parts.schema.names if name not in stored.names)
        schema = pa.unify_schemas([stored, keys])
        parts = ds.dataset(path, schema, "parquet", partitioning=ds.partitioning(keys, flavor="hive"))
        _check_size(parts.count_rows(), len(schema), path)
        return _table(parts.to_table(use_threads=False), path, dialect)


@contextlib.contextmanager
def _refusing_errors(complaint: str) -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError) as error:
        raise FtreeError(complaint) from error


def _check_size(rows: int, columns: int, name: str) -> None:
    MAX_ROWS.check(rows, name)
    MAX_CELLS.check(rows * columns, name)
    require_memory(2 * 8 * rows * columns, f"Reading {name}")


def _table(content: pa.Table, name: str, dialect: Dialect) -> Table:
    content.validate(full=True)
    return ParquetTable(name, _with_index_first(content), dialect)


def _via_shortest_digits(float32s: Floats) -> Floats:
    """Widen float32 values as if through their shortest digits, so that 0.7 equals the 0.7 of a CSV file.

    Rounding to 9, 8, 7 and 6 digits in turn is several times faster than writing the digits out.
    """
    with np.errstate(all="ignore"):
        places = 5 - np.floor(np.log10(np.abs(float32s)))  # decimal places that give six digits
        is_usual = (places >= 0) & (places + 3 < len(POWERS_OF_TEN))
        scales = POWERS_OF_TEN[np.where(is_usual, places, 0).astype(np.intp)]
        values, stored = float32s, float32s.astype(np.float32)
        for more in (1000, 100, 10, 1):
            scale = scales * more
            rounded = np.rint(float32s * scale) / scale
            values = np.where(rounded.astype(np.float32) == stored, rounded, values)
    if len(others := np.flatnonzero(~is_usual & np.isfinite(places))):
        values[others] = to_floats(to_arrow(stored[others]).cast(TEXT))
    return values


def _is_string(stored: pa.DataType) -> bool:
    return stored.id in STRINGS


def _with_index_first(table: pa.Table) -> pa.Table:
    """Move a pandas index to the front. pandas stores it last, or only as metadata if it is a range."""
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
