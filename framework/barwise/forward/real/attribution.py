"""Whether an order could have made a real trade. A wrong match would drop one that is live."""

import math

import numpy as np

from barwise.forward.real.dividends import CashDividends
from barwise.forward.real.reported import Trade
from barwise.simulator.broker import SimulatedBroker
from barwise.simulator.matching import Resting
from barwise.trading.orders import AT_MARKET, MARKET_ON_CLOSE, Order

REBOUND = 0.02  # the most by which a stop fills better than its price, relatively


def could_fill(broker: CashDividends, order: Order, trade: Trade) -> bool:
    """Whether the bar reached the order's price, and the fill is near it.

    The price is that of the ticket, which a dividend since then has not lowered.
    """
    if order.kind in AT_MARKET:
        return True
    side, bar, column = math.copysign(1, order.units), trade.bar, trade.column
    traded = abs(trade.price - broker.ledger.instruments.shift(bar, column))
    growth = float(broker.growth(bar, column))
    if order.limit is not None and side * (trade.price - order.limit * growth) > traded * 1e-3:
        return False
    stop = order.stop if order.bar >= bar else broker.stop_level(order, bar - 1) or order.stop
    if stop is None:
        return True
    stop *= growth
    extreme = (broker.bars.high if side > 0 else broker.bars.low).item(bar, column)
    if not broker.bars.high[bar, column] > broker.bars.low[bar, column]:  # closes tell no more
        extreme = side * max(side * broker.ledger.marks[bar, column], side * trade.price)
    return side * extreme >= side * stop and side * (stop - trade.price) <= REBOUND * traded


def touched_price(broker: CashDividends, order: Order, rows: slice) -> float | None:
    """The price of an order that these bars reached, although the simulator did not fill it."""
    bars, side, column = broker.bars, math.copysign(1, order.units), order.column
    if order.kind in AT_MARKET:
        price: float = broker.ledger.marks[len(bars) - 1, column]
        return price
    if order.trail is not None:  # the best price may have come after the worst
        return None
    growth = broker.growth(np.arange(len(bars))[rows], column)
    tables = (bars.low, bars.high)[:: int(side)]
    best, worst = (side * table[rows, column] / growth for table in tables)
    if order.stop is not None and not np.any(worst >= side * order.stop):
        return None
    if order.limit is not None and not np.any(best <= side * order.limit):
        return None
    level: float = order.stop if order.limit is None else order.limit
    return level * float(broker.growth(len(bars) - 1, column))


def trailed_stop(
    broker: SimulatedBroker, exit: Order, entry: Order, trade: Trade, market: float, bar: int
) -> float:
    """Where an entry's trailing stop stands at the close of `bar`.

    As in the simulator, the best price of the entry's bar counts if the entry was at the open.
    """
    tape, candle = broker.tape, broker.tape.candle(trade.bar, trade.column)
    if entry.kind in AT_MARKET and entry.kind is not MARKET_ON_CLOSE:
        market = candle.open
    saw_all = tape.after(trade.bar, entry, market) == candle
    resting = Resting(exit, tape, trade.bar + (not saw_all), exit.stop)
    resting.trail(bar + 1)
    return resting.stop
