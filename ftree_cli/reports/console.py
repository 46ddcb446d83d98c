"""What a run says on standard error: summaries, notices, errors and progress bars."""

import contextlib
import io
import logging
import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from ftree_cli.wording import printable

if TYPE_CHECKING:
    from ftree_cli.tables.writer import Columns

log = logging.getLogger("ftree_cli")

PREFIXES = {logging.WARNING: "Notice: ", logging.ERROR: "Error: "}
CLEAR_LINE_AND_SHOW_CURSOR = b"\r\x1b[2K\x1b[?25h"

_bars: list[object] = []


class _Stderr(logging.Handler):
    """Looks up the stream for each message, because a progress bar takes it over while it shows."""

    def __init__(self, spell: Callable[[str], str]) -> None:
        super().__init__()
        self._spell = spell

    def emit(self, record: logging.LogRecord) -> None:
        if sys.stderr:
            message = PREFIXES.get(record.levelno, "") + printable(
                self._spell(record.getMessage()), keep="\n"
            )
            with contextlib.suppress(OSError):  # a lost message must not cost the result
                print(message, file=sys.stderr, flush=True)


def send_log_to_stderr(spell: Callable[[str], str]) -> None:
    """`spell` puts the command line's words for settings into a message."""
    log.addHandler(_Stderr(spell))
    log.propagate = False


class _Collector(logging.Handler):
    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self.messages.append(record.getMessage())


@contextlib.contextmanager
def collected_notices() -> Iterator[list[str]]:
    """A list of the block's notices, which are still printed."""
    log.addHandler(collector := _Collector())
    try:
        yield collector.messages
    finally:
        log.removeHandler(collector)


def set_quiet(quiet: bool) -> None:
    log.setLevel(logging.WARNING if quiet else logging.INFO)


def log_table(columns: Columns, title: str = "") -> None:
    """Add a small table to the summary."""
    if log.isEnabledFor(logging.INFO):
        from ftree_cli.tables.terminal import print_table
        from ftree_cli.tables.writer import to_batch

        text = io.StringIO()
        print_table([to_batch(columns)], text)
        lines = [title, *text.getvalue().splitlines()]
        log.info("%s", "\n".join(map(str.rstrip, lines)).strip("\n"))


@contextlib.contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yield `advance(count)`, which moves a bar when there is a terminal to show it."""
    if not (os.isatty(2) and log.isEnabledFor(logging.INFO)):
        yield lambda count: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True, markup=False), transient=True, redirect_stdout=False)
    task = bar.add_task(escape(printable(description)), total=total)
    _bars.append(bar)
    try:
        with bar:
            yield lambda count: bar.advance(task, count)
    finally:
        _bars.remove(bar)


def restore_cursor() -> None:
    """Tidy the terminal when a run is stopped under a progress bar."""
    if _bars:
        os.write(2, CLEAR_LINE_AND_SHOW_CURSOR)
