"""Edits of a strategy, and what an edit or a revision would have altered."""

import hashlib
import json
from typing import Any

from barwise.backtest.blend import Blend
from barwise.backtest.context import BacktestContext
from barwise.backtest.journal.sources import source_of
from barwise.config.runfile import RunFile
from barwise.core.errors import BarwiseError
from barwise.core.wording import listed
from barwise.forward.tickets.broker_terms import HALF_CENT, tidy
from barwise.simulator.engine import Simulation
from barwise.simulator.state import AccountState, row_of
from barwise.trading.strategy import Strategy

# The keys that have no say in what an open account does, or that are checked otherwise.
_IGNORED_KEYS = (
    *("data", "forward", "start", "end", "holdout", "cash", "benchmark", "baseline"),
    *("metrics", "journal", "folder", "format"),
)


def rules_of(run_file: RunFile, label: str, strategy: Strategy) -> dict[str, str]:
    """A hash of each thing that decides an account's orders and fills."""
    parts = {
        "code": _code(strategy),
        "parameters": (run_file.keys.get("strategies") or {}).get(label) or {},
        "settings": terms_of(run_file),
    }
    return {
        name: hashlib.sha256(json.dumps(_sorted(part), default=str).encode()).hexdigest()[:16]
        for name, part in parts.items()
    }


def _code(strategy: Strategy) -> str:
    """The hash of its source, and of its parts' too."""
    parts = strategy.strategies.values() if isinstance(strategy, Blend) else ()
    plugin: type = type(strategy)
    return source_of(plugin).sha256 + "".join(sorted(set(map(_code, parts))))


def terms_of(run_file: RunFile) -> dict[str, Any]:
    """The settings that decide fills and costs, as JSON has them."""
    keys = {key: value for key, value in run_file.shared_keys.items() if key not in _IGNORED_KEYS}
    terms: dict[str, Any] = json.loads(json.dumps(_sorted(keys), default=str))
    return terms


def context_under(
    terms: dict[str, Any], run_file: RunFile, context: BacktestContext
) -> BacktestContext | None:
    """With earlier settings in place of the run file's. None if those no longer work."""
    keys = {key: value for key, value in run_file.keys.items() if key in _IGNORED_KEYS}
    try:
        settings = RunFile(None, keys | terms).settings()
        kept = {name: getattr(context.settings, name) for name in ("start", "end", "benchmark")}
        earlier = BacktestContext(context.bars, settings.model_copy(update=kept), context.registry)
        earlier.config.instruments_of(context.bars, len(context.bars) - 1)
    except BarwiseError:
        return None
    return earlier


def _sorted(value: object) -> object:
    """Keys may be of mixed types, as the symbols 7203 and SONY are."""
    if isinstance(value, dict):
        return {str(key): _sorted(value[key]) for key in sorted(value, key=str)}
    return value


def altered(replay: Simulation, book: AccountState, equity: float) -> str:
    """How a backtest from the opening to the stored close departs from the account."""
    bars, ledger, other = replay.bars, replay.broker.ledger, replay.state()
    bar = row_of(bars, book["time"])

    def in_shares(state: AccountState) -> dict[tuple[str, str], float]:
        units = {(symbol, "held"): held for symbol, held in state["positions"].items()}
        for order in state["orders"]:
            key = order["symbol"], "in open orders"
            units[key] = units.get(key, 0.0) + order["units"] - order["filled"]
        factors = dict(zip(bars.symbols, ledger.instruments.shares(bar, slice(None)), strict=True))
        return {key: tidy(each * factors[key[0]]) for key, each in units.items()}

    mine, theirs = in_shares(book), in_shares(other)
    found = [
        f"{theirs.get(key, 0):,.7g} {key[0]} {key[1]} instead of {mine.get(key, 0):,.7g}"
        for key in sorted(mine.keys() | theirs.keys())
        if abs(theirs.get(key, 0) - mine.get(key, 0)) > 1e-6 * abs(mine.get(key, 0))
    ]
    if abs(ledger.equity(bar) - equity) >= HALF_CENT:
        found.insert(0, f"equity of {ledger.equity(bar):,.2f} instead of {equity:,.2f}")
    outcome = listed(found) if found else "the same equity, positions and order sizes"
    return f"With today's data and code from the opening on, the simulator would have {outcome}."
