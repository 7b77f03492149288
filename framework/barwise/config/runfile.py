"""A run file: its keys, overrides of them, and errors that give the line."""

import copy
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, TypeAdapter

from barwise.config.document import MAX_BYTES, Document
from barwise.config.forward_settings import ForwardSettings
from barwise.config.settings import Moment, Settings
from barwise.config.sweep_settings import SweepSettings, length_of
from barwise.config.validation import validate
from barwise.core.errors import BarwiseError, Key, SettingError
from barwise.trading.strategy import Strategy

BASELINE = "naive"


def _holdout(given: Any) -> int | str:
    """A date if it reads as one, as the year 2020 does, and else a length."""
    if re.match(r"\d{4}(\d{4})?($|[-/.])", str(given).strip()):
        return TypeAdapter(Moment).validate_python(given)
    if not (length := length_of(given)):
        raise ValueError("it would seal nothing. Give a length above zero, or take it out.")
    return length


class RunSettings(Settings):
    format: Literal[1] = Field(1, description="The version of the run file format.")
    data: Any = Field(description="Where the prices come from: `source` and its parameters.")
    strategies: dict[str, dict[str, Any] | Strategy | None] = Field(
        {}, description="Parameters by label. `use` names the plugin, and defaults to the label."
    )
    baseline: str = Field(BASELINE, description="The rival: naive, cash, benchmark or a label.")
    journal: bool = Field(True, description="Whether to record each try, and count earlier ones.")
    holdout: Annotated[int | str, BeforeValidator(_holdout)] | None = Field(
        None, description="The last stretch, as a length or its first date, which stays sealed."
    )
    sweep: SweepSettings | None = Field(None, description="Values to try, by dotted key.")
    forward: ForwardSettings = Field(
        default_factory=lambda: validate(ForwardSettings, {}), description="For `barwise trade`."
    )
    folder: str | None = Field(None, description="Where paths start, if not beside this file.")


@dataclass(frozen=True)
class RunFile:
    """The keys of a run file as written, with any overrides applied. A mapping has no `path`."""

    path: Path | None
    keys: dict[str, Any]
    lines: Mapping[Key, int] = field(default_factory=dict)
    overridden: frozenset[Key] = frozenset()

    @classmethod
    def read(cls, path: str | Path | Mapping[str, Any]) -> RunFile:
        if isinstance(path, Mapping):
            return cls(None, dict(path))
        path = Path(path)
        try:
            with path.open("rb") as file:
                document = Document(file.read(MAX_BYTES + 1), str(path))
        except OSError as error:
            raise BarwiseError(
                f"{path} cannot be read: {error.strerror}. Check the path."
            ) from None
        if not isinstance(document.data, dict):
            raise BarwiseError(
                f"{path} is not a run file: it should be a mapping of keys. "
                "Begin with `data: {source: sample}`."
            )
        return cls(path, document.data, document.lines)

    @property
    def folder(self) -> Path:
        """What the file's relative paths start from."""
        beside = self.path.absolute().parent if self.path else Path.cwd()
        return beside / str(self.keys.get("folder") or "")

    @property
    def name(self) -> str:
        return self.path.name if self.path else "Comparison"

    @property
    def shared_keys(self) -> dict[str, Any]:
        """Those that hold for all strategies."""
        return {key: v for key, v in self.keys.items() if key not in ("strategies", "sweep")}

    def settings(self) -> RunSettings:
        with self.locating_errors():
            return validate(RunSettings, self.keys)

    def with_values(self, values: Mapping[str, Any]) -> RunFile:
        """A copy with keys, given by dotted path, set to other values."""
        keys = copy.copy(self.keys)
        changed = {_assign(keys, dotted, value) for dotted, value in values.items()}
        return RunFile(self.path, keys, self.lines, self.overridden | changed)

    @contextmanager
    def locating_errors(self) -> Iterator[None]:
        """Give any `SettingError` raised inside this file's name and line."""
        try:
            yield
        except SettingError as error:
            if self.path is None:
                raise
            parents = [error.key[:length] for length in range(len(error.key), 0, -1)]
            lines = [self.lines[key] for key in parents if key in self.lines]
            if any(error.key[: len(key)] == key for key in self.overridden) or (
                error.key not in self.lines
                and any(key[: len(error.key)] == error.key for key in self.overridden)
            ):
                where = f"{self.path}, in an override"
            else:
                where = f"{self.path}, line {lines[0]}" if lines else str(self.path)
            raise BarwiseError(f"{where}: {error}") from error.__cause__


def parse_override(text: str) -> tuple[str, Any]:
    """The dotted key and the value of `key=value`. The value is YAML."""
    dotted, equals, value = text.partition("=")
    if not equals or not dotted.strip():
        raise BarwiseError(f"--set {text}: write key=value, as in --set commission.rate=0.001.")
    return dotted.strip(), Document(value, f"--set {dotted}").data


def _assign(keys: dict[str, Any], dotted: str, value: Any) -> Key:
    """Set one key, copying the containers on the way: YAML aliases may share them."""
    section: Any = keys
    path: list[str | int] = []
    rest = dotted
    while True:
        step: str | int
        if isinstance(section, list):
            name, _, rest = rest.partition(".")
            if not name.isdecimal() or int(name) >= len(section):
                raise BarwiseError(f"'{dotted}' leads into a list. Give a position in it, from 0.")
            step = int(name)
            inner = section[step]
        else:
            # An existing key may itself hold dots, as the symbol BRK.B does.
            whole = [key for key in section if f"{rest}.".startswith(f"{key}.")]
            step = name = max(whole, key=len, default=rest.partition(".")[0])
            rest = rest[len(name) + 1 :]
            inner = section.get(step)
        path.append(step)
        if not rest:
            section[step] = value
            return tuple(path)
        if not isinstance(inner, dict | list | None):
            raise BarwiseError(
                f"'{dotted}' cannot be set: '{name}' is the value {inner!r}, not a mapping. "
                f"Write '{name}' as a mapping in the run file."
            )
        section[step] = {} if inner is None else copy.copy(inner)
        section = section[step]
