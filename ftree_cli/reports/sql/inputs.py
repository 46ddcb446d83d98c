"""Reads the columns of the table "data" as `predict` reads a file's, and tests conditions on them."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from ftree_cli.conditions import Condition, value_text
from ftree_cli.data import SECONDS_PER_DAY, Predictor
from ftree_cli.datasets.predictors import BOOLEANS, OTHER_BOOLEANS
from ftree_cli.names import loosely
from ftree_cli.reports.sql.syntax import case, listing, literal, name
from ftree_cli.tables.numbers import MISSING_NUMBER

TABLE = '"data"'
DAYS_BEFORE_1970 = 719_469  # counted from the end of February of the year 0
# DuckDB reads a CSV column of these as booleans.
SNIFFED_BOOLEANS = {"no": "false", "f": "false", "yes": "true", "t": "true"}
WORD_GAPS = "_.\t\N{NO-BREAK SPACE}"  # besides the space
DECIMAL = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")


def cell(header: str) -> str:
    """Qualified by the table, because SQLite reads an unknown bare name in double quotes as a string."""
    return f"{TABLE}.{name(header)}"


def value_of(column: Predictor) -> str:
    """A number, a date in seconds since 1970, or a level as the model spells it. NULL for all else."""
    text = f"TRIM(CAST({cell(column.name)} AS TEXT))"
    if column.kind == "number":
        number = f"CAST({cell(column.name)} AS DOUBLE PRECISION)"
        return case([(f"{text} NOT IN {listing(['', *MISSING_NUMBER])}", number)])
    return _seconds(text) if column.kind == "date" else _level(text, column.levels)


def bound(value: float, column: Predictor) -> str:
    return literal(value) + (f" /* {value_text(value, column)} */" if column.kind == "date" else "")


def test_of(conditions: Iterable[Condition], columns: Sequence[Predictor]) -> str:
    return " AND ".join(_test(each, columns[each.predictor]) for each in conditions) or "1 = 1"


def _test(condition: Condition, column: Predictor) -> str:
    value = name(column.name)
    if column.levels:
        passing = np.flatnonzero(condition.holds(np.arange(len(column.levels), dtype=np.float64)))
        test = f"{value} IN {listing(column.levels[level] for level in passing)}" if len(passing) else ""
    elif condition.low < condition.high:
        limits = {">=": condition.low, "<": condition.high}
        tests = [
            f"{value} {sign} {bound(each, column)}" for sign, each in limits.items() if math.isfinite(each)
        ]
        test = " AND ".join(tests) or f"{value} IS NOT NULL"
    else:
        test = ""
    if not test:
        return f"{value} IS NULL" if condition.missing else "1 = 0"
    return f"({test} OR {value} IS NULL)" if condition.missing else test


def _level(text: str, levels: Sequence[str]) -> str:
    """Match as `encode_levels` does: exactly, and then loosely unless two levels would read alike."""
    spellings = _spellings(levels)
    exact = [(literal(each), literal(level)) for each, level in spellings.items()]
    loose = {loosely(level): level for level in levels}
    if len(loose) < len(levels):
        return case(exact, subject=text)
    if tuple(levels) == BOOLEANS:
        loose |= {word: BOOLEANS[truth] for word, truth in OTHER_BOOLEANS.items()}
    # These texts would match loosely here and not in `predict`, where 2.0 is 2 and never the level 2_0.
    barred = [marker for marker in ("", *MISSING_NUMBER) if loosely(marker) in loose]
    barred += [key.replace(" ", ".") for key in loose if re.fullmatch("-?[0-9]+ 0", key)]
    exact += [(literal(each), "NULL") for each in barred if each not in spellings]
    branches = [(literal(key), literal(level)) for key, level in loose.items()]
    for level in levels:  # the database folds fewer characters than `loosely`, so it folds these levels too
        if not (level.isascii() and level.isprintable()):
            branches.append((_folded(literal(level)), literal(level)))
    return case(exact, case(branches, subject=_folded(text)), subject=text)


def _folded(text: str) -> str:
    """`names.loosely` in SQL: lower case, with one space for each run of gap characters.

    Without regular expressions, a run is shortened by writing each space as a pair of marks and deleting the
    pairs between them: `a  b` becomes `a_._.b`, then `a_.b`, then `a b`. The text has no other marks by then.
    """
    for old, new in (*((gap, " ") for gap in WORD_GAPS), (" ", "_."), ("._", ""), ("_.", " ")):
        text = f"REPLACE({text}, {literal(old)}, {literal(new)})"
    return f"RTRIM(LOWER({text}))"


def _spellings(levels: Sequence[str]) -> dict[str, str]:
    """The level that each text stands for, a level's own text first."""
    spellings = {level: level for level in levels}
    for whole in (level for level in levels if level.removeprefix("-").isdigit()):
        spellings.setdefault(f"{whole}.0", whole)
    if sorted(levels) == list(BOOLEANS):
        truths = OTHER_BOOLEANS | {"0.0": 0, "1.0": 1}
        return spellings | {word: BOOLEANS[truth] for word, truth in truths.items()}
    retyped = [(text, level) for level in levels for text in _retyped(level)]
    counts = Counter(text for text, _ in retyped)
    return spellings | {text: level for text, level in retyped if counts[text] == 1 and text not in spellings}


def _retyped(level: str) -> list[str]:
    """A level's text after loading, if the rows at hand made its column look like booleans or numbers."""
    if DECIMAL.fullmatch(level):
        text = repr(float(level))
        return list(dict.fromkeys([text, text.removesuffix(".0")]))
    return [SNIFFED_BOOLEANS[level.casefold()]] if level.casefold() in SNIFFED_BOOLEANS else []


def _seconds(text: str) -> str:
    """From YYYY-MM-DD and any time of day, by arithmetic, since no date function is common to all.

    Years start in March here, so that a leap day comes last.
    """
    year, month, day, hour, minute, second = (
        f"CAST(SUBSTR({text} || ' 00:00:00', {start}, {length}) AS DOUBLE PRECISION)"
        for start, length in ((1, 4), (6, 2), (9, 2), (12, 2), (15, 2), (18, 2))
    )
    years = f"FLOOR({year} + ({month} - 3) / 12)"
    days = (
        f"FLOOR({years} * 365.25) - FLOOR({years} / 100) + FLOOR({years} / 400)\n"
        f"  + FLOOR((153 * (CAST({month} + 9 AS INTEGER) % 12) + 2) / 5.0) + {day} - {DAYS_BEFORE_1970}"
    )
    seconds = f"{SECONDS_PER_DAY} * ({days})\n  + 3600 * {hour} + 60 * {minute} + {second}"
    return case([(f"{text} LIKE '____-__-__%'", seconds)])
