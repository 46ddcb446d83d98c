"""The one reader of tables. It goes by a file's content, never by its name."""

import io
import os
import re
import zipfile
from dataclasses import replace
from typing import cast

from ftree_cli.errors import FtreeError
from ftree_cli.memory import require_memory
from ftree_cli.tables.dialect import Dialect, Dialects
from ftree_cli.tables.limits import MAX_BYTES, MAX_WORKBOOK
from ftree_cli.tables.sources import open_input, read_rest, source_name, split_part, unpacking
from ftree_cli.tables.table import Table
from ftree_cli.tables.text_table import read_text_table
from ftree_cli.tables.workbook import read_workbook_table
from ftree_cli.wording import counted, listed, quoted

PARQUET_SIGNATURE = b"PAR1\x15"
ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
WORKBOOK_MEMBERS = {"[Content_Types].xml", "META-INF/manifest.xml"}  # of Excel's and of OpenDocument's
FORMATS = "Tables are read from CSV, TSV, Parquet or a workbook."
OTHER_FORMATS = {
    rb'\s*\{\s*"format"': "is a model, but a table belongs here. Check the order of the arguments.",
    rb'\s*(\[\s*)?\{\s*"': f"is JSON. {FORMATS}",
    rb"(?i)\s*<(!doctype|html|\?xml)": f"is a web page or XML. {FORMATS}",
    rb"ARROW1|BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd": f"is in another format. {FORMATS}",
}


def read_table(path: str | Table, jobs: int = 1, dialects: Dialects | None = None) -> Table:
    """A pipe can be read only once, so a command that needs a table twice passes on what it has read."""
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
    stream: io.BufferedReader, name: str, part: str | None, dialect: Dialect, jobs: int, unpacks: bool = True
) -> Table:
    """`part` names a sheet of a workbook, or a file of an archive."""
    start = stream.peek()
    if start.startswith((*ZIP_SIGNATURES, XLS_SIGNATURE)):
        content = read_rest(stream, name)
        if start.startswith(XLS_SIGNATURE):
            return _read_workbook(content, len(content), name, part, dialect, jobs)
        with unpacking(name), zipfile.ZipFile(io.BytesIO(content)) as archive:
            if WORKBOOK_MEMBERS.intersection(archive.namelist()):
                size = sum(member.file_size for member in archive.infolist())
                return _read_workbook(content, size, name, part, dialect, jobs)
            if not unpacks:
                raise FtreeError(f"{name} holds another archive. Unpack it first.")
            with archive.open(_chosen_member(archive, name, part)) as member:
                unpacked: io.BufferedReader = io.BufferedReader(cast(io.RawIOBase, member))
                return _read_stream(unpacked, name, None, dialect, jobs, unpacks=False)
    if part is not None:
        raise FtreeError(f"{name}: only workbooks and zip files have parts to name after #.")
    if start.startswith(PARQUET_SIGNATURE):
        from ftree_cli.tables.parquet_table import read_parquet_table

        return read_parquet_table(read_rest(stream, name), name, dialect)
    for signature, complaint in OTHER_FORMATS.items():
        if re.match(signature, start):
            raise FtreeError(f"{name} {complaint}")
    return read_text_table(stream, name, dialect, jobs)


def _read_workbook(
    content: bytes, size: int, name: str, sheet: str | None, dialect: Dialect, jobs: int
) -> Table:
    MAX_WORKBOOK.check(size, name)
    if sheet is not None:
        dialect = replace(dialect, sheet=sheet, shared=dialect.shared - {"sheet"})
    return read_workbook_table(content, name, dialect, jobs)


def _chosen_member(archive: zipfile.ZipFile, name: str, part: str | None) -> zipfile.ZipInfo:
    """The file that `part` names, or the only one. What macOS adds to an archive does not count."""
    files = [each for each in archive.infolist() if not re.search(r"/$|(^|/)\.[^./]", each.filename)]
    chosen = [each for each in files if part in (None, each.filename, os.path.basename(each.filename))]
    if not files:
        raise FtreeError(f"{name} is empty. Check the step that writes it.")
    if len(chosen) != 1:
        names = [each.filename for each in files]
        example = quoted(f"{name.removesuffix(f'#{part}')}#{names[0]}")
        raise FtreeError(
            f"{name} holds {counted(len(files), 'file')}: {listed(names)}. Name one, as in {example}."
        )
    if chosen[0].flag_bits & 1:
        raise FtreeError(f"{name} needs a password. Unpack it first.")
    MAX_BYTES.check(chosen[0].file_size, name)
    require_memory(2 * chosen[0].file_size, f"Reading {name}")
    return chosen[0]
