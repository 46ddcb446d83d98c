"""Find the table in a text file: below any title, without its units row, totals row and empty rows."""

import io
import itertools
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ftree_cli.data import Bools, Floats, Ints
from ftree_cli.errors import FtreeError
from ftree_cli.tables.arrays import Texts, is_filled, matches, take
from ftree_cli.tables.column import Origin
from ftree_cli.tables.dates import looks_like_date
from ftree_cli.tables.numbers import Notation, is_missing, looks_numeric, parse_numbers
from ftree_cli.tables.records import Records, SplitText, split_text
from ftree_cli.tables.table import Table, counts_rows
from ftree_cli.tables.totals import ends_with_totals, is_labelled_total
from ftree_cli.threads import map_in_order
from ftree_cli.wording import counted, quoted

log = logging.getLogger(__name__)

LEADING_RECORDS = 30
MOST_TOTALS_ROWS = 4
JUDGED_CELLS = 200  # of each record, so that wide files cost no more than others
NO_UNIT = r"|-+|[(\[].*[)\]]|(?i:units?|text|name|id|date|y+-m+-d+)"


@dataclass(frozen=True)
class _Record:
    cells: Texts
    line: int

    @property
    def start(self) -> Texts:
        return self.cells[:JUDGED_CELLS]

    @property
    def filled(self) -> int:
        """The first cell always counts, because R and pandas leave it empty in a header."""
        return 1 + int(is_filled(self.cells)[1:].sum())


@dataclass(frozen=True)
class _Rows:
    """The records of one block that are rows of the table, by the position of their first cell."""

    cells: Texts
    starts: Ints


class TextTable(Table):
    def __init__(
        self, origin: Origin, headers: list[str], lines: Ints, blocks: list[_Rows], jobs: int
    ) -> None:
        super().__init__(origin, headers, lines)
        self._blocks = blocks
        self._jobs = jobs

    def _cells(self, index: int) -> Texts:
        return pa.concat_arrays([take(block.cells, block.starts + index) for block in self._blocks])

    def _bulk_numbers(self, indices: Ints) -> tuple[Floats, Ints]:
        values = np.empty((len(indices), len(self)))
        stops = itertools.accumulate(len(block.starts) for block in self._blocks)

        def fill(task: tuple[_Rows, int]) -> Bools:
            block, stop = task
            positions = indices[:, None] + block.starts
            wanted = np.zeros(len(block.cells), bool)
            wanted[positions.T] = True
            parsed, unreadable = parse_numbers(block.cells, self.origin.notation, wanted)
            values[:, stop - len(block.starts) : stop] = parsed[positions]
            return unreadable[positions].any(axis=1) if unreadable.any() else np.zeros(len(indices), bool)

        tasks = zip(self._blocks, stops, strict=True)
        return values, np.flatnonzero(sum(map_in_order(fill, tasks, self._jobs)))


def read_text_table(stream: io.BufferedReader, name: str, jobs: int) -> Table:
    text = split_text(stream, name, jobs)
    leading = list(itertools.islice(_records(text.blocks), LEADING_RECORDS))
    if not leading:
        raise FtreeError(f"{name} is empty. Check the step that writes it.")
    position = _header_position(leading)
    header, body = leading[position], leading[position + 1 :]
    if position:
        log.info("%s: the table starts on line %d.", name, header.line)
    headers = _headers(header, body, text)
    above = header.line
    if _starts_with_units(body, len(headers)):
        above = body[0].line
        log.warning("%s: left out line %d, which holds units.", name, above)
    origin = Origin(name, Notation.of((block.cells for block in text.blocks), text.delimiter, name), "line")

    def table_down_to(line: int) -> Table:
        lines, rows = _rows_between(text.blocks, above, line, len(headers), name)
        table = TextTable(origin, headers, lines, rows, jobs)
        full = np.concatenate([block.lines[block.sizes == len(headers)] for block in text.blocks])
        table.empty_lines = np.setdiff1d(
            full[(full > above) & (full < lines[-1])], lines, assume_unique=True
        ).tolist()
        return table

    trailing = list(itertools.islice(_records(text.blocks, backwards=True), MOST_TOTALS_ROWS))
    # Totals may be followed by averages, so the first of such rows speaks for them all.
    labelled = list(
        itertools.takewhile(lambda record: record.line > above and is_labelled_total(record.start), trailing)
    )
    for suspect in reversed(labelled or trailing[:1]):
        table = table_down_to(suspect.line)
        if ends_with_totals(table, suspect.start):
            log.warning("%s: left out the totals from line %d on.", name, suspect.line)
            return table_down_to(suspect.line - 1)
    return table


def _records(blocks: Sequence[Records], backwards: bool = False) -> Iterator[_Record]:
    """Those that are not empty."""
    step = -1 if backwards else 1
    for block in blocks[::step]:
        for index in np.flatnonzero(block.has_content)[::step]:
            yield _Record(block.record(index), int(block.lines[index]))


def _header_position(leading: Sequence[_Record]) -> int:
    """Titles and group names leave cells empty, so the header is the fullest record above the numbers."""
    filled = [record.filled for record in leading]
    usual = Counter(reversed(filled)).most_common(1)[0][0]
    wide = [index for index, count in enumerate(filled) if 2 * count > min(usual, max(filled))]
    with_numbers = (index for index in wide if looks_numeric(leading[index].start).any())
    first_numbers = next(with_numbers, wide[0])
    above_numbers = [index for index in wide if index < first_numbers]
    return max(above_numbers, key=filled.__getitem__, default=wide[0])


def _headers(header: _Record, body: Sequence[_Record], text: SplitText) -> list[str]:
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


def _starts_with_units(body: Sequence[_Record], width: int) -> bool:
    """Whether the first record has words above the columns of numbers, and nothing that could be data."""
    below = [record.start for record in body[1:] if len(record.cells) == width]
    if width == 1 or not below or len(body[0].cells) != width:
        return False
    cells = body[0].start
    if (_looks_measured(cells) | matches(cells, r"#.+|[+-]?\d+[.,]\d.*")).any():
        return False
    cells_below = pa.concat_arrays(below)
    measured, missing = (test(cells_below).reshape(len(below), -1) for test in (_looks_measured, is_missing))
    is_measured = measured.any(axis=0) & (measured | missing).all(axis=0)
    return bool((is_measured & ~is_missing(cells)).any() and matches(cells, NO_UNIT)[~is_measured].all())


def _looks_measured(cells: Texts) -> Bools:
    return looks_numeric(cells) | looks_like_date(cells)


def _rows_between(
    blocks: Sequence[Records], above: int, last: int, width: int, name: str
) -> tuple[Ints, list[_Rows]]:
    lines, rows = [], []
    for block in blocks:
        # In a table of one column, an empty line is an empty cell.
        is_row = (block.lines > above) & (block.lines <= last) & (block.has_content | (width == 1))
        if (ragged := np.flatnonzero(is_row & (block.sizes != width))).size:
            size, first_cell = int(block.sizes[ragged[0]]), block.record(ragged[0])[0].as_py()
            fix = (
                "Is it cut short, or a note?" if size < width else "Quote any cell that holds the delimiter."
            )
            raise FtreeError(
                f"{name}, line {block.lines[ragged[0]]}: the row that starts with {quoted(first_cell)} has "
                f"{counted(size, 'cell')}, but the header has {width:,}. {fix}"
            )
        lines.append(block.lines[is_row])
        rows.append(_Rows(block.cells, block.bounds[:-1][is_row]))
    return np.concatenate(lines), rows
