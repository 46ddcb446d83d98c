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
from ftree_cli.tables.table import counts_rows
from ftree_cli.tables.times import looks_like_clock

JUDGED_RECORDS = 30
JUDGED_CELLS = 200  # of each record, so that wide files cost no more than others
FEWEST_ROWS = 3  # that fill as many cells, before they count as a table below a narrower preamble
NO_UNIT = r"|-+|[(\[].*[)\]]|(?i:units?|text|name|id|date|y+-m+-d+)"


@dataclass(frozen=True)
class Record:
    cells: Texts
    line: int
    filled: int  # the first cell always counts, because R and pandas leave it empty in a header

    @property
    def start(self) -> Texts:
        return self.cells[:JUDGED_CELLS]


def header_position(leading: Sequence[Record]) -> int:
    """Titles and settings leave cells empty, so the header is the fullest record above the numbers."""
    filled = [record.filled for record in leading]
    widest = sorted(filled)[-min(FEWEST_ROWS, len(filled))]
    first_full = next(index for index, count in enumerate(filled) if count >= widest)
    if first_full and is_above_data(leading[first_full:]):
        return first_full
    usual = max(Counter(reversed(filled[:JUDGED_RECORDS])).most_common(1)[0][0], widest)
    wide = [index for index, count in enumerate(filled) if 2 * count > usual][:JUDGED_RECORDS]
    first_numbers = next((index for index in wide if looks_numeric(leading[index].start).any()), wide[0])
    return max((index for index in wide if index < first_numbers), key=filled.__getitem__, default=wide[0])


def is_above_data(records: Sequence[Record]) -> bool:
    """Whether the first record has a word where the next ones first have a number or a date."""
    first = records[0].start
    below = [_looks_measured(each.start) for each in records[1:4] if len(each.start) == len(first)]
    is_measured = np.any(below, axis=0) & ~is_missing(first) if below else np.zeros(1, bool)
    return bool(is_measured.any() and not _looks_measured(first)[is_measured.argmax()])


def column_names(header: Record, body: Sequence[Record], text: SplitText) -> list[str]:
    """The header's cells, one for each cell of a row where that can be arranged."""
    headers = [" ".join(cell.split("\n")) for cell in header.cells.to_pylist()]
    width = Counter(len(record.cells) for record in body).most_common(1)[0][0] if body else len(headers)
    if width < len(headers) and not any(headers[width:]):
        return headers[:width]
    if width > len(headers) and not any(is_filled(record.cells)[len(headers) :].any() for record in body):
        return headers + [""] * (width - len(headers))
    # R's write.table gives row names no header. A header that has lost a name looks the same, hence the care.
    if width == len(headers) + 1:
        row_names = [record.cells[0].as_py() for record in body]
        are_row_names = counts_rows(row_names) or row_names == headers[: len(body)]
        if text.starts_quoted or (text.delimiter != "," and are_row_names):
            return ["", *headers]
    return headers


def starts_with_units(body: Sequence[Record], width: int) -> bool:
    """Whether the first record has words above the columns of numbers, and nothing that could be data."""
    below = [record.start for record in body[1:] if len(record.cells) == width]
    if width == 1 or not below or len(body[0].cells) != width:
        return False
    cells = body[0].start
    if (_looks_measured(cells) | matches(cells, r"#.+|[+-]?\d+[.,]\d.*")).any():
        return False
    cells_below = pa.concat_arrays(below)
    measured, missing = (test(cells_below).reshape(len(below), -1) for test in (_looks_measured, is_missing))
    has_words = ~(measured | missing).all(axis=0)  # a sparse column, empty so far, has none
    has_unit = measured.any(axis=0) & ~has_words & ~is_missing(cells)
    return bool(has_unit.any() and matches(cells, NO_UNIT)[has_words].all())


def _looks_measured(cells: Texts) -> Bools:
    return looks_numeric(cells) | looks_like_date(cells) | looks_like_clock(cells)
