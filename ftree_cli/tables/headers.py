"""Which of a text file's first records is the header, and whether a row of units follows it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ftree_cli.data import Bools
from ftree_cli.tables.arrays import Texts, is_filled, matches
from ftree_cli.tables.dates import looks_like_date
from ftree_cli.tables.numbers import is_missing, looks_numeric
from ftree_cli.tables.records import SplitText
from ftree_cli.tables.table import are_row_numbers
from ftree_cli.tables.times import looks_like_clock

JUDGED_RECORDS = 30
JUDGED_CELLS = 200  # of each record, so that wide files cost no more than others
FEWEST_FULL_RECORDS = 3  # the table's width is the most cells that this many records fill
# What a row of units holds above a column of text.
NO_UNIT = r"|-+|[(\[].*[)\]]|(?i:units?|text|name|id|date|y+-m+-d+)"


@dataclass(frozen=True)
class TextRecord:
    cells: Texts
    line: int
    filled_count: int  # the first cell always counts, because R and pandas leave it empty in a header

    @property
    def head(self) -> Texts:
        """The first cells, by which the record is judged."""
        return self.cells[:JUDGED_CELLS]


def header_position(leading: Sequence[TextRecord]) -> int:
    """The index of the header: the fullest record above the first numbers. Titles fill fewer cells."""
    filled = [record.filled_count for record in leading]
    widest = sorted(filled)[-min(FEWEST_FULL_RECORDS, len(filled))]
    first_full = next(index for index, count in enumerate(filled) if count >= widest)
    if first_full and is_above_data(leading[first_full:]):
        return first_full
    usual = max(Counter(reversed(filled[:JUDGED_RECORDS])).most_common(1)[0][0], widest)
    wide = [index for index, count in enumerate(filled) if 2 * count > usual][:JUDGED_RECORDS]
    first_numbers = next((index for index in wide if looks_numeric(leading[index].head).any()), wide[0])
    return max((index for index in wide if index < first_numbers), key=filled.__getitem__, default=wide[0])


def is_above_data(records: Sequence[TextRecord]) -> bool:
    """Whether the first record has a word where the next ones first have a number or a date."""
    first = records[0].head
    below = [_looks_like_value(each.head) for each in records[1:4] if len(each.head) == len(first)]
    is_value_below = np.any(below, axis=0) & ~is_missing(first) if below else np.zeros(1, bool)
    return bool(is_value_below.any() and not _looks_like_value(first)[is_value_below.argmax()])


def column_names(header: TextRecord, body: Sequence[TextRecord], text: SplitText) -> list[str]:
    """The header's cells, padded or cut to the rows' width where the difference holds no data."""
    headers = [" ".join(cell.split("\n")) for cell in header.cells.to_pylist()]
    width = Counter(len(record.cells) for record in body).most_common(1)[0][0] if body else len(headers)
    if width < len(headers) and not any(headers[width:]):
        return headers[:width]
    if width > len(headers) and not any(is_filled(record.cells)[len(headers) :].any() for record in body):
        return headers + [""] * (width - len(headers))
    # R's write.table gives row names no header. A header that lost a name is as short, so ask for evidence.
    if width == len(headers) + 1:
        row_names = [record.cells[0].as_py() for record in body]
        are_row_names = are_row_numbers(row_names) or row_names == headers[: len(body)]
        if text.starts_quoted or (text.delimiter != "," and are_row_names):
            return ["", *headers]
    return headers


def starts_with_units(body: Sequence[TextRecord], width: int) -> bool:
    """Whether the first record has words above the columns of numbers, and nothing that could be data."""
    below = [record.head for record in body[1:] if len(record.cells) == width]
    if width == 1 or not below or len(body[0].cells) != width:
        return False
    cells = body[0].head
    if (_looks_like_value(cells) | matches(cells, r"#.+|[+-]?\d+[.,]\d.*")).any():
        return False
    cells_below = pa.concat_arrays(below)
    is_value, missing = (
        test(cells_below).reshape(len(below), -1) for test in (_looks_like_value, is_missing)
    )
    has_words = ~(is_value | missing).all(axis=0)
    has_unit = is_value.any(axis=0) & ~has_words & ~is_missing(cells)
    return bool(has_unit.any() and matches(cells, NO_UNIT)[has_words].all())


def _looks_like_value(cells: Texts) -> Bools:
    return looks_numeric(cells) | looks_like_date(cells) | looks_like_clock(cells)
