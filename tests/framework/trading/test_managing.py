"""Managing a trade: protect, modify, percents, reduce-only orders and orders for the close."""

import pickle

import pytest
from pytest import approx

import barwise as bw
from helpers import fills, make_bars, order, play, target

FLAT = make_bars(A=[100] * 4)


def protect(**exits):
    return lambda account: account.protect("A", **exits)


def modify(**terms):
    return lambda account: account.modify(account.open_orders[0], **terms)


def both(*steps):
    return lambda account: [step(account) for step in steps]


def test_a_moved_stop_stays_one_order_and_ends_with_the_position():
    bars = make_bars(A=[100, 100, (100, 111, 99, 110), (110, 110, 80, 80)])
    result = play(bars, order("A", 10, stop_loss=85, take_profit=110), protect(stop_loss=98))
    assert fills(result) == [(1, 10, 100), (2, -10, 110)]
    assert result.orders.status.tolist() == ["filled", "cancelled", "filled"]
    assert result.levels[["order", "stop"]].values.tolist() == [[1, 85], [1, 98]]


@pytest.mark.parametrize("side", [1, -1])
def test_exits_follow_the_size_of_the_position(side):
    bars = make_bars(A=[100, 100, 100, 100, (100, 106, 94, 100)])
    steps = target(A=side / 2), protect(stop_loss=bw.percent(5)), order("A", 3 * side)
    assert fills(play(bars, *steps, cash=1000))[-1] == (4, -8 * side, 100 - 5 * side)


def test_protection_can_be_given_before_the_entry_fills():
    bars = make_bars(A=[100, (120, 120, 107, 110)])
    result = play(bars, both(target(A=0.5), protect(stop_loss=bw.percent(10))), cash=1000)
    assert fills(result) == [(1, 5, 120), (1, -5, 108)]


def test_protect_gathers_the_brackets_of_several_entries():
    steps = order("A", 1, stop_loss=80), order("A", 2, stop_loss=85), protect(stop_loss=95)
    result = play(make_bars(A=[100, 100, 100, 90, 70]), *steps)
    assert fills(result)[2:] == [(3, -3, 90)]


def test_an_exit_whose_other_was_cancelled_stands_alone():
    def cancel_stop(account):
        account.cancel(account.open_orders[0])
        account.modify(account.open_orders[0], units=-4)

    entry = order("A", 10, stop_loss=90, take_profit=110)
    result = play(make_bars(A=[100, 100, 120]), entry, cancel_stop)
    assert result.orders[["units", "filled"]].values.tolist() == [[10, 10], [-10, 0], [-4, -4]]


def test_a_reversal_ends_the_exits():
    steps = order("A", 5), protect(take_profit=110), order("A", -8)
    assert play(make_bars(A=[100] * 4 + [120]), *steps).positions.A.iloc[-1] == -3


def test_protecting_again_does_not_loosen_a_trailing_stop():
    bars = make_bars(A=[100, 100, 110, 107, (107, 107, 100, 100)])
    result = play(bars, order("A", 1), *[protect(trailing_stop_loss=5)] * 3)
    assert fills(result)[-1] == (4, -1, 105)


def test_a_trailing_stop_shows_the_level_at_which_it_ended():
    bars = make_bars(A=[100, 100, 120, (120, 120, 100, 100)])
    result = play(bars, order("A", 1, trailing_stop_loss=bw.percent(10)))
    assert (fills(result)[-1], result.orders.stop[1]) == ((3, -1, 108), 108)
    assert result.levels.stop.tolist() == [90, 108]


def test_a_modified_order_trades_on_its_new_terms():
    bars = make_bars(A=[100, 100, (100, 100, 94, 100)])
    result = play(bars, order("A", 10, limit=90), modify(limit=95, units=4))
    assert (fills(result), len(result.orders)) == ([(2, 4, 95)], 1)


def test_a_pickled_order_can_be_cancelled():
    def place_and_cancel(account):
        account.cancel(pickle.loads(pickle.dumps(account.order("A", 1))))

    assert play(FLAT, place_and_cancel).orders.status.tolist() == ["cancelled"]


def test_a_reduce_only_order_never_reverses_and_ends_with_the_position():
    bars, sell = make_bars(A=[100, 100, 100, 110]), order("A", -10, limit=105, reduce_only=True)
    assert fills(play(bars, order("A", 4), sell))[1:] == [(3, -4, 110)]
    assert play(bars, order("A", 4), both(sell, order("A", -4))).orders.status[1] == "cancelled"


@pytest.mark.parametrize("fill", ["next", "close"])
def test_an_order_for_the_close_fills_at_the_next_close_and_meets_none_of_that_bar(fill):
    bars = make_bars(A=[100, (101, 104, 80, 103), 103])
    assert fills(play(bars, order("A", 1, at="close", stop_loss=90), fill=fill)) == [(1, 1, 103)]


def test_levels_go_on_the_tick_away_from_the_market():
    step = order("A", 1, limit=100.4, stop_loss=bw.percent(1.1), take_profit=101.1)
    orders = play(FLAT, step, instruments={"A": {"tick": 0.25}}).orders
    assert (orders.limit[0], orders.stop[1], orders.limit[2]) == (100.25, 98.75, 101.25)


def test_the_open_trade():
    seen = []

    def look(account):
        seen.append(account.open_trade("A"))

    bars = make_bars(A=[100, 100, 106, None, 110], B=[1] * 5)
    steps = both(look, order("A", 2, stop_loss=90)), order("A", 1), None, None, look
    play(bars, *steps, commission={"per_trade": 1})
    assert seen == [None, ("A", 3, approx(102), bars.time[1], 2, approx(22), 90, None)]


@pytest.mark.parametrize(
    "step",
    [
        *(order("A", 1, stop_loss=level) for level in (0.05, 5, -0.05, "5%")),
        order("A", -1, take_profit=0.1),
        order("A", 1, take_profit=0.1),
        protect(stop_loss=0.05),
        order("A", -1, stop=0.05),
    ],
)
def test_a_percent_given_as_a_price_is_refused(step):
    with pytest.raises(bw.OrderError, match=r"bw\.percent"):
        play(FLAT, order("A", 1), step)


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (lambda account: setattr(account.open_orders[0], "stop", 98), "account.modify"),
        (lambda account: setattr(account.open_trade("A"), "sl", 98), "account.protect"),
        (lambda account: account.buy("A"), "negative units to sell"),
        (order("A", 1, sl=95), "give stop_loss="),
        (lambda account: account.open_trade("A").entry_time.hour, r"\.item\(\)"),
        (protect(), "no exit"),
        (protect(stop_loss=105, take_profit=95), "wrong way round"),
        (modify(limit=90), "has no limit"),
        (modify(units=5), "keeps its side"),
        (order("A", 1, limit=99, at="close"), "no limit"),
    ],
)
def test_a_mistake_is_answered_with_the_way_to_do_it(step, words):
    with pytest.raises(bw.BarwiseError, match=words):
        play(FLAT, order("A", 1, stop_loss=85), step)


def test_there_must_be_something_to_protect():
    with pytest.raises(bw.OrderError, match="no position in A"):
        play(FLAT, protect(stop_loss=90))


def test_a_kind_and_a_status_print_as_plain_text():
    placed = play(FLAT, order("A", 1)).history.orders[0]
    assert str([placed.kind, placed.status]) == "['market', 'filled']"
