"""Who may read an output that holds the rows of some inputs."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

from ftree_cli.tables.sources import split_part

OWNER_ONLY = 0o600


def usual_mode() -> int:
    """The mode of a new file. The umask can be read only by setting it."""
    umask = os.umask(0o077)
    os.umask(umask)
    return 0o666 & ~umask


def permitted_mode(mode: int, group: int, sources: Sequence[str]) -> int:
    """`mode`, for a file owned by `group`, without the rights of those who cannot read every source."""
    for source in sources:
        try:
            mode &= _mask(Path("/dev/stdin" if source == "-" else split_part(source).file), group)
        except OSError:  # it has gone since it was read
            mode &= stat.S_IRWXU
    return mode


def _mask(source: Path, group: int) -> int:
    """The permission bits of the users who can read `source` and enter all of its parent folders."""
    status = source.stat()
    if not stat.S_ISREG(status.st_mode):  # a pipe's data may come from a private file
        return stat.S_IRWXU
    checks = [(status, stat.S_IRGRP, stat.S_IROTH)]
    checks += [(folder.stat(), stat.S_IXGRP, stat.S_IXOTH) for folder in source.resolve().parents]
    mask = ~0
    for each, group_bit, others_bit in checks:
        if not each.st_mode & group_bit:
            return stat.S_IRWXU
        if not each.st_mode & others_bit:
            mask &= stat.S_IRWXU | (stat.S_IRWXG if each.st_gid == group else 0)
    return mask
