"""Cut delimited text into cells.

A block of text becomes one Arrow array of cells, row after row, so the work is the same for 50,000 columns as
for 5. Arrow's own CSV reader pays for each column of each block.
"""

import io
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from ftree_cli.data import Bools, Ints
from ftree_cli.errors import FtreeError, setting
from ftree_cli.memory import require_memory
from ftree_cli.tables.arrays import Texts, any_contains, matches, pack_texts, to_arrow, unpack_texts
from ftree_cli.tables.delimited import without_guards
from ftree_cli.tables.dialect import Dialect
from ftree_cli.tables.limits import MAX_BYTES, MAX_CELLS, MAX_LINE, MAX_ROWS
from ftree_cli.threads import map_in_order

BLOCK_CHARACTERS = 1 << 22
SAMPLE_CHARACTERS = 1 << 20
PREAMBLE_LINES = 500  # in which the delimiter and the header are looked for
# Ties go to the earlier one. The comma is last, because it also marks decimals and thousands.
CANDIDATE_DELIMITERS = "\t;|,"
SPACES = " \t\n"
WIDE_SPACES = "\u00a0\u202f\u200b\u3000\ufeff"
QUOTE, NEWLINE, SPACE = b'"\n '
# The first line as R's write.table and NumPy's savetxt save it.
SPACE_SEPARATED = re.compile(r'("[^"]*"|-?\d[-+.\deE]*)( ("[^"]*"|-?\d[-+.\deE]*))+')


@dataclass(frozen=True)
class RecordBlock:
    """Successive records. Record i holds `cells[bounds[i]:bounds[i + 1]]` and starts on `lines[i]`."""

    cells: Texts
    bounds: Ints
    lines: Ints

    def record(self, index: int) -> Texts:
        return self.cells[self.bounds[index] : self.bounds[index + 1]]

    @property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)

    @property
    def has_content(self) -> Bools:
        return np.diff(unpack_texts(self.cells).offsets[self.bounds]) > 0


@dataclass(frozen=True)
class SplitText:
    delimiter: str
    starts_quoted: bool
    blocks: list[RecordBlock]


@dataclass(frozen=True)
class _Chunk:
    """UTF-8 text that holds whole records."""

    content: bytes
    quotes: Ints  # where quoted stretches open and close, in turn
    first_line: int


def split_text(stream: io.BufferedReader, name: str, dialect: Dialect, jobs: int) -> SplitText:
    texts = _decoded_blocks(stream, name, dialect.encoding)
    if dialect.skip and "skip" not in dialect.shared:
        texts = _with_blank_lines(texts, dialect.skip)
    if dialect.delimiter == " " and "delimiter" not in dialect.shared:
        texts = map(_with_single_spaces, texts)
    first = next(texts, "").removeprefix("\ufeff")
    delimiter = _find_delimiter(first, dialect)
    chunks = _whole_records(itertools.chain([first], texts), delimiter, name)
    blocks = []
    cell_count = row_count = 0
    for block in map_in_order(lambda chunk: _split(chunk, delimiter, name), chunks, jobs):
        blocks.append(block)
        cell_count += len(block.cells)
        row_count += len(block.lines)
        MAX_CELLS.check(cell_count, name)
        MAX_ROWS.check(row_count, name)
        require_memory(8 * cell_count, f"Reading {name}")
    return SplitText(delimiter, first.lstrip().startswith('"'), blocks)


def _decoded_blocks(stream: io.BufferedReader, name: str, encoding: str | None) -> Iterator[str]:
    """The text in blocks of whole lines, each line ending in a line feed."""
    size = 0
    fix = f"Name its encoding, as in {setting('encoding')} {'FILE=' * bool(encoding)}cp1252 or utf-16."
    try:
        with io.TextIOWrapper(stream, encoding=encoding or "utf-8") as reader:
            while text := reader.read(BLOCK_CHARACTERS):
                end_of_line = reader.readline(MAX_LINE.most + 1)
                MAX_LINE.check(len(end_of_line), name)
                text += end_of_line
                size += len(text)
                MAX_BYTES.check(size, name)
                if "\0" in text:
                    raise FtreeError(
                        f"{name} holds NUL bytes, so it is damaged or in another encoding. {fix}"
                    )
                # NFC makes composed and decomposed accents compare equal.
                yield unicodedata.normalize("NFC", text if text.endswith("\n") else text + "\n")
    except UnicodeError as error:
        raise FtreeError(f"{name} is not {encoding or 'UTF-8'} text. {fix}") from error


def _with_blank_lines(texts: Iterator[str], count: int) -> Iterator[str]:
    """Empty the first lines, whatever quotation marks they hold. The others keep their numbers."""
    for text in texts:
        *skipped, rest = text.split("\n", count)
        count -= len(skipped)
        yield "\n" * len(skipped) + rest


def _with_single_spaces(text: str) -> str:
    """Collapse the padding of columns that are lined up with spaces."""
    return re.sub(r"(?m)^ | $", "", re.sub(r"[ \t]+", " ", text))


def _find_delimiter(text: str, dialect: Dialect) -> str:
    """The dialect's delimiter, or the one that cuts most of the first lines into equally many cells."""
    if dialect.delimiter and "delimiter" not in dialect.shared:
        return dialect.delimiter
    sample = text[: text.find("\n", SAMPLE_CHARACTERS) + 1 or None].lstrip("\n")
    lines = [line for line in sample.split("\n", PREAMBLE_LINES)[:PREAMBLE_LINES] if line.strip()]
    unquoted = re.sub(r'"[^"]*"', "q", "\n".join(lines)).split("\n")

    def agreement(delimiter: str) -> int:
        counts = Counter(line.count(delimiter) for line in unquoted)
        del counts[0]
        return max(counts.values(), default=0)

    best = max(CANDIDATE_DELIMITERS, key=agreement)
    if dialect.delimiter and agreement(dialect.delimiter) >= agreement(best):
        return dialect.delimiter
    if lines and SPACE_SEPARATED.fullmatch(lines[0].strip()):
        return " "
    return best if agreement(best) else ","


def _whole_records(texts: Iterator[str], delimiter: str, name: str) -> Iterator[_Chunk]:
    """Join blocks of lines wherever one ends inside quotes."""
    line = 1
    content = b""
    for text in filter(None, texts):
        content += text.encode()
        quotes = _quote_positions(content, delimiter)
        if len(quotes) % 2:
            MAX_LINE.check(len(content) - int(quotes[-1]), name)
        else:
            yield _Chunk(content, quotes, line)
            line += int(np.count_nonzero(np.frombuffer(content, np.uint8) == NEWLINE))
            content = b""
    if content:
        raise _unclosed_quote(name, line + content.count(b"\n", 0, quotes[-1]))


def _quote_positions(content: bytes, delimiter: str) -> Ints:
    """The positions of the quotation marks that open and close quoted stretches, in turn.

    A doubled mark is an escape, so only runs of odd length count. Such a run closes an open stretch, but
    opens one only at the start of a cell:

          5.5" casing,"a ""b"", c",7
                      ^          ^
    """
    if b'"' not in content:
        return np.empty(0, np.int64)
    characters = np.frombuffer(content, np.uint8)
    quotes = np.flatnonzero(characters == QUOTE)
    run_starts = np.flatnonzero(np.diff(quotes, prepend=-2) > 1)
    runs = quotes[run_starts[np.diff(run_starts, append=len(quotes)) % 2 == 1]]

    before = runs - 1  # -1 reads the last character, which is a line feed
    padded = np.flatnonzero(characters[before] == SPACE) if delimiter != " " else runs[:0]
    while len(padded):
        before[padded] -= 1
        padded = padded[characters[before[padded]] == SPACE]
    may_open = (characters[before] == ord(delimiter)) | (characters[before] == NEWLINE)

    # After a run that cannot open, the text is outside quotes. The runs that follow open and close in turn.
    order = np.arange(len(runs))
    is_inside = (order - np.maximum.accumulate(np.where(may_open, -1, order))) % 2 == 1
    return runs[np.diff(is_inside, prepend=False)]


def _split(chunk: _Chunk, delimiter: str, name: str) -> RecordBlock:
    content, quotes, first_line = chunk.content, chunk.quotes, chunk.first_line
    characters = np.frombuffer(content, np.uint8)
    ends = np.flatnonzero((characters == ord(delimiter)) | (characters == NEWLINE))
    is_line_end = characters[ends] == NEWLINE
    lines = first_line + np.arange(np.count_nonzero(is_line_end))
    if len(quotes):
        is_outside = np.searchsorted(quotes, ends) % 2 == 0
        lines = np.r_[first_line, lines[is_outside[is_line_end]][:-1] + 1]
        ends, is_line_end = ends[is_outside], is_line_end[is_outside]
    bounds = np.r_[0, np.flatnonzero(is_line_end) + 1]

    cells = _trim(pack_texts(np.r_[0, ends + 1], content), SPACES + delimiter, content.isascii())
    if b'"' in content:
        cells = _unquote(RecordBlock(cells, bounds, lines), content.isascii(), name)
    if b"'" in content and re.search(rb"'[=+\-@]", content):
        cells = without_guards(cells)
    return RecordBlock(cells, bounds, lines)


def _trim(cells: Texts, characters: str, is_ascii: bool) -> Texts:
    return pc.ascii_trim(cells, characters) if is_ascii else pc.utf8_trim(cells, characters + WIDE_SPACES)


def _unquote(records: RecordBlock, is_ascii: bool, name: str) -> Texts:
    offsets, characters = unpack_texts(records.cells)
    long_enough = np.flatnonzero(np.diff(offsets) > 1)
    opened = long_enough[characters[offsets[long_enough]] == QUOTE]
    is_closed = characters[offsets[opened + 1] - 1] == QUOTE
    # A stray mark that a later cell's mark happens to close would merge the rows between them into one cell.
    unclosed = opened[~is_closed]
    if (multiline := unclosed[matches(records.cells.take(to_arrow(unclosed)), r"(?s).*\n.*")]).size:
        raise _unclosed_quote(name, records.lines[np.searchsorted(records.bounds, multiline[0], "right") - 1])

    is_quoted = np.zeros(len(records.cells), bool)
    is_quoted[opened[is_closed]] = True
    inner = pc.utf8_slice_codeunits(records.cells.filter(to_arrow(is_quoted)), 1, -1)
    inner = pc.replace_substring(inner, '""', '"') if any_contains(inner, '"') else inner
    return pc.replace_with_mask(records.cells, to_arrow(is_quoted), _trim(inner, SPACES, is_ascii))


def _unclosed_quote(name: str, line: int) -> FtreeError:
    return FtreeError(f"{name}, line {line}: a quotation mark is never closed. Is the file cut short?")
