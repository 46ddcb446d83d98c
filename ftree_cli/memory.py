"""Refuse work that cannot fit in memory before it starts, rather than be killed midway."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ftree_cli.errors import FtreeError

# Smaller than the program itself, so not worth asking about.
NEGLIGIBLE_BYTES = 2**26
OWN_PROCESS = Path("/proc/self")


class _GroupFiles(NamedTuple):
    """What a version of Linux's control groups calls things."""

    limit: str
    usage: str
    page_cache: tuple[str, ...]  # in memory.stat. It counts as usage, and gives way when memory is needed


GROUP_FILES = {
    "cgroup": _GroupFiles(
        "memory.limit_in_bytes", "memory.usage_in_bytes", ("total_active_file", "total_inactive_file")
    ),
    "cgroup2": _GroupFiles("memory.max", "memory.current", ("active_file", "inactive_file")),
}


def require_memory(size: int, what: str) -> None:
    """Make sure of `size` more bytes. `what` starts the message: "The matrix of 90,000 curves"."""
    if size > NEGLIGIBLE_BYTES and size > (available := available_memory()):
        raise FtreeError(
            f"{what} needs {_size_text(size)} of memory, and {_size_text(available)} is available. "
            "Use a sample of the data, or a machine with more memory."
        )


def available_memory() -> int:
    """The bytes left by the machine, every enclosing control group and `ulimit -v`, whichever is tightest."""
    import psutil

    process = psutil.Process()
    room = [psutil.virtual_memory().available, *_room_in_groups()]
    if psutil.LINUX and (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        room.append(address_space - process.memory_info().vms)
    return max(min(room), 0)


def _room_in_groups() -> Iterator[int]:
    """Slurm, systemd and Kubernetes put the limit on a group above the process's own, which others share."""
    for folder, files in _enclosing_groups():
        with contextlib.suppress(OSError, ValueError):  # a group may have no limit, or the limit "max"
            limit, usage = (int((folder / name).read_text()) for name in (files.limit, files.usage))
            counts = {}
            with contextlib.suppress(OSError):
                counts = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
            # Version 1 also tells of limits on groups that a container cannot see.
            limit = min(limit, int(counts.get("hierarchical_memory_limit", limit)))
            yield limit - usage + sum(int(counts.get(name, 0)) for name in files.page_cache)


def _enclosing_groups() -> Iterator[tuple[Path, _GroupFiles]]:
    """The folders of this process's memory group and of those above it, as far up as is mounted."""
    try:
        memberships, mounts = (
            (OWN_PROCESS / name).read_text(errors="surrogateescape").splitlines()
            for name in ("cgroup", "mountinfo")
        )
    except OSError:  # not Linux
        return
    own_groups = {}
    for line in memberships:  # "4:memory:/slurm/job_7" in version 1, "0::/system.slice/a.service" in 2
        _, controllers, group = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            own_groups["cgroup" if controllers else "cgroup2"] = Path(group)
    for line in mounts:  # "36 25 0:31 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw"
        mount, _, file_system = line.partition(" - ")
        (top, mount_point), (version, *_, options) = mount.split()[3:5], file_system.split()
        if (own := own_groups.get(version)) and (version == "cgroup2" or "memory" in options.split(",")):
            inner = own.relative_to(top) if own.is_relative_to(top) else Path()
            yield from ((mount_point / group, GROUP_FILES[version]) for group in (inner, *inner.parents))


def _size_text(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
