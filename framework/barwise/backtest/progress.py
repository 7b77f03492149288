"""How long work reports on itself."""

from collections.abc import Callable

# Told what is being done, how many steps are finished, and how many there are.
Progress = Callable[[str, int, int], None]


def silent(step: str, done: int, total: int) -> None:
    """Progress that nobody watches."""
