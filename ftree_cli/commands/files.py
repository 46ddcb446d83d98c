"""The options that say how files are written. Every command that reads a table takes them."""

import codecs
import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from ftree_cli.commands.option_names import option_name
from ftree_cli.errors import UsageError
from ftree_cli.tables.dialect import NO_DATE_FORMAT, Dialect, Dialects

FILES = "How files are written (FILE=VALUE applies to one file)"
NAMED_DELIMITERS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _option(metavar: str, help: str) -> Any:
    return Option(metavar=metavar, help=help, rich_help_panel=FILES, show_default=False)


@dataclass(frozen=True)
class Files:
    orient: Annotated[list[str] | None, _option("rows|columns", "Where the curves lie.")] = None
    no_header: Annotated[
        bool,
        Option("--no-header", help="The first row is data: column1, column2, ...", rich_help_panel=FILES),
    ] = False
    header: Annotated[
        bool,
        Option(
            "--header", help="The first row is the header, and all the rest is data.", rich_help_panel=FILES
        ),
    ] = False
    skip: Annotated[list[str] | None, _option("N", "Pass over this many lines above the table.")] = None
    sheet: Annotated[list[str] | None, _option("NAME", "The sheet of a workbook. Or write FILE#NAME.")] = None
    delimiter: Annotated[list[str] | None, _option("C", "Between cells: a character, tab or space.")] = None
    decimal: Annotated[list[str] | None, _option("C", "The decimal mark: . or ,")] = None
    encoding: Annotated[list[str] | None, _option("NAME", "Such as cp1252 or utf-16, if not UTF-8.")] = None
    date_format: Annotated[
        list[str] | None, _option("FORMAT", "As for strptime, such as %d/%m/%y. none keeps 202211 a number.")
    ] = None
    wild: Annotated[
        list[str] | None, _option("keep|missing", "For cells that are hundreds of times all the others.")
    ] = None

    def __post_init__(self) -> None:
        if self.header and self.no_header:
            raise UsageError("Choose one of --header and --no-header.")

    def dialects(self, inputs: Iterable[str | None]) -> Dialects:
        """The dialect of each of the command's tables. A value for one file overrides a value for all."""
        paths = list(dict.fromkeys(path for path in inputs if path))
        header = True if self.header else False if self.no_header else None
        for_all: dict[str, Any] = {} if header is None else {"header": header}
        own: dict[str, dict[str, Any]] = {path: {} for path in paths}
        for field, (parse, expected) in PARSERS.items():
            for text in getattr(self, field) or ():
                named, word = _named_files(text, paths)
                if (value := parse(word)) is None:
                    hint = " Before =, name a table as it is given to the command." * ("=" in word[1:])
                    raise UsageError(f"{option_name(field)} {text}: give {expected}.{hint}")
                for settings in [own[path] for path in named] or [for_all]:
                    if settings.setdefault(field, value) != value:
                        raise UsageError(
                            f"{option_name(field)} is given twice. Write FILE=VALUE for each file."
                        )
        shared = frozenset(for_all if len(paths) > 1 else ())
        return {path: Dialect(**for_all | own[path], shared=shared.difference(own[path])) for path in paths}


def _named_files(text: str, paths: list[str]) -> tuple[list[str], str]:
    """Split FILE=VALUE. FILE may lack its folder, or the sheet after its #."""
    for mark in re.finditer("=", text):
        name = os.path.normpath(text[: mark.start()])
        for spell in (os.path.normpath, os.path.basename):
            if named := [path for path in paths if name in (spell(path), spell(path.partition("#")[0]))]:
                return named, text[mark.end() :]
    return [], text


def _one_of(*words: str) -> Callable[[str], str | None]:
    return lambda text: text.lower() if text.lower() in words else None


def _delimiter(text: str) -> str | None:
    character = NAMED_DELIMITERS.get(text.lower(), text)
    return character if re.fullmatch(r'(?![\0\n\r"0-9A-Za-z])[\0-\x7f]', character) else None


def _encoding(text: str) -> str | None:
    try:
        "a".encode(text)  # which also refuses codecs that are not for text
    except LookupError, ValueError:
        return None
    return codecs.lookup(text).name


def _date_format(text: str) -> str | None:
    codes = re.findall("%(.?)", text.replace("%%", ""))
    is_sound = codes and len(set(codes)) == len(codes) and set(codes) <= set("aAbBdfGHIjmMpSuUVwWyYzZ")
    has_iso_week = ("G" in codes) == ("V" in codes) and not {"G", "Y"} <= set(codes)
    return text if text == NO_DATE_FORMAT or (is_sound and has_iso_week) else None


PARSERS: dict[str, tuple[Callable[[str], Any], str]] = {
    "orient": (_one_of("rows", "columns"), "rows or columns"),
    "skip": (lambda text: int(text) if re.fullmatch("[0-9]{1,9}", text) else None, "a number of lines"),
    "sheet": (lambda text: text or None, "the name of a sheet"),
    "delimiter": (_delimiter, "one punctuation mark, tab or space"),
    "decimal": (_one_of(".", ","), "a full stop or a comma"),
    "encoding": (_encoding, "the name of an encoding, such as cp1252 or utf-16"),
    "date_format": (_date_format, f"a format of strptime, such as %d/%m/%Y, or {NO_DATE_FORMAT}"),
    "wild": (_one_of("keep", "missing"), "keep or missing"),
}
