"""What a strategy keeps on `self`, carried from one evening to the next.

Only the attributes that it changed are stored, and no code. So today's code runs with them.
"""

import io
import pickle
import sys
from typing import Any, TypedDict

import cloudpickle
import numpy as np

from barwise.backtest.blend import Blend
from barwise.backtest.sleeves import Sleeve
from barwise.config.plugin_files import plugin_modules
from barwise.core.errors import in_plugin
from barwise.forward.resuming.marks import Mark, marks_of
from barwise.lookahead.state import differing_attributes
from barwise.simulator.engine import Simulation
from barwise.simulator.state import AccountState
from barwise.trading.account import Account
from barwise.trading.market import Market
from barwise.trading.orders import Order, OrderKind, Percent, Status, Terms
from barwise.trading.strategy import Strategy

PROTOCOL = 5
TALLY, PARTS = "a blend's tally", "a blend's parts"  # stored beside the attributes
_ORDER = ("id", "bar", "symbol", "column", "units")
_ORDER_STATE = ("filled", "reason", "tag", "reduce_only", "lifetime", "parent")


class Part(TypedDict):
    """A blend's part at the stored close."""

    book: AccountState
    marks: dict[str, Mark]
    share: float  # of the deposits
    schedule: str
    was_called: bool
    memory: bytes


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    strategy: Strategy

    def persistent_id(self, value: object) -> object:
        """The strategy, the market, the account and its orders are made anew each evening."""
        if value is self.strategy:
            return "strategy"
        if isinstance(value, Market | Account):
            return "market" if isinstance(value, Market) else "account"
        if not isinstance(value, Order):
            return None
        terms = [[term.value] if isinstance(term, Percent) else term for term in value.terms]
        order = {name: getattr(value, name) for name in (*_ORDER, *_ORDER_STATE)}
        return order | {"kind": str(value.kind), "status": str(value.status), "terms": terms}


class _Unpickler(pickle.Unpickler):
    def __init__(self, stored: bytes, strategy: Strategy, simulation: Simulation) -> None:
        super().__init__(io.BytesIO(stored))
        self._live = {
            "strategy": strategy,
            "market": simulation.market,
            "account": simulation.account,
        }
        self._orders = dict(simulation.broker.orders)

    def persistent_load(self, key: Any) -> object:
        if isinstance(key, str):
            return self._live[key]
        if key["id"] not in self._orders:
            order = Order(
                key["id"],
                key["bar"],
                key["symbol"],
                key["column"],
                key["units"],
                OrderKind(key["kind"]),
            )
            vars(order).update(
                {name: key[name] for name in _ORDER_STATE}, status=Status(key["status"])
            )
            order.terms = Terms._make(Percent(*t) if type(t) is list else t for t in key["terms"])
            self._orders[order.id] = order
        return self._orders[key["id"]]

    def find_class(self, module: str, name: str) -> Any:
        """A plugin file's module is named after its path, which changes if the folder is moved."""
        if module.startswith("barwise_file_") and module not in sys.modules:
            top = name.partition(".")[0]
            homes = (each.__name__ for each in reversed(plugin_modules()) if top in vars(each))
            module = next(homes, module)
        return super().find_class(module, name)


def remembered(strategy: Strategy, unused: Strategy, label: str) -> bytes:
    """The attributes in which `strategy` differs from a copy that has not run."""
    names, blended = differing_attributes(strategy, unused), {}
    if isinstance(strategy, Blend) and isinstance(unused, Blend):
        names -= {"strategies", "_netting"}
        if netting := vars(strategy).get("_netting"):
            parts = {
                own: _part(sleeve, unused.strategies[own], f"{label}/{own}")
                for own, sleeve in netting.sleeves.items()
            }
            blended = {TALLY: netting.tally, PARTS: parts}
    file = io.BytesIO()
    pickler = _Pickler(file, PROTOCOL)
    pickler.strategy = strategy
    with in_plugin(f"Strategy '{label}' keeps something on self that cannot be stored. Drop it"):
        pickler.dump({name: getattr(strategy, name) for name in sorted(names)} | blended)
    return file.getvalue()


def _part(sleeve: Sleeve, unused: Strategy, label: str) -> Part:
    return Part(
        book=sleeve.state(),
        marks=marks_of(sleeve.broker.ledger, sleeve.bar),
        share=sleeve.share,
        schedule=sleeve.ready.strategy.schedule,
        was_called=sleeve.was_called,
        memory=remembered(sleeve.ready.strategy, unused, label),
    )


def recalled(
    stored: bytes, strategy: Strategy, simulation: Simulation, label: str
) -> dict[str, Any]:
    problem = f"What strategy '{label}' kept on self cannot be loaded. Restore the classes it used"
    with in_plugin(problem):
        attributes: dict[str, Any] = _Unpickler(stored, strategy, simulation).load()
    return attributes


def changed_since(attributes: dict[str, Any], earlier: dict[str, Any]) -> dict[str, Any]:
    """An order always counts as changed, since no other can take its place."""
    now, then = Strategy(), Strategy()
    vars(now).update(attributes)
    vars(then).update(earlier)
    names = differing_attributes(now, then)
    return {n: value for n, value in attributes.items() if n in names or isinstance(value, Order)}


def widened(old: Any, new: Any, count: int, symbols: tuple[str, ...], depth: int = 3) -> Any:
    """A value for `count` symbols, with what `on_start` sets up in `new` for the further ones."""
    if type(old) is not type(new) or old is new or not depth:
        return old
    if isinstance(old, np.ndarray):
        fits = old.shape[-1:] == (count,) and new.shape == (*old.shape[:-1], len(symbols))
        return np.concatenate([old, new[..., count:]], axis=-1) if fits else old
    if isinstance(old, list):
        return old + new[count:] if (len(old), len(new)) == (count, len(symbols)) else old
    if isinstance(old, dict):
        for key, value in new.items():
            if key in old:
                old[key] = widened(old[key], value, count, symbols, depth - 1)
            elif key in symbols[count:]:
                old[key] = value
    elif isinstance(getattr(old, "__dict__", None), dict):
        widened(vars(old), vars(new), count, symbols, depth)
    return old
