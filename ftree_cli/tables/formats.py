"""Which format an output table gets."""

from pathlib import PurePath

from ftree_cli.errors import UsageError, setting

FORMATS = ("table", "csv", "tsv", "parquet", "json")
EXTENSIONS = {".csv": "csv", ".tsv": "tsv", ".parquet": "parquet", ".pq": "parquet", ".json": "json"}
# CSV under one of these names would be a file that its own program cannot open.
FOREIGN_EXTENSIONS = (".xlsx", ".xls", ".ods", ".feather", ".arrow", ".jsonl", ".zip", ".bz2", ".xz", ".zst")


def is_gzip_name(path: str) -> bool:
    return path.lower().endswith(".gz")


def plain_name(path: str) -> PurePath:
    """The path without `.gz`."""
    return PurePath(path[: -len(".gz")] if is_gzip_name(path) else path)


def check_format(format: str | None, *others: str) -> None:
    """Refuse an unknown format. `others` are those that one command adds."""
    if format is not None and format.lower() not in FORMATS + others:
        raise UsageError(f"{setting('format')} {format}: choose one of {', '.join(FORMATS + others)}.")


def check_extension(path: str) -> None:
    extension = plain_name(path).suffix.lower()
    if extension in FOREIGN_EXTENSIONS:
        raise UsageError(
            f"{path}: ftree does not write {extension} files. "
            "Tables are .csv, .tsv, .parquet or .json, models are .json, and .gz compresses them."
        )


def choose_format(path: str, format: str | None, on_terminal: bool) -> str:
    check_format(format)
    chosen = format or EXTENSIONS.get(plain_name(path).suffix.lower(), "table" if on_terminal else "csv")
    if chosen.lower() == "parquet" and on_terminal:
        raise UsageError(f"Parquet cannot be shown on a terminal. Add {setting('output')} FILE.parquet.")
    return chosen.lower()
