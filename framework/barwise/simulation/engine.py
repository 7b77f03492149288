"""The loop that reveals bars to a strategy, and jumps over those on which nothing happens."""

from collections.abc import Mapping

import numpy as np

from barwise.arrays import AnyArray, Floats, Indices, show_time
from barwise.bars import Bars
from barwise.errors import BarwiseError, plugin_failure
from barwise.simulation.account import Account
from barwise.simulation.broker import Broker
from barwise.simulation.history import Forecasts, History
from barwise.simulation.ledger import ENTRY, NO_COLUMN
from barwise.simulation.listings import carried_over_gaps, delisting_bars
from barwise.simulation.market import Market
from barwise.simulation.orders import Fill
from barwise.simulation.schedule import scheduled_bars
from barwise.simulation.terms import Allocator, Terms
from barwise.strategy import Strategy


class Simulation:
    """One account, scored over the bars from `first` up to `stop`.

    The account opens at the close before `first`, if there is one, so that the first scored bar
    can be traded. Call `play`, once or for one strategy after another, and then `finish`.
    """

    def __init__(self, bars: Bars, terms: Terms, first: int = 0, stop: int | None = None) -> None:
        self._calendar = bars.local_time
        self.bars = bars.head(len(bars) if stop is None else stop)
        self.terms = terms
        self.first = first
        self.opened = terms.opening_bar(first)
        delisted = delisting_bars(bars)
        self.market = Market(self.bars, delisted)
        self.broker = Broker(self.bars, terms, delisted, self.opened)
        self.account = Account(self.market, self.broker)
        self._next = self.opened
        self._reported = 0  # bytes of the log that on_fill has seen
        self._forecasts: list[tuple[Indices, Indices, Floats]] = []

    def play(
        self,
        strategy: Strategy,
        features: Mapping[str, AnyArray],
        name: str,
        allocator: Allocator | None = None,
        until: int | None = None,
    ) -> None:
        """Let a strategy decide on each close not yet played, up to but not on bar `until`."""
        market, account, broker = self.market, self.account, self.broker
        first = self._next
        self._next = stop = len(self.bars) if until is None else until
        market._features = self.bars.extras | carried_over_gaps(
            features, self.bars, market._delisted
        )
        market._end = first + 1
        account._allocator = allocator
        self._reported = len(broker.ledger.log)  # an earlier strategy's fills are not news
        on_bar, advance = strategy.on_bar, self._advance
        wants_fills = getattr(strategy.on_fill, "__func__", None) is not Strategy.on_fill
        listener = strategy if wants_fills else None
        try:
            bars = scheduled_bars(strategy.schedule, self._calendar, features, first, stop)
            if self._advance(first, listener):
                market._end = first + 1
                strategy.on_start(market, account)
                for bar in bars:
                    if broker.due <= bar and not advance(bar, listener):
                        break
                    market._end = bar + 1
                    on_bar(market, account)
            self._advance(stop - 1, listener)
            self._collect_forecasts(strategy, features, bars, first, stop)
        except Exception as error:
            where = f"Strategy '{name}' on {show_time(self.bars.local_time[market._end - 1])}"
            if isinstance(error, BarwiseError):
                error.args = (f"{where}: {error}",)
                raise
            raise plugin_failure(f"{where} raised", error) from error

    def finish(self) -> History:
        broker, ledger = self.broker, self.broker.ledger
        if self.terms.fill_at_close:
            broker.fill_at_close(len(self.bars) - 1)
        for order in broker.working_orders():
            order.reason = "still working when the run ended"
        log = np.frombuffer(bytes(ledger.log), dtype=ENTRY)
        commission = float(log["fee"][log["column"] != NO_COLUMN].sum())
        forecasts = None
        if self._forecasts:
            parts = zip(*self._forecasts, strict=True)
            forecasts = Forecasts(*(p[0] if len(p) == 1 else np.concatenate(p) for p in parts))
        return History(
            bars=self.bars,
            opened=self.opened,
            first=self.first,
            starting_cash=self.terms.cash,
            multiplier=np.array(ledger.multiplier),
            log=log,
            orders=broker.orders,
            costs={"commission": commission, **ledger.costs},
            ambiguous_bars=len(broker.resting.ambiguous_bars),
            ruined_at=broker.ruined_at,
            forecasts=forecasts,
            tables=dict(self.account._tables),
        )

    def _advance(self, bar: int, listener: Strategy | None) -> bool:
        """Process the bars on which something is due, through `bar`. False once ruined."""
        broker = self.broker
        while (due := broker.due) <= bar:
            self.market._end = due + 1
            broker.step(due)
            if broker.ruined_at is not None:
                break
            if listener:
                self._report_fills(listener)
        return broker.ruined_at is None

    def _report_fills(self, strategy: Strategy) -> None:
        log = self.broker.ledger.log
        entries = np.frombuffer(log[self._reported :], dtype=ENTRY).tolist()
        self._reported = len(log)
        for bar, column, order_id, units, price, fee, *_ in entries:
            if column != NO_COLUMN:
                order = self.broker.orders[order_id]
                fill = Fill(self.bars.time[bar], order.symbol, units, price, fee, order.tag, order)
                strategy.on_fill(fill, self.market, self.account)

    def _collect_forecasts(
        self,
        strategy: Strategy,
        features: Mapping[str, AnyArray],
        scheduled: range | list[int],
        first: int,
        stop: int,
    ) -> None:
        """Pair each forecast of this stretch with the bar that it is about."""
        recorded = self.account._forecasts
        end = len(self.bars)
        if strategy.forecast_feature:
            made = np.arange(first, stop)
            prices = features[strategy.forecast_feature][first:stop].reshape(len(made), -1)
            self._forecasts.append((made, made[made + 1 < end] + 1, prices))
        elif recorded:
            made = np.fromiter(recorded, np.intp)
            later = scheduled_bars(strategy.schedule, self._calendar, features, stop, end)
            calls = np.array([*scheduled, *later[:1]], dtype=np.intp)
            following = calls.searchsorted(made, side="right")
            due = calls[following[following < len(calls)]]
            keep = len(made) if stop == end else len(due)
            self._forecasts.append((made[:keep], due, np.array(list(recorded.values()))[:keep]))
            recorded.clear()
