"""The sum of the cost models: what a fill comes to, and how much of it the volume allows."""

import math
from typing import Any

import numpy as np

from barwise.core.arrays import Floats, Indices
from barwise.core.errors import PluginError
from barwise.simulator.costs import Commission, Execution, Slippage, TradingCosts
from barwise.simulator.tape import Tape
from barwise.trading.broker import Quote, Quotes
from barwise.trading.orders import MARKET, Order


class _QuotedSpread(Slippage):
    """A purchase meets the ask, and a sale the bid."""

    kind = "spread"

    def __init__(self, tape: Tape) -> None:
        self._tape = tape

    def distance(self, execution: Execution) -> float:
        side = math.copysign(1, execution.units)
        return self._tape.distance_to_quote(execution.bar, execution.column, side, execution.price)


def _wrong_distance(distance: float) -> PluginError:
    return PluginError(f"a slippage model gave {distance}. It must be zero or more.")


def wrong_fee(fee: float) -> PluginError:
    return PluginError(f"the commission model returned {fee}. A fee must be finite.")


def _defines(model: object, base: type, method: str) -> bool:
    return getattr(type(model), method, None) not in (None, getattr(base, method))


class CostModel:
    """Applies the commissions, the slippage models and their volume caps.

    Attributes:
        kinds: The names under which slippage is listed.
        takes_arrays: Whether `quotes` can be used.
        caps: By column, the models that cap its volume.
        volume_used: By column, the latest bar with a capped fill, and the units traded on it.
    """

    def __init__(self, tape: Tape, given: TradingCosts) -> None:
        self._tape = tape
        self._instruments = tape.instruments
        symbols = tape.bars.symbols
        quoted = [_QuotedSpread(tape)] if tape.half_spreads else []
        models = [*quoted, *given.all_slippage]
        self.kinds = list(dict.fromkeys(model.kind for model in models))
        self._slippage = [[*quoted, *given.own_slippage.get(s, given.slippage)] for s in symbols]
        self._commissions = [given.own_commission.get(s, given.commission) for s in symbols]
        self._is_own = [symbol in given.own_commission for symbol in symbols]
        # An `Execution` takes time to make, so only the models that ask for one are given it.
        self._by_distance = {id(each) for each in models if _defines(each, Slippage, "distance")}
        is_detailed = _defines(given.commission, Commission, "fee_for")
        self._is_detailed = [is_detailed or is_own for is_own in self._is_own]
        self.caps = {
            column: caps
            for column, own in enumerate(self._slippage if models else ())
            if (caps := [model for model in own if _defines(model, Slippage, "capacity")])
        }
        self.volume_used: dict[int, tuple[int, float]] = {}
        self.takes_arrays = not (
            given.own_commission
            or given.own_slippage
            or self.caps
            or self._by_distance
            or is_detailed
        ) and all(
            vars(type(model)).get("takes_arrays")
            for model in (*models, given.commission)
            if model is not None
        )

    def quote(
        self, bar: int, column: int, units: float, price: float, order: Order | None = None
    ) -> Quote:
        """What trading `units` comes to, if the market is at `price`."""
        instruments = self._instruments
        paid, fee, slippage = price, 0.0, 0.0
        if self._slippage[column]:
            distance = float(sum(self._distances(bar, column, units, price, order)))
            if not 0 <= distance < math.inf:
                raise _wrong_distance(distance)
            paid += math.copysign(distance, units)
            if order and (limit := order.terms.limit) is not None and (paid - limit) * units > 0:
                paid = limit
            slippage = units * (paid - price) * instruments.point_value(bar, column)
        if (commission := self._commissions[column]) is not None:
            if self._is_detailed[column]:
                fee = self._fee_for(
                    commission, self._execution(bar, column, units, price, order), paid
                )
            else:
                shares = units if units > 0.0 else -units
                value = instruments.notional(bar, column, shares, paid)
                factors = instruments.share_factor
                if factors is not None and (factor := factors[bar, column]) > 0:
                    shares *= factor
                fee = commission.fee(shares, value)
            if fee - fee != 0.0:
                raise wrong_fee(fee)
        return paid, fee, slippage

    def quotes(self, bar: int, columns: Indices, units: Floats, prices: Floats) -> Quotes:
        """`quote` for market orders in many symbols. A size of zero or NaN costs nothing."""
        instruments, sizes = self._instruments, np.abs(units)
        paid: Floats = prices
        fee: Any = 0.0
        slippage: Any = 0.0
        if self.kinds:
            distance = sum(self._all_distances(bar, columns, sizes, prices))
            paid = prices + np.copysign(distance, units)
            slippage = instruments.in_money(units * (paid - prices), bar, columns)
        if (commission := self._commissions[0]) is not None:
            value: Any = sizes * instruments.notionals(paid, bar, columns)
            shares: Any = sizes
            if instruments.share_factor is not None:
                factors = self._tape.bars.share_factor[bar][columns]  # type: ignore[index]
                shares = sizes * np.where(factors > 0, factors, 1.0)
            fee = commission.fee(shares, value)
        if np.count_nonzero(is_traded := sizes > 0.0) < len(sizes):
            fee, slippage = np.where(is_traded, fee, 0.0), np.where(is_traded, slippage, 0.0)
        return paid, fee, slippage

    def _all_distances(self, bar: int, columns: Any, sizes: Any, prices: Floats) -> list[Floats]:
        traded = np.abs(prices - self._instruments.shifts(bar, columns))
        found = [traded * model.fraction(bar, columns, sizes) for model in self._slippage[0]]
        for distance in found:
            if len(wrong := distance[~((distance >= 0) & (distance < math.inf)) & (sizes > 0)]):
                raise _wrong_distance(wrong[0])
        return found

    def split_all(self, bar: int, columns: Indices, units: Floats, prices: Floats) -> Floats:
        """For each of `quotes`, each kind's share of the slippage."""
        distances = np.array(self._all_distances(bar, columns, np.abs(units), prices)).T
        of_kind = np.equal.outer([model.kind for model in self._slippage[0]], self.kinds)
        total = distances.sum(axis=1, keepdims=True)
        shares: Floats = distances @ of_kind / np.where(total, total, 1.0)
        return shares

    def split(
        self, bar: int, order: Order, units: float, price: float, slippage: float
    ) -> list[float]:
        """A fill's slippage, shared among the `kinds` that caused it."""
        if len(self.kinds) == 1:
            return [slippage]
        parts = dict.fromkeys(self.kinds, 0.0)
        distances = self._distances(bar, order.column, units, price, order)
        for model, distance in zip(self._slippage[order.column], distances, strict=True):
            parts[model.kind] += slippage * distance / (sum(distances) or 1.0)
        return list(parts.values())

    def claim_volume(self, bar: int, column: int, units: float) -> float:
        """As much of `units` as the bar's volume still allows."""
        if column not in self.caps:
            return units
        last_bar, used = self.volume_used.get(column, (bar, 0.0))
        used = used if last_bar == bar else 0.0
        room = max(min(model.capacity(bar, column) for model in self.caps[column]) - used, 0.0)
        if abs(units) > room:
            units = self._instruments.in_lots(bar, column, math.copysign(room, units))
        self.volume_used[column] = bar, used + abs(units)
        return units

    def _distances(
        self, bar: int, column: int, units: float, price: float, order: Order | None
    ) -> list[float]:
        traded = abs(price - self._instruments.shift(bar, column))
        return [
            model.distance(self._execution(bar, column, units, price, order))
            if id(model) in self._by_distance
            else traded * model.fraction(bar, column, abs(units))
            for model in self._slippage[column]
        ]

    def _fee_for(self, commission: Commission, execution: Execution, paid: float) -> float:
        """An instrument's own commission counts in that instrument's currency."""
        bar, column, instruments = execution.bar, execution.column, self._instruments
        rate = instruments.exchange_rate(bar, column) if self._is_own[column] else 1.0
        value = instruments.notional(bar, column, abs(execution.units), paid) / rate
        if hasattr(commission, "fee_for"):
            return commission.fee_for(execution._replace(value=value)) * rate
        return commission.fee(execution.shares, value) * rate

    def _execution(
        self, bar: int, column: int, units: float, price: float, order: Order | None
    ) -> Execution:
        instruments = self._instruments
        return Execution(
            bar,
            column,
            self._tape.bars.symbols[column],
            order.kind if order else MARKET,
            order is not None and self._tape.is_at_limit(bar, order, price),
            units,
            abs(price - instruments.shift(bar, column)),
            instruments.tick(bar, column),
            abs(units) * float(instruments.shares(bar, column)),
            instruments.notional(bar, column, abs(units), price),
        )
