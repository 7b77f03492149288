"""Hiding from `on_bar` what `features` left on the strategy, if it depends on later bars."""

from typing import Any, NoReturn

from barwise.core.errors import LookAheadError
from barwise.trading.strategy import Strategy


class Withheld:
    """Takes the place of an attribute that depends on later bars. Any use of it raises."""

    def __init__(self, attribute: str) -> None:
        self._withheld_attribute = attribute

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):  # copy and pickle ask for their hooks
            raise AttributeError(name)
        self._refuse()

    def __repr__(self) -> str:
        return f"<self.{self._withheld_attribute} is withheld: it depends on later bars>"

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise LookAheadError(
            f"self.{self._withheld_attribute} looks ahead: features() set it from all the bars, "
            "later ones too. Return such values as a feature and read market['name'][-1], or "
            "compute them from `market` in on_start or on_bar."
        )


_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "matmul", "and", "or")
for _operation in (
    *_ARITHMETIC,
    *(f"r{name}" for name in _ARITHMETIC),
    *("eq", "ne", "lt", "le", "gt", "ge", "neg", "abs", "invert", "round", "hash"),
    *("bool", "int", "float", "index", "str", "format", "array", "call"),
    *("len", "iter", "next", "contains", "getitem", "setitem"),
):
    setattr(Withheld, f"__{_operation}__", Withheld._refuse)


def withhold(strategy: Strategy, attributes: set[str]) -> None:
    for attribute in attributes:
        object.__setattr__(strategy, attribute, Withheld(attribute))
