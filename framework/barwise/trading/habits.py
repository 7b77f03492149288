"""The barwise way, for what people type by habit from backtesting.py, backtrader and zipline."""

import re

import numpy as np

from barwise.trading.account import Account
from barwise.trading.orders import OpenTrade, Order
from barwise.trading.strategy import Strategy

_TRADING = {
    "buy sell": "Use account.order(symbol, units), with negative units to sell.",
    "close": "To close a position, use account.target({symbol: 0}, keep_others=True).",
    "buy_bracket sell_bracket": "Use account.order(symbol, units, stop_loss=..., take_profit=...).",
    "order_target_percent": "Use account.target({symbol: weight}, keep_others=True).",
    "order_target order_target_size": "Order the difference from account.position(symbol).",
    "position getposition": "Use account.position(symbol), which gives the units held.",
    "trade trades": "Use account.open_trade(symbol).",
    "orders": "Use account.open_orders.",
    "broker equity portfolio getcash getvalue": "Use account.cash and account.equity.",
    "data datas": "Read prices from `market`, as market.close[-1].",
    "I": "Return indicators from features(self, bars), and read them as market['name'].",
}
_EXITS = "Use account.protect(symbol, stop_loss=..., take_profit=...) to set or move exits."
_ATTRIBUTES: list[tuple[type | tuple[type, ...], dict[str, str]]] = [
    ((Account, Strategy), _TRADING),
    (Order, {"cancel": "Use account.cancel(order).", "size": "It is order.units."}),
    (OpenTrade, {"sl tp": _EXITS, "close": _TRADING["close"], "pl": "It is trade.profit."}),
    (
        (np.datetime64, np.ndarray),
        {
            "year month day date time hour minute weekday": (
                "Times are numpy.datetime64. market.local_time[-1].item() is a Python datetime "
                "on the market's clock, which has .hour and the rest."
            )
        },
    ),
]
_KEYWORDS = {
    "sl": "stop_loss=price",
    "tp": "take_profit=price",
    "size amount quantity qty": "units, negative to sell",
    "price limit_price plimit": "limit=price",
    "stop_price stopprice": "stop=price",
    "trailamount": "trail=distance",
    "trailpercent": "trail=bw.percent(5)",
    "valid": "expires_after=bars",
}


def advice_for(error: BaseException) -> str:
    """What to write instead, if this error comes from such a habit. Otherwise empty."""
    if isinstance(error, AttributeError):
        for owner, table in _ATTRIBUTES:
            if isinstance(error.obj, owner):
                return _look_up(table, error.name)
    keyword = re.match(r"Account\.\w+\(\) got an unexpected keyword argument '(\w+)'", str(error))
    if keyword and (ours := _look_up(_KEYWORDS, keyword[1])):
        return f"In place of {keyword[1]}, give {ours}."
    return ""


def _look_up(table: dict[str, str], name: str | None) -> str:
    return next((advice for names, advice in table.items() if name in names.split()), "")
