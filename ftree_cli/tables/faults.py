"""Report all the bad columns of a file in one run."""

import contextlib
from collections.abc import Callable, Iterable, Iterator

from ftree_cli.errors import FtreeError, UsageError

MOST_FAULTS = 20


class Faults(FtreeError):
    def __init__(self, messages: list[str]) -> None:
        self.messages = messages
        count = f"More than {MOST_FAULTS}" if len(messages) > MOST_FAULTS else len(messages)
        super().__init__("\n  ".join([f"{count} columns cannot be read:", *messages[:MOST_FAULTS]]))


def read_each[Item, Result](read: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Like `map`, but go on after an `FtreeError`, and raise all of them together at the end."""
    results, messages = [], []
    for item in items:
        try:
            results.append(read(item))
        except UsageError:
            raise
        except FtreeError as error:
            messages += error.messages if isinstance(error, Faults) else [str(error)]
            if len(messages) > MOST_FAULTS:
                break
    if messages := list(dict.fromkeys(messages)):
        raise Faults(messages) if len(messages) > 1 else FtreeError(messages[0])
    return results


@contextlib.contextmanager
def also_checking(read_others: Callable[[], object]) -> Iterator[None]:
    """If the block refuses some columns, add the faults of the file's other columns."""
    try:
        yield
    except FtreeError as error:
        first = error

        def refuse() -> None:
            raise first

        read_each(lambda read: read(), [refuse, read_others])
