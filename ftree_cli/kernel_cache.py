"""Compiled kernels on disk: a file for each, which is used only if it is whole and no stranger wrote it.

Loading a kernel runs its code, so a damaged file would crash the process and a planted one would own it.
"""

import contextlib
import functools
import hashlib
import logging
import os
import stat
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

log = logging.getLogger(__name__)

# The packages, beside the top-level modules, whose code a kernel may take in.
KERNEL_PACKAGES = ("bands", "curves", "distances", "rules", "store", "trees")
CHECKSUM_BYTES = hashlib.sha256().digest_size
# A container's kernels are compiled by root and run by another user, so everyone may read them.
FOLDER_MODE, FILE_MODE = 0o755, 0o644
# A process that holds a lock for longer has been suspended, and the others compile for themselves.
LOCK_SECONDS = 120

failures: list[str] = []  # they cost an ordinary run only time


def read(key: str) -> bytes | None:
    """What was stored under `key`, if an intact copy can be trusted."""
    for folder in filter(_is_trusted_folder, _folders()):
        with contextlib.suppress(OSError), open(folder / _file_name(key), "rb") as stream:
            if _is_trusted(os.fstat(stream.fileno())):
                checksum, content = stream.read(CHECKSUM_BYTES), stream.read()
                if checksum == _checksum(key, content):
                    return content
    return None


def write(key: str, content: bytes) -> None:
    """A full disk costs the cache, and not the run."""
    if (folder := writable_folder()) is None:
        return
    draft = folder / f"{os.urandom(6).hex()}.tmp"
    try:
        with open(draft, "xb", opener=_create) as stream:
            stream.write(_checksum(key, content) + content)
        draft.replace(folder / _file_name(key))
    except OSError as error:
        report_failure(f"{folder.parent}: {error.strerror}.")
        with contextlib.suppress(OSError):
            draft.unlink()


@contextlib.contextmanager
def locked(key: str) -> Iterator[None]:
    """Let one process compile while the others wait. Without locks each compiles, which is only slower."""
    with contextlib.ExitStack() as stack:
        if sys.platform != "win32" and (folder := writable_folder()):
            with contextlib.suppress(OSError):
                lock = stack.enter_context(open(folder / f"{_file_name(key)}.lock", "ab", opener=_create))
                _wait_for(lock.fileno())
        yield


def report_failure(cause: str = "This release of Numba does not allow it; upgrade ftree.") -> None:
    if (message := f"Compiled code could not be kept. {cause}") not in failures:
        failures.append(message)
        log.info("%s", message)


def preferred_folder() -> Path:
    home_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get("FTREE_CACHE_DIR") or Path(home_cache, "ftree"))


@functools.cache
def writable_folder() -> Path | None:
    for folder in _folders():
        with contextlib.suppress(OSError):
            folder.parent.mkdir(FOLDER_MODE, parents=True, exist_ok=True)
            if _is_trusted_path(folder.parent):
                folder.mkdir(FOLDER_MODE, exist_ok=True)
            if _is_trusted_folder(folder):
                tempfile.TemporaryFile(dir=folder).close()
                return folder
            log.info("Other users can write to %s, so compiled code is not kept there.", folder.parent)
    return None


def _folders() -> Iterator[Path]:
    yield preferred_folder() / _source_digest()
    with contextlib.suppress(OSError):  # a read-only container may have no folder for temporary files
        yield Path(tempfile.gettempdir(), f"ftree-cache-{_user()}", _source_digest())


def _is_trusted_folder(folder: Path) -> bool:
    return _is_trusted_path(folder.parent) and _is_trusted_path(folder)


def _is_trusted_path(path: Path) -> bool:
    """Whoever owns a symbolic link chooses where it leads."""
    try:
        return _is_trusted(path.stat()) and path.lstat().st_uid in (0, _user())
    except OSError:
        return False


def _is_trusted(status: os.stat_result) -> bool:
    """Whether only this user and root can change a file. Windows has no such bits, and private homes."""
    is_shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return sys.platform == "win32" or (status.st_uid in (0, _user()) and not is_shared)


def _user() -> int:
    return 0 if sys.platform == "win32" else os.geteuid()


def _create(path: str, flags: int) -> int:
    return os.open(path, flags, FILE_MODE)


def _wait_for(lock: int) -> None:
    import fcntl

    deadline = time.monotonic() + LOCK_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(BlockingIOError):
            return fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        time.sleep(0.02)


def _file_name(key: str) -> str:
    """A key starts with the kernel's name, and a space."""
    return f"{key.partition(' ')[0]}-{hashlib.sha256(key.encode()).hexdigest()[:16]}"


def _checksum(key: str, content: bytes) -> bytes:
    return hashlib.sha256((_source_digest() + key).encode() + content).digest()


@functools.cache
def _source_digest() -> str:
    """A kernel can take in code from any engine, through a call or through the class of an argument."""
    package, digest = Path(__file__).parent, hashlib.sha256()
    for folder in (".", *KERNEL_PACKAGES):
        for path in sorted((package / folder).glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()[:20]
