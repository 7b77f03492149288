"""Refusing what would not fit in memory, before it is allocated."""

import re
from contextlib import suppress
from pathlib import Path

from barwise.core.errors import DataError

CGROUP = Path("/sys/fs/cgroup")
# A container's limit and its use, under versions 2 and 1 of Linux's control groups.
_COUNTERS = (
    ("memory.max", "memory.current"),
    ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes"),
)


def require_memory(size: float, what: str, remedy: str) -> None:
    """Raise `DataError` unless `size` bytes are free.

    The system would grant them, and then kill the process for using them.

    >>> bw.require_memory(1e18, "The table", "Use fewer symbols.")
    Traceback (most recent call last):
    barwise.core.errors.DataError: The table needs 1,000,000,000.0 GB of memory, and ...
    """
    if size > (free := _free_memory()):
        raise DataError(
            f"{what} needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            + remedy
        )


def require_room_for_table(size: int, source: object) -> None:
    """`size` is that of the table unpacked. Reading it takes a few times as much."""
    require_memory(4 * size, f"Reading {source}", "Cut it into smaller files.")


def _free_memory() -> int:
    """psutil sees the host's memory, and not the limit of a container."""
    import psutil

    free: int = psutil.virtual_memory().available
    for names in _COUNTERS:
        with suppress(OSError, ValueError):  # there is no such file, or the limit is "max"
            limit, used = (int((CGROUP / name).read_text()) for name in names)
            details = (CGROUP / names[0]).with_name("memory.stat").read_text()
            cached = re.findall(r"^(?:in)?active_file (\d+)", details, re.MULTILINE)
            free = min(free, limit - used + sum(map(int, cached)))
    return free
