"""How the process talks and how it ends: messages, signals and exit statuses."""

import contextlib
import io
import logging
import os
import signal
import socket
import sys
import threading
from collections.abc import Iterator
from typing import NoReturn

from ftree_cli.commands.option_names import with_option_names
from ftree_cli.errors import FtreeError
from ftree_cli.reports.console import restore_cursor, send_log_to_stderr
from ftree_cli.tables import drafts

log = logging.getLogger(__name__)

STOPPED_BY_SIGNAL = 128  # shells add the signal's number to this
CLOSED_PIPE = STOPPED_BY_SIGNAL + 13


def prepare_process() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    send_log_to_stderr(with_option_names)
    _stop_on_signals()


@contextlib.contextmanager
def reported_failures() -> Iterator[None]:
    """Turn each failure that is not a bug into a message and an exit status. It replaces no output."""
    try:
        with drafts.all_or_none():
            yield
            if sys.stdout:
                with drafts.outlasting_readers():
                    sys.stdout.flush()
    except BrokenPipeError:
        _stop(CLOSED_PIPE)
    except FtreeError as error:
        _fail(str(error), error.exit_status)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror or error}.")
    except MemoryError as error:
        _fail(f"Out of memory. Use less data or a larger machine. {error}".strip())


def _fail(message: str, status: int = 1) -> NoReturn:
    log.error("%s", message)
    _stop(status)


def _stop(status: int) -> NoReturn:
    """End at once. An ordinary exit would wait for busy threads and flush to a stream that has failed."""
    try:
        drafts.abandon()
        restore_cursor()
    finally:
        os._exit(status)


def _stop_on_signals() -> None:
    """Python runs handlers only when the main thread leaves its kernel, so another thread does the work."""
    receiver, sender = socket.socketpair()
    sender.setblocking(False)
    signal.set_wakeup_fd(sender.detach())
    stopping = [
        number
        for number in signal.Signals
        if number.name in ("SIGINT", "SIGTERM", "SIGHUP") and signal.getsignal(number) != signal.SIG_IGN
    ]

    def watch() -> None:
        while (number := receiver.recv(1)[0]) not in stopping:
            pass
        _stop(STOPPED_BY_SIGNAL + number)

    threading.Thread(target=watch, daemon=True).start()
    for number in stopping:
        signal.signal(number, lambda received, _: _stop(STOPPED_BY_SIGNAL + received))
