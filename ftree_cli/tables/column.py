"""One column of a table, and what its cells mean: numbers, dates or text."""

import functools
import re
from dataclasses import dataclass, replace
from typing import Literal, NoReturn, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ftree_cli.data import Bools, Floats, Ints, date_texts
from ftree_cli.errors import FtreeError, setting
from ftree_cli.tables.arrays import (
    TEXT,
    Levels,
    Texts,
    matches,
    take,
    text_scalar,
    to_floats,
    to_levels,
    to_texts,
)
from ftree_cli.tables.dates import AmbiguousDate, looks_like_date, parse_dates, parse_formatted, to_seconds
from ftree_cli.tables.dialect import NO_DATE_FORMAT, Dialect
from ftree_cli.tables.numbers import (
    Notation,
    ParsedNumbers,
    is_ambiguous,
    is_missing,
    looks_numeric,
    parse_numbers,
    swap_marks,
)
from ftree_cli.wording import quoted

Kind = Literal["number", "date", "text"]
RowWord = Literal["line", "row", "cell"]

WRITE_NUMBERS = "Write a plain number or leave the cell empty"
WRITE_DATES = "Write dates as YYYY-MM-DD"
PROBE_CELLS = 100  # if these look numeric, the column is parsed before its levels are counted
# 12%, $1,200, (35.5), <0.1, 1.5 m, 20 m3/d
FIGURE = r"(?:[(<>~\p{Sc}+-]|USD|EUR|GBP){0,2} ?\d+(?:[.,' ]\d{3})*(?:[.,]\d*)?[)-]?\pZ?"
UNIT = r"(?P<unit>[A-Za-z%°µ\p{Sc}][^ -]{0,9}|)"
WITH_UNIT_SHARE = 0.8
MOST_UNITS = 3
# With fewer distinct values, whole numbers with a unit may be categories: `36 months` and `60 months`.
FEWEST_MEASUREMENTS = 10


@dataclass(frozen=True)
class Origin:
    """The file that a column comes from, and what its messages call a row."""

    name: str
    notation: Notation
    row_word: RowWord
    dialect: Dialect


@dataclass(frozen=True)
class Column:
    origin: Origin
    header: str
    cells: pa.Array  # text without nulls, or Parquet's own types
    lines: Ints  # each row's line number in the file, for messages

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def title(self) -> str:
        return f"{self.origin.name}, column {quoted(self.header)}"

    @property
    def is_stored_as_text(self) -> bool:
        return self.cells.type == TEXT

    @property
    def has_supported_type(self) -> bool:
        """False for Parquet types such as lists and binary data."""
        return self.is_stored_as_text or _stored_kind(self.cells.type) is not None

    def take(self, rows: Ints) -> Self:
        if np.array_equal(rows, np.arange(len(self))):
            return self
        return replace(self, cells=take(self.cells, rows), lines=self.lines[rows])

    def place(self, row: int) -> str:
        return f"{self.origin.name}, {self.origin.row_word} {self.lines[row]}, column {quoted(self.header)}"

    def refuse(self, row: int, cause: str) -> NoReturn:
        raise FtreeError(f"{self.place(row)}: {quoted(self.texts[row].as_py())} {cause}")

    def refuse_any(self, is_bad: Bools, cause: str) -> None:
        """Refuse the first row that `is_bad`, if there is one."""
        if is_bad.any():
            self.refuse(int(is_bad.argmax()), cause)

    @functools.cached_property
    def texts(self) -> Texts:
        """The cells as a CSV file would hold them."""
        if self.is_stored_as_text:
            return self.cells
        if pa.types.is_integer(self.cells.type):
            return pc.coalesce(self.cells.cast(TEXT), text_scalar(""))
        values = to_seconds(self.cells) if self.kind == "date" else to_floats(self.cells)
        known, codes = np.unique(values, return_inverse=True)
        known = known[~np.isnan(known)]
        labels = (
            date_texts(known) if self.kind == "date" else [repr(x).removesuffix(".0") for x in known.tolist()]
        )
        return take(to_texts([*labels, ""]), codes)

    @functools.cached_property
    def levels(self) -> Levels:
        return to_levels(self.texts)

    @functools.cached_property
    def kind(self) -> Kind:
        """What most cells are. Numbers with a stray word are still numbers, so `numbers` refuses it."""
        if not self.is_stored_as_text:
            if kind := _stored_kind(self.cells.type):
                return kind
            raise FtreeError(f"{self.title} holds {self.cells.type}. Save it as numbers, dates or text.")
        probe = self.cells[:PROBE_CELLS]
        if (looks_numeric(probe) | is_missing(probe)).all():
            values, unreadable = self.parsed
            if not unreadable.any() and not np.isnan(values).all():
                return "number"
        texts, _ = self.levels
        present = ~is_missing(texts)
        if self._is_majority(looks_numeric(texts), present) or self._holds_numbers_with_units(present):
            return "number"
        is_date = looks_like_date(texts) if self.formatted_dates is None else ~np.isnan(self.formatted_dates)
        return "date" if self._is_majority(is_date, present) else "text"

    @functools.cached_property
    def formatted_dates(self) -> Floats | None:
        """Each level in seconds by the dialect's date format, or None if that is not for this column.

        The format must fit some level, or every level of a column of plain numbers.
        """
        format = self.origin.dialect.date_format
        # Times of day alone are not dates, and Parquet's own dates need no format.
        if not format or format == NO_DATE_FORMAT or not re.search("%[YyGcx]", format):
            return None
        if _stored_kind(self.cells.type) == "date":
            return None
        texts, _ = self.levels
        seconds, present = parse_formatted(texts, format), ~is_missing(texts)
        fits = ~np.isnan(seconds[present])
        return seconds if fits.any() and (fits.all() or not looks_numeric(texts)[present].all()) else None

    def numbers(self, fix: str = f"{WRITE_NUMBERS}.") -> Floats:
        """The values, NaN where missing. Any other cell is refused, with `fix` as the advice."""
        values, unreadable = self.parsed
        if unreadable.any():
            row = int(unreadable.argmax())
            if is_ambiguous(self.texts[row : row + 1], self.origin.notation)[0]:
                self.refuse(
                    row, f"could have decimals or thousands. Name the decimal mark with {setting('decimal')}."
                )
            if looks_numeric(self.texts[row : row + 1])[0]:
                fix = f"Write all numbers alike, or name the decimal mark with {setting('decimal')}."
            self.refuse(row, f"is not a number. {fix}")
        self.refuse_any(np.isinf(values), "is infinite. Write a number, or leave the cell empty.")
        return values

    def dates(self, fix: str = f"{WRITE_DATES}.") -> Floats:
        """Seconds since 1970, NaN where missing."""
        if not self.is_stored_as_text and self.kind == "date":
            return to_seconds(self.cells)
        texts, codes = self.levels
        try:
            seconds = parse_dates(texts) if self.formatted_dates is None else self.formatted_dates
        except AmbiguousDate as error:
            self.refuse(int((codes == error.position).argmax()), f"{error}. {fix}")
        if (unreadable := np.isnan(seconds) & ~is_missing(texts)).any():
            format = (
                "" if self.formatted_dates is None else f" in the format {self.origin.dialect.date_format}"
            )
            self.refuse_any(unreadable[codes], f"is not a date{format}. {fix}")
        return seconds[codes]

    @property
    def with_decimal_points(self) -> pa.Array:
        """The cells, with decimal commas rewritten as points if they are all numbers."""
        has_commas = self.origin.notation.decimal_comma and self.is_stored_as_text and self.is_all_numbers
        return swap_marks(self.cells) if has_commas else self.cells

    @functools.cached_property
    def parsed(self) -> ParsedNumbers:
        """The cells as numbers. Unlike `numbers`, this refuses no cell."""
        if not self.is_stored_as_text and self.kind == "number":
            return ParsedNumbers(to_floats(self.cells), np.zeros(len(self), bool))
        return parse_numbers(self.texts, self.origin.notation)

    @property
    def is_all_numbers(self) -> bool:
        """Whether every cell is a number or missing."""
        return not self.parsed.unreadable.any()

    def _is_majority(self, among_levels: Bools, present: Bools) -> bool:
        """Whether these levels fill half of the cells that are present, or are most of the levels."""
        counts = np.bincount(self.levels.codes, minlength=len(present))
        fills_half = 2 * counts[among_levels].sum() >= counts[present].sum() > 0
        return bool(fills_half or 2 * among_levels.sum() > present.sum())

    def _holds_numbers_with_units(self, present: Bools) -> bool:
        """Whether these are numbers with a unit typed in, which must not pass for categories."""
        texts, _ = self.levels
        amounts = take(texts, np.flatnonzero(matches(texts, FIGURE + UNIT) & ~looks_like_date(texts)))
        if not len(amounts) or len(amounts) < WITH_UNIT_SHARE * present.sum():
            return False
        units = pc.extract_regex(amounts, f"^{FIGURE}{UNIT}$").field("unit").unique()
        has_decimals_or_signs = matches(amounts, r".*(\d[.,]\d|[%\p{Sc}]).*").any()
        return len(units) <= MOST_UNITS and bool(has_decimals_or_signs or len(amounts) >= FEWEST_MEASUREMENTS)


def _stored_kind(stored: pa.DataType) -> Kind | None:
    if pa.types.is_integer(stored) or pa.types.is_floating(stored):
        return "number"
    return "date" if pa.types.is_timestamp(stored) or pa.types.is_date(stored) else None
