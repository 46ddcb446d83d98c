"""Find the table in a text file: below any title, without its units row, totals row and empty rows."""

import io
import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from ftree_cli.data import Bools, Floats, Ints
from ftree_cli.errors import FtreeError, setting
from ftree_cli.tables.arrays import Texts, is_filled, take
from ftree_cli.tables.column import Origin, RowWord
from ftree_cli.tables.dialect import Dialect
from ftree_cli.tables.headers import (
    JUDGED_RECORDS,
    TextRecord,
    column_names,
    header_position,
    is_above_data,
    starts_with_units,
)
from ftree_cli.tables.numbers import Notation, parse_numbers
from ftree_cli.tables.records import PREAMBLE_LINES, RecordBlock, split_text
from ftree_cli.tables.table import Table
from ftree_cli.tables.totals import ends_with_totals, is_labelled_total
from ftree_cli.threads import map_in_order
from ftree_cli.wording import counted, quoted

log = logging.getLogger(__name__)

MOST_TOTALS_ROWS = 4
PREAMBLE_CELLS = 200_000  # the search for a header ends here, so that wide files cost no more than others
KEEP_ROWS = f"If that is data, add {setting('header')}."


@dataclass(frozen=True)
class _BlockRows:
    """The records of one block that are rows of the table, by the position of their first cell."""

    cells: Texts
    starts: Ints


class TextTable(Table):
    def __init__(
        self, origin: Origin, headers: list[str], lines: Ints, blocks: list[_BlockRows], jobs: int
    ) -> None:
        super().__init__(origin, headers, lines)
        self._blocks = blocks
        self._jobs = jobs

    def _cells(self, index: int) -> Texts:
        return pa.concat_arrays([take(block.cells, block.starts + index) for block in self._blocks])

    def _bulk_numbers(self, indices: Ints) -> tuple[Floats, Ints]:
        values = np.empty((len(indices), len(self)))
        stops = itertools.accumulate(len(block.starts) for block in self._blocks)

        def fill(task: tuple[_BlockRows, int]) -> Bools:
            """Parse one block into `values`, and return which columns have an unreadable cell in it."""
            block, stop = task
            positions = indices[:, None] + block.starts
            wanted = np.zeros(len(block.cells), bool)
            wanted[positions.T] = True
            parsed, unreadable = parse_numbers(block.cells, self.origin.notation, wanted)
            values[:, stop - len(block.starts) : stop] = parsed[positions]
            return unreadable[positions].any(axis=1) if unreadable.any() else np.zeros(len(indices), bool)

        tasks = zip(self._blocks, stops, strict=True)
        return values, np.flatnonzero(sum(map_in_order(fill, tasks, self._jobs)))


def read_text_table(
    stream: io.BufferedReader, name: str, dialect: Dialect, jobs: int, row_word: RowWord = "line"
) -> Table:
    text = split_text(stream, name, dialect, jobs)
    leading, dialect = _first_records(text.blocks, name, dialect)
    if dialect.header is False:
        headers = [f"column{number}" for number in range(1, len(leading[0].cells) + 1)]
        above = leading[0].line - 1
    else:
        header, *body = leading
        headers, above = column_names(header, body, text), header.line
        if not dialect.header and starts_with_units(body, len(headers)):
            above = body[0].line
            log.warning(f"%s: left out {row_word} %d, which holds units. {KEEP_ROWS}", name, above)
    parts = [_cells_below(block, leading[0].line - 1) for block in text.blocks]
    origin = Origin(name, Notation.of(parts, text.delimiter, name, dialect), row_word, dialect)

    def table_down_to(line: int) -> Table:
        lines, rows = _rows_between(text.blocks, above, line, len(headers), origin)
        table = TextTable(origin, headers, lines, rows, jobs)
        full = np.concatenate([block.lines[block.sizes == len(headers)] for block in text.blocks])
        table.empty_lines = np.setdiff1d(
            full[(full > above) & (full < lines[-1])], lines, assume_unique=True
        ).tolist()
        return table

    trailing = list(itertools.islice(_records(text.blocks, backwards=True), MOST_TOTALS_ROWS))
    if dialect.header is not None:
        return table_down_to(trailing[0].line)
    # A row of totals may be followed by one of averages. If a row proves to be totals, all below it go too.
    labelled = list(
        itertools.takewhile(lambda record: record.line > above and is_labelled_total(record.head), trailing)
    )
    for candidate in reversed(labelled or trailing[:1]):
        table = table_down_to(candidate.line)
        if ends_with_totals(table, candidate.head):
            log.warning(f"%s: left out the totals from {row_word} %d on. {KEEP_ROWS}", name, candidate.line)
            return table_down_to(candidate.line - 1)
    return table


def _first_records(
    blocks: Sequence[RecordBlock], name: str, dialect: Dialect
) -> tuple[list[TextRecord], Dialect]:
    """The records from the header on, and the dialect without a shared setting that this file rules out."""
    skip = dialect.skip
    leading = _leading_records(blocks, 0)
    if not leading:
        below = f" below line {skip}" if skip else ""
        raise FtreeError(f"{name} is empty{below}. Check the step that writes it.")
    found = leading[header_position(leading) :]
    if skip and "skip" in dialect.shared:
        leading = _leading_records(blocks, skip)
        would_cut = found[0].line <= skip and not (leading and is_above_data(leading))
        if would_cut and (dialect.header is not False or not leading or is_above_data(found)):
            log.info(f"%s starts with its table, so {setting('skip')} is not for it.", name)
            leading, skip = found, None
    elif skip is None and (dialect.header is None or ("header" in dialect.shared and is_above_data(found))):
        if found[0] is not leading[0]:
            log.info(f"%s: the table starts on line %d. {setting('skip')} sets another.", name, found[0].line)
        leading = found
    if dialect.header is False and "header" in dialect.shared and _starts_with_header(leading):
        log.info("%s has a header after all, so it keeps it.", name)
        dialect = replace(dialect, header=None)
    return leading[:JUDGED_RECORDS], dialect


def _starts_with_header(records: Sequence[TextRecord]) -> bool:
    """Whether the first record has words above numbers, or a first cell that is `id` or empty."""
    return is_above_data(records) or records[0].cells[0].as_py().casefold() in ("", "id")


def _leading_records(blocks: Sequence[RecordBlock], skip: int) -> list[TextRecord]:
    leading: list[TextRecord] = []
    cells = 0
    for record in _records(blocks, above=skip):
        leading.append(record)
        cells += len(record.cells)
        if len(leading) >= (JUDGED_RECORDS if cells > PREAMBLE_CELLS else PREAMBLE_LINES):
            break
    return leading


def _records(blocks: Sequence[RecordBlock], backwards: bool = False, above: int = 0) -> Iterator[TextRecord]:
    """The records below line `above` that are not empty."""
    step = -1 if backwards else 1
    for block in blocks[::step]:
        filled = is_filled(block.cells)
        for index in np.flatnonzero(block.has_content & (block.lines > above))[::step]:
            count = 1 + np.count_nonzero(filled[block.bounds[index] + 1 : block.bounds[index + 1]])
            yield TextRecord(block.record(index), int(block.lines[index]), int(count))


def _cells_below(block: RecordBlock, line: int) -> Texts:
    return block.cells[block.bounds[block.lines.searchsorted(line, "right")] :]


def _rows_between(
    blocks: Sequence[RecordBlock], above: int, last: int, width: int, origin: Origin
) -> tuple[Ints, list[_BlockRows]]:
    """The line numbers and cells of the rows after line `above`, up to `last`. A ragged row is refused."""
    lines: list[Ints] = []
    rows = []
    for block in blocks:
        # In a table of one column, an empty line is an empty cell.
        is_row = (block.lines > above) & (block.lines <= last) & (block.has_content | (width == 1))
        if (ragged := np.flatnonzero(is_row & (block.sizes != width))).size:
            size, first_cell = int(block.sizes[ragged[0]]), block.record(ragged[0])[0].as_py()
            fix = (
                "Is it cut short, or a note?" if size < width else "Quote any cell that holds the delimiter."
            )
            if ragged[0] == is_row.argmax() and not lines:
                fix += f" If the table is misread, add {setting('skip')} or {setting('delimiter')}."
            raise FtreeError(
                f"{origin.name}, {origin.row_word} {block.lines[ragged[0]]}: the row that starts with "
                f"{quoted(first_cell)} has {counted(size, 'cell')}, "
                f"but the table has {counted(width, 'column')}. {fix}"
            )
        lines.append(block.lines[is_row])
        rows.append(_BlockRows(block.cells, block.bounds[:-1][is_row]))
    return np.concatenate(lines), rows
