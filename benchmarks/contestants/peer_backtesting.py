import pandas as pd
from backtesting import Backtest, Strategy

from workloads import CASH, FAST, FEE, SLOW, STOP, UNITS, minute_bars


class Empty(Strategy):
    def init(self):
        pass

    def next(self):
        pass


def sma(values, window):
    return pd.Series(values).rolling(window).mean()


class Crossover(Strategy):
    def init(self):
        self.fast = self.I(sma, self.data.Close, FAST)
        self.slow = self.I(sma, self.data.Close, SLOW)

    def next(self):
        rising = self.fast[-1] > self.slow[-1]
        if self.position:
            if not rising:
                self.position.close()
        elif rising:
            self.buy(size=UNITS)


class MovedStop(Empty):
    def next(self):
        if self.position:
            self.trades[0].sl = self.data.Close[-1] * STOP
        else:
            self.buy(size=UNITS)


def _run(strategy, count):
    frame = pd.DataFrame(minute_bars(count)).set_index("time").rename(columns=str.title)
    return lambda: (
        Backtest(frame, strategy, cash=CASH, commission=FEE).run()["Equity Final [$]"] - CASH
    )


def empty(count):
    return _run(Empty, count)


def crossover(count):
    return _run(Crossover, count)


def moved_stop(count):
    return _run(MovedStop, count)
