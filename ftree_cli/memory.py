"""Refuse work that cannot fit in memory before it starts, rather than be killed midway."""

from pathlib import Path

from ftree_cli.errors import FtreeError

# Smaller than the program itself, so not worth asking about.
NEGLIGIBLE_BYTES = 2**26
CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


def require_memory(size: int, what: str) -> None:
    """Make sure of `size` more bytes. `what` starts the message: "The matrix of 90,000 curves"."""
    if size > NEGLIGIBLE_BYTES and size > (available := available_memory()):
        raise FtreeError(
            f"{what} needs {_size_text(size)} of memory, and {_size_text(available)} is available. "
            "Use a sample of the data, or a machine with more memory."
        )


def available_memory() -> int:
    """The bytes left by the machine, the container and `ulimit -v`, whichever is tightest."""
    import psutil

    process = psutil.Process()
    used = process.memory_info()
    room = [psutil.virtual_memory().available]
    for path in CONTAINER_LIMITS:
        if path.exists() and (limit := path.read_text().strip()).isdigit():
            room.append(int(limit) - used.rss)
    if psutil.LINUX and (address_space := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
        room.append(address_space - used.vms)
    return max(min(room), 0)


def _size_text(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:.0f} MB"
