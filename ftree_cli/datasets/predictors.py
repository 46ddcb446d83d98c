"""Encode columns as numbers for models: when fitting, and in the same way when predicting."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ftree_cli.data import Floats, Predictor
from ftree_cli.datasets.ids import ID_NAME
from ftree_cli.errors import setting
from ftree_cli.names import loosely, without_point_zero
from ftree_cli.tables.arrays import matches
from ftree_cli.tables.column import WRITE_DATES, WRITE_NUMBERS, Column
from ftree_cli.tables.limits import MAX_LEVELS
from ftree_cli.tables.numbers import MISSING_ANYWHERE, MISSING_NUMBER, is_missing
from ftree_cli.threads import blocks
from ftree_cli.wording import counted, listed

log = logging.getLogger(__name__)

STACKED_ROWS = 4096  # at a time, so that they stay in the cache
BOOLEANS = ("false", "true")
OTHER_BOOLEANS = {"0": 0, "1": 1, "f": 0, "t": 1, "no": 0, "yes": 1}
NEARLY_DISTINCT_SHARE = 0.6
FEWEST_NEARLY_DISTINCT = 10
AS_CATEGORIES = f"or read the column with {setting('categorical')}"


class EncodedColumn(NamedTuple):
    predictor: Predictor
    values: Floats


class LevelCodes(NamedTuple):
    codes: Floats  # each row's index among the levels, NaN if missing or unknown
    unknown: list[str]  # the texts that are neither a level nor a marker of a missing value


def learn_column(
    column: Column, categorical: bool, order: Sequence[str] | None, na_is_missing: Callable[[], bool]
) -> EncodedColumn:
    """Decide what a column holds, and encode it."""
    name = column.header
    if order is not None:
        predictor = Predictor(name, "ordered", tuple(order))
        values, unknown = encode_levels(column, order)
        if unknown:
            row = column.texts.to_pylist().index(unknown[0])
            column.refuse(
                row,
                f"is not among the levels of {setting('ordered')}, {listed(order, 12)}. Add it in its place.",
            )
        return EncodedColumn(predictor, values)
    if categorical or column.kind == "text":
        levels = find_levels(column, na_is_missing)
        MAX_LEVELS.check(len(levels), column.title)
        report_lookalikes(column, levels)
        return EncodedColumn(Predictor(name, "category", levels), encode_levels(column, levels).codes)
    if column.kind == "date":
        return EncodedColumn(Predictor(name, "date"), column.dates(f"{WRITE_DATES}, {AS_CATEGORIES}."))
    return EncodedColumn(Predictor(name), column.numbers(f"{WRITE_NUMBERS}, {AS_CATEGORIES}."))


def encode_column(column: Column, predictor: Predictor) -> EncodedColumn:
    """Encode a column as the model's predictor was. A category stored without levels gets the column's."""
    if predictor.kind == "number":
        return EncodedColumn(predictor, column.numbers())
    if predictor.kind == "date":
        return EncodedColumn(predictor, column.dates())
    if not predictor.levels:
        levels = find_levels(column, lambda: True)
        return EncodedColumn(replace(predictor, levels=levels), encode_levels(column, levels).codes)
    values, unknown = encode_levels(column, predictor.levels)
    if unknown:
        log.warning("%s: the model has not seen %s, and treats it as missing.", column.title, listed(unknown))
    return EncodedColumn(predictor, values)


def encode_levels(column: Column, levels: Sequence[str]) -> LevelCodes:
    """Match the cells to the levels: exactly, or else by loose spelling."""
    exact = {level: index for index, level in enumerate(levels)}
    loose = {loosely(level): index for index, level in enumerate(levels)}
    if set(levels) == set(BOOLEANS):  # in either order
        loose |= {word: exact[BOOLEANS[truth]] for word, truth in OTHER_BOOLEANS.items()}
    elif len(loose) < len(levels):  # two levels differ only in spelling, so only exact matches are safe
        loose = {}
    texts, codes = column.levels
    indices, unknown = [], []
    for text in texts.to_pylist():
        index = exact.get(text, exact.get(without_point_zero(text)))
        if index is None and text and text not in MISSING_NUMBER:
            index = loose.get(loosely(text))
            unknown += [text] if index is None else []
        indices.append(np.nan if index is None else index)
    return LevelCodes(np.array(indices, np.float64)[codes], unknown)


def stack_columns(columns: Sequence[EncodedColumn], row_count: int) -> tuple[tuple[Predictor, ...], Floats]:
    """The columns' predictors, and their values as one matrix."""
    matrix = np.empty((row_count, len(columns)))
    for band in blocks(row_count, STACKED_ROWS):
        for index, column in enumerate(columns):
            matrix[band, index] = column.values[band]
    return tuple(column.predictor for column in columns), matrix


def reason_to_leave_out(column: Column) -> str | None:
    """The reason, for a message, if this column identifies rows and does not describe them."""
    if column.kind == "number" and column.is_all_numbers:
        if not ID_NAME.fullmatch(column.header):
            return None
        is_unique = len(column.levels.texts) == len(column) >= FEWEST_NEARLY_DISTINCT
        return f"it numbers the rows. Rename it, or list it in {setting('keep')}" if is_unique else None
    if column.kind == "date":
        return None
    texts, codes = column.levels
    present = ~is_missing(texts)
    # Codes such as ticket numbers are often all digits, but measurements do not hold many different words.
    words = present & matches(texts, "[A-Za-z].*")
    if column.kind == "number" and words.sum() < max(FEWEST_NEARLY_DISTINCT, present.sum() / 10):
        return None
    if present.sum() >= max(FEWEST_NEARLY_DISTINCT, NEARLY_DISTINCT_SHARE * present[codes].sum()):
        share = f"{counted(int(present.sum()), 'value')} in {present[codes].sum():,} cells"
        return f"its text is nearly all distinct ({share}). Keep it with {setting('categorical')}"
    return None


def writes_na_for_missing(column: Column) -> bool:
    """Whether NA stands among numbers, as in the files that R saves."""
    return column.is_stored_as_text and column.kind != "text" and bool(matches(column.cells, "NA").any())


def find_levels(column: Column, na_is_missing: Callable[[], bool]) -> tuple[str, ...]:
    """The column's sorted categories. `na_is_missing` is called only if `NA` stands among other text."""
    texts = set(column.levels.texts.to_pylist()) - {"", *MISSING_ANYWHERE}
    known = texts - set(MISSING_NUMBER)
    if not known:
        return tuple(sorted(texts)) if len(texts) > 1 else ()
    if {text.casefold() for text in known} <= set(BOOLEANS):
        return BOOLEANS
    try:
        return tuple(
            sorted({without_point_zero(text) for text in known}, key=lambda text: (float(text), text))
        )
    except ValueError:
        pass
    # Beside codes such as EU and APAC, NA is one more code.
    are_codes = all(text.isupper() and 2 <= len(text) <= 5 for text in known) and "YES" not in known
    if "NA" in texts and not are_codes and na_is_missing():
        texts.remove("NA")
    return tuple(sorted(set(map(without_point_zero, texts))))


def report_lookalikes(column: Column, levels: Sequence[str]) -> None:
    """Warn of levels that differ only in spelling. They stay apart, as the genotypes AA and Aa must."""
    first_spelling: dict[str, str] = {}
    for level in levels:
        if (other := first_spelling.setdefault(loosely(level), level)) != level:
            pair = listed([other, level])
            log.warning(
                "%s: %s are separate categories. Spell them alike if they are one.", column.title, pair
            )
            return
