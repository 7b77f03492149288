"""Classic strategies, short enough to read and copy. None is a recommendation."""

import barwise as bw
from barwise_plugins.examples.channel_breakout import ChannelBreakout
from barwise_plugins.examples.futures_trend import FuturesTrend
from barwise_plugins.examples.opening_range import OpeningRange
from barwise_plugins.examples.pairs_trade import PairsTrade
from barwise_plugins.examples.sma_crossover import SmaCrossover
from barwise_plugins.examples.top_momentum import TopMomentum


@bw.hookimpl
def barwise_strategies() -> dict[str, type[bw.Strategy]]:
    return {
        "channel_breakout": ChannelBreakout,
        "futures_trend": FuturesTrend,
        "opening_range": OpeningRange,
        "pairs_trade": PairsTrade,
        "sma_crossover": SmaCrossover,
        "top_momentum": TopMomentum,
    }
