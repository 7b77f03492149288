"""Strategies side by side with the baseline."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from barwise.backtest.context import check_arguments
from barwise.backtest.output_folder import check_folder, write_folder
from barwise.backtest.plan import Plan, make_plan
from barwise.backtest.progress import Progress, silent
from barwise.backtest.provenance import provenance
from barwise.backtest.reruns import Rerunnable, StrategyRun
from barwise.backtest.result import Result
from barwise.backtest.verdicts import verdicts_on
from barwise.config.runfile import BASELINE, RunFile
from barwise.config.settings import Settings
from barwise.config.validation import validate
from barwise.core.bars import Bars
from barwise.core.calendar import show_time
from barwise.core.errors import BarwiseError, suggest
from barwise.simulator.config import BrokerConfig
from barwise.trading.strategy import Strategy

if TYPE_CHECKING:
    import pandas as pd
    import plotly.graph_objects as go

FORMAT = 1
# What `save` can write, for checking a folder before the run.
RUN_FILES = (
    *("result.json", "report.html", "equity.csv", "positions.csv", "forecasts.csv"),
    *("fills.csv", "orders.csv", "trades.csv", "records-*.csv"),
)


def run(
    path: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    set: Mapping[str, Any] | None = None,
) -> Comparison:
    """Run a run file, or a mapping of its keys, in which paths start from the working folder.

    `set` overrides keys by dotted path. With `out`, the results are written there.

    >>> keys = {"data": bars, "strategies": {"sma_crossover": {"fast": 1, "slow": 2}}}
    >>> list(bw.run(keys, set={"commission.rate": 0.001}))
    ['sma_crossover', 'naive']
    """
    return run_and_save(RunFile.read(path).with_values(set or {}), out)


def compare(
    strategies: Mapping[str, Strategy], bars: Bars, baseline: str = BASELINE, **settings: Any
) -> Comparison:
    """Run strategies, given by label, beside naive. Keywords are those of `simulate`.

    `baseline` is the rival in the verdicts: naive, cash, benchmark or one of the labels.

    >>> bw.compare({"ten": BuyTen()}, bars, commission={"rate": 0.001}).verdicts["ten"].sentence
    'ten: no verdict (too few bars: 4 returns, and 50 are needed)'
    """
    if not isinstance(strategies, Mapping) or not all(isinstance(k, str) for k in strategies):
        raise BarwiseError("compare needs strategies by label, as in {'trend': Trend()}.")
    check_arguments("compare", strategies.values(), bars)
    validate(Settings, settings)
    return run({"data": bars, "strategies": dict(strategies), "baseline": baseline, **settings})


def run_and_save(
    run_file: RunFile, out: str | Path | None, progress: Progress = silent
) -> Comparison:
    if out is not None:
        check_folder(Path(out), RUN_FILES)
    plan = make_plan(run_file)
    results, steps = {}, len(plan.strategies) + 1
    for done, (label, strategy) in enumerate(plan.strategies.items()):
        progress(label, done, steps)
        results[label] = plan.context.run(strategy, label)
    progress("verdict and report", steps - 1, steps)
    comparison = Comparison(plan, results, progress)
    if out is not None:
        comparison.save(out)
    return comparison


def flattering_settings(config: BrokerConfig) -> list[str]:
    warnings = []
    if config.fill_at_close:
        warnings.append(
            "fill: close. Market orders traded at the very close on which they were decided, "
            "which cannot be done in practice."
        )
    if config.commission is None and not config.slippage:
        warnings.append("Trading was free: the run file sets no commission and no slippage.")
    return warnings


class Comparison:
    """Results by label, naive last. `comparison["label"]` is one of them.

    >>> comparison = bw.compare({"ten": BuyTen()}, bars, cash=2000)
    >>> comparison["ten"].metrics["final_equity"], comparison.verdicts["ten"].outcome
    (2080.0, 'no_verdict')

    Attributes:
        verdicts: The verdict on each strategy but naive.
        provenance: The resolved run file, the versions, and a hash of the data.
        warnings: Settings that flatter every strategy.
        notes: What a reader should know about the run as a whole.
    """

    def __init__(
        self,
        plan: Plan,
        results: dict[str, Result],
        progress: Progress,
        accounts: Mapping[str, Rerunnable] | None = None,
    ) -> None:
        self.name = plan.run_file.name
        self.results = results
        self.naive = results[BASELINE]
        runs = {
            label: StrategyRun(plan.context, each, label) for label, each in plan.strategies.items()
        }
        baseline = str(plan.run_file.keys.get("baseline", BASELINE))
        self.verdicts = verdicts_on(results, {**runs, **(accounts or {})}, baseline, progress)
        self.provenance = provenance(plan)
        self.warnings = flattering_settings(plan.context.config)
        self.notes = [*plan.context.bars.notes, *self.warnings]

    def __getitem__(self, label: str) -> Result:
        if label not in self.results:
            raise KeyError(f"There is no strategy '{label}'. {suggest(label, self.results)}")
        return self.results[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self.results)

    @property
    def metrics(self) -> pd.DataFrame:
        """Strategy x metric. An undefined one is NaN."""
        import pandas as pd

        rows = [result.metrics for result in self.results.values()]
        return pd.DataFrame(rows, pd.Index(list(self.results), name="strategy"), dtype=float)

    def to_dict(self) -> dict[str, Any]:
        """The content of result.json."""
        history = self.naive.history
        return {
            "format": FORMAT,
            "start": show_time(history.bars.local_time[history.first]),
            "end": show_time(history.bars.local_time[-1]),
            "bars": len(history.bars) - history.first,
            "symbols": len(history.bars.symbols),
            "periods_per_year": self.naive.scoring.per_year,
            "fill": self.provenance["run_file"]["fill"],
            "notes": self.notes,
            "strategies": {
                label: {
                    **({} if label == BASELINE else {"verdict": self.verdicts[label].to_dict()}),
                    "metrics": dict(result.metrics),
                    "costs": result.costs,
                    "ambiguous_bars": result.history.ambiguous_bars,
                    "ruined": result.history.ruined_at is not None,
                    "notes": result.notes,
                }
                for label, result in self.results.items()
            },
            **self.provenance,
        }

    def save(self, folder: str | Path) -> None:
        """Write result.json, report.html and the CSV tables."""
        from barwise.report.outputs import run_files

        write_folder(Path(folder), run_files(self))

    def plot(self) -> go.Figure:
        """Equity and drawdown of every strategy, and of the benchmark."""
        from barwise.report.charts import equity_chart

        return equity_chart(self.results)

    def _repr_html_(self) -> str:
        from barwise.report.run_page import notebook_table

        notes = [f"{label}: {note}" for label, own in self.results.items() for note in own.notes]
        return notebook_table(self.results, self.verdicts, self.notes + notes)

    def __repr__(self) -> str:
        return "\n".join(v.sentence for v in self.verdicts.values()) or "<Comparison: only naive>"
