"""Output files are written as hidden drafts, which replace the old files all together or not at all."""

import contextlib
import os
import stat
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from ftree_cli.errors import FtreeError
from ftree_cli.tables.permissions import OWNER_ONLY, permitted_mode, usual_mode


@dataclass
class _Transaction:
    finished: dict[str, str] = field(default_factory=dict)  # the draft's path, by the output's
    closed_pipe: BrokenPipeError | None = None


_transactions: list[_Transaction] = []
_hidden_files: set[str] = set()
_replaced: list[tuple[str, str | None]] = []  # each target, and the backup of its old file if any
# The thread that handles signals calls `abandon`, which must not run in the middle of a change.
_changing = threading.RLock()


@contextlib.contextmanager
def all_or_none() -> Iterator[None]:
    """Put the files that the block writes in place together, and only if the block succeeds."""
    _transactions.append(transaction := _Transaction())
    try:
        yield
        _put_in_place(transaction.finished)
    finally:
        _transactions.pop()
        for draft in transaction.finished.values():
            _discard(draft)
    if transaction.closed_pipe:
        raise transaction.closed_pipe


@contextlib.contextmanager
def outlasting_readers() -> Iterator[None]:
    """Defer a broken pipe, as from `head`, until `all_or_none` has put the other outputs in place."""
    try:
        yield
    except BrokenPipeError as error:
        if not _transactions:
            raise
        _transactions[-1].closed_pipe = error


@contextlib.contextmanager
def replacing(path: str, sources: Sequence[str]) -> Iterator[BinaryIO]:
    """Open the draft of `path`, which is no more readable than the `sources`."""
    with contextlib.nullcontext() if _transactions else all_or_none():
        draft = _new_draft(path, sources)
        try:
            with open(draft, "wb") as stream:
                yield stream
        except BaseException:
            _discard(draft)
            raise
        _transactions[-1].finished[path] = draft


def check_writable(path: str) -> None:
    _discard(_new_draft(path, ()))


def abandon() -> None:
    """Restore the old files and delete the drafts before exit. The lock is kept, to stop other threads."""
    _changing.acquire()
    _put_back()
    for path in list(_hidden_files):
        _discard(path)


@contextlib.contextmanager
def named_failures(path: str) -> Iterator[None]:
    """Turn an `OSError` into a message that names the output."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "standard output" if path == "-" else path
        raise FtreeError(f"Cannot write {name}: {error.strerror or error}.") from error


def _new_draft(path: str, sources: Sequence[str]) -> str:
    """Make an empty file beside `path`, with its permissions."""
    target = os.path.realpath(path)
    folder = os.path.dirname(target)
    if os.path.isdir(target) or path.endswith(os.sep):
        raise FtreeError(f"Cannot write {path}: it is a folder. Name a file.")
    if not os.path.isdir(folder):
        raise FtreeError(f"Cannot write {path}: the folder {folder} does not exist.")
    old_mode = stat.S_IMODE(os.stat(target).st_mode) if os.path.exists(target) else None
    with _changing, contextlib.ExitStack() as on_failure:
        draft = _hidden_name(target)
        on_failure.callback(_discard, draft)
        if old_mode is None and not sources:
            Path(draft).touch(exist_ok=False)
        else:
            # A descriptor that was opened before a chmod keeps its access, so the draft starts private.
            Path(draft).touch(OWNER_ONLY, exist_ok=False)
            mode = usual_mode() if old_mode is None else old_mode
            os.chmod(draft, permitted_mode(mode, os.stat(draft).st_gid, sources))
        if not os.access(draft, os.W_OK):
            raise FtreeError(f"Cannot write {path}: it is read-only.")
        on_failure.pop_all()
    return draft


def _put_in_place(finished: dict[str, str]) -> None:
    """Rename the drafts. A rename can fail, as onto a mount point, so old files are kept until the end."""
    with _changing:
        try:
            for path, draft in finished.items():
                target = os.path.realpath(path)
                with named_failures(path):
                    if len(finished) > 1:
                        _keep_old(target)
                    os.replace(draft, target)
        except BaseException:
            _put_back()
            raise
        old_files = [old for _, old in _replaced if old]
        _replaced.clear()
        for old in old_files:
            _discard(old)


def _keep_old(target: str) -> None:
    old = _hidden_name(target) if os.path.isfile(target) else None
    _replaced.append((target, old))
    if old:
        try:
            os.link(target, old)  # so that a reader never finds the name missing
        except OSError:  # the file system has no hard links
            os.rename(target, old)


def _put_back() -> None:
    for target, old in _replaced:
        with contextlib.suppress(OSError):
            if old:
                os.replace(old, target)
                _discard(old)  # a rename between two links to one file does nothing
            else:
                os.unlink(target)
    _replaced.clear()


def _hidden_name(target: str) -> str:
    name = os.path.join(os.path.dirname(target), f".ftree-{os.urandom(6).hex()}.tmp")
    _hidden_files.add(name)
    return name


def _discard(hidden_file: str) -> None:
    with contextlib.suppress(OSError):
        os.unlink(hidden_file)
    _hidden_files.discard(hidden_file)
