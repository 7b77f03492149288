"""YAML text as plain data, with the line of every key.

YAML 1.1 would read the ticker NO as false, 0700 as 448 and 1e-3 as text. So only `true`, `false`,
`null` and ordinary numbers are converted here, and typed fields convert the rest.
"""

import re
from typing import Any

import yaml

from barwise.core.errors import BarwiseError, Key

MAX_BYTES = 1_000_000
MAX_VALUES = 200_000  # with aliases expanded
MAX_DEPTH = 32

_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,30}")
_DECIMAL = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")


class Number(float):
    """A number that remembers its spelling, in case a field wants text: 5E2 is also a ticker."""

    text: str

    def __str__(self) -> str:
        return getattr(self, "text", None) or repr(self)


class Document:
    """Parsed YAML. `name` is how errors refer to it."""

    def __init__(self, source: bytes | str, name: str) -> None:
        self.name = name
        self.lines: dict[Key, int] = {}
        self._values = 0
        if len(source) > MAX_BYTES:
            raise BarwiseError(f"{name} is over {MAX_BYTES:,} bytes. Is it really a run file?")
        try:
            self._refuse_deep_nesting(source)
            root = yaml.compose(source, Loader=yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except yaml.reader.ReaderError as error:
            raise BarwiseError(
                f"{name} is not UTF-8 text: {error.reason} at position {error.position}. "
                "Save it as UTF-8."
            ) from None
        self.data = None if root is None else self._convert(root, ())

    def _refuse_deep_nesting(self, source: bytes | str) -> None:
        """On the event stream, because composing recurses."""
        depth = 0
        for event in yaml.parse(source, Loader=yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > MAX_DEPTH:
                raise self._error(event, f"nested over {MAX_DEPTH} levels deep. Flatten it.")

    def _convert(self, node: yaml.Node, key: Key) -> Any:
        self._values += 1
        if self._values > MAX_VALUES or len(key) > MAX_DEPTH:
            limits = f"{MAX_VALUES:,} values or {MAX_DEPTH} levels"
            raise self._error(node, f"the file expands to over {limits}. Use fewer aliases.")
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style else _scalar(node.value)
        if isinstance(node, yaml.SequenceNode):
            self.lines |= {(*key, i): item.start_mark.line + 1 for i, item in enumerate(node.value)}
            return [self._convert(item, (*key, i)) for i, item in enumerate(node.value)]
        return self._mapping(node, key)

    def _mapping(self, node: yaml.Node, key: Key) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for name_node, value in node.value:
            if not isinstance(name_node, yaml.ScalarNode):
                raise self._error(name_node, "a key must be a plain name. Check the brackets.")
            name = name_node.value
            if name in own:
                raise self._error(
                    name_node,
                    f"the key '{name}' is already on line {self.lines[*key, name]}. Keep one.",
                )
            self.lines[*key, name] = name_node.start_mark.line + 1
            own[name] = self._convert(value, (*key, name))
        merged = own.pop("<<", [])
        for inherited in merged if isinstance(merged, list) else [merged]:
            if not isinstance(inherited, dict):
                raise self._error(node, "'<<' merges mappings only. Point it at one.")
            own = inherited | own
        return own

    def _error(self, at: yaml.Node | yaml.Event, problem: str) -> BarwiseError:
        line = at.start_mark.line + 1 if at.start_mark else 1
        return BarwiseError(f"{self.name}, line {line}: {problem}")

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> BarwiseError:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = ", ".join(filter(None, [error.context, error.problem]))
        if "'\\t'" in problem:
            remedy = "YAML does not allow tabs here: use spaces."
        elif "escape" in problem:
            remedy = "Put text with backslashes, such as a Windows path, in single quotes."
        else:
            begun = error.context_mark.line + 1 if error.context_mark else line
            remedy = f"Check the indentation, colons, quotes and brackets from line {begun} on."
        return BarwiseError(
            f"{self.name}, line {line}: this is not valid YAML ({problem}). {remedy}"
        )


def _scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _DECIMAL.fullmatch(text):
        number = Number(text)
        number.text = text
        return number
    return text
