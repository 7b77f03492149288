"""For the tests of forward accounts, which call `trade` evening by evening."""

import numpy as np

from barwise.forward.trade import trade

BUY = "def on_start(self, market, account): account.order('A', 500, stop_loss=90)"


def evening(run_file, now=None):
    return trade(run_file, now and np.datetime64(now)).report


def mine(run_file, now=None):
    return evening(run_file, now)["strategies"]["mine"]


def lines(account, *keys):
    return [tuple(o.get(key) for key in ("action", "units", *keys)) for o in account["orders"]]


def held(account):
    return {symbol: each["units"] for symbol, each in account["positions"].items()}


def total_return(account):
    return account["verdict"]["total_return"]


def candle(close, open=None):
    open = open or close
    return {"open": open, "high": max(open, close), "low": min(open, close), "close": close}
