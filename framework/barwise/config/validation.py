"""Typed validation of settings, with errors that lead to the key at fault."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from barwise.core.errors import Key, SettingError, suggest


class Section(BaseModel):
    """A mapping of settings in which every key must be known."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        arbitrary_types_allowed=True,
        protected_namespaces=(),
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in given if isinstance(given, Mapping) else ():
            if key not in known:
                raise ValueError(SettingError((key,), f"unknown key. {suggest(key, known)}"))
        return given


def validate[SectionT: Section](model: type[SectionT], given: Any) -> SectionT:
    try:
        return model.model_validate(given)
    except ValidationError as errors:
        # Of a union's branches, the one that got furthest is the one the user meant.
        error = max(errors.errors(), key=lambda each: len(_path_in(given, each["loc"])))
        key = _path_in(given, error["loc"])
        cause = error.get("ctx", {}).get("error")
        if cause and cause.args and isinstance(inner := cause.args[0], SettingError):
            raise SettingError(key + inner.key, inner.problem) from None
        if error["type"] == "missing":
            raise SettingError((*key, error["loc"][-1]), "this key is required. Add it.") from None
        if cause:
            raise SettingError(key, str(cause)) from None
        expected = error["msg"].replace("Input should", "it should")
        if error["type"] in ("model_type", "dict_type"):
            expected = "it should be a mapping, such as {key: value}"
        raise SettingError(key, f"{error['input']!r:.60} will not do: {expected}.") from None


@contextmanager
def under(*key: str | int) -> Iterator[None]:
    """Put `key` in front of the key of any `SettingError` raised inside."""
    try:
        yield
    except SettingError as error:
        raise SettingError(key + error.key, error.problem) from error.__cause__


def _path_in(given: Any, location: Key) -> Key:
    """The steps of pydantic's location that are the user's keys, not names of union branches."""
    path = []
    for step in location:
        is_item = isinstance(given, list | tuple) and isinstance(step, int) and step < len(given)
        if is_item or (isinstance(given, Mapping) and step in given):
            path.append(step)
            given = given[step]
    return tuple(path)
