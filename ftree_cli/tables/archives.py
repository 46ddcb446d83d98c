"""Zip files: archives of tables, and the workbook formats that are zip files themselves."""

import contextlib
import io
import lzma
import os
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import cast

from ftree_cli.errors import FtreeError
from ftree_cli.memory import require_memory
from ftree_cli.tables.dialect import Dialect
from ftree_cli.tables.limits import MAX_BYTES, MAX_WORKBOOK
from ftree_cli.tables.sources import empty_input
from ftree_cli.tables.table import Table
from ftree_cli.tables.workbook import read_workbook_table
from ftree_cli.wording import counted, listed, quoted

WORKBOOK_MEMBERS = {"[Content_Types].xml", "META-INF/manifest.xml"}  # of Excel's and of OpenDocument's


def read_zip_table(
    content: bytes,
    name: str,
    part: str | None,
    dialect: Dialect,
    jobs: int,
    read_member: Callable[[io.BufferedReader], Table] | None,
) -> Table:
    """Read a workbook, or a member with `read_member`. That is None for a zip file inside another."""
    with _unpacking(name), zipfile.ZipFile(io.BytesIO(content)) as archive:
        if WORKBOOK_MEMBERS.intersection(archive.namelist()):
            MAX_WORKBOOK.check(sum(member.file_size for member in archive.infolist()), name)
            return read_workbook_table(content, name, part, dialect, jobs)
        if read_member is None:
            raise FtreeError(f"{name} holds another archive. Unpack it first.")
        with archive.open(_chosen_member(archive, name, part)) as member:
            unpacked: io.BufferedReader = io.BufferedReader(cast(io.RawIOBase, member))
            return read_member(unpacked)


@contextlib.contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, EOFError, zlib.error, lzma.LZMAError, ValueError) as error:
        raise FtreeError(f"{name}: the zip data is cut short or damaged. Copy or save it again.") from error
    except NotImplementedError as error:
        raise FtreeError(f"{name} is packed in an unusual way. Unpack it first.") from error


def _chosen_member(archive: zipfile.ZipFile, name: str, part: str | None) -> zipfile.ZipInfo:
    """The file that `part` names, or the only one. Hidden files, such as macOS adds, do not count."""
    files = [each for each in archive.infolist() if not re.search(r"/$|(^|/)\.[^./]", each.filename)]
    chosen = [each for each in files if part in (None, each.filename, os.path.basename(each.filename))]
    if not files:
        raise empty_input(name)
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
