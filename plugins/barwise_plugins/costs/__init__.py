"""What trading costs: commission, slippage, the spread and market impact."""

import barwise as bw
from barwise_plugins.costs.commission import StandardCommission
from barwise_plugins.costs.slippage import EstimatedSpread, Impact, Rate, Spread


@bw.hookimpl
def barwise_commissions() -> dict[str, type[bw.Commission]]:
    return {"standard": StandardCommission}


@bw.hookimpl
def barwise_slippages() -> dict[str, type[bw.Slippage]]:
    return {"rate": Rate, "spread": Spread, "estimated_spread": EstimatedSpread, "impact": Impact}
