"""The failures that users are told about, each with its exit status."""


class FtreeError(Exception):
    """Bad data or failed I/O. The message names the file, the place, the cause and the fix."""

    exit_status = 1


class UsageError(FtreeError):
    """Options that are malformed or do not go together."""

    exit_status = 2
