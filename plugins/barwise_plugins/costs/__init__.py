"""What trading and holding cost: commission, slippage, interest, funding and rolls."""

import barwise as bw
from barwise_plugins.costs.commission import MakerTaker, StandardCommission
from barwise_plugins.costs.holding import Borrow, Funding, Interest, Roll, ShortRebate, Swap
from barwise_plugins.costs.slippage import EstimatedSpread, Impact, Rate, Spread, Ticks


@bw.hookimpl
def barwise_commissions() -> dict[str, type[bw.Commission]]:
    return {"standard": StandardCommission, "maker_taker": MakerTaker}


@bw.hookimpl
def barwise_slippages() -> dict[str, type[bw.Slippage]]:
    return {
        "rate": Rate,
        "spread": Spread,
        "ticks": Ticks,
        "estimated_spread": EstimatedSpread,
        "impact": Impact,
    }


@bw.hookimpl
def barwise_holding_costs() -> dict[str, type[bw.HoldingCost]]:
    return {model.kind: model for model in (Interest, Borrow, ShortRebate, Funding, Swap, Roll)}
