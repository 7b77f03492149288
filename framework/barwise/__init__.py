"""barwise: does a strategy beat a random walk after costs?

Names are imported when first used, so that `import barwise` and `barwise --help` stay quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from barwise.arrays import Flags as Flags
    from barwise.arrays import Floats as Floats
    from barwise.arrays import Indices as Indices
    from barwise.bars import Bars as Bars
    from barwise.data import DataSource as DataSource
    from barwise.data import ReadOptions as ReadOptions
    from barwise.data import read_bars as read_bars
    from barwise.errors import BarwiseError as BarwiseError
    from barwise.errors import DataError as DataError
    from barwise.errors import LookAheadError as LookAheadError
    from barwise.errors import OrderError as OrderError
    from barwise.errors import PluginError as PluginError
    from barwise.errors import SettingError as SettingError
    from barwise.indicators import atr as atr
    from barwise.indicators import carried as carried
    from barwise.indicators import change as change
    from barwise.indicators import crosses as crosses
    from barwise.indicators import crosses_above as crosses_above
    from barwise.indicators import crosses_below as crosses_below
    from barwise.indicators import ema as ema
    from barwise.indicators import highest as highest
    from barwise.indicators import lag as lag
    from barwise.indicators import lowest as lowest
    from barwise.indicators import rank as rank
    from barwise.indicators import rsi as rsi
    from barwise.indicators import sma as sma
    from barwise.indicators import stdev as stdev
    from barwise.indicators import volatility as volatility
    from barwise.indicators import zscore as zscore
    from barwise.plugins.hooks import hookimpl as hookimpl
    from barwise.running.comparison import Comparison as Comparison
    from barwise.running.comparison import run as run
    from barwise.running.result import Result as Result
    from barwise.running.stage import simulate as simulate
    from barwise.scoring.forecasts import mase as mase
    from barwise.simulation.account import Account as Account
    from barwise.simulation.market import Market as Market
    from barwise.simulation.orders import Fill as Fill
    from barwise.simulation.orders import Order as Order
    from barwise.simulation.terms import Allocator as Allocator
    from barwise.simulation.terms import Commission as Commission
    from barwise.simulation.terms import Slippage as Slippage
    from barwise.strategy import Forecaster as Forecaster
    from barwise.strategy import Strategy as Strategy
    from barwise.sweeps import sweep as sweep

_EXPORTS = {
    "arrays": "Flags Floats Indices",
    "bars": "Bars",
    "data": "DataSource ReadOptions read_bars",
    "errors": "BarwiseError DataError LookAheadError OrderError PluginError SettingError",
    "indicators": (
        "atr carried change crosses crosses_above crosses_below ema highest lag lowest rank rsi "
        "sma stdev volatility zscore"
    ),
    "plugins.hooks": "hookimpl",
    "running.comparison": "Comparison run",
    "running.result": "Result",
    "running.stage": "simulate",
    "scoring.forecasts": "mase",
    "simulation.account": "Account",
    "simulation.market": "Market",
    "simulation.orders": "Fill Order",
    "simulation.terms": "Allocator Commission Slippage",
    "strategy": "Forecaster Strategy",
    "sweeps": "sweep",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'barwise' has no attribute '{name}'")
        globals()[name] = getattr(import_module(f"barwise.{_HOMES[name]}"), name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
