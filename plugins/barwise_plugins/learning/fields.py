"""Holding an object made in Python to the same limits as one made from a run file."""

import dataclasses
from typing import Any, get_type_hints

import barwise as bw


def checked_fields(instance: Any) -> dict[str, Any]:
    """A dataclass's given fields, converted to their types. `SettingError` if one will not fit."""
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    config = ConfigDict(allow_inf_nan=False, arbitrary_types_allowed=True)
    hints = get_type_hints(type(instance), include_extras=True)
    checked = {}
    for field in dataclasses.fields(instance):
        name, value = field.name, getattr(instance, field.name, field.default)
        if value is field.default:
            continue
        try:
            checked[name] = TypeAdapter(hints[name], config=config).validate_python(value)
        except ValidationError as error:
            expected = error.errors()[0]["msg"].replace("Input should", "it should")
            raise bw.SettingError((name,), f"{value!r:.60} will not do: {expected}.") from None
    return checked
