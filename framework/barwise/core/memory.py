"""Refusing what would not fit in memory, before it is allocated."""

from barwise.core.errors import DataError


def require_memory(size: float, what: str, remedy: str) -> None:
    """Raise `DataError` unless `size` bytes are free.

    The system would grant them, and then kill the process for using them.

    >>> bw.require_memory(1e18, "The table", "Use fewer symbols.")
    Traceback (most recent call last):
    barwise.core.errors.DataError: The table needs 1,000,000,000.0 GB of memory, and ...
    """
    import psutil

    if size > (free := psutil.virtual_memory().available):
        raise DataError(
            f"{what} needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            + remedy
        )


def require_room_for_table(size: int, source: object) -> None:
    """`size` is that of the table unpacked. Reading it takes a few times as much."""
    require_memory(4 * size, f"Reading {source}", "Cut it into smaller files.")
