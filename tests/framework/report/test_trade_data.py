import json

import numpy as np
import pytest

import barwise as bw
from barwise.report.explorer import explorer_data
from barwise.report.trade_data import TradeList
from helpers import make_bars, order, play, random_walk


def levels_of(result):
    """By bar, and whether it is a stop, the level that the page draws."""
    trades, drawn = TradeList(result, 1_000), {}
    for row in range(len(trades)):
        trades.add_details(row, np.inf)
        for level in trades.details[row][1]:
            for bar in range(level.bars[0], level.last + 1):
                price = level.prices[level.bars.searchsorted(bar, "right") - 1]
                drawn[bar, level.is_stop] = price
    return drawn


class Restless(bw.Strategy):
    """Enters, moves and cancels at random, and notes the exits that the next bar will meet."""

    def on_start(self, market, account):
        self.dice, self.seen = np.random.default_rng(1), {}

    def on_bar(self, market, account):
        side, price, luck = self.dice.choice([-1, 1]), market.close[-1, 0], self.dice.random()
        if not account.position("S000"):
            trail = bw.percent(3) if luck < 0.5 else price * 0.03
            stop = price * (1 + side * 0.004) if self.dice.random() < 0.5 else None
            exits = {"trailing_stop_loss": trail, "take_profit": bw.percent(6)}
            account.order("S000", side * 10, stop=stop, expires_after=1, **exits)
            return
        if luck < 0.05:
            account.protect("S000", trailing_stop_loss=bw.percent(2))
        elif luck < 0.1:
            account.protect("S000", stop_loss=bw.percent(4), take_profit=bw.percent(8))
        elif luck < 0.13:
            account.cancel()
        elif luck < 0.17:
            account.order("S000", -account.position("S000"))
        trade = account.open_trade("S000")
        self.seen |= {(len(market), True): trade.stop_loss, (len(market), False): trade.take_profit}


def test_exits_are_drawn_where_the_broker_had_them():
    result = bw.simulate(Restless(), random_walk(600))
    drawn = levels_of(result)
    seen = {key: level for key, level in result.strategy.seen.items() if key[0] < 600}
    assert len(seen) > 500
    assert None in seen.values()
    assert {key: drawn.get(key) for key in seen} == pytest.approx(seen)


def test_a_plain_stop_order_is_drawn_as_traded_across_a_split():
    bars = make_bars(A=[50, 50, 52, 51, (50, 50, 40, 41), 41], share_factor=[0.5] * 3 + [1] * 3)
    result = play(bars, order("A", 10), order("A", -10, stop=45))
    assert levels_of(result) == {(2, True): 90, (3, True): 45, (4, True): 45}


def test_a_short_list_keeps_each_symbol_and_then_the_largest_trades():
    bars = make_bars(A=[10, 10, 11, 11, 5, 5, 8], B=[10, 10, 10.5, 10.5, 10.5, 10.5, 10.5])
    buy, sell = order("A", 1), order("A", -1)
    first = [lambda a: (buy(a), a.order("B", 1)), sell]
    trades = TradeList(play(bars, *first, buy, sell, buy, sell), 3)
    assert list(zip(trades.column, trades.entry, strict=True)) == [(0, 3), (0, 5), (1, 1)]
    assert trades.total == 4


def test_the_data_fits_the_room_that_is_left():
    keys = {"data": random_walk(500, 20), "strategies": {"sma_crossover": {"fast": 2, "slow": 5}}}
    results = bw.run(keys).results
    text = explorer_data(results, [], 60_000)
    assert len(text) <= 60_000 < len(explorer_data(results, [], 5_000_000))
    assert len(json.loads(text)["prices"]) == 20
