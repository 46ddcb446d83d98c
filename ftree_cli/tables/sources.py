"""Where input comes from: files, pipes and standard input, with or without gzip."""

import contextlib
import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from typing import NamedTuple

from ftree_cli.errors import FtreeError
from ftree_cli.tables.limits import MAX_BYTES

GZIP_SIGNATURE = b"\x1f\x8b"
PIECE_BYTES = 1 << 24


class InputPath(NamedTuple):
    file: str
    part: str | None  # a sheet of a workbook, or a member of an archive


def source_name(path: str) -> str:
    """What messages call this input."""
    return "standard input" if path == "-" else path


def empty_input(name: str) -> FtreeError:
    return FtreeError(f"{name} is empty. Check the step that writes it.")


def split_part(path: str) -> InputPath:
    """Split `book.xlsx#Oil` or `all.zip#oil.csv` at the first `#` that follows an existing file's name."""
    file, mark, part = path.partition("#")
    while mark and not os.path.exists(path):
        if os.path.isfile(file):
            return InputPath(file, part)
        more, mark, part = part.partition("#")
        file += f"#{more}"
    return InputPath(path, None)


@contextlib.contextmanager
def open_input(path: str) -> Iterator[io.BufferedReader]:
    """Open an input to be read once, front to back, so that pipes serve as well as files."""
    name = source_name(path)
    if path == "-" and sys.stdin is None:
        raise FtreeError("Standard input is closed. Name a file in place of -.")
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            # This second buffer waits until it is full, so `peek` sees a whole signature on a slow pipe too.
            stream: io.BufferedReader = io.BufferedReader(file)
            is_packed = stream.peek().startswith(GZIP_SIGNATURE)
            if is_packed:
                stream = io.BufferedReader(gzip.GzipFile(fileobj=stream))
            yield stream
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FtreeError(f"{name}: the gzip data is cut short or damaged. Copy or save it again.") from error
    except OSError as error:
        raise FtreeError(f"Cannot read {name}: {error.strerror or error}.") from error


def read_bytes(path: str) -> bytes:
    with open_input(path) as stream:
        return read_rest(stream, source_name(path))


def read_rest(stream: io.BufferedReader, name: str) -> bytes:
    content = io.BytesIO()
    while piece := stream.read(PIECE_BYTES):
        content.write(piece)
        MAX_BYTES.check(content.tell(), name)
    return content.getvalue()
