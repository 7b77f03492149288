"""Mistakes in a strategy's class that Python accepts, and that give a wrong result quietly."""

import difflib
from collections.abc import Mapping

from barwise.core.arrays import AnyArray
from barwise.core.bars import Bars
from barwise.core.errors import PluginError, suggest
from barwise.trading.strategy import Strategy


def refuse_class_mistakes(strategy: Strategy) -> None:
    """Refuse a default that would be ignored, or a method that would never be called."""
    plugin = type(strategy)
    # Python lets a subclass assign to a dataclass field, and then quietly uses the old default.
    for name, field in getattr(plugin, "__dataclass_fields__", {}).items():
        assigned = getattr(plugin, name, field.default)
        is_ignored = field.init and vars(strategy).get(name, assigned) is field.default
        if is_ignored and assigned is not field.default and assigned != field.default:
            raise PluginError(
                f"{plugin.__name__} sets {name} = {assigned!r}, but Python would use the inherited "
                f"default {field.default!r}. Give the field its type, and the class @dataclass."
            )
    if hasattr(plugin, "__post_init__") and plugin.__init__ is object.__init__:
        raise PluginError(
            f"{plugin.__name__}.__post_init__ would never be called. Give the class @dataclass."
        )
    if plugin.on_bar is not Strategy.on_bar or plugin.on_fill is not Strategy.on_fill:
        return  # they may call helpers of any name
    may_forecast = strategy.forecast_feature or plugin.on_start is not Strategy.on_start
    for name in sorted(set(dir(plugin)) - set(dir(Strategy))):
        if not callable(getattr(plugin, name, None)):
            continue
        if name == "forecast" and not may_forecast:
            remedy = "Subclass barwise.Forecaster."
        elif name == "next" or difflib.get_close_matches(name.lower(), ["on_bar"], cutoff=0.8):
            remedy = "Name it on_bar(self, market, account)."
        else:
            continue
        raise PluginError(f"{plugin.__name__}.{name} would never be called. {remedy}")


def refuse_unfit_forecasts(
    strategy: Strategy, features: Mapping[str, AnyArray], bars: Bars, name: str
) -> None:
    """`forecast_feature` must name a price for each bar and symbol."""
    if not (feature := strategy.forecast_feature):
        return
    where = f"Strategy '{name}': forecast_feature '{feature}'"
    if feature not in features:
        raise PluginError(f"{where} is not among its features. {suggest(feature, features)}")
    values = features[feature]
    if values.size != bars.close.size or values.dtype.kind not in "fiu":
        raise PluginError(
            f"{where} holds {values.dtype} in the shape {values.shape}. Give a price for each bar "
            f"and symbol, in the shape {bars.shape}, with NaN where there is no forecast."
        )
