"""Ways to divide money among a strategy's picks."""

import barwise as bw
from barwise_plugins.allocators.markowitz import Capm, MaxSharpe, MinVariance
from barwise_plugins.allocators.simple import Equal, InverseVolatility


@bw.hookimpl
def barwise_allocators() -> dict[str, type[bw.Allocator]]:
    return {
        "equal": Equal,
        "inverse_volatility": InverseVolatility,
        "min_variance": MinVariance,
        "max_sharpe": MaxSharpe,
        "capm": Capm,
    }
