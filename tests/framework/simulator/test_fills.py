"""Where orders fill. Bars are (open, high, low, close); every expectation is hand arithmetic."""

import pickle

import pytest

import barwise as bw
from barwise.data.options import Universe
from barwise.data.universe import apply_universe
from barwise.lookahead.perturbations import perturbed
from helpers import fills, make_bars, order, play, target, weekdays


def fates(result):
    return list(zip(result.orders.kind, result.orders.status, strict=True))


def mirrored(bar):
    """The same bar upside down around 100, so that each rule is tested for sales too."""
    if not isinstance(bar, tuple):
        return 200 - bar
    open, high, low, close = (200 - price for price in bar)
    return open, low, high, close


def both_sides(bars, expected, units=10, **prices):
    assert fills(play(make_bars(A=bars), order("A", units, **prices))) == expected
    distances = ("trail", "trailing_stop_loss", "expires_after")
    flipped = {key: value if key in distances else 200 - value for key, value in prices.items()}
    result = play(make_bars(A=list(map(mirrored, bars))), order("A", -units, **flipped))
    assert fills(result) == [(bar, -size, 200 - price) for bar, size, price in expected]
    return result


def test_a_market_order_fills_at_the_next_open():
    result = play(make_bars(A=[100, (105, 108, 104, 107)]), order("A", 10))
    assert fills(result) == [(1, 10, 105)]
    assert result.metrics["final_equity"] == 100_020


def test_with_closes_only_it_fills_at_the_next_close():
    bars = bw.Bars(["2024-01-01", "2024-01-02"], ["A"], [100, 103])
    assert fills(play(bars, order("A", 10))) == [(1, 10, 103)]


def test_an_order_on_the_last_bar_fills_nothing():
    result = play(make_bars(A=[100, 101]), None, order("A", 10))
    assert result.fills.empty
    assert fates(result) == [("market", "open")]


def test_fill_close_trades_at_the_deciding_close_even_the_last():
    bars = make_bars(A=[(99, 101, 98, 100), (105, 108, 104, 107)])
    result = play(bars, order("A", 10), order("A", -10), fill="close")
    assert fills(result) == [(0, 10, 100), (1, -10, 107)]


def test_a_bracket_entered_at_the_close_ignores_that_bar():
    bars = make_bars(A=[(99, 101, 90, 100), 100, (97, 98, 94, 96)])
    result = play(bars, order("A", 10, stop_loss=95), fill="close")
    assert fills(result) == [(0, 10, 100), (2, -10, 95)]


@pytest.mark.parametrize("others", [{}, {"A": [1, 2, 3]}])
def test_an_order_waits_for_its_symbols_next_bar(others):
    assert fills(play(make_bars(B=[50, None, 55], **others), order("B", 1))) == [(2, 1, 55)]


@pytest.mark.parametrize(
    ("bar", "prices", "price"),
    [
        ((80, 85, 78, 82), {"limit": 95}, 80),
        ((100, 101, 90, 92), {"limit": 95}, 95),
        ((100, 101, 95, 99), {"limit": 95}, None),
        ((95, 101, 95, 99), {"limit": 95}, None),
        ((95, 101, 94, 99), {"limit": 95}, 95),
        ((100, 101, 96, 99), {"limit": 95}, None),
        ((100, 105, 99, 101), {"stop": 105}, 105),
        ((110, 112, 108, 111), {"stop": 105}, 110),
        ((100, 104, 99, 101), {"stop": 105}, None),
        ((110, 112, 108, 111), {"stop": 105, "limit": 112}, 110),
        ((115, 116, 108, 111), {"stop": 105, "limit": 112}, 112),
        ((115, 116, 113, 114), {"stop": 105, "limit": 112}, None),
        ((100, 120, 99, 118), {"stop": 105, "limit": 112}, 105),
        # The low may have come before the trigger. Only the close proves a return to the limit.
        ((100, 106, 99, 104), {"stop": 105, "limit": 103}, None),
        ((100, 106, 99, 102), {"stop": 105, "limit": 103}, 103),
    ],
)
def test_limits_and_stops(bar, prices, price):
    both_sides([100, bar], [] if price is None else [(1, 10, price)], **prices)


def test_a_triggered_stop_limit_rests_as_a_limit():
    both_sides(
        [100, (115, 116, 113, 114), (101, 102, 100, 101)], [(2, 10, 101)], stop=105, limit=112
    )


@pytest.mark.parametrize(
    ("bar", "price", "ambiguous"),
    [
        ((80, 85, 78, 82), 80, 0),
        ((100, 112, 94, 105), 95, 1),
        ((111, 112, 94, 105), 111, 0),
        ((100, 112, 96, 105), 110, 0),
        ((94, 112, 94, 105), 94, 0),
    ],
)
def test_one_exit_of_a_bracket_fills(bar, price, ambiguous):
    expected = [(1, 10, 100), (2, -10, price)]
    result = both_sides([100, 100, bar, 50, 150], expected, stop_loss=95, take_profit=110)
    assert result.history.ambiguous_bars == ambiguous
    assert sorted(result.orders.status) == ["cancelled", "filled", "filled"]


@pytest.mark.parametrize(
    ("bar", "prices", "entry", "exit"),
    [
        ((100, 101, 90, 92), {"stop_loss": 95}, 100, 95),
        ((100, 111, 99, 101), {"take_profit": 110}, 100, 110),
        ((80, 120, 78, 82), {"stop_loss": 95, "take_profit": 110}, 80, 80),
        ((115, 120, 78, 82), {"stop_loss": 95, "take_profit": 110}, 115, 115),
        # After a limit entry the high may be past, unless the close proves otherwise.
        ((100, 112, 94, 105), {"limit": 95, "take_profit": 110}, 95, None),
        ((100, 112, 94, 111), {"limit": 95, "take_profit": 110}, 95, 110),
        ((100, 112, 90, 111), {"limit": 95, "stop_loss": 92, "take_profit": 110}, 95, 92),
        # After a stop entry the low may be past too, but the worse case wins.
        ((100, 112, 94, 108), {"stop": 105, "stop_loss": 95}, 105, 95),
        ((100, 112, 99, 101), {"stop": 105, "take_profit": 110}, 105, 110),
    ],
)
def test_a_bracket_works_on_its_entry_bar(bar, prices, entry, exit):
    both_sides([100, bar], [(1, 10, entry)] + ([(1, -10, exit)] if exit else []), **prices)


def test_a_trailing_stop_does_not_move_within_a_bar():
    bars = [100, 100, (100, 120, 94, 118)]
    both_sides(bars, [(1, 10, 100), (2, -10, 95)], trailing_stop_loss=5)
    both_sides(bars, [(2, -10, 95)], units=-10, trail=5)


def test_a_trailing_stop_follows_the_high_across_a_long_rest():
    bars = [100, *[(100 + n / 2,) * 4 for n in range(100)], (149, 149, 140, 141)]
    both_sides(bars, [(1, 10, 100), (101, -10, 144.5)], trailing_stop_loss=5)


def test_an_order_expires_after_its_symbols_own_bars():
    bars = make_bars(A=[100, None, 100, 90], B=[1, 1, 1, 1])
    assert fills(play(bars, order("A", 1, limit=95, expires_after=2))) == [(3, 1, 90)]
    result = play(bars, order("A", 1, limit=95, expires_after=1))
    assert fates(result) == [("limit", "expired")]


@pytest.mark.parametrize("what", [lambda a: a.open_orders[0], lambda a: "A", lambda a: None])
def test_a_cancelled_order_does_not_fill(what):
    result = play(make_bars(A=[100, 100, 90]), order("A", 1, limit=95), lambda a: a.cancel(what(a)))
    assert fates(result) == [("limit", "cancelled")]


@pytest.mark.parametrize("leave", [order("A", -10), lambda account: account.target({})])
def test_closing_by_hand_on_the_bar_of_the_stop_sells_once(leave):
    result = play(make_bars(A=[100, 100, 80, 70]), order("A", 10, stop_loss=95), leave)
    assert fills(result) == [(1, 10, 100), (2, -10, 80)]


def test_a_bracket_covers_only_what_is_still_held():
    result = play(make_bars(A=[100, 100, 100, 80]), order("A", 10, stop_loss=95), order("A", -4))
    assert fills(result) == [(1, 10, 100), (2, -4, 100), (3, -6, 80)]


def test_an_old_bracket_does_not_close_a_new_position():
    steps = order("A", 10, stop_loss=95), order("A", -10), order("A", 5)
    assert len(play(make_bars(A=[100, 100, 100, 100, 80]), *steps).fills) == 3


def test_on_fill_comes_before_on_bar_and_off_schedule_too():
    class Listener(bw.Strategy):
        schedule = "weekly"

        def on_start(self, market, account):
            self.events = []
            account.order("A", 1, tag="first")
            account.order("A", 2, limit=91)

        def on_fill(self, fill, market, account):
            self.events.append((len(market), fill.units, fill.tag, account.position("A")))

        def on_bar(self, market, account):
            self.events.append((len(market), "bar"))

    result = bw.simulate(Listener(), make_bars(A=[100, 100, 100, 100, 90]))
    assert result.strategy.events == [(2, 1, "first", 1), (5, 2, "", 3), (5, "bar")]


def test_a_tag_reaches_every_table():
    result = play(make_bars(A=[100, 100, 80]), order("A", 1, stop_loss=95, tag="dip"))
    assert {*result.fills.tag, *result.orders.tag, *result.trades.tag} == {"dip"}


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("units", [10, 20])
def test_the_nearer_of_two_stops_comes_first_and_cancels_the_bracket(side, units):
    bars = [100, 100, (100, 101, 85, 88)]
    result = play(
        make_bars(A=bars if side > 0 else list(map(mirrored, bars))),
        order("A", 10 * side, stop_loss=100 - 10 * side),
        order("A", -units * side, stop=100 - 5 * side),
    )
    assert fills(result) == [(1, 10 * side, 100), (2, -units * side, 100 - 5 * side)]


def test_the_nearer_of_two_limits_gets_the_cash():
    steps = order("A", 10, limit=90), order("A", 10, limit=95)
    result = play(make_bars(A=[100, 100, (100, 101, 85, 88)]), *steps, cash=950)
    assert fills(result) == [(2, 10, 95)]


def test_a_later_sale_does_not_pay_for_an_earlier_purchase():
    steps = order("A", 10, stop_loss=90), order("A", 5, limit=95)
    result = play(make_bars(A=[100, 100, (100, 101, 85, 88)]), *steps, cash=1000)
    assert fills(result) == [(1, 10, 100), (2, -10, 90)]


def test_a_reversal_through_a_gapped_stop_loss_ends_at_its_target():
    steps = order("A", 10, stop_loss=90), target(A=-0.1)
    result = play(make_bars(A=[100, 100, 85]), *steps, cash=10_000)
    assert fills(result) == [(1, 10, 100), (2, -20, 85)]


def test_the_high_that_set_off_a_stop_limit_is_not_its_profit():
    both_sides([100, (100, 106, 99, 102)], [(1, 10, 103)], stop=105, limit=103, take_profit=104)


def test_without_opens_a_bracket_starts_after_the_close_that_filled_it():
    bars = bw.Bars(weekdays(3), ["A"], [100] * 3, high=[100, 115, 112], low=[99] * 3)
    assert fills(play(bars, order("A", 1, take_profit=110))) == [(1, 1, 100), (2, -1, 110)]


def test_without_opens_a_limit_gains_nothing_from_a_better_close():
    bars = bw.Bars(["2024-01-01", "2024-01-02"], ["A"], [100, 82], high=[100, 120], low=[100, 80])
    assert fills(play(bars, order("A", 1, limit=95, take_profit=110))) == [(1, 1, 95)]
    assert fills(play(bars, order("A", 1, limit=95, stop_loss=90))) == [(1, 1, 95), (1, -1, 90)]


@pytest.mark.parametrize(
    "copied",
    [
        lambda bars: pickle.loads(pickle.dumps(bars)),  # as for a sweep's worker
        lambda bars: apply_universe(bars, Universe(symbols=["A"])),
        lambda bars: perturbed(bars, 2, "higher"),
    ],
)
def test_a_copy_of_bars_without_opens_fills_as_they_do(copied):
    close, high, low = ([[100, 1], [price, 1], [90, 1]] for price in (82, 120, 80))
    days = ["2024-01-01", "2024-01-02", "2024-01-03"]
    bars = copied(bw.Bars(days, ["A", "B"], close, high=high, low=low))
    assert fills(play(bars, order("A", 1, limit=95))) == [(1, 1, 95)]


def test_a_touch_fills_a_limit_only_if_asked_for():
    bars = make_bars(A=[2.02, (2.02, 2.02, 2.01, 2.02), (2.02, 2.03, 2.02, 2.02)])
    bid = order("A", 10, limit=2.01 + 1e-15, take_profit=2.03)  # as arithmetic leaves a price
    assert fills(play(bars, bid)) == []
    assert fills(play(bars, bid, limit_fills="touch")) == [(1, 10, 2.01), (2, -10, 2.03)]
    assert fills(play(bars, order("A", 10, take_profit=2.03))) == [(1, 10, 2.02)]


def test_the_rule_for_no_opens_holds_bar_by_bar():
    bars = make_bars(A=[100, (90, 120, 80, 82)], B=[100, (float("nan"), 120, 80, 82)])
    result = play(bars, lambda account: [account.order(s, 1, limit=95) for s in "AB"])
    assert result.fills.price.tolist() == [90, 95]


def test_trades_that_print_at_either_side_give_a_limit_between_them_nothing():
    at_ask, at_bid = (99.9, 100.1, 99.9, 100.1), (100.1, 100.1, 99.9, 99.9)
    bars = make_bars(A=[at_ask, at_bid] * 3).replace(extras={"bid": [99.9] * 6, "ask": [100.1] * 6})
    assert fills(play(bars, None, order("A", 1, limit=100.05), order("A", -1, limit=99.95))) == []
    closing = play(bars, order("A", 1), order("A", 1), order("A", -2), fill="close")
    assert closing.fills["price"].tolist() == pytest.approx([100.1, 100.1, 99.9])
