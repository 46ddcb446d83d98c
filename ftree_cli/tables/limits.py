"""The most that ftree reads. docs/inputs.md lists the same figures."""

from dataclasses import dataclass

from ftree_cli.errors import FtreeError, setting


@dataclass(frozen=True)
class Limit:
    most: int
    what: str
    fix: str

    def check(self, count: int, place: str) -> None:
        if count > self.most:
            raise FtreeError(f"{place} is over the limit of {self.most:,} {self.what}. {self.fix}")


MAX_BYTES = Limit(16_000_000_000, "bytes", "Split it, or use a sample.")
MAX_LINE = Limit(100_000_000, "characters in a row", "Check its line ends and quotation marks.")
MAX_ROWS = Limit(100_000_000, "rows", "Split it, or use a sample.")
MAX_COLUMNS = Limit(1_000_000, "columns", "Save it with one row per observation.")
MAX_CELLS = Limit(1_000_000_000, "cells", "Split it, or use a sample.")
MAX_WORKBOOK = Limit(2_000_000_000, "unpacked bytes in a workbook", "Save the sheet as CSV.")
MAX_SHEET_CELLS = Limit(50_000_000, "cells in a sheet", "Delete any stray cells, or save the sheet as CSV.")
MAX_POINTS = Limit(1_000_000, "points per curve", "Use a coarser step.")
MAX_LEVELS = Limit(10_000, "categories", f"Group them, or leave the column out with {setting('drop')}.")
MAX_CLASSES = Limit(1_000, "classes", f"Group them, or choose another {setting('target')}.")

MAX_SHEET_MEMORY = 4_000_000_000  # bytes
# Costs and distances sum squares, which would overflow.
MAX_MAGNITUDE = 1e150
# Of the largest weight to the smallest. Beyond it, light rows vanish in the rounding of sums.
MAX_WEIGHT_RATIO = 1e12
