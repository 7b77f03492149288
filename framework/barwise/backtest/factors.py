"""Factor analysis of the features of strategies, on the bars that a run would score."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from barwise.analysis.factors import MIN_SYMBOLS, FactorStudies, HorizonStudy
from barwise.analysis.judge import holm
from barwise.analysis.verdict import LEVEL, show_p
from barwise.backtest.context import check_arguments
from barwise.backtest.journal.tries import Journal
from barwise.backtest.output_folder import write_folder
from barwise.backtest.plan import Plan, make_plan
from barwise.backtest.provenance import data_hash
from barwise.config.runfile import BASELINE, RunFile
from barwise.core.arrays import AnyArray
from barwise.core.bars import Bars
from barwise.core.calendar import show_time
from barwise.core.errors import BarwiseError, SettingError, suggest
from barwise.lookahead.outside_data import outside_data
from barwise.trading.strategy import Strategy

if TYPE_CHECKING:
    import pandas as pd

HORIZONS = (1, 5, 21)
QUANTILES = 5
TABLES = ("summary", "ic", "decay", "quantiles", "by_year", "by_group")
_SETTINGS = ("start", "end", "holdout", "journal", "seed")


def factors(
    strategy: Strategy | Mapping[str, Strategy],
    bars: Bars,
    horizons: Sequence[int] = HORIZONS,
    quantiles: int = QUANTILES,
    **settings: Any,
) -> FactorAnalysis:
    """How well each feature of a strategy, or of several by label, ranks later returns.

    `horizons` are in bars. Keywords are `start`, `end`, `holdout`, `journal` and `seed`.

    >>> from barwise.testing import random_bars
    >>> class Momentum(bw.Strategy):
    ...     def features(self, bars):
    ...         return {"rise": bw.change(bars.close, 20)}
    >>> bw.factors(Momentum(), random_bars(300, 20), horizons=[1, 5]).summary.index.tolist()
    [('rise', 1), ('rise', 5)]
    """
    strategies = dict(strategy) if isinstance(strategy, Mapping) else {"factors": strategy}
    check_arguments("factors", strategies.values(), bars)
    for key in settings.keys() - _SETTINGS:
        raise SettingError((key,), f"factor analysis has no such key. {suggest(key, _SETTINGS)}")
    run_file = RunFile.read({"data": bars, "strategies": strategies, **settings})
    return analyse(run_file, horizons, quantiles)


def analyse(run_file: RunFile, horizons: Sequence[int], quantiles: int) -> FactorAnalysis:
    given = list(horizons) if np.iterable(horizons) else []
    if not given or not all(isinstance(each, Integral) and each >= 1 for each in given):
        problem = f"{horizons!r:.60} will not do. Give whole numbers of bars, as [1, 5, 21]."
        raise SettingError(("horizons",), problem)
    if not isinstance(quantiles, Integral) or quantiles < 2:
        problem = f"{quantiles!r:.60} will not do. Give how many there are, from 2."
        raise SettingError(("quantiles",), problem)
    plan = make_plan(run_file)
    bars, longest = plan.context.bars, max(given)
    if len(bars.symbols) < max(quantiles, MIN_SYMBOLS):
        raise BarwiseError(
            f"Factor analysis ranks symbols, and the data has {len(bars.symbols)}. "
            f"Give at least {MIN_SYMBOLS}, and no more quantiles ({quantiles}) than symbols."
        )
    if longest + 1 >= (count := len(bars) - plan.context.opened):
        problem = f"no return over {longest:,} bars fits into the {count:,}. Give shorter ones."
        raise SettingError(("horizons",), problem)
    analysis = FactorAnalysis(plan, sorted(set(map(int, given))), int(quantiles))
    if run_file.settings().journal:
        Journal(run_file, plan.context, data_hash(bars)).add("factors")
    return analysis


class FactorAnalysis:
    """What `factors` found. Each table is a DataFrame, with rows by feature and horizon.

    >>> from barwise.testing import random_bars
    >>> class Dear(bw.Strategy):
    ...     def features(self, bars):
    ...         return {"price": bars.close}
    >>> bw.factors(Dear(), random_bars(300, 20)).quantiles.columns.tolist()
    [1, 2, 3, 4, 5]

    Attributes:
        notes: What a reader should know before trusting the figures.
    """

    def __init__(self, plan: Plan, horizons: list[int], quantiles: int) -> None:
        bars, first = plan.context.bars, plan.context.opened
        self.name = plan.run_file.name
        self.notes = list(bars.notes)
        self.span = (
            f"{len(bars.symbols):,} symbols, {show_time(bars.local_time[plan.context.first])} "
            f"to {show_time(bars.local_time[-1])}"
        )
        features = _features(plan, self.notes)
        studies = FactorStudies(bars, first, horizons, quantiles)
        self._studies = {name: studies.of(values) for name, values in features.items()}
        self._rows = {
            (name, horizon): own
            for name, study in self._studies.items()
            for horizon, own in study.horizons.items()
        }
        self._p_values = holm({key: own.p_value for key, own in self._rows.items()})
        self._bars, self._first = bars, first

    @cached_property
    def summary(self) -> pd.DataFrame:
        """The mean IC and spread with their standard errors, and the corrected p-value."""
        return self._table(
            {
                "ic": own.ic.mean,
                "ic_error": own.ic.error,
                "spread": own.spread.mean,
                "spread_error": own.spread.error,
                "p_value": self._p_values.get(key, np.nan),
                "significant": self._p_values.get(key, 1) < LEVEL,
                "turnover": own.turnover,
                "dates": np.count_nonzero(~np.isnan(own.ics)),
                "symbols": own.symbols,
            }
            for key, own in self._rows.items()
        )

    @cached_property
    def ic(self) -> pd.DataFrame:
        """The IC of each date, with a column for each feature and horizon."""
        import pandas as pd

        time = self._bars.index[self._first :]
        series = {key: pd.Series(own.ics, time[: len(own.ics)]) for key, own in self._rows.items()}
        return pd.DataFrame(series).rename_axis(columns=["feature", "horizon"])

    @cached_property
    def decay(self) -> pd.DataFrame:
        """Feature x delay: the IC with one bar's return, if the trade waits that many bars."""
        import pandas as pd

        rows = [study.decay for study in self._studies.values()]
        table = pd.DataFrame(rows, list(self._studies))
        return table.rename_axis(index="feature", columns="delay")

    @cached_property
    def quantiles(self) -> pd.DataFrame:
        """Each quantile's mean return over the horizon, less that of all. 1 is the lowest."""
        rows = (dict(enumerate(own.by_quantile, 1)) for own in self._rows.values())
        return self._table(rows).rename_axis(columns="quantile")

    @cached_property
    def by_year(self) -> pd.DataFrame:
        """The mean IC of the dates in each year."""
        return self.ic.groupby(self.ic.index.year.rename("year")).mean().T

    @cached_property
    def by_group(self) -> pd.DataFrame:
        """The mean IC within each group, with columns by the data's column and its label."""
        import pandas as pd

        table = self._table(own.by_group for own in self._rows.values())
        table.columns = pd.MultiIndex.from_tuples(list(table.columns), names=["column", "group"])
        return table.dropna(axis="columns", how="all")

    @property
    def sentences(self) -> list[str]:
        """A finding for each feature."""
        return [self._sentence(name, study.horizons) for name, study in self._studies.items()]

    def save(self, folder: str | Path) -> None:
        """Write factors.html, and each table as a CSV file."""
        from barwise.report.factor_page import factor_files

        write_folder(Path(folder), factor_files(self))

    def _repr_html_(self) -> str:
        return str(self.summary.to_html(float_format="{:.4g}".format))

    def __repr__(self) -> str:
        return "\n".join(self.sentences)

    def _sentence(self, name: str, horizons: Mapping[int, HorizonStudy]) -> str:
        tested = [each for each in horizons if (name, each) in self._p_values]
        if not tested:
            return f"{name}: no finding (too few dates on which it tells symbols apart)"
        best = min(tested, key=lambda each: horizons[each].p_value or 0.0)
        own, p_value = horizons[best], self._p_values[name, best]
        claim = "no evidence that it ranks returns"
        if p_value < LEVEL:
            claim = f"{'higher' if own.ic.mean > 0 else 'lower'} is better, before costs"
        return (
            f"{name}: {claim} (at its best horizon, {best}: IC {own.ic.mean:+.3f}, "
            f"spread {own.spread.mean:+.2%}, {show_p(p_value)})"
        )

    def _table(self, rows: Any) -> pd.DataFrame:
        import pandas as pd

        index = pd.MultiIndex.from_tuples(self._rows, names=["feature", "horizon"])
        return pd.DataFrame(list(rows), index)


def _features(plan: Plan, notes: list[str]) -> dict[str, AnyArray]:
    """Those that can rank symbols. One that several strategies share is taken once."""
    context = plan.context
    found: dict[str, list[tuple[str, AnyArray]]] = {}
    for label, strategy in plan.strategies.items():
        if label == BASELINE:
            continue
        if source := outside_data(strategy):
            notes.append(f"{label} uses {source}, which cannot be checked for look-ahead.")
        for name, values in context.prepare(strategy, label).features.items():
            if values.shape != context.bars.shape or values.dtype.kind not in "biuf":
                notes.append(f"'{name}' is left out: it is not a number for each bar and symbol.")
            elif not any(np.array_equal(values, v, equal_nan=True) for _, v in found.get(name, ())):
                found.setdefault(name, []).append((label, values))
    if not found:
        raise BarwiseError(
            "There is no feature to analyse. Give a strategy whose features(self, bars) returns "
            "time x symbol arrays by name."
        )
    return {
        name if len(own) == 1 else f"{label}.{name}": values
        for name, own in found.items()
        for label, values in own
    }
