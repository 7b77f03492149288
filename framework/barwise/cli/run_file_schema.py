"""A JSON Schema for run files, with the parameters of every plugin on offer."""

import inspect
import json
import re
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from barwise.config.parameters import parameter_model
from barwise.config.registry import KINDS, Registry
from barwise.config.runfile import RunFile, RunSettings
from barwise.core.errors import BarwiseError
from barwise.data.options import Universe

Schema = dict[str, Any]

_NULL = {"type": "null"}
_IN_A_FILE = {"type": "string", "pattern": r"\.py:\w+$"}


def run_file_schema(run_file: RunFile | None = None) -> Schema:
    """For the installed plugins, and those in the files that `run_file` names."""
    registry = Registry(run_file.folder if run_file else None)
    plugins = {
        kind: {name: offers[0].plugin for name, offers in registry.offers[kind].items()}
        for kind in KINDS
    }
    for kind, use in _uses(run_file.keys if run_file else {}):
        plugins[kind][use] = registry.find(kind, use)
    builder = _Builder(plugins)

    schema = RunSettings.model_json_schema(schema_generator=_Generator)
    data = builder.section("data source", default="file", key="source")
    costs = {
        "commission": {"anyOf": [_NULL, builder.section("commission", default="standard")]},
        "slippage": _one_or_many(builder.section("slippage", default="rate")),
    }
    for key, shape in costs.items():
        schema["$defs"]["InstrumentSettings"]["properties"][key] |= shape
    broker = builder.section("broker adapter", default="paper")
    schema["$defs"]["ForwardSettings"]["properties"]["broker"] |= broker
    strategy = builder.section("strategy")
    labelled = {
        name: {"anyOf": [_NULL, builder.section("strategy", default=name, bare_name=False)]}
        for name in plugins["strategy"]
        if ":" not in name
    }
    moment = {"pattern": r"^\d{4}"}  # no type: YAML parsers differ on what a date is
    for key, shape in {
        "data": data,
        "start": moment,
        "end": moment,
        **costs,
        "holding_costs": _one_or_many(builder.section("holding cost")),
        "benchmark": {"anyOf": [{"type": ["string", "number", "null"]}, data]},
        "metrics": {"type": "array", "items": builder.names("metric")},
        "strategies": {
            "type": "object",
            "properties": labelled,
            "patternProperties": {_IN_A_FILE["pattern"]: {"type": ["object", "null"]}},
            "additionalProperties": {"type": "object", "allOf": [strategy]},
        },
    }.items():
        schema["properties"][key] = {
            "description": schema["properties"][key]["description"]
        } | shape
    return schema | {
        "$schema": _Generator.schema_dialect,
        "title": "barwise run file",
        "$defs": schema.get("$defs", {}) | builder.definitions,
    }


def _one_or_many(shape: Schema) -> Schema:
    return {"anyOf": [_NULL, shape, {"type": "array", "items": shape}]}


class _Generator(GenerateJsonSchema):
    def str_schema(self, schema: Any) -> Schema:
        """Text may look like a number, as the ticker 7203 does."""
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def is_instance_schema(self, schema: Any) -> Schema:
        return {}

    def callable_schema(self, schema: Any) -> Schema:
        return {}

    def encode_default(self, dft: Any) -> Any:
        """None for a default that JSON cannot hold, such as infinity."""
        try:
            return json.loads(json.dumps(super().encode_default(dft), allow_nan=False))
        except ValueError, RuntimeError:  # pydantic's own is the latter
            return None

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class _Builder:
    def __init__(self, plugins: Mapping[str, Mapping[str, Any]]) -> None:
        self.plugins = plugins
        self.definitions: dict[str, Schema] = {}

    def names(self, kind: str) -> Schema:
        named = self.plugins[kind].items()
        known = [{"const": name, "description": _summary(plugin)} for name, plugin in named]
        return {"anyOf": [*known, _IN_A_FILE]}

    def section(
        self, kind: str, default: str | None = None, key: str = "use", bare_name: bool = True
    ) -> Schema:
        """A plugin's name, or a mapping in which `key` chooses whose parameters apply."""
        title = kind.replace(" ", "_")
        if title not in self.definitions:
            cases = [
                {
                    "if": {
                        "type": "object",
                        "required": [key],
                        "properties": {key: {"const": name}},
                    },
                    "then": self._parameters(kind, name, key),
                }
                for name in self.plugins[kind]
            ]
            self.definitions[title] = {
                "if": {"type": "string"},
                "then": self.names(kind),
                "else": {"type": "object", "properties": {key: self.names(kind)}},
                "allOf": cases or [{}],
            }
        unnamed: Schema = {"required": [key]}
        if default and default in self.plugins[kind]:
            unnamed = self._parameters(kind, default, key)
        return {
            "type": ["object", "string"] if bare_name else "object",
            "allOf": [
                {"$ref": f"#/$defs/{title}"},
                {"if": {"type": "object", "not": {"required": [key]}}, "then": unnamed},
            ],
        }

    def _parameters(self, kind: str, name: str, key: str) -> Schema:
        """A reference to one plugin's parameters. Any will do if they cannot be read."""
        number = list(self.plugins[kind]).index(name)  # names may hold anything; references not
        title = f"{kind.replace(' ', '_')}_{number}"
        if title not in self.definitions:
            try:
                schema = _fields(self.plugins[kind][name], title)
            except BarwiseError:
                return {}
            properties = schema["properties"]
            if kind == "data source":
                properties = _fields(Universe, title)["properties"] | properties
            if kind == "strategy" and "allocator" in properties:
                properties["allocator"] = {"anyOf": [_NULL, self.section("allocator")]}
            self.definitions[title] = schema | {"properties": {key: {}} | properties}
        return {"$ref": f"#/$defs/{title}"}


def _fields(plugin: type, title: str) -> Schema:
    schema = parameter_model(plugin).model_json_schema(
        schema_generator=_Generator, ref_template=f"#/$defs/{title}/$defs/{{model}}"
    )
    for base in reversed(plugin.__mro__):
        attributes = inspect.cleandoc(base.__doc__ or "").partition("Attributes:\n")[2]
        for name, text in re.findall(r"^    (\w+): (.*(?:\n {8}.*)*)", attributes, re.MULTILINE):
            if name in schema["properties"]:
                schema["properties"][name]["description"] = " ".join(text.split())
    return schema | {"description": _summary(plugin)}


def _summary(plugin: Any) -> str:
    return (inspect.getdoc(plugin) or "").partition("\n")[0]


def _sections(by_name: Any) -> list[Mapping[str, Any]]:
    values = by_name.values() if isinstance(by_name, dict) else ()
    return [each for each in values if isinstance(each, dict)]


def _uses(keys: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """Each (kind, `file.py:Name`) whose parameters a run file may give."""
    specs, traded = _sections(keys.get("strategies")), [keys, *_sections(keys.get("instruments"))]
    places: list[tuple[str, str, list[Any]]] = [
        ("strategy", "use", specs),
        ("allocator", "use", [spec.get("allocator") for spec in specs]),
        ("data source", "source", [keys.get("data"), keys.get("benchmark")]),
        ("commission", "use", [each.get("commission") for each in traded]),
        ("slippage", "use", [each.get("slippage") for each in traded]),
        ("holding cost", "use", [keys.get("holding_costs")]),
    ]
    for kind, key, sections in places:
        for section in chain(*(each if isinstance(each, list) else [each] for each in sections)):
            if isinstance(section, dict) and ".py:" in str(section.get(key)):
                yield kind, str(section[key])
