"""Who may read an output that holds the rows of some inputs."""

import os
import stat
from collections.abc import Sequence
from pathlib import Path

from ftree_cli.tables.sources import split_part

OWNER_ONLY = 0o600


def usual_mode() -> int:
    """That of a new file. The umask can be read only by setting it."""
    umask = os.umask(0o077)
    os.umask(umask)
    return 0o666 & ~umask


def permitted_mode(mode: int, group: int, sources: Sequence[str]) -> int:
    """The mode of a file of this group, less the rights of those who cannot read all the sources."""
    for source in sources:
        try:
            mode &= _mask(Path("/dev/stdin" if source == "-" else split_part(source)[0]), group)
        except OSError:  # it has gone since it was read
            mode &= stat.S_IRWXU
    return mode


def _mask(source: Path, group: int) -> int:
    status = source.stat()
    if not stat.S_ISREG(status.st_mode):  # what feeds a pipe is unknown
        return stat.S_IRWXU
    gates = [(status, stat.S_IRGRP, stat.S_IROTH)]
    gates += [(folder.stat(), stat.S_IXGRP, stat.S_IXOTH) for folder in source.resolve().parents]
    mask = ~0
    for gate, group_bit, others_bit in gates:
        if not gate.st_mode & group_bit:
            return stat.S_IRWXU
        if not gate.st_mode & others_bit:
            mask &= stat.S_IRWXU | (stat.S_IRWXG if gate.st_gid == group else 0)
    return mask
