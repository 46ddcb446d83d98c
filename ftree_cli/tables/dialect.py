"""The one description of how to read a file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

NO_DATE_FORMAT = "none"  # keeps 202211 a number, and 0:15 a label


@dataclass(frozen=True)
class Dialect:
    """What the user says about a file. A field left at None is settled by the content, or asked for."""

    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    skip: int | None = None  # the lines above the table
    header: bool | None = None  # True also takes every line below the header for a row
    decimal: str | None = None
    date_format: str | None = None
    orient: Literal["rows", "columns"] | None = None
    wild: Literal["keep", "missing"] | None = None
    # The fields that were given for several files at once. They give way in a file that rules them out.
    shared: frozenset[str] = frozenset()


Dialects: TypeAlias = Mapping[str, Dialect]  # by path
