"""A program that turns the workbook on standard input into a line of TSV for each row of one sheet."""

import csv
import datetime
import io
import json
import sys
from typing import Any

UNREADABLE, NO_SHEET_CHOSEN, TOO_MANY_CELLS = 3, 4, 5


def export(sheet: str | None, must_exist: bool, decimal: str, memory: int, most_cells: int) -> int:
    """Write one sheet and return the exit status.

    It is `sheet`, or else the only visible sheet in use, unless `sheet` is absent and `must_exist`.
    """
    import python_calamine as calamine

    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
    try:
        book = calamine.load_workbook(io.BytesIO(sys.stdin.buffer.read()))
        names = [name for name in book.sheet_names if sheet and name.casefold() == sheet.casefold()]
        if not names and not (sheet and must_exist):
            usual = (calamine.SheetTypeEnum.WorkSheet, calamine.SheetVisibleEnum.Visible)
            names = [each.name for each in book.sheets_metadata if (each.typ, each.visible) == usual]
        loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        used = (each for each in loaded if each.end)
        chosen = next(used, None)
        if not names or next(used, None):
            print(json.dumps(book.sheet_names))
            return NO_SHEET_CHOSEN
    except calamine.CalamineError as error:
        return TOO_MANY_CELLS if "limit exceeded" in str(error) else UNREADABLE
    if chosen and chosen.end:
        if (chosen.end[0] + 1) * (chosen.end[1] + 1) > most_cells:
            return TOO_MANY_CELLS
        with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as stream:
            rows = chosen.to_python(skip_empty_area=False, preserve_errors=True)
            csv.writer(stream, delimiter="\t").writerows(
                [_text(cell, decimal) for cell in row] for row in rows
            )
    return 0


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    if isinstance(cell, str):
        return " ".join(cell.splitlines())
    if isinstance(cell, datetime.timedelta):
        minutes, seconds = divmod(abs(cell).total_seconds(), 60)
        sign = "-" if cell.days < 0 else ""
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:06.3f}".removesuffix(".000")
    return str(getattr(cell, "value", cell))  # an error, such as #DIV/0!, has its text there


if __name__ == "__main__":
    sys.exit(export(**json.loads(sys.argv[1])))
