"""Strategies side by side with the baseline."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from barwise.analysis.selection import Tried
from barwise.backtest.context import check_arguments
from barwise.backtest.holdout import earlier_looks
from barwise.backtest.journal.sources import source_of
from barwise.backtest.journal.tries import Journal, Try
from barwise.backtest.output_folder import check_folder, write_folder
from barwise.backtest.plan import Plan, make_plan, plans_to_reveal
from barwise.backtest.progress import Progress, silent
from barwise.backtest.provenance import provenance
from barwise.backtest.reruns import Rerunnable, StrategyRun
from barwise.backtest.result import Result
from barwise.backtest.verdicts import verdicts_on
from barwise.config.runfile import BASELINE, RunFile
from barwise.config.settings import Settings
from barwise.config.validation import validate
from barwise.core.arrays import Floats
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
    *("fills.csv", "orders.csv", "trades.csv", "levels.csv", "records-*.csv"),
)
SEEN_BY_FACTORS = (
    "factor analysis has seen these bars, and p does not allow for choosing features by it. "
    "Confirm the win on a hold-out"
)


def run(
    path: str | Path | Mapping[str, Any],
    out: str | Path | None = None,
    set: Mapping[str, Any] | None = None,
    reveal: bool = False,
    parquet: bool = False,
) -> Comparison:
    """Run a run file, or a mapping of its keys, in which paths start from the working folder.

    `set` overrides keys by dotted path. With `out`, the results are written there, the tables as
    CSV or `parquet`. With `reveal` the hold-out is scored alone, and the comparison's `before` is
    the result before it.

    >>> keys = {"data": bars, "strategies": {"sma_crossover": {"fast": 1, "slow": 2}}}
    >>> list(bw.run(keys, set={"commission.rate": 0.001}))
    ['sma_crossover', 'naive']
    """
    run_file = RunFile.read(path).with_values(set or {})
    return run_and_save(run_file, out, reveal=reveal, parquet=parquet)


def compare(
    strategies: Mapping[str, Strategy], bars: Bars, reveal: bool = False, **settings: Any
) -> Comparison:
    """Run strategies, given by label, beside naive. Keywords are a run file's settings.

    They are those of `simulate`, and `baseline`, `journal` and `holdout`.

    >>> bw.compare({"ten": BuyTen()}, bars, commission={"rate": 0.001}).verdicts["ten"].sentence
    'ten: no verdict (too few bars: 4 returns, and 50 are needed)'
    """
    if not isinstance(strategies, Mapping) or not all(isinstance(k, str) for k in strategies):
        raise BarwiseError("compare needs strategies by label, as in {'trend': Trend()}.")
    check_arguments("compare", strategies.values(), bars)
    validate(
        Settings, {k: v for k, v in settings.items() if k not in ("baseline", "journal", "holdout")}
    )
    return run({"data": bars, "strategies": dict(strategies), **settings}, reveal=reveal)


def run_and_save(
    run_file: RunFile,
    out: str | Path | None,
    progress: Progress = silent,
    reveal: bool = False,
    parquet: bool = False,
) -> Comparison:
    if out is not None:
        check_folder(
            Path(out), [n.replace(".csv", ".parquet") if parquet else n for n in RUN_FILES]
        )
    comparison = None
    for plan in plans_to_reveal(run_file) if reveal else [make_plan(run_file)]:
        results, steps = {}, len(plan.strategies) + 1
        for done, (label, strategy) in enumerate(plan.strategies.items()):
            progress(label, done, steps)
            results[label] = plan.context.run(strategy, label)
        progress("verdict and report", steps - 1, steps)
        comparison = Comparison(plan, results, progress, before=comparison)
    assert comparison
    if out is not None:
        comparison.save(out, parquet)
    return comparison


def flattering_settings(config: BrokerConfig) -> list[str]:
    warnings = []
    if config.fill_at_close:
        warnings.append(
            "fill: close. Market orders traded at the very close on which they were decided, "
            "which cannot be done in practice."
        )
    if not config.has_costs:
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
        before: For a hold-out that was revealed, the comparison on the bars before it.
        notes: What a reader should know about the run as a whole.
    """

    def __init__(
        self,
        plan: Plan,
        results: dict[str, Result],
        progress: Progress,
        accounts: Mapping[str, Rerunnable] | None = None,
        before: Comparison | None = None,
    ) -> None:
        self.name = plan.run_file.name
        self.results = results
        self.naive = results[BASELINE]
        self.before = before
        self.provenance = provenance(plan)
        runs = {k: StrategyRun(plan.context, each, k) for k, each in plan.strategies.items()}
        accounts = {**runs, **(accounts or {})}
        plugins: dict[str, Any] = {label: type(accounts[label].strategy) for label in results}
        self._code = {label: source_of(plugin).sha256 for label, plugin in plugins.items()}
        journal = Journal(plan.run_file, plan.context, self.provenance["data_sha256"])
        self._looks = journal.looks_at_holdout(is_revealed=before is not None)
        given = self.provenance["run_file"]["strategies"]

        def count(leads: Mapping[str, Floats]) -> Tried:
            tries = (
                Try(
                    label,
                    plugins[label],
                    given.get(label, {}),
                    results[label].metrics,
                    own,
                )
                for label, own in leads.items()
            )
            journal.add("reveal" if before else "run", tries)
            return journal.tried()

        verdicts = verdicts_on(results, accounts, journal.settings["baseline"], count, progress)
        seen = earlier_looks(self._looks)
        self.verdicts = {
            k: replace(v, cautions=v.cautions + seen) if before else v for k, v in verdicts.items()
        }
        for label, own in self.verdicts.items():
            if own.beats_naive and journal.factor_analyses():
                self.verdicts[label] = replace(own, cautions=(*own.cautions, SEEN_BY_FACTORS))
        self.warnings = flattering_settings(plan.context.config)
        self.notes = [
            *plan.context.bars.notes,
            *self.warnings,
            *(f"{s.capitalize()}." for s in seen if not before),
        ]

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
                    "code_sha256": self._code[label],
                    "costs": result.costs,
                    "ambiguous_bars": result.history.ambiguous_bars,
                    "ruined": result.history.ruined_at is not None,
                    "notes": result.notes,
                }
                for label, result in self.results.items()
            },
            **self.provenance,
            **({"holdout": self._holdout(self.before)} if self.before else {}),
        }

    def _holdout(self, before: Comparison) -> dict[str, Any]:
        looks = self._looks
        return {
            "reveals": looks["reveal"] + 1,
            "seen_by": looks.total() - looks["reveal"],
            "before": before.to_dict(),
        }

    def save(self, folder: str | Path, parquet: bool = False) -> None:
        """Write result.json, report.html and the tables, which are CSV unless `parquet`."""
        from barwise.report.outputs import run_files

        try:
            write_folder(Path(folder), run_files(self, parquet=parquet))
        except UnicodeEncodeError as error:
            text = error.object[max(error.start - 20, 0) : error.end]
            raise BarwiseError(
                f"Results cannot be written, since {text!a} is not valid text. "
                "Correct the tag, label or record that holds it."
            ) from None

    def plot(self) -> go.Figure:
        """Equity and drawdown of every strategy, and of the benchmark."""
        from plotly.graph_objects import Figure

        from barwise.report.charts import equity_chart

        return Figure(equity_chart(self.results))

    def _repr_html_(self) -> str:
        from barwise.report.run_page import notebook_table

        notes = [f"{label}: {note}" for label, own in self.results.items() for note in own.notes]
        return notebook_table(self.results, self.verdicts, self.notes + notes)

    def __repr__(self) -> str:
        return "\n".join(v.sentence for v in self.verdicts.values()) or "<Comparison: only naive>"
