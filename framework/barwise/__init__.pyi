from .analysis.forecast_metrics import mase as mase
from .backtest.blend import Blend as Blend
from .backtest.comparison import Comparison as Comparison, compare as compare, run as run
from .backtest.context import simulate as simulate
from .backtest.factors import FactorAnalysis as FactorAnalysis, factors as factors
from .backtest.journal.review import journal as journal
from .backtest.result import Result as Result
from .config.hooks import hookimpl as hookimpl
from .config.parameters import checked_fields as checked_fields
from .config.settings import Rate as Rate
from .core.arrays import Flags as Flags, Floats as Floats, Indices as Indices
from .core.bars import Bars as Bars
from .core.calendar import period_numbers as period_numbers, years_spanned as years_spanned
from .core.cross_section import (
    neutralize as neutralize,
    rank as rank,
    standardize as standardize,
    winsorize as winsorize,
)
from .core.errors import (
    BarwiseError as BarwiseError,
    DataError as DataError,
    LookAheadError as LookAheadError,
    OrderError as OrderError,
    PluginError as PluginError,
    SettingError as SettingError,
    suggest as suggest,
)
from .core.indicators import (
    atr as atr,
    carried as carried,
    change as change,
    crosses as crosses,
    crosses_above as crosses_above,
    crosses_below as crosses_below,
    ema as ema,
    highest as highest,
    lag as lag,
    lowest as lowest,
    rsi as rsi,
    sma as sma,
    stdev as stdev,
    volatility as volatility,
    zscore as zscore,
)
from .core.memory import require_memory as require_memory
from .core.rolling import beta as beta, correlation as correlation, rolling_sum as rolling_sum
from .data import DataSource as DataSource, ReadOptions as ReadOptions, read_bars as read_bars
from .data.holdings import read_holdings as read_holdings
from .data.weights import WeightTable as WeightTable
from .simulator.costs import Commission as Commission, Execution as Execution, Slippage as Slippage
from .simulator.holding import HoldingCost as HoldingCost, Holdings as Holdings
from .simulator.rates import Rates as Rates
from .sweeps.driver import sweep as sweep
from .trading.account import Account as Account
from .trading.allocator import Allocator as Allocator
from .trading.market import Market as Market
from .trading.order_checks import percent as percent
from .trading.orders import Fill as Fill, OpenTrade as OpenTrade, Order as Order
from .trading.statement import (
    BrokerAdapter as BrokerAdapter,
    ReportedFill as ReportedFill,
    Statement as Statement,
)
from .trading.strategy import Forecaster as Forecaster, Strategy as Strategy
