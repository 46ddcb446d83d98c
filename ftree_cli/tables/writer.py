"""The one writer of tables: CSV, TSV, Parquet, JSON, or a table to be looked at."""

import io
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
import orjson
import pyarrow as pa
from numpy.typing import NDArray

from ftree_cli.data import Floats, Ints
from ftree_cli.tables.arrays import keep_only, to_arrow, to_texts
from ftree_cli.tables.delimited import DELIMITER_OF_FORMAT, header_line, table_lines, wide_lines
from ftree_cli.tables.destinations import open_output
from ftree_cli.tables.formats import choose_format
from ftree_cli.threads import blocks, map_in_order
from ftree_cli.wording import printable

BLOCK_CELLS = 1 << 18
TRANSPOSED_ROWS = 64  # at a time, so that they stay in the cache
# Parquet pays for every column of every row group, so a wide table needs few, large groups.
ROW_GROUP_CELLS = 1 << 22
WIDE_ROW_GROUP_CELLS = 1 << 25


@dataclass(frozen=True)
class Coded:
    """A column that repeats a few labels: row i holds `labels[codes[i]]`."""

    codes: Ints
    labels: NDArray[Any] | Sequence[Any]


Cells = NDArray[Any] | Sequence[Any] | Coded
Columns = Mapping[str, Cells]


def write_table(
    chunks: Columns | Iterable[Columns],
    path: str = "-",
    format: str | None = None,
    *,
    sources: Sequence[str] = (),
) -> None:
    """Write a table, given whole or as successive chunks of rows. NaN and None are empty cells.

    The file is no more readable than the inputs in `sources`.
    """
    batches = map(to_batch, [chunks] if isinstance(chunks, Mapping) else chunks)
    with open_output(path, sources=sources) as stream:
        _write_batches(batches, stream, choose_format(path, format, stream.isatty()))


def write_wide(
    first_name: str,
    first_column: Cells,
    names: Sequence[str],
    rows: Floats | Iterable[Floats],
    path: str = "-",
    format: str | None = None,
    jobs: int = 1,
) -> None:
    """Write a column of labels beside a matrix, which is given whole or as successive blocks of rows."""
    header = [first_name, *names]
    labels = _to_array(first_column)
    matrices = [rows] if isinstance(rows, np.ndarray) else rows
    with open_output(path) as stream:
        chosen = choose_format(path, format, stream.isatty())
        if chosen in DELIMITER_OF_FORMAT and not stream.isatty():
            delimiter = DELIMITER_OF_FORMAT[chosen]
            pieces = _labelled_blocks(labels, matrices, BLOCK_CELLS // len(header))
            stream.write(header_line(header, delimiter))
            stream.writelines(map_in_order(lambda piece: wide_lines(*piece, delimiter), pieces, jobs))
        else:
            pieces = _labelled_blocks(labels, matrices, WIDE_ROW_GROUP_CELLS // len(header))
            _write_batches((_wide_batch(header, *piece) for piece in pieces), stream, chosen)


def to_batch(columns: Columns) -> pa.RecordBatch:
    return pa.RecordBatch.from_arrays([_to_array(cells) for cells in columns.values()], names=list(columns))


def _to_array(cells: Cells) -> pa.Array:
    if isinstance(cells, pa.Array):
        return cells
    if isinstance(cells, Coded):
        labels, codes = _to_array(cells.labels), to_arrow(np.asarray(cells.codes, np.int32))
        is_text = pa.types.is_large_string(labels.type) and not labels.null_count
        return pa.DictionaryArray.from_arrays(codes, labels) if is_text else labels.take(codes)
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf":
        return keep_only(to_arrow(cells), cells == cells)  # NaN becomes null
    values = cells.tolist() if isinstance(cells, np.ndarray) else list(cells)
    if set(map(type, values)) <= {str}:
        return to_texts(values)
    present = np.array([value is not None and value == value for value in values])
    if present.any() and not any(isinstance(value, str) for value in values):
        return keep_only(to_arrow(np.array([0 if value is None else value for value in values])), present)
    return keep_only(to_texts([str(value) for value in values]), present)


def _labelled_blocks(
    labels: pa.Array, matrices: Iterable[Floats], height: int
) -> Iterator[tuple[pa.Array, Floats]]:
    """Cut and join successive matrices into blocks of one height, each with its rows' labels."""
    pending = iter(matrices)
    rest = np.empty((0, 0))
    for rows in blocks(len(labels), max(height, 1)):
        parts, lacking = [], rows.stop - rows.start
        while lacking:
            rest = rest if len(rest) else next(pending)
            parts.append(rest[:lacking])
            rest, lacking = rest[lacking:], lacking - len(parts[-1])
        block = parts.pop() if len(parts) == 1 else np.concatenate(parts)
        del parts
        yield labels[rows], block
    next(pending, None)  # lets a generator finish, and close its progress bar


def _wide_batch(header: list[str], labels: pa.Array, matrix: Floats) -> pa.RecordBatch:
    by_column = np.empty(matrix.shape[::-1])
    for band in blocks(len(matrix), TRANSPOSED_ROWS):
        by_column[:, band] = matrix[band].T
    cells, height = _to_array(by_column.ravel()), len(matrix)
    columns = [cells.slice(start, height) for start in range(0, len(cells), height)]
    return pa.RecordBatch.from_arrays([labels, *columns], names=header)


def _write_batches(batches: Iterator[pa.RecordBatch], stream: BinaryIO, format: str) -> None:
    first = next(batches, None)
    if first is None:
        return
    schema, batches = first.schema, itertools.chain([first], batches)
    del first
    if format == "parquet":
        _write_parquet(batches, schema, stream)
    elif format == "table":
        from ftree_cli.tables.terminal import print_table

        text = io.TextIOWrapper(stream, encoding="utf-8")
        print_table(batches, text)
        text.detach()
    else:
        pieces = _json_pieces(batches) if format == "json" else _text_pieces(batches, schema, format)
        stream.writelines(map(_printable, pieces) if stream.isatty() else pieces)


def _printable(piece: Any) -> bytes:
    return printable(str(piece, "utf-8"), keep="\n\t").encode()


def _slices(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for batch in batches:
        yield from (batch[rows] for rows in blocks(len(batch), BLOCK_CELLS // batch.num_columns + 1))


def _text_pieces(batches: Iterable[pa.RecordBatch], schema: pa.Schema, format: str) -> Iterator[Any]:
    yield header_line(schema.names, DELIMITER_OF_FORMAT[format])
    for batch in _slices(batches):
        yield table_lines(batch.columns, DELIMITER_OF_FORMAT[format])


def _json_pieces(batches: Iterable[pa.RecordBatch]) -> Iterator[bytes]:
    """An array of objects, one to a line."""
    yield b"["
    for count, batch in enumerate(_slices(batches)):
        yield b",\n" if count else b"\n"
        yield b",\n".join(orjson.dumps(record, default=str) for record in batch.to_pylist())
    yield b"\n]\n"


def _write_parquet(batches: Iterable[pa.RecordBatch], schema: pa.Schema, stream: BinaryIO) -> None:
    import pyarrow.parquet as pq

    # Dictionaries, statistics and compression cost time on floats and save almost nothing.
    repetitive = [field.name for field in schema if not pa.types.is_floating(field.type)]
    with pq.ParquetWriter(
        stream,
        schema,
        use_dictionary=repetitive,
        write_statistics=repetitive,
        compression=dict.fromkeys(repetitive, "snappy") or "none",
        store_schema=False,
    ) as writer:
        group: list[pa.RecordBatch] = []
        for batch in batches:
            group.append(batch if batch.schema == schema else batch.cast(schema))
            if sum(map(len, group)) * len(schema) >= ROW_GROUP_CELLS:
                writer.write_table(pa.Table.from_batches(group))
                group.clear()
        if group:
            writer.write_table(pa.Table.from_batches(group))
