"""What a sweep varies: its axes, and the points on them."""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Real
from typing import Any, Literal

from barwise.config.runfile import BASELINE, RunFile, RunSettings
from barwise.config.sweep_settings import Range, SweepSettings
from barwise.config.validation import under, validate
from barwise.core.errors import Key, SettingError, suggest

MAX_TRIALS = 250_000
SEED_NAMES = ("seed", "random_state")

# Trials that differ in a parameter are rivals, in a seed repeats, and in anything else neither.
Role = Literal["parameter", "seed", "condition"]


def role_of(dotted: str) -> Role:
    parts = dotted.split(".")
    if parts[0] != "strategies" or parts[1:2] == [BASELINE]:
        return "seed" if dotted == "seed" else "condition"
    return "seed" if len(parts) > 2 and parts[-1] in SEED_NAMES else "parameter"


@dataclass(frozen=True, slots=True)
class Point:
    """Values by dotted key, and the names of the cases that they come from."""

    values: dict[str, Any]
    names: dict[str, Any] = field(default_factory=dict)


def combined(points: Sequence[Point]) -> Point:
    # Sorted, so that `data` is set before `data.path`.
    values = sorted((item for p in points for item in p.values.items()), key=lambda item: item[0])
    return Point(dict(values), {key: name for p in points for key, name in p.names.items()})


class Axis:
    """A list of points: the values of one key, or cases."""

    def __init__(self, name: str, points: Sequence[Point]) -> None:
        self.name = name
        self.keys = list(dict.fromkeys(key for point in points for key in point.values))
        self.size: float = len(points)
        self.is_ordered = self.keys == [name] and all(
            isinstance(point.values.get(name), Real) for point in points
        )
        self._points = points

    @property
    def roles(self) -> set[Role]:
        return {role_of(key) for key in self.keys}

    def point(self, index: int) -> Point:
        return self._points[index]

    def at(self, fraction: float) -> Point:
        """The point this far along, from 0 to 1."""
        return self.point(min(int(fraction * self.size), int(self.size) - 1))


class RangeAxis(Axis):
    """Points made on demand, so that a huge range costs nothing until it is refused."""

    def __init__(self, key: str, span: Range) -> None:
        super().__init__(key, [Point({key: span.first})])
        self._span = span
        self._is_whole = all(isinstance(n, int) for n in (span.first, span.to, span.step or 1))
        # In decimal, so that 0.1 to 0.3 by 0.1 ends on 0.3.
        self._first, self._step = Decimal(str(span.first)), Decimal(str(span.step or 1))
        steps = (Decimal(str(span.to)) - self._first) / self._step
        has_steps = (span.step or self._is_whole) and not span.log
        self.size = int(steps) + 1 if has_steps and steps < 2**53 else math.inf

    def point(self, index: int) -> Point:
        value = self._first + index * self._step
        return Point({self.name: int(value) if self._is_whole else float(value)})

    def at(self, fraction: float) -> Point:
        if self.size < math.inf:
            return super().at(fraction)
        low, high = self._span.first, self._span.to
        value = low * (high / low) ** fraction if self._span.log else low + (high - low) * fraction
        return Point({self.name: round(value) if self._is_whole else float(f"{value:.6g}")})


def grid(axes: Sequence[Axis]) -> Iterator[Point]:
    """Every combination, the last axis changing fastest."""
    points = [[axis.point(index) for index in range(int(axis.size))] for axis in axes]
    return map(combined, itertools.product(*points))


def grid_size(axes: Iterable[Axis]) -> float:
    return math.prod(axis.size for axis in axes)


def refuse_too_many(axes: Sequence[Axis], budget: int | None = None) -> None:
    for axis in axes:
        if axis.size == math.inf:
            problem = (
                "this range has no end of values. Give it a step. Only a strategy's parameters "
                "can do without, under `search`."
            )
            raise SettingError(("sweep", axis.name), problem)
    sizes = [int(axis.size) for axis in axes] + ([budget] if budget else [])
    if (total := math.prod(sizes)) > MAX_TRIALS:
        count = f"{total:,}" if total < 10**30 else f"about 10^{int(math.log10(total))}"
        raise SettingError(
            ("sweep",),
            f"this is {count} trials ({' x '.join(f'{size:,}' for size in sizes[:20])}), and the "
            f"limit is {MAX_TRIALS:,}. Give fewer values, or sample them with "
            "`search: {budget: 1000}`.",
        )


def read_axes(run_file: RunFile, settings: SweepSettings) -> list[Axis]:
    """The cases, then the grid. A key of the grid that was overridden keeps that one value."""
    pinned = {".".join(map(str, key)) for key in run_file.overridden}
    axes = []
    named = settings.cases if isinstance(settings.cases, dict) else {"case": settings.cases}
    for name, cases in named.items():
        if cases is not None:
            with under("sweep", "cases", *([name] if named is settings.cases else [])):
                axes.append(_cases(name, cases, pinned))
    for location, given in _leaves(settings.model_extra or {}):
        key = ".".join(map(str, location))
        with under("sweep", *location):
            axes.append(_values(key, [value_at(run_file.keys, key)] if key in pinned else given))
    keys = [key for axis in axes for key in axis.keys]
    for key in keys:
        if keys.count(key) > 1:
            raise SettingError(("sweep", key), "this key is varied in two places. Keep one.")
    if not axes and not settings.walk_forward:
        example = "sweep: {strategies.mine.fast: [5, 10, 20]}"
        raise SettingError(("sweep",), f"there is nothing to vary. Add values, as in `{example}`.")
    return axes


def value_at(section: Any, dotted: str) -> Any:
    """What a run file's keys hold at a dotted path, or None."""
    if isinstance(section, list):
        section = {str(index): item for index, item in enumerate(section)}
    if not isinstance(section, Mapping):
        return None
    if dotted in section:
        return section[dotted]
    name = max((key for key in section if dotted.startswith(f"{key}.")), key=len, default=None)
    return None if name is None else value_at(section[name], dotted[len(name) + 1 :])


def _leaves(section: Mapping[str, Any], parents: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Keys may be nested as well as dotted, which is how --set adds them."""
    for name, given in section.items():
        if isinstance(given, Mapping) and given and not {"from", "to"} & set(given):
            yield from _leaves(given, (*parents, name))
        elif given is not None:
            yield (*parents, name), given


def _values(key: str, given: Any) -> Axis:
    _check_key(key)
    if isinstance(given, range) and given and given.step > 0:
        given = {"from": given.start, "to": given[-1], "step": given.step}
    if isinstance(given, Mapping) and given:
        return RangeAxis(key, validate(Range, given))
    given = given.tolist() if hasattr(given, "tolist") else given
    if not isinstance(given, list | tuple | range) or not given:
        problem = "give a list of values, as in [5, 10], or a range, as in {from: 5, to: 50}."
        raise SettingError((), f"{given!r:.60} will not do: {problem}")
    return Axis(key, [Point({key: value}) for value in given])


def _cases(name: str, cases: list[dict[str, Any]], pinned: set[str]) -> Axis:
    if not cases:
        raise SettingError((), "the list is empty. Give at least one case, or take it out.")
    points = []
    for number, case in enumerate(cases):
        values = {key: value for key, value in case.items() if key != "name"}
        for key in values:
            with under(number, key):
                _check_key(key)
                if key in pinned and all(key in each for each in cases):
                    raise SettingError(
                        (), "every case would undo the override of this key. Change the cases."
                    )
        points.append(Point(values, {name: case["name"]} if "name" in case else {}))
    return Axis(name, points)


def _check_key(dotted: str) -> None:
    fixed = ("sweep", "folder", "format", "journal", "holdout")
    known = [name for name in RunSettings.model_fields if name not in fixed]
    if (first := dotted.partition(".")[0]) not in known:
        remedy = suggest(first, [*known, *SweepSettings.model_fields])
        raise SettingError(
            (),
            f"'{first}' is not a key that can be swept. {remedy} "
            "A strategy's parameter is written strategies.LABEL.NAME.",
        )
