"""The failures that users are told about, each with its exit status."""

import re

SETTING_MARK = re.compile("\u27e6([a-z_]+)\u27e7")


def setting(name: str) -> str:
    """Mention a setting in a message, by its name in Python. `commands/` prints the option that sets it."""
    return f"\u27e6{name}\u27e7"


class FtreeError(Exception):
    """Bad data or failed I/O. The message names the file, the place, the cause and the fix."""

    exit_status = 1


class UsageError(FtreeError):
    """Options that are malformed or do not go together."""

    exit_status = 2
