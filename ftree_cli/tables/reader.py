"""The one reader of tables. A file's content decides its format, never its name."""

import io
import os
import re
from functools import partial

from ftree_cli.errors import FtreeError
from ftree_cli.tables.dialect import Dialect, Dialects
from ftree_cli.tables.sources import open_input, read_rest, source_name, split_part
from ftree_cli.tables.table import Table
from ftree_cli.tables.text_table import read_text_table

PARQUET_SIGNATURE = b"PAR1\x15"
ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
READABLE = "Tables are read from CSV, TSV, Parquet or a workbook."
OTHER_FORMATS = {
    rb'\s*\{\s*"format"': "is a model, but a table belongs here. Check the order of the arguments.",
    rb'\s*(\[\s*)?\{\s*"': f"is JSON. {READABLE}",
    rb"(?i)\s*<(!doctype|html|\?xml)": f"is a web page or XML. {READABLE}",
    rb"ARROW1|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": f"is in another format. {READABLE}",
}


def read_table(path: str | Table, jobs: int = 1, dialects: Dialects | None = None) -> Table:
    """Read a file, a folder or `-`. A `Table` is returned as it is, since a pipe can be read only once."""
    if isinstance(path, Table):
        return path
    dialect = (dialects or {}).get(path, Dialect())
    if os.path.isdir(path):
        from ftree_cli.tables.parquet_table import read_parquet_folder

        return read_parquet_folder(path, dialect)
    file, part = split_part(path)
    with open_input(file) as stream:
        return _read_stream(stream, source_name(path), part, dialect, jobs)


def _read_stream(
    stream: io.BufferedReader, name: str, part: str | None, dialect: Dialect, jobs: int, in_zip: bool = False
) -> Table:
    """`part` names a sheet of a workbook, or a file of an archive."""
    start = stream.peek()
    if start.startswith(ZIP_SIGNATURES):
        from ftree_cli.tables.archives import read_zip_table

        read_member = partial(_read_stream, name=name, part=None, dialect=dialect, jobs=jobs, in_zip=True)
        content = read_rest(stream, name)
        return read_zip_table(content, name, part, dialect, jobs, None if in_zip else read_member)
    if start.startswith(XLS_SIGNATURE):
        from ftree_cli.tables.workbook import read_workbook_table

        return read_workbook_table(read_rest(stream, name), name, part, dialect, jobs)
    if part is not None:
        raise FtreeError(f"{name}: only workbooks and zip files have parts to name after #.")
    if start.startswith(PARQUET_SIGNATURE):
        from ftree_cli.tables.parquet_table import read_parquet_table

        return read_parquet_table(read_rest(stream, name), name, dialect)
    for signature, complaint in OTHER_FORMATS.items():
        if re.match(signature, start):
            raise FtreeError(f"{name} {complaint}")
    return read_text_table(stream, name, dialect, jobs)
