"""Numbers as people write them: with markers for missing ones, decimal commas and thousands separators."""

import contextlib
import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ftree_cli.data import Bools, Floats
from ftree_cli.errors import setting
from ftree_cli.tables.arrays import (
    Texts,
    holds,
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

# These never name a category.
MISSING_ANYWHERE = ("N/A", "n/a", "(N/A)", "#N/A", "#NA", "<NA>", "null", "NULL", "NaN", "nan", "NaT", "\\N")
MISSING_NUMBER = (*MISSING_ANYWHERE, "NA", "na", "N.A.", "n.a.", "Null", "NAN", "None", "?", ".")

PLAIN = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?|[+-]?(?i:inf|infinity)"
SEPARATOR = "[, '\u2019\u00a0\u202f]"
GROUPED = rf"[+-]?[1-9]\d{{0,2}}(({SEPARATOR}\d{{3}})+|(,\d\d)+,\d{{3}})(\.\d*)?"
NUMBER_IN_ANY_NOTATION = (
    rf"[+\-\x{{2212}}]?((\d+|\d{{1,3}}((\.|{SEPARATOR})\d{{3}})+|\d\d?(,\d\d)+,\d{{3}})([.,]\d*)?|[.,]\d+)"
    r"([eE][+-]?\d+)?|[+-]?(?i:inf)"
)
EITHER_WAY = r"[+-]?[1-9]\d{0,2}[%s]\d{3}"
SWAP_MARKS = bytes.maketrans(b".,", b",.")
EVIDENCE_CELLS = 20_000
STRAY_COMMAS = 10


@dataclass(frozen=True)
class Notation:
    """How a file writes its numbers."""

    decimal_comma: bool = False
    doubtful: str = ""  # the marks that could stand for decimals or for thousands

    @classmethod
    def of(cls, parts: Iterable[Texts], delimiter: str, name: str, dialect: Dialect) -> Self:
        """Follow the dialect, or the first numbers that can be read only one way, such as 12,5 or 1,234.5."""
        given = None if dialect.decimal is None else cls(decimal_comma=dialect.decimal == ",")
        if given and "decimal" not in dialect.shared:
            return given
        parts = list(parts)
        if delimiter != ";" and not any(holds(part, ",") for part in parts):
            return cls()
        example = None
        for cells in (part[span] for part in parts for span in blocks(len(part), EVIDENCE_CELLS)):
            if holds(cells, ".") or holds(cells, ","):
                comma_lead = int(_is_number(swap_marks(cells)).sum()) - int(_is_number(cells).sum())
                dotted = matches(cells, EITHER_WAY % ".")
                if comma_lead * STRAY_COMMAS > dotted.sum():  # a note such as 3,4 must not decide for 2.083
                    if given and given.decimal_comma:
                        return given
                    if delimiter == ";" and dotted.any():
                        _report_thousands(name, cells[dotted.argmax()].as_py(), ".")
                    return cls(decimal_comma=True, doubtful="" if delimiter == ";" else ".")
                if comma_lead < 0:
                    return cls()
                if example is None and (either := matches(cells, EITHER_WAY % ",")).any():
                    example = cells[either.argmax()].as_py()
        if given:
            return given
        if delimiter != ",":
            return cls(doubtful=".," if delimiter == ";" else ",")
        # Programs that write decimal commas separate their cells with something else.
        if example:
            _report_thousands(name, example, ",")
        return cls()


def _report_thousands(name: str, example: str, mark: str) -> None:
    message = f"%s: reading numbers such as %s as %s. {setting('decimal')} settles it."
    log.warning(message, name, example, example.replace(mark, ""))


def parse_numbers(cells: Texts, notation: Notation, wanted: Bools | None = None) -> tuple[Floats, Bools]:
    """The cells' values, NaN where missing or not `wanted`, and which cells are not numbers."""
    present = ~is_missing(cells) if wanted is None else wanted & ~is_missing(cells)
    readable = present & ~is_doubtful(cells, notation)
    if notation.decimal_comma:
        cells = swap_marks(cells)
    with contextlib.suppress(pa.ArrowInvalid):
        return to_floats(keep_only(cells, readable)), present & ~readable
    cells = pc.replace_substring(cells, "\u2212", "-")
    readable &= _is_number(cells)
    digits = pc.replace_substring_regex(keep_only(cells, readable), SEPARATOR, "")
    return to_floats(digits), present & ~readable


def is_missing(cells: Texts) -> Bools:
    offsets, characters = unpack_texts(cells)
    missing = offsets[1:] == offsets[:-1]
    if not missing.all():
        # No marker ends in a digit, which spares nearly every number the look-up.
        last = characters[offsets[1:] - 1]
        words = np.flatnonzero(((last < ord("0")) | (last > ord("9"))) & ~missing)
        missing[words] = to_numpy(pc.is_in(take(cells, words), to_texts(MISSING_NUMBER)))
    return missing


def is_doubtful(cells: Texts, notation: Notation) -> Bools:
    """Which cells, such as 1,234, have two readings that the file does not choose between."""
    marks = "".join(mark for mark in notation.doubtful if holds(cells, mark))
    return matches(cells, EITHER_WAY % marks) if marks else np.zeros(len(cells), bool)


def looks_numeric(cells: Texts) -> Bools:
    return matches(cells, NUMBER_IN_ANY_NOTATION)


def _is_number(cells: Texts) -> Bools:
    return matches(cells, f"{PLAIN}|{GROUPED}")


def swap_marks(cells: Texts) -> Texts:
    offsets, characters = unpack_texts(cells)
    return pack_texts(offsets - offsets[0], characters[offsets[0] :].tobytes().translate(SWAP_MARKS))
