"""Numbers as people write them: with markers for missing ones, decimal commas and thousands separators."""

import contextlib
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ftree_cli.data import Bools, Floats
from ftree_cli.errors import setting
from ftree_cli.tables.arrays import (
    Texts,
    any_contains,
    keep_only,
    matches,
    pack_texts,
    take,
    to_floats,
    to_numpy,
    to_texts,
    unpack_texts,
)
from ftree_cli.tables.dialect import Dialect
from ftree_cli.threads import blocks

log = logging.getLogger(__name__)

# Markers of a missing value in any column, and the further ones of columns that do not hold text.
MISSING_ANYWHERE = ("N/A", "n/a", "(N/A)", "#N/A", "#NA", "<NA>", "null", "NULL", "NaN", "nan", "NaT", "\\N")
MISSING_NUMBER = (*MISSING_ANYWHERE, "NA", "na", "N.A.", "n.a.", "Null", "NAN", "None", "?", ".")

PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"
SEPARATOR = "[, '\u2019\u00a0\u202f]"
GROUPED = rf"[+-]?[1-9]\d{{0,2}}(({SEPARATOR}\d{{3}})+|(,\d\d)+,\d{{3}})(\.\d*)?"
NUMBER_IN_ANY_NOTATION = (
    rf"[+\-\x{{2212}}]?((\d+|\d{{1,3}}((\.|{SEPARATOR})\d{{3}})+|\d\d?(,\d\d)+,\d{{3}})([.,]\d*)?|[.,]\d+)"
    r"([eE][+-]?\d+)?|[+-]?(?i:inf)"
)
DECIMALS_OR_THOUSANDS = r"[+-]?[1-9]\d{0,2}[%s]\d{3}"  # 1,234 or 1.234, for the marks that are filled in
SWAP_MARKS = bytes.maketrans(b".,", b",.")
EVIDENCE_CELLS = 20_000  # examined at a time, until some show the decimal mark
DOTTED_PER_COMMA = 10  # cells such as 2.083 that outweigh one such as 3,4, which may be a note


class ParsedNumbers(NamedTuple):
    values: Floats  # NaN where a cell is missing or unreadable
    unreadable: Bools  # neither a number nor a marker of a missing value


@dataclass(frozen=True)
class Notation:
    """How a file writes its numbers."""

    decimal_comma: bool = False
    ambiguous_marks: str = ""  # those that could stand for decimals or for thousands

    @classmethod
    def of(cls, parts: Iterable[Texts], delimiter: str, name: str, dialect: Dialect) -> Self:
        """Follow the dialect, or the first numbers that can be read only one way, such as 12,5 or 1,234.5."""
        given = None if dialect.decimal is None else cls(decimal_comma=dialect.decimal == ",")
        if given and "decimal" not in dialect.shared:
            return given
        parts = list(parts)
        if delimiter != ";" and not any(any_contains(part, ",") for part in parts):
            return cls()
        example = None
        for cells in (part[span] for part in parts for span in blocks(len(part), EVIDENCE_CELLS)):
            if any_contains(cells, ".") or any_contains(cells, ","):
                # Positive if more cells are numbers with a decimal comma than with a decimal point.
                comma_votes = int(_is_number(swap_marks(cells)).sum()) - int(_is_number(cells).sum())
                dotted = matches(cells, DECIMALS_OR_THOUSANDS % ".")
                if comma_votes * DOTTED_PER_COMMA > dotted.sum():
                    if given and given.decimal_comma:
                        return given
                    if delimiter == ";" and dotted.any():
                        _report_thousands(name, cells[dotted.argmax()].as_py(), ".")
                    return cls(decimal_comma=True, ambiguous_marks="" if delimiter == ";" else ".")
                if comma_votes < 0:
                    return cls()
                if example is None and (either := matches(cells, DECIMALS_OR_THOUSANDS % ",")).any():
                    example = cells[either.argmax()].as_py()
        if given:
            return given
        if delimiter != ",":
            return cls(ambiguous_marks=".," if delimiter == ";" else ",")
        # Programs that write decimal commas separate their cells with something else.
        if example:
            _report_thousands(name, example, ",")
        return cls()


def _report_thousands(name: str, example: str, mark: str) -> None:
    message = f"%s: reading numbers such as %s as %s. {setting('decimal')} settles it."
    log.warning(message, name, example, example.replace(mark, ""))


def parse_numbers(cells: Texts, notation: Notation, wanted: Bools | None = None) -> ParsedNumbers:
    """Parse the cells, or only those that are `wanted`. The others count as missing."""
    present = ~is_missing(cells) if wanted is None else wanted & ~is_missing(cells)
    readable = present & ~is_ambiguous(cells, notation)
    if notation.decimal_comma:
        cells = swap_marks(cells)
    with contextlib.suppress(pa.ArrowInvalid):  # the fast path, for plain numbers
        return ParsedNumbers(to_floats(keep_only(cells, readable)), present & ~readable)
    cells = pc.replace_substring(cells, "\u2212", "-")
    readable &= _is_number(cells)
    digits = pc.replace_substring_regex(keep_only(cells, readable), SEPARATOR, "")
    return ParsedNumbers(to_floats(digits), present & ~readable)


def is_missing(cells: Texts) -> Bools:
    offsets, characters = unpack_texts(cells)
    missing = offsets[1:] == offsets[:-1]
    if not missing.all():
        # No marker ends in a digit, so only the other cells are looked up.
        last = characters[offsets[1:] - 1]
        words = np.flatnonzero(((last < ord("0")) | (last > ord("9"))) & ~missing)
        missing[words] = to_numpy(pc.is_in(take(cells, words), to_texts(MISSING_NUMBER)))
    return missing


def is_ambiguous(cells: Texts, notation: Notation) -> Bools:
    """Which cells, such as 1,234, have two readings that the file does not choose between."""
    marks = "".join(mark for mark in notation.ambiguous_marks if any_contains(cells, mark))
    return matches(cells, DECIMALS_OR_THOUSANDS % marks) if marks else np.zeros(len(cells), bool)


def looks_numeric(cells: Texts) -> Bools:
    return matches(cells, NUMBER_IN_ANY_NOTATION)


def _is_number(cells: Texts) -> Bools:
    return matches(cells, f"{PLAIN}|{GROUPED}")


def swap_marks(cells: Texts) -> Texts:
    """Exchange commas and points, so that 1.234,5 becomes 1,234.5."""
    offsets, characters = unpack_texts(cells)
    return pack_texts(offsets - offsets[0], characters[offsets[0] :].tobytes().translate(SWAP_MARKS))
