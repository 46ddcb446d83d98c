"""Where output goes: files, which appear whole or not at all, and streams."""

import contextlib
import gzip
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import BinaryIO, cast

from ftree_cli.errors import FtreeError, UsageError
from ftree_cli.tables import drafts
from ftree_cli.tables.formats import check_extension, is_gzip_name
from ftree_cli.tables.permissions import permitted_mode

STANDARD_OUTPUT = ("-", "/dev/stdout")
GZIP_LEVEL = 1  # digits gain little from the slower levels


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    """Refuse, before any work is done, outputs that cannot be written or that would destroy something."""
    sources = [path for path in inputs if path is not None]
    targets = [path for path in outputs if path is not None]
    if sources.count("-") > 1:
        raise UsageError("Only one input can come from standard input (-). Name a file for the others.")
    if sum(path in STANDARD_OUTPUT for path in targets) > 1:
        raise UsageError("Only one output can go to standard output (-). Name a file for the others.")
    if "" in targets:
        raise UsageError("An output's name is empty. Name a file, or - for standard output.")
    files = [path for path in targets if not _is_stream(path)]
    for count, path in enumerate(files):
        check_extension(path)
        if any(source != "-" and _same_file(path, source) for source in sources):
            raise FtreeError(f"{path} is both an input and an output. Choose another name for the output.")
        if any(_same_file(path, other) for other in files[:count]):
            raise UsageError(f"{path} is named for two outputs. Give each its own file.")
        with drafts.named_failures(path):
            drafts.check_writable(path)


@contextlib.contextmanager
def open_output(path: str, *, sources: Sequence[str] = ()) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` only if the block succeeds. `.gz` names are compressed.

    `sources` are the inputs whose rows it holds. It will be no more readable than they are.
    """
    opener = _streaming if _is_stream(path) else drafts.replacing
    with drafts.named_failures(path), opener(path, sources) as stream:
        if is_gzip_name(path):
            # Without a name and a time, the same content has the same bytes.
            with gzip.GzipFile("", "wb", GZIP_LEVEL, stream, mtime=0) as packed:
                yield cast(BinaryIO, packed)
        else:
            yield stream


def _is_stream(path: str) -> bool:
    """Whether this is a pipe, a device or an open descriptor, which renaming would not reach."""
    if path in STANDARD_OUTPUT or path.startswith(("/dev/fd/", "/dev/stderr", "/proc/self/fd/")):
        return True
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


@contextlib.contextmanager
def _streaming(path: str, sources: Sequence[str]) -> Iterator[BinaryIO]:
    with drafts.outlasting_readers(), _open_stream(path) as stream:
        status = os.fstat(stream.fileno())
        mode = stat.S_IMODE(status.st_mode)
        if stat.S_ISREG(status.st_mode) and (tight := permitted_mode(mode, status.st_gid, sources)) != mode:
            os.fchmod(stream.fileno(), tight)
        yield stream


def _open_stream(path: str) -> BinaryIO:
    if path not in STANDARD_OUTPUT:
        return open(path, "ab")
    if sys.stdout is None:
        raise FtreeError("Standard output is closed. Name a file with -o.")
    return open(1, "wb", closefd=False)


def _same_file(first: str, second: str) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second)
    return os.path.realpath(first) == os.path.realpath(second)
