"""Every error that barwise raises on purpose."""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

Key = tuple[str | int, ...]


class BarwiseError(Exception):
    """A mistake the user can mend. The message says where, why and what to do.

    >>> try:
    ...     bw.sma([1, 2, 3], 0)
    ... except bw.BarwiseError as error:
    ...     print(error)
    the window is 0. Give a whole number of bars, from 1.
    """


class DataError(BarwiseError):
    """Prices cannot be read, or contradict themselves.

    >>> bw.Bars(["2024-01-02"], ["A"], close=[10], high=[9])
    Traceback (most recent call last):
    barwise.core.errors.DataError: A on 2024-01-02: the high is below ...
    """


class OrderError(BarwiseError):
    """A strategy asked for an order that makes no sense.

    >>> bw.simulate(BuyTen(), bars.replace(symbols=["AA", "B"]))
    Traceback (most recent call last):
    barwise.core.errors.OrderError: ... there is no symbol 'A'. Did you mean 'AA'?
    """


class PluginError(BarwiseError):
    """A plugin cannot be loaded, or raised while it ran.

    >>> class Faulty(bw.Strategy):
    ...     def on_bar(self, market, account):
    ...         1 / 0
    >>> bw.simulate(Faulty(), bars)
    Traceback (most recent call last):
    barwise.core.errors.PluginError: Strategy 'Faulty' on 2024-01-01 raised: ...
    """


class LookAheadError(BarwiseError):
    """A strategy used a bar that had not happened yet.

    >>> class Peek(bw.Strategy):
    ...     def features(self, bars):
    ...         return {"next": np.roll(bars.close, -1, axis=0)}
    >>> bw.simulate(Peek(), bars)
    Traceback (most recent call last):
    barwise.core.errors.LookAheadError: Strategy 'Peek': the feature 'next' looks ahead. ...
    """


class SettingError(BarwiseError):
    """A setting is wrong. `key` leads to it, so that a run file can add the line.

    >>> bw.simulate(BuyTen(), bars, csh=1000)
    Traceback (most recent call last):
    barwise.core.errors.SettingError: csh: unknown key. Did you mean 'cash'?
    """

    def __init__(self, key: Key, problem: str) -> None:
        super().__init__(key, problem)
        self.key = key
        self.problem = problem

    def __str__(self) -> str:
        return f"{'.'.join(map(str, self.key))}: {self.problem}" if self.key else self.problem


def suggest(name: object, known: Iterable[str]) -> str:
    """The remedy for an unknown name: the nearest known one, or else the choices.

    >>> bw.suggest("windw", ["window", "delay"])
    "Did you mean 'window'?"
    """
    import difflib

    names = sorted(known)
    by_lower_case = {each.lower(): each for each in names}
    if nearest := difflib.get_close_matches(str(name).lower(), by_lower_case, n=1):
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    if not names:
        return "There are none to choose from."
    return f"Choose from: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}."


def plugin_failure(what: str, error: BaseException) -> PluginError:
    """Describe an exception in a plugin by the plugin's own frames, without barwise's."""
    import traceback

    framework = str(Path(__file__).parents[1] / "_")[:-1]
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith((framework, "<frozen ", contextlib.__file__))
    ]
    lines = traceback.format_list(frames) + traceback.format_exception_only(error)
    return PluginError(f"{what}:\n{''.join(lines).rstrip()}")


@contextlib.contextmanager
def in_plugin(what: str, passing: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Turn what a plugin's code raises, but for the `passing` kinds, into a `plugin_failure`."""
    try:
        yield
    except passing:
        raise
    except Exception as error:
        raise plugin_failure(what, error) from error
