from itertools import product

from raptorbt import BacktestConfig, Indicator, Strategy, run_strategies
from raptorbt.strategy import orders

from workloads import CASH, FAST, FEE, GRIDS, SLOW, UNITS, minute_bars


class Empty(Strategy):
    def on_bar(self, ctx):
        pass


class Crossover(Strategy):
    windows = FAST, SLOW

    def on_start(self, ctx):
        self.fast, self.slow = (
            self.register_indicator(Indicator.sma(window), symbol="A") for window in self.windows
        )

    def on_bar(self, ctx):
        slow = self.slow.value
        if slow is None:
            return
        rising = self.fast.value > slow
        if not ctx.is_flat:
            if not rising:
                self.close_position()
        elif rising:
            self.submit_order(orders.Market(side="buy", quantity=UNITS))


def _runs(make_strategies, count):
    bars = minute_bars(count)
    bars["timestamps"] = bars.pop("time").view("int64")

    def work():
        config = BacktestConfig(initial_capital=CASH, fees=FEE, fill_timing="next_bar_open")
        runs = run_strategies(make_strategies(), {"A": bars}, config, bar_stamp="close")
        return sum(run.result.metrics.end_value - CASH for run in runs)

    return work


def empty(count):
    return _runs(lambda: [Empty()], count)


def crossover(count):
    return _runs(lambda: [Crossover()], count)


def sweep(count, pairs):
    def strategies():
        for pair in product(*GRIDS[pairs]):
            strategy = Crossover()
            strategy.windows = pair
            yield strategy

    return _runs(lambda: list(strategies()), count)
