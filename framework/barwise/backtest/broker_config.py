"""From a run's settings to the broker's terms, with plugins in place of their names."""

import copy
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from barwise.config.registry import Registry
from barwise.config.settings import Settings
from barwise.config.validation import under
from barwise.core.bars import ROLL_GAP, Bars
from barwise.core.errors import SettingError, suggest
from barwise.simulator.config import BrokerConfig
from barwise.simulator.costs import Commission
from barwise.simulator.deposits import Deposits
from barwise.simulator.holding import HoldingCost
from barwise.simulator.ledger import CHARGES
from barwise.trading.currencies import default_currency
from barwise.trading.instruments import Instrument


def broker_config(settings: Settings, registry: Registry, bars: Bars) -> BrokerConfig:
    """The cost models are prepared for `bars`."""
    instruments, own_commission, own_slippage = {}, {}, {}
    for symbol, own in settings.instruments.items():
        with under("instruments", symbol):
            if symbol not in bars.symbols:
                problem = f"there is no such symbol in the data. {suggest(symbol, bars.symbols)}"
                raise SettingError((), problem)
            terms = {field.name: getattr(own, field.name) for field in fields(Instrument)}
            instruments[symbol] = Instrument(**terms)
            if commission := _commission(own.commission, registry):
                own_commission[symbol] = commission
            if own.slippage is not None:
                with under("slippage"):
                    own_slippage[symbol] = _models("slippage", own.slippage, registry, "rate")
    with under("slippage"):
        slippage = _models("slippage", settings.slippage, registry, "rate")
    config = BrokerConfig(
        commission=_commission(settings.commission, registry),
        slippage=slippage,
        own_commission=own_commission,
        own_slippage=own_slippage,
        cash=settings.cash,
        currency=settings.currency or default_currency(bars),
        fill_at_close=settings.fill == "close",
        limit_fills=settings.limit_fills,
        leverage=settings.leverage,
        maintenance_margin=settings.maintenance_margin,
        lot=settings.lot,
        instruments=instruments,
        holding_costs=_holding_costs(settings, registry, bars),
        deposits=Deposits(**dict(settings.deposits)) if settings.deposits else None,
    )
    for model in config.all_slippage:
        model.prepare(bars)
    for holding_cost in config.holding_costs:
        holding_cost.prepare(bars)
    return config


def _commission(spec: Any, registry: Registry) -> Commission | None:
    with under("commission"):
        return None if spec is None else registry.make("commission", spec, default="standard")


def _models(kind: str, given: Any, registry: Registry, default: str | None = None) -> list[Any]:
    """One model or a list. They are copied, since preparing changes an object that was given."""
    models = []
    is_list = isinstance(given, list | tuple)
    for number, spec in enumerate(given if is_list else [given]):
        if spec is not None:
            with under(*([number] if is_list else [])):
                models.append(copy.deepcopy(registry.make(kind, spec, default)))
    return models


def _holding_costs(settings: Settings, registry: Registry, bars: Bars) -> list[HoldingCost]:
    models = [registry.make("holding cost", spec) for spec in _implied(settings, bars)]
    with under("holding_costs"):
        models += _models("holding cost", settings.holding_costs, registry)
        for model in models:
            if model.kind not in CHARGES:
                problem = f"{type(model).__name__}.kind is {model.kind!r}, which is unknown."
                raise SettingError((), f"{problem} {suggest(model.kind, CHARGES)}")
    return models


def _implied(settings: Settings, bars: Bars) -> Iterator[dict[str, Any]]:
    """The built-in holding costs that the rates in the settings, and the data's rolls, ask for."""
    if settings.cash_rate or settings.debt_rate:
        yield {"use": "interest", "cash_rate": settings.cash_rate, "debt_rate": settings.debt_rate}
    if settings.borrow_rate:
        yield {"use": "borrow", "rate": settings.borrow_rate}
    if settings.short_rate:
        yield {"use": "short_rebate", "rate": settings.short_rate}
    for symbol, own in settings.instruments.items():
        if own.funding:
            hours = own.funding_hours
            yield {"use": "funding", "symbol": symbol, "rate": own.funding, "hours": hours}
        if own.swap_long or own.swap_short:
            yield {"use": "swap", "symbol": symbol, "long": own.swap_long, "short": own.swap_short}
    if ROLL_GAP in bars.extras:
        yield {"use": "roll"}
