"""Names, literals and the few shapes of expression that the queries use."""

import math
from collections.abc import Iterable, Mapping, Sequence

EXACT_DIGITS = 15
TERMS_PER_BRACKET = 40  # a sum nests once per term, and databases limit the depth

Value = str | float


def name(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def literal(value: Value) -> str:
    """DuckDB reads a number without an exponent as a decimal, which is exact only while it is short."""
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if math.isnan(value):
        return "NULL"
    text = repr(float(value) + 0.0).removesuffix(".0")
    return text if "e" in text or len(text) <= EXACT_DIGITS else text + "e0"


def listing(values: Iterable[Value]) -> str:
    return "(" + ", ".join(map(literal, values)) + ")"


def total(terms: Sequence[str]) -> str:
    if len(terms) <= TERMS_PER_BRACKET:
        return "\n+ ".join(terms)
    starts = range(0, len(terms), TERMS_PER_BRACKET)
    return total([f"({total(terms[start : start + TERMS_PER_BRACKET])})" for start in starts])


def case(branches: Sequence[tuple[str, str]], otherwise: str = "NULL", subject: str = "") -> str:
    """The result of the first branch whose test holds, or that equals the `subject`."""
    if not branches:
        return otherwise
    head, whens = f"CASE {subject}".rstrip(), [f"WHEN {test} THEN {result}" for test, result in branches]
    whens += [] if otherwise == "NULL" else [f"ELSE {otherwise}"]
    if len(branches) < 3 and not otherwise.startswith("CASE"):
        return " ".join([head, *whens, "END"])
    return "\n".join([head, *map(_indented, whens), "END"])


def select(columns: Mapping[str, str], source: str) -> str:
    """`columns` has the expression for each name."""
    items = [each if each == name(alias) else f"{each} AS {name(alias)}" for alias, each in columns.items()]
    return "SELECT\n" + ",\n".join(map(_indented, items)) + f"\nFROM {source}"


def subquery(query: str, alias: str) -> str:
    return f"(\n{_indented(query)}\n) AS {name(alias)}"


def constants(alias: str, headers: Sequence[str], rows: Iterable[Iterable[Value]]) -> str:
    """A table of literals. Only WITH names their columns in every database."""
    values, columns = ",\n  ".join(map(listing, rows)), ", ".join(map(name, headers))
    return subquery(
        f"WITH {name(alias)} ({columns}) AS (VALUES\n  {values}\n) SELECT * FROM {name(alias)}", alias
    )


def _indented(text: str) -> str:
    """Line breaks within quotes are the user's, and stay as they are."""
    lines, quote = [], ""
    for line in text.split("\n"):
        lines.append(line if quote else "  " + line)
        for mark in (character for character in line if character in "'\""):
            quote = "" if mark == quote else quote or mark
    return "\n".join(lines)
