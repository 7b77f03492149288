import tempfile
from pathlib import Path

import pandas as pd
from backtesting import Backtest

from contestants.peer_backtesting import Crossover
from contestants.price_file import write_prices
from workloads import CASH, FEE


def six_years():
    def work():
        with tempfile.TemporaryDirectory() as folder:
            frame = pd.read_csv(write_prices(Path(folder)), index_col="Date", parse_dates=True)
            backtest = Backtest(frame, Crossover, cash=CASH, commission=FEE)
            stats = backtest.run()
            backtest.plot(filename=f"{folder}/plot.html", open_browser=False)
            return stats["Equity Final [$]"] - CASH

    return work
