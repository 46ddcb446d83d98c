"""The one description of how to read a file."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

NO_DATE_FORMAT = "none"  # keeps 202211 a number, and 0:15 a label


@dataclass(frozen=True)
class Dialect:
    """The user's settings for one file. A field that is None is inferred from the content."""

    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    skip: int | None = None  # the lines above the table
    header: bool | None = None  # True also keeps any rows of units and totals
    decimal: str | None = None
    date_format: str | None = None
    orient: Literal["rows", "columns"] | None = None
    wild: Literal["keep", "missing"] | None = None
    # The fields that were given for all files at once. Each is ignored for a file that it plainly cannot fit.
    shared: frozenset[str] = frozenset()


type Dialects = Mapping[str, Dialect]  # by path
