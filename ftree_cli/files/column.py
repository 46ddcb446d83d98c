"""One column of a table, and what its cells mean: numbers, dates or text."""

import functools
from dataclasses import dataclass, replace
from typing import Literal, NoReturn, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ftree_cli.data import Bools, Floats, Ints, date_texts
from ftree_cli.errors import FtreeError
from ftree_cli.files.arrays import TEXT, Texts, distinct, matches, take, text_scalar, to_floats, to_texts
from ftree_cli.files.dates import AmbiguousDate, looks_like_date, parse_dates, to_seconds
from ftree_cli.files.numbers import Notation, is_doubtful, is_missing, looks_numeric, parse_numbers
from ftree_cli.files.wording import quoted

Kind = Literal["number", "date", "text"]

PROBE_CELLS = 100
# 12%, $1,200, (35.5), <0.1, 1.5 m, 20 m3/d
AMOUNT = r"([(<>~\p{Sc}+-]|[A-Z]{3} )* ?\pN[\pN.,' ]*\)?\pZ?([\pL%°\p{Sc}][\pL\pN%°/.]{0,9})?"
# So many different amounts are measurements. Fewer may be categories, as `36 months` and `60 months` are.
FEWEST_MEASUREMENTS = 10


@dataclass(frozen=True)
class Origin:
    """The file that a column comes from. Rows are found by their `lines` in text, and by number in Parquet."""

    name: str
    notation: Notation
    row_word: Literal["line", "row", "cell"]


@dataclass(frozen=True)
class Column:
    origin: Origin
    header: str
    cells: pa.Array  # text without nulls, or Parquet's own types
    lines: Ints

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def title(self) -> str:
        return f"{self.origin.name}, column {quoted(self.header)}"

    @property
    def is_written(self) -> bool:
        return self.cells.type == TEXT

    @property
    def is_interpretable(self) -> bool:
        return self.is_written or _stored_kind(self.cells.type) is not None

    def take(self, rows: Ints) -> Self:
        if np.array_equal(rows, np.arange(len(self))):
            return self
        return replace(self, cells=take(self.cells, rows), lines=self.lines[rows])

    def place(self, row: int) -> str:
        return f"{self.origin.name}, {self.origin.row_word} {self.lines[row]}, column {quoted(self.header)}"

    def refuse(self, row: int, cause: str) -> NoReturn:
        raise FtreeError(f"{self.place(row)}: {quoted(self.texts[row].as_py())} {cause}")

    @functools.cached_property
    def texts(self) -> Texts:
        """The cells as a CSV file would hold them."""
        if self.is_written:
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
    def levels(self) -> tuple[Texts, Ints]:
        """The different texts, and which one each row holds."""
        return distinct(self.texts)

    @functools.cached_property
    def kind(self) -> Kind:
        """What most cells are. A stray word does not make text of numbers: `numbers` will refuse it."""
        if not self.is_written:
            if kind := _stored_kind(self.cells.type):
                return kind
            raise FtreeError(f"{self.title} holds {self.cells.type}. Save it as numbers, dates or text.")
        probe = self.cells[:PROBE_CELLS]
        if (looks_numeric(probe) | is_missing(probe)).all():
            values, unreadable = self._parsed
            if not unreadable.any() and not np.isnan(values).all():
                return "number"
        texts, _ = self.levels
        present = ~is_missing(texts)
        if self._prevails(looks_numeric(texts), present) or self._holds_amounts(present):
            return "number"
        return "date" if self._prevails(looks_like_date(texts), present) else "text"

    def numbers(self, fix: str = "") -> Floats:
        """NaN where missing. `fix` is a further way out, offered when a cell is no number."""
        values, unreadable = self._parsed
        if unreadable.any():
            row = int(unreadable.argmax())
            if is_doubtful(self.texts[row : row + 1], self.origin.notation)[0]:
                self.refuse(row, "could have decimals or thousands. Save numbers plainly, as 1234 or 1.234.")
            self.refuse(row, f"is not a number. Write a plain number, or leave the cell empty{fix}.")
        if np.isinf(values).any():
            self.refuse(
                int(np.isinf(values).argmax()), "is infinite. Write a number, or leave the cell empty."
            )
        return values

    def dates(self, fix: str = "") -> Floats:
        """Seconds since 1970, NaN where missing."""
        if not self.is_written and self.kind == "date":
            return to_seconds(self.cells)
        texts, codes = self.levels
        try:
            seconds = parse_dates(texts)
        except AmbiguousDate as doubt:
            self.refuse(int((codes == doubt.position).argmax()), f"{doubt}. Write dates as YYYY-MM-DD{fix}.")
        if (unreadable := np.isnan(seconds) & ~is_missing(texts)).any():
            self.refuse(int(unreadable[codes].argmax()), f"is not a date. Write dates as YYYY-MM-DD{fix}.")
        return seconds[codes]

    @property
    def non_numbers(self) -> Bools:
        return self._parsed[1]

    @functools.cached_property
    def _parsed(self) -> tuple[Floats, Bools]:
        if not self.is_written and self.kind == "number":
            return to_floats(self.cells), np.zeros(len(self), bool)
        notation = self.origin.notation
        if notation.doubtful == "," and matches(self.texts, r"-?[1-9]\d{0,2}").any():
            # Three decimals would have been written on these too, so in this column the comma marks thousands.
            notation = Notation()
        return parse_numbers(self.texts, notation)

    def _prevails(self, among_levels: Bools, present: Bools) -> bool:
        """Whether these levels fill half of the cells that are present, or are most of the levels."""
        counts = np.bincount(self.levels[1], minlength=len(present))
        fills_half = 2 * counts[among_levels].sum() >= counts[present].sum() > 0
        return bool(fills_half or 2 * among_levels.sum() > present.sum())

    def _holds_amounts(self, present: Bools) -> bool:
        """Whether these are numbers with a unit typed in, which must not pass for categories."""
        texts, _ = self.levels
        is_amount = matches(texts, AMOUNT)
        if not self._prevails(is_amount, present):
            return False
        amounts = take(texts, np.flatnonzero(is_amount))
        unit_count = len(pc.extract_regex(amounts, r"^.*?\pN[\pN.,' )]*(?P<unit>.*)$").field(0).unique())
        is_measured = (
            len(amounts) >= FEWEST_MEASUREMENTS or matches(amounts, r".*(\d[.,]\d|[%\p{Sc}]).*").any()
        )
        return bool(is_measured and unit_count <= 3)


def _stored_kind(stored: pa.DataType) -> Kind | None:
    if pa.types.is_integer(stored) or pa.types.is_floating(stored):
        return "number"
    return "date" if pa.types.is_timestamp(stored) or pa.types.is_date(stored) else None
