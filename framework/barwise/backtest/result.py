"""The outcome of one strategy, as figures and pandas tables. Each is built when first read."""

import pickle
from collections import Counter
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from barwise.analysis.forecast_metrics import Steps, scored_steps
from barwise.analysis.metrics import Scoring, all_metrics
from barwise.analysis.track import Track, track_of
from barwise.analysis.trades import Trades, round_trips
from barwise.backtest import tables
from barwise.core.arrays import Floats, Indices
from barwise.core.calendar import show_time
from barwise.simulator.history import History, over_equity
from barwise.trading.account import WARNINGS
from barwise.trading.orders import SHRUNK, OrderKind
from barwise.trading.strategy import Strategy

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go


class Result:
    """One strategy's run. It can be pickled.

    >>> result = bw.simulate(BuyTen(), bars, cash=2000)
    >>> result.metrics["final_equity"], result.trades["profit"].tolist()
    (2080.0, [80.0])

    Attributes:
        strategy: The copy of the strategy that ran, in its final state.
        history: The same facts as NumPy arrays.
        metrics: Figures by name. An undefined one is None.
    """

    def __init__(self, name: str, strategy: Strategy, history: History, scoring: Scoring) -> None:
        self.name = name
        self.strategy = strategy
        self.history = history
        self.scoring = scoring
        self.round_trips: Trades = round_trips(history)
        self.metrics = all_metrics(history, self.round_trips, self.forecast_steps, scoring)

    @property
    def forecast_steps(self) -> Steps | None:
        return scored_steps(self.history)

    @cached_property
    def track(self) -> Track:
        return track_of(self.history, self.scoring, self.metrics)

    @property
    def costs(self) -> dict[str, float]:
        """Money paid, by kind. Interest earned is negative."""
        return dict(self.history.costs)

    @cached_property
    def equity(self) -> pd.Series:
        """The account's worth at each scored close."""
        return self._by_time(self.history.equity)

    @cached_property
    def returns(self) -> pd.Series:
        """Each scored bar's return after costs, the first one too. They compound to the total.

        Deposits and withdrawals are no part of them.

        >>> bw.simulate(BuyTen(), bars, cash=1020, start="2024-01-02").returns.round(4).tolist()
        [0.0, -0.0098, 0.0396, 0.0476]
        """
        growth = np.append(self.history.starting_cash, self.history.growth)
        return self._by_time(over_equity(np.diff(growth), growth[:-1]))

    @cached_property
    def positions(self) -> pd.DataFrame:
        """Shares or contracts held at each scored close, time x symbol."""
        history = self.history
        cells = slice(history.first, None), slice(None)
        return self._by_time(history.instruments.traded_units(history.positions(), *cells))

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Each position's share of the equity at each scored close, negative if it is short.

        >>> bw.simulate(BuyTen(), bars, cash=2040).weights.iloc[1].to_dict()
        {'A': 0.5, 'B': 0.0}
        """
        return self._by_time(self.history.weights())

    @cached_property
    def fills(self) -> pd.DataFrame:
        """A row per fill. `price` includes slippage, and `slippage` is that cost in money."""
        return tables.fills_table(self.history)

    @cached_property
    def orders(self) -> pd.DataFrame:
        """Every order, with its fate and the reason."""
        return tables.orders_table(self.history)

    @cached_property
    def levels(self) -> pd.DataFrame:
        """For the orders that were moved, each limit and stop, and the close at which it was set.

        >>> class Raise(BuyTen):
        ...     def on_bar(self, market, account):
        ...         if account.position("A"):
        ...             account.protect("A", stop_loss=90 + len(market))
        >>> bw.simulate(Raise(), bars).levels["stop"].tolist()
        [92.0, 93.0, 94.0, 95.0]
        """
        return tables.levels_table(self.history)

    @cached_property
    def trades(self) -> pd.DataFrame:
        """Round trips with their profit after fees. Open ones are valued at the last close."""
        return tables.trades_table(self.history, self.round_trips)

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        """A row per scored forecast: made at `time`, about the close at `due`."""
        return self.forecast_table(self.forecast_steps)

    def forecast_table(self, steps: Steps | None) -> pd.DataFrame:
        """`forecasts` for some steps, built anew and not kept."""
        return tables.forecasts_table(self.history, steps)

    @cached_property
    def records(self) -> dict[str, pd.DataFrame]:
        """The tables that the strategy wrote with `account.record`."""
        import pandas as pd

        records = {}
        for name, entries in self.history.tables.items():
            table = pd.DataFrame([row for _, row in entries])
            if "time" not in table:
                table.insert(0, "time", self._times(np.array([bar for bar, _ in entries], int)))
            records[name] = table
        return records

    @cached_property
    def notes(self) -> list[str]:
        """What a reader should know before trusting the figures."""
        history = self.history
        notes = []
        if history.ruined_at is not None:
            when = show_time(history.bars.local_time[history.ruined_at])
            cause = (
                "a withdrawal took all there was" if history.is_emptied else "no equity was left"
            )
            notes.append(f"ruined on {when}: {cause}, and trading stopped")
        kinds = Counter(order.kind for order in history.order_log.objects.values())
        # Costs and gaps trim nearly every fully invested purchase. That is not worth a note.
        orders = history.order_columns
        rows = orders.unfilled(below=0.9)
        fates = Counter(
            ("shrunk by over a tenth" if status == SHRUNK else status, reason)
            for status, reason in zip(orders.status[rows], orders.reason[rows], strict=True)
        )
        counts = {
            "orders forced by margin calls": kinds[OrderKind.MARGIN_CALL],
            "orders forced by withdrawals": kinds[OrderKind.WITHDRAWAL],
            "positions closed by delisting": kinds[OrderKind.DELISTING],
            **{f"orders {status} ({reason})": count for (status, reason), count in fates.items()},
            "bars on which the order of two prices was unknown, and the worse was taken": (
                history.ambiguous_bars
            ),
            "rebalances on which the allocator failed, and equal weights were used": len(
                history.tables.get("allocator_failures", ())
            ),
            **Counter(row["text"] for _, row in history.tables.get(WARNINGS, ()) if "text" in row),
        }
        return notes + [f"{what}: {count:,}" for what, count in counts.items() if count]

    def plot(self) -> go.Figure:
        """Equity and drawdown, beside the benchmark if there is one."""
        from plotly.graph_objects import Figure

        from barwise.report.charts import equity_chart

        return Figure(equity_chart({self.name: self}))

    def _repr_html_(self) -> str:
        from barwise.report.run_page import notebook_table

        return notebook_table({self.name: self}, verdicts={}, notes=self.notes)

    def __repr__(self) -> str:
        figures = ", ".join(
            f"{name}={value:.4g}"
            for name in ("total_return", "sharpe", "max_drawdown")
            if (value := self.metrics[name]) is not None
        )
        return f"<Result {self.name}: {figures}>"

    def __getstate__(self) -> bytes:
        from barwise.backtest.pickling import dumps

        return dumps(vars(self))

    def __setstate__(self, state: bytes) -> None:
        vars(self).update(pickle.loads(state))

    def _by_time(self, values: Floats) -> Any:
        import pandas as pd

        index = self._times(slice(self.history.first, None))
        if values.ndim == 1:
            return pd.Series(values, index, name=self.name)
        return pd.DataFrame(values, index, self.history.bars.symbols)

    def _times(self, bars: Indices | slice) -> pd.DatetimeIndex:
        return self.history.bars.index[bars]
