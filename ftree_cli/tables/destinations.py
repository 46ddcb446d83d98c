"""Where output goes. A file appears whole or not at all."""

import contextlib
import gzip
import os
import stat
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, cast

from ftree_cli.errors import FtreeError, UsageError
from ftree_cli.tables.formats import check_extension, is_gzip_name
from ftree_cli.tables.permissions import OWNER_ONLY, permitted_mode, usual_mode

STANDARD_OUTPUT = ("-", "/dev/stdout")
GZIP_LEVEL = 1  # digits gain little from the slower levels

_unfinished: set[str] = set()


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
        with _named_failures(path), _draft(path):
            pass


@contextlib.contextmanager
def open_output(path: str, *, sources: Sequence[str] = ()) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only if the block ends well. `.gz` names are compressed.

    `sources` are the inputs whose rows it holds. It will be no more readable than they are.
    """
    opener = _streaming if _is_stream(path) else _replacing
    with _named_failures(path), opener(path, sources) as stream:
        if is_gzip_name(path):
            # Without a name and a time, the same content has the same bytes.
            with gzip.GzipFile("", "wb", GZIP_LEVEL, stream, mtime=0) as packed:
                yield cast(BinaryIO, packed)
        else:
            yield stream


def discard_unfinished() -> None:
    """Remove the drafts of a run that is being stopped."""
    for draft in list(_unfinished):
        _discard(draft)


def _is_stream(path: str) -> bool:
    """Whether this is a pipe, a device or an open descriptor, which renaming would not reach."""
    if path in STANDARD_OUTPUT or path.startswith(("/dev/fd/", "/dev/stderr", "/proc/self/fd/")):
        return True
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))


@contextlib.contextmanager
def _streaming(path: str, sources: Sequence[str]) -> Iterator[BinaryIO]:
    with _open_stream(path) as stream:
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


@contextlib.contextmanager
def _replacing(path: str, sources: Sequence[str]) -> Iterator[BinaryIO]:
    target = os.path.realpath(path)
    with _draft(path, sources) as draft:
        with open(draft, "wb") as stream:
            yield stream
        os.replace(draft, target)


@contextlib.contextmanager
def _draft(path: str, sources: Sequence[str] = ()) -> Iterator[str]:
    """Make an empty file beside `path`, with its permissions, and remove it unless it gets renamed."""
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    if os.path.isdir(target) or path.endswith(os.sep):
        raise FtreeError(f"Cannot write {path}: it is a folder. Name a file.")
    if not os.path.isdir(folder):
        raise FtreeError(f"Cannot write {path}: the folder {folder} does not exist.")
    draft = os.path.join(folder, f".ftree-{os.urandom(6).hex()}.tmp")
    _unfinished.add(draft)
    try:
        old_mode = stat.S_IMODE(os.stat(target).st_mode) if os.path.exists(target) else None
        if old_mode is None and not sources:
            Path(draft).touch(exist_ok=False)
        else:
            # Whoever opens a file while it is readable can go on reading it, so it starts private.
            Path(draft).touch(OWNER_ONLY, exist_ok=False)
            mode = usual_mode() if old_mode is None else old_mode
            os.chmod(draft, permitted_mode(mode, os.stat(draft).st_gid, sources))
        if not os.access(draft, os.W_OK):
            raise FtreeError(f"Cannot write {path}: it is read-only.")
        yield draft
    finally:
        _discard(draft)


def _discard(draft: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(draft)
    _unfinished.discard(draft)


@contextlib.contextmanager
def _named_failures(path: str) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "standard output" if path == "-" else path
        raise FtreeError(f"Cannot write {name}: {error.strerror or error}.") from error
