"""Every error that barwise raises on purpose."""

import difflib
import traceback
from collections.abc import Iterable
from pathlib import Path

Key = tuple[str | int, ...]


class BarwiseError(Exception):
    """A mistake the user can mend. The message says where, why and what to do."""


class DataError(BarwiseError):
    """Prices cannot be read, or contradict themselves."""


class OrderError(BarwiseError):
    """A strategy asked for an order that makes no sense."""


class PluginError(BarwiseError):
    """A plugin cannot be loaded, or raised while it ran."""


class LookAheadError(BarwiseError):
    """A strategy used a bar that had not happened yet."""


class SettingError(BarwiseError):
    """A setting is wrong. `key` leads to it, so that a run file can add the line."""

    def __init__(self, key: Key, problem: str) -> None:
        super().__init__(key, problem)
        self.key = key
        self.problem = problem

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.key))}: {self.problem}" if self.key else self.problem


def suggest(name: object, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else the choices."""
    names = sorted(known)
    by_lower_case = {each.lower(): each for each in names}
    if nearest := difflib.get_close_matches(str(name).lower(), by_lower_case, n=1):
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."


def plugin_failure(what: str, error: BaseException) -> PluginError:
    """Describe an exception in a plugin by the plugin's own frames, without barwise's."""
    framework = str(Path(__file__).parent / "_")[:-1]
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((framework, "<frozen "))
    ]
    lines = traceback.format_list(frames) + traceback.format_exception_only(error)
    return PluginError(f"{what}:\n{''.join(lines).rstrip()}")
