"""Splits, dividends and rolls never look like moves, and are applied once."""

import numpy as np
import pytest
from pytest import approx

import barwise as bw
from helpers import fills, order, play, read_table, target

NAN = np.nan


def test_a_split_changes_neither_equity_nor_averages_and_fires_no_stop():
    bars = read_table(
        {"Close": [100, 100, 50, 50], "Split": [1, 1, 2, 1], "Volume": [5, 5, 10, 10]}
    )
    result = play(bars, order("A", 10, stop_loss=90), cash=1000)
    assert result.equity.tolist() == [1000] * 4
    assert fills(result) == [(1, 10, 100)]
    assert bw.sma(bars.close, 2)[1:, 0].tolist() == [100] * 3
    assert bars.share_factor[:, 0].tolist() == [1, 1, 2, 2]
    assert bars.volume[:, 0].tolist() == [5] * 4
    assert not bars.notes


@pytest.mark.parametrize("adjusted", [{}, {"Adj Close": [98, 98, 98]}])
@pytest.mark.parametrize("units", [10, -10])
def test_a_dividend_is_earned_by_a_long_and_paid_by_a_short_once(adjusted, units):
    bars = read_table({"Close": [100, 100, 98], "Dividend": [0, 0, 2]} | adjusted)
    assert play(bars, order("A", units), cash=1000).equity.tolist() == approx([1000] * 3)


def test_the_whole_bar_is_scaled_to_the_adjusted_close():
    columns = {"Open": [99, 50], "High": [104, 52], "Low": [98, 49], "Close": [102, 51]}
    columns["Adj Close"] = [51, 51]
    assert read_table(columns).to_frame().iloc[1, 2:6].tolist() == [100, 104, 98, 102]
    plain = read_table(columns, adjust=False)
    assert (plain.close[1, 0], plain.share_factor, plain.extras) == (51, None, {})


def test_fees_and_lots_use_shares_as_traded():
    bars = read_table({"Close": [100, 25, 25], "Adj Close": [25, 25, 25]})
    result = play(bars, order("A", 2.6), lot=1, commission={"per_unit": 1})  # 10.4 shares at 25
    assert result.metrics["fees"] == 10


def test_no_earlier_price_reveals_a_later_action():
    columns = {"Close": [100, 98, 49, 48], "Dividend": [0, 2, 0, 1], "Split": [1, 1, 2, 1]}
    early = read_table({name: values[:2] for name, values in columns.items()})
    assert read_table(columns).close[:2].tolist() == early.close.tolist()


def test_an_adjusted_close_reveals_no_later_split():
    before = read_table({"Close": [100, 110], "Adj Close": [100, 110]})
    after = read_table({"Close": [100, 110, 11], "Adj Close": [10, 11, 11]})
    assert after.close[:, 0] == approx([*before.close[:, 0], 110])
    assert after.share_factor[:, 0] == approx([1, 1, 10])


def test_raw_prices_with_actions_match_a_shareholder_who_reinvests():
    rng = np.random.default_rng(0)
    split = np.where(rng.random(500) < 0.01, rng.choice([2, 1.5, 0.1], 500), 1)
    dividend = np.where(rng.random(500) < 0.05, 0.4, 0)
    split[0], dividend[0] = 1, 0
    close = 100 * np.cumprod(rng.lognormal(0, 0.01, 500) / split)
    shares, wealth = 1.0, []
    for price, cash, ratio in zip(close, dividend, split, strict=True):
        shares *= ratio
        shares += shares * cash / price
        wealth.append(shares * price)
    raw = {"Close": close, "Ex-Dividend": dividend, "Split Ratio": split}
    for columns in (raw, raw | {"Adj. Close": np.array(wealth) / shares}):
        bars = read_table(columns)
        assert bars.close[:, 0] / bars.close[0, 0] == approx(np.array(wealth) / wealth[0])
        assert (bars.close / bars.share_factor)[:, 0] == approx(close)


@pytest.mark.parametrize("split", ["2:1", "2/1", "2-for-1", "2", "0.5"])
def test_spellings_of_a_split(split):
    assert read_table({"Close": [100, 50], "Split": ["", split]}).close.tolist() == [[100], [100]]


@pytest.mark.parametrize("adjusted", [{}, {"Adj Close": [49, 49, 49]}])
def test_closes_that_are_already_split_adjusted(adjusted):
    actions = {"Dividends": [0, 0, 1], "Stock Splits": [0, 2, 0]}
    bars = read_table({"Close": [50, 50, 49], "Volume": 1000} | actions | adjusted)
    assert bars.close[:, 0] / bars.close[0, 0] == approx([1, 1, 1])
    assert (bars.close / bars.share_factor)[:, 0] == approx([100, 50, 49])
    assert (bars.close * bars.volume)[:, 0] == approx([50_000, 50_000, 49_000])
    assert len(bars.notes) == (0 if adjusted else 1)


def test_closes_that_yfinance_has_adjusted_for_everything():
    closes = [49.01234, 48.20456, 49.0]
    columns = {"Close": closes, "Dividends": [0, 1, 0], "Stock Splits": [0, 0, 0]}
    bars = read_table(columns)
    assert bars.close[:, 0].tolist() == closes
    assert "already adjusted for splits and dividends" in bars.notes[0]
    assert read_table(columns, already_adjusted="splits").close[1, 0] == approx(49.20456)


def test_adjusted_prices_alone_are_not_adjusted_again():
    bars = read_table({"adjOpen": [97, 97], "adjClose": [98, 98], "divCash": [0, 2]})
    assert (bars.open.tolist(), bars.close.tolist()) == ([[97], [97]], [[98], [98]])


def test_actions_before_the_first_price_or_on_a_day_without_one():
    bars = read_table(
        {"Close": [NAN, 100, NAN, 49], "Dividend": [5, 3, 1, 0], "Split": [3, 1, 2, 1]}
    )
    assert bars.close[:, 0] == approx([100, 100])


def test_each_file_of_a_folder_is_adjusted_in_its_own_way(tmp_path):
    (tmp_path / "A.csv").write_text("Date,Close,Adj Close\n2024-01-12,100,50\n2024-01-16,50,50")
    (tmp_path / "B.csv").write_text("Date,Close,Split\n2024-01-12,100,\n2024-01-16,50,2")
    (tmp_path / "C.csv").write_text("Date,Close\n2024-01-12,7\n2024-01-16,8")
    assert bw.read_bars(tmp_path).close.tolist() == [[100, 100, 7], [100, 100, 8]]


@pytest.mark.parametrize("volume_before", [1000, 2000], ids=["as traded", "split-adjusted"])
def test_volume_is_in_the_units_of_the_prices(volume_before):
    volume = [volume_before] * 20 + [2000] * 20
    bars = read_table({"Close": [100] * 20 + [50] * 20, "Adj Close": 40, "Volume": volume})
    assert (bars.close * bars.volume)[:, 0] == approx([100_000] * 40)


def test_gaps_and_rounding_in_the_adjusted_close_are_noted():
    bars = read_table({"Close": [10, 11, 12], "Adj Close": [5, NAN, 6]})
    assert bars.close[1, 0] == 11
    assert "no adjusted close" in bars.notes[0]
    assert "up to 20% a bar" in read_table({"Close": [10, 11], "Adj Close": [0.05, 0.06]}).notes[0]
    assert not read_table({"Close": [10, 11], "Adj Close": [0.0512, 0.0563]}).notes


@pytest.mark.parametrize("column", ["Adj Close", "Dividend", "Split"])
def test_negative_adjustments_are_refused(column):
    with pytest.raises(bw.DataError, match="row 1"):
        read_table({"Close": [10, 10], column: [1, -1]})


# The old contract goes 100, 102, 103. The new one is 5 dearer, and goes on from 108 to 110.
SPLICED = {"Close": [100, 102, 108, 110], "RollGap": [0, 0, 5, 0], "BackAdj Close": 0}


def test_rolls_by_difference_keep_the_profit_of_a_contract():
    bars = read_table(SPLICED, roll="difference")
    assert bars.close[:, 0].tolist() == [100, 102, 103, 105]  # no level tells of a later roll
    assert (bars.close - bars["roll_shift"])[:, 0].tolist() == SPLICED["Close"]
    future = {"A": {"multiplier": 25, "margin": 0.1}}
    result = play(bars, order("A", 1), fill="close", instruments=future, cash=1000)
    assert result.equity.iloc[-1] == 1000 + 25 * (3 + 2)


@pytest.mark.parametrize("roll", ["difference", "ratio"])
def test_a_spliced_future_is_sized_as_traded_and_pays_for_its_roll(roll):
    bars = read_table(SPLICED, roll=roll)
    settings = {"instruments": {"A": {"multiplier": 10, "margin": 0.1}}, "fill": "close"}
    late = play(bars, None, None, target(A=1), cash=10_800, **settings)
    assert late.fills[["units", "price"]].values.tolist() == [approx([10, 108])]
    early = play(bars, target(A=1), commission={"per_trade": 3}, **settings)
    assert early.costs == {"commission": 3, "roll": 6}


def test_a_coarser_bar_keeps_a_roll_that_fell_within_it():
    bars = read_table(SPLICED, roll="difference").resample("yearly")
    assert (bars.totals("roll_gap").item(), bars["roll_shift"].item()) == (5, -5)


def test_rolls_by_ratio_keep_returns_and_are_the_default():
    bars = read_table(SPLICED)
    assert bars.close[:, 0] == approx([100, 102, 103, 103 * 110 / 108])
    assert (bars.close / bars.share_factor)[:, 0] == approx(SPLICED["Close"])
    assert "one unit is not one contract" in bars.notes[0]


def test_futures_that_go_negative_roll_by_difference():
    columns = {"Close": [10, -5, 0, 20], "RollGap": [0, 0, 0, 15]}
    assert read_table(columns).close[:, 0].tolist() == [10, -5, 0, 5]
    with pytest.raises(bw.DataError, match=r"row 1: .*roll: difference"):
        read_table(columns, roll="ratio")
    with pytest.raises(bw.SettingError, match="no roll gaps"):
        read_table({"Close": [10]}, roll="ratio")
