"""From the simulator's adjusted units and prices to those that a broker accepts."""

import math
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from barwise.core.bars import ROLL_GAP, Bars
from barwise.simulator.broker import SimulatedBroker
from barwise.trading.orders import AT_MARKET, DISTANCES, DUST, TARGET, Order, Percent

# A vendor's rounded adjusted close makes the share factor wobble by about this much.
FACTOR_NOISE = 2.5e-4
FLOAT32_NOISE = 1e-7
HALF_CENT = 0.005  # a smaller amount of money is rounding
RECENT_BARS = 20


class BrokerTerms:
    """One symbol at one close.

    Attributes:
        is_contract: Whether it is a future with a multiplier or with rolls, which trades whole.
        factor: The shares or contracts in one of the simulator's units.
    """

    def __init__(self, broker: SimulatedBroker, bar: int, column: int) -> None:
        bars = broker.bars
        self._broker, self._cell = broker, (bar, column)
        self._instruments = instruments = broker.ledger.instruments
        self._given = given = broker.config.instruments.get(bars.symbols[column])
        self.is_contract = bool(given and given.multiplier != 1) or has_rolls(bars, column)
        self.lot = instruments.lots[column] or (1.0 if self.is_contract else None)
        self.factor = float(instruments.shares(bar, column))
        self.position = broker.ledger.held.get(column, 0.0)

    @property
    def held(self) -> float:
        """Shares keep the fraction that reinvested dividends have bought."""
        shares = self.position * self.factor
        return self.whole(shares) if self.is_contract else tidy(shares)

    def whole(self, shares: float) -> float:
        """In lots: contracts to the nearest, and shares down, so as not to sell more than held."""
        if not self.lot:
            return tidy(shares)
        lots = abs(shares) / self.lot
        slack = 0.5 if self.is_contract else min(self._noise * lots, 0.5)
        return tidy(math.copysign(math.floor(lots + slack) * self.lot, shares)) + 0.0

    def size(self, order: Order) -> float:
        """What is left of an order."""
        units, position = order.units - order.filled, self.position
        if not math.isclose(units, -position) and self._instruments.lots[order.column]:
            slack = 0.5 if order.kind is TARGET else DUST + self._noise * abs(units * self.factor)
            is_exact = self.factor == 1 and order.kind is not TARGET
            units = self._instruments.in_lots(
                *self._cell, units, DUST if is_exact else min(slack, 0.5)
            )
        if self.is_contract and order.kind in AT_MARKET:
            # Round the position and not the trade, or the roundings would add up.
            return tidy(self.whole((position + units) * self.factor) - self.held)
        return self.whole(units * self.factor)

    def prices(self, order: Order) -> dict[str, float]:
        """An order's terms as they stand for the next bar, rounded as the simulator rounds."""
        side, (bar, column) = math.copysign(1, order.units), self._cell
        directions = {"limit": -side, "stop": side, "stop_loss": -side, "take_profit": side}
        terms = order.terms._replace(stop=self._broker.stop_level(order, bar))
        prices = {}
        for name, term in terms._asdict().items():
            if isinstance(term, Percent):
                prices[f"{name}_percent"] = term.value
            elif term is not None:
                shift = 0.0 if name in DISTANCES else self._instruments.shift(bar, column)
                prices[name] = self._on_tick((term - shift) / self.factor, directions.get(name, 1))
        return prices

    @cached_property
    def _noise(self) -> float:
        """How far off the factor may be, to go by its recent wobble. Most have none."""
        if self.factor == 1:
            return DUST
        bar, column = self._cell
        factors = self._instruments.shares(slice(max(bar - RECENT_BARS, 0), bar + 1), column)
        steps = np.abs(np.diff(factors)) / self.factor
        return min(DUST + 4 * float(steps[steps < FACTOR_NOISE].max(initial=0)), FACTOR_NOISE)

    def _on_tick(self, price: float, direction: float) -> float:
        if tick := (self._given and self._given.tick) or self._quoted_step():
            price = direction * math.ceil(direction * price / tick - 1e-6) * tick
        return tidy(price)

    def _quoted_step(self) -> float | None:
        """With no `tick` given: a cent, or the last decimal of recent closes if that is finer."""
        bars, (bar, column) = self._broker.bars, self._cell
        rows = slice(max(bar - RECENT_BARS, 0), bar + 1)
        prices: Any = [t[rows, column] for t in (bars.open, bars.high, bars.low, bars.close)]
        prices = self._instruments.traded_prices(np.array(prices), rows, column)
        # A vendor's adjusting gives older prices decimals that were never traded.
        newest = list(dict.fromkeys(p for p in prices.T.ravel()[::-1].tolist() if p == p))[:4]
        if newest and np.allclose(np.round(newest, 2), newest, rtol=FLOAT32_NOISE, atol=0):
            return 0.01
        closes = prices[-1][~np.isnan(prices[-1])]
        for decimals in range(2, 9):
            if len(closes) and np.allclose(closes.round(decimals), closes, rtol=1e-11, atol=0):
                return 10.0**-decimals
        return None


def has_rolls(bars: Bars, column: int) -> bool:
    return ROLL_GAP in bars.extras and bool(np.nan_to_num(bars[ROLL_GAP][:, column]).any())


def split_ratio(factor: float) -> float | None:
    """The ratio of small whole numbers that a factor all but equals. A dividend's has none."""
    ratio = float(Fraction(max(factor, 1 / factor)).limit_denominator(4))
    ratio = ratio if factor > 1 else 1 / ratio
    return ratio if ratio != 1 and abs(ratio / factor - 1) < 1e-3 else None


def tidy(number: float) -> float:
    """Without the noise of adjusting and undoing it."""
    return float(f"{number:.12g}")
