"""Refusing what would not fit in memory, before it is allocated."""

import psutil

from barwise.errors import DataError


def require_room(size: int, what: str, remedy: str) -> None:
    if size > (free := psutil.virtual_memory().available):
        raise DataError(
            f"{what} would need {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. "
            + remedy
        )


def require_room_for_table(size: int, source: object) -> None:
    """`size` is that of the table unpacked. Reading it takes a few times as much."""
    require_room(4 * size, f"Reading {source}", "Cut it into smaller files.")
