"""Cells as lines of CSV or TSV. Floats keep every digit, and text never runs as a formula."""

from collections.abc import Sequence

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from ftree_cli.data import Floats
from ftree_cli.tables.arrays import (
    TEXT,
    Texts,
    join_texts,
    matches,
    text_scalar,
    to_arrow,
    to_floats,
    to_texts,
    unpack_texts,
)

DELIMITER_OF_FORMAT = {"csv": ",", "tsv": "\t"}

# Guard against formula injection: a cell that starts like a formula gets a leading apostrophe, which makes a
# spreadsheet treat it as text. A cell that looks guarded already gets another, so reading can remove one.
FORMULA_START = r"'*[=+\-@\t\r]"
SIGNED_NUMBER = r"[+-][\d.,]*\d\.?([eE][+-]?\d+)?"


def header_line(names: Sequence[str], delimiter: str) -> bytes:
    return (delimiter.join(_escape(to_texts(names)).to_pylist()) + "\n").encode()


def table_lines(columns: Sequence[pa.Array], delimiter: str) -> memoryview:
    *cells, last = (_cell_texts(column) for column in columns)
    lines = join_texts([*cells, join_texts([last, text_scalar("\n")])], delimiter)
    return unpack_texts(lines).content.data


def wide_lines(labels: pa.Array, matrix: Floats, delimiter: str) -> bytes:
    separator = delimiter.encode()
    pieces = []
    for label, row in zip(_cell_texts(labels).to_pylist(), np.ascontiguousarray(matrix), strict=True):
        pieces += [(label or "").encode(), separator, _digits(row).replace(b",", separator), b"\n"]
    return b"".join(pieces)


def without_guards(cells: Texts) -> Texts:
    """Remove the apostrophe that `_escape` puts before a cell that starts like a formula."""
    return pc.replace_substring_regex(cells, f"^'({FORMULA_START})", r"\1")


def _digits(values: Floats) -> bytes:
    """The values between commas, each in the shortest digits that read back exactly. NaN is empty."""
    digits = orjson.dumps(values, option=orjson.OPT_SERIALIZE_NUMPY)[1:-1]
    if np.isfinite(values).all():
        return digits
    if np.isinf(values).any():  # JSON has no way to write these
        return ",".join(map(repr, values.tolist())).replace("nan", "").encode()
    return digits.translate(None, b"nul")  # orjson writes NaN as null


def _cell_texts(column: pa.Array) -> Texts:
    if pa.types.is_dictionary(column.type):
        if len(column.dictionary) > len(column):
            return _cell_texts(column.dictionary_decode())
        return _cell_texts(column.dictionary).take(column.indices)
    if pa.types.is_float64(column.type):
        return pc.split_pattern(to_texts([_digits(to_floats(column)).decode()]), ",").flatten()
    texts = column.cast(TEXT)
    return texts if pa.types.is_integer(column.type) else _escape(texts)


def _escape(texts: Texts) -> Texts:
    """Guard the cells that start like formulas, and quote those that need it."""
    texts = pc.coalesce(texts, text_scalar(""))
    if (formulas := matches(texts, f"(?s){FORMULA_START}.*")).any():
        formulas = formulas & ~matches(texts, SIGNED_NUMBER)
        texts = pc.if_else(to_arrow(formulas), join_texts([text_scalar("'"), texts]), texts)
    # Quoting every usual delimiter keeps cells whole in a spreadsheet that expects another one.
    if (breaking := matches(texts, r'(?s).*[",;|\t\r\n].*')).any():
        quote = text_scalar('"')
        texts = pc.if_else(
            to_arrow(breaking), join_texts([quote, pc.replace_substring(texts, '"', '""'), quote]), texts
        )
    return texts
