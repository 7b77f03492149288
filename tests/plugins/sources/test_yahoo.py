"""Against a stand-in for yfinance, which has the defaults and the failures of `Ticker.history`."""

import sys
from functools import partial
from types import SimpleNamespace

import pandas as pd
import pytest

import barwise as bw
from barwise.config.registry import Registry
from barwise.data import load_data

ZONES = {"AAPL": "America/New_York", "7203.T": "Asia/Tokyo", "BTC-USD": "UTC"}


class RateLimit(Exception):
    pass


class StandIn:
    """Prices are 50 after a split on 9 January. A dividend of 1 goes ex on the 4th."""

    exceptions = SimpleNamespace(YFRateLimitError=RateLimit)

    def __init__(self):
        self.calls = []
        self.failures = {}
        self.flaws = {}

    def Ticker(self, symbol):
        metadata = {"currency": "JPY" if symbol.endswith(".T") else "USD"}
        metadata["instrumentType"] = "CRYPTOCURRENCY" if "-" in symbol else "EQUITY"
        return SimpleNamespace(history=partial(self.history, symbol), history_metadata=metadata)

    def history(
        self,
        symbol,
        *,
        interval,
        actions,
        repair,
        period="1mo",
        start=None,
        end=None,
        auto_adjust=True,
    ):
        self.calls.append(symbol)
        if symbol in self.failures:
            raise self.failures[symbol]
        if symbol not in ZONES:
            return pd.DataFrame()
        assert (start or period == "max") and actions and repair and not auto_adjust
        assert start or not end
        zone, is_daily = ZONES[symbol], interval == "1d"
        index = pd.date_range("2024-01-01", "2024-01-10", freq="B" if is_daily else "6h", tz=zone)
        ex_date, split_date = (pd.Timestamp(day, tz=zone) for day in ("2024-01-04", "2024-01-09"))
        close = 50.0 + (index < ex_date)
        frame = pd.DataFrame(dict.fromkeys(["Open", "High", "Low", "Close"], close), index)
        frame["Adj Close"] = 50.0 if is_daily else close
        frame["Volume"] = 1000
        frame["Dividends"] = 1.0 * (index == ex_date)
        frame["Stock Splits"] = 2.0 * (index == split_date)
        frame["Repaired?"] = False
        frame = frame.assign(**self.flaws)
        return frame[(index >= (start or "1900")) & (index < (end or "2100"))]


@pytest.fixture
def yahoo(monkeypatch):
    monkeypatch.setitem(sys.modules, "yfinance", stand_in := StandIn())
    return stand_in


@pytest.fixture
def load(yahoo, tmp_path):
    usual = {"source": "yahoo", "symbols": "AAPL", "cache": "cache"}
    return lambda **keys: load_data(usual | keys, Registry(tmp_path))


def test_the_end_is_inclusive_and_markets_keep_their_dates(load):
    bars = load(symbols=["AAPL", "7203.T"], start="2024-01-02", end="2024-01-05")
    assert bars.symbols == ("7203.T", "AAPL")
    assert bars.index.day.tolist() == [2, 3, 4, 5]
    assert bars.close.tolist() == [[102, 102]] * 4
    assert (bars.close / bars.share_factor)[:, 1] == pytest.approx([102, 102, 100, 100])
    assert (bars.currencies, bars.extras) == ({"AAPL": "USD", "7203.T": "JPY"}, {})
    (note,) = bars.notes
    assert "different currencies: JPY (7203.T), USD (AAPL)" in note


def test_the_volume_of_a_coin_is_in_coins(load):
    assert load(symbols="BTC-USD", adjust=False).volume[-1, 0] == 1000 / 50


def test_intraday_bars_up_to_an_end_alone(load):
    assert len(load(interval="1h", end="2024-01-02")) == 8


def test_a_refusal_names_the_day_and_a_remedy_that_works(load, yahoo):
    yahoo.flaws = {"Adj Close": lambda frame: frame["Close"]}
    with pytest.raises(bw.DataError, match=r"AAPL on 2024-01-04: .*adj_close: null"):
        load()
    assert load(columns={"adj_close": None}).close[:, 0] == pytest.approx([102] * 8)


def test_intraday_bars_keep_the_last_day_and_earn_dividends(load):
    bars = load(interval="1h", start="2024-01-02", end="2024-01-05")
    assert (len(bars), bars.timezone) == (16, "America/New_York")
    assert bars.close[:, 0] == pytest.approx([51] * 16)


def test_plain_prices_and_the_keys_of_every_source(load):
    assert load(adjust=False).close[0, 0] == 51
    assert load(resample="weekly").index.day.tolist() == [5, 10]


def test_a_run_repeats_offline_until_refreshed(load, yahoo, monkeypatch):
    first = load()
    assert "Set `refresh: true`" in first.notes[0]
    load(refresh=True)
    assert yahoo.calls == ["AAPL"] * 2
    yahoo.failures["AAPL"] = ConnectionError("offline")
    with pytest.raises(bw.DataError, match="offline"):
        load(refresh=True)
    monkeypatch.setitem(sys.modules, "yfinance", None)
    pd.testing.assert_frame_equal(load().to_frame(), first.to_frame())
    with pytest.raises(bw.DataError, match="`yahoo` extra"):
        load(symbols="7203.T")


def test_a_rate_limit_loses_nothing(load, yahoo):
    yahoo.failures["7203.T"] = RateLimit()
    with pytest.raises(bw.DataError, match=r"7203.T: too many requests"):
        load(symbols=["AAPL", "7203.T"])
    yahoo.failures.clear()
    load(symbols=["AAPL", "7203.T"])
    assert yahoo.calls == ["AAPL", "7203.T", "7203.T"]


def test_an_empty_reply_is_an_error_and_is_not_cached(load, tmp_path):
    with pytest.raises(bw.DataError, match="no prices for NONE"):
        load(symbols="NONE")
    assert not list(tmp_path.rglob("*.parquet"))


def test_a_damaged_cache_names_its_remedy(load, tmp_path):
    load()
    next(tmp_path.rglob("*.parquet")).write_text("damaged")
    with pytest.raises(bw.DataError, match="refresh: true"):
        load()
