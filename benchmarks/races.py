"""What is timed, and against whom. The first entry of a race gives the answer to agree with."""

from dataclasses import dataclass, field, replace

from barwise_native import instruction_sets


@dataclass
class Entry:
    label: str
    package: str
    module: str  # in contestants/
    arguments: dict = field(default_factory=dict)
    job: str | None = None  # if not the race's
    tolerance: float | None = 1e-9  # None where the work is alike but the answer cannot be
    is_peer: bool = False


@dataclass
class Race:
    title: str
    job: str
    arguments: dict
    entries: list[Entry]
    whole_process: bool = False
    once: bool = False  # no repeats within a process


def ours(module, label="barwise", job=None, **arguments):
    return Entry(label, "barwise", f"barwise_{module}", arguments, job)


def peer(package, detail="", tolerance=1e-9, **arguments):
    label = f"{package} {detail}".strip()
    return Entry(label, package, f"peer_{package}", arguments, tolerance=tolerance, is_peer=True)


def plain(module, label, **arguments):
    """A yardstick that runs in barwise's own environment."""
    return replace(ours(module, label, **arguments), is_peer=True)


def alone(title, module, job, **arguments):
    return Race(title, job, arguments, [ours(module)], once=True)


BARS = {"count": 200_000}
PANEL = {"days": 2520, "symbols": 500}
# raptorbt rounds each fill to cents.
CALLBACK_PEERS = [peer("raptorbt", tolerance=1e-3), peer("backtesting")]
VECTORBT = [peer("vectorbt", f"({engine})", engine=engine) for engine in ("numba", "rust")]
DTW_PEERS = [
    peer("aeon"),
    peer("dtaidistance", pruning=False),
    peer("dtaidistance", "(pruned)", pruning=True),
    peer("tsdistances"),
]
DTW_PATHS = [
    *(ours("alignment", f"barwise ({name})", instruction_set=name) for name in instruction_sets()),
    ours("alignment", "barwise (two threads)", threads=2),
]


def command(title, job, **arguments):
    return Race(
        f"command: {title}", job, arguments, [ours("commands")], whole_process=True, once=True
    )


RACES = [
    Race("empty callback, 200,000 bars", "empty", BARS, [ours("engine"), *CALLBACK_PEERS]),
    Race(
        "SMA crossover, called on every bar",
        "crossover",
        BARS,
        [
            ours("engine"),
            ours("engine", "barwise (two features)", "two_features"),
            *CALLBACK_PEERS,
            # Its prices have eight decimals.
            peer("openquanter", "(from arrays)", tolerance=1e-8, from_arrays=True),
            peer("openquanter", "(ticks made beforehand)", tolerance=1e-8, from_arrays=False),
        ],
    ),
    Race("SMA crossover, called on crossings", "crossings", BARS, [ours("engine"), *VECTORBT]),
    Race(
        "top 50 of 500 by momentum, weekly, 2,520 days",
        "momentum",
        PANEL,
        # bt takes the fee out of each allocation.
        [ours("engine"), *VECTORBT, peer("bt", tolerance=1e-3)],
    ),
    Race(
        "500 symbols rebalanced daily, 2,520 days", "rebalance", PANEL, [ours("engine"), *VECTORBT]
    ),
    Race(
        "a stop moved on every bar, 100,000 bars",
        "moved_stop",
        {"count": 100_000},
        [ours("engine"), peer("backtesting")],
    ),
    Race(
        "import, then 2,000 bars, whole process",
        "crossover",
        {"count": 2000},
        [ours("engine"), *CALLBACK_PEERS],
        whole_process=True,
        once=True,
    ),
    *(
        Race(
            f"DTW matrix, {count} x length {length}" + (f", band {band}" if band else ""),
            "dtw_matrix",
            {"count": count, "length": length, "band": band},
            # tsdistances draws its band differently from barwise and the other peers.
            [*DTW_PATHS, *DTW_PEERS[:-1], peer("tsdistances", tolerance=None if band else 1e-9)],
        )
        for count, length, band in [(750, 20, None), (750, 60, 6), (200, 256, None)]
    ),
    *(
        Race(f"DTW pair, length {n:,}", "dtw_pair", {"length": n}, [ours("alignment"), *DTW_PEERS])
        for n in (50, 5000)
    ),
    Race(
        "LCSS matrix, 750 x length 20",
        "lcss_matrix",
        {"count": 750, "length": 20},
        [ours("alignment"), peer("aeon"), peer("tsdistances")],
    ),
    *(
        Race(
            f"global alignment matrix, {count} x length {length}",
            "gak_matrix",
            {"count": count, "length": length},
            [*DTW_PATHS[:-1], peer("tslearn")],
        )
        for count, length in [(150, 20), (64, 256)]
    ),
    Race(
        "SVM walk-forward, 5 refits on 300 windows of 20",
        "svm_steps",
        {"steps": 5},
        [ours("papers"), peer("tslearn", tolerance=None)],
    ),
    Race(
        "TSDM search, one week of 100 stocks",
        "tsdm_week",
        {"stocks": 100},
        [ours("papers", together=True), plain("papers", "NumPy, per stock", together=False)],
    ),
    Race(
        "read a gzipped CSV of 2.2 M rows",
        "read",
        {"days": 4600, "symbols": 478},
        [ours("reading"), plain("reading", "pandas read_csv and pivot", with_pandas=True)],
    ),
    Race(
        "sweep 400 SMA pairs on 5,000 bars, first call",
        "sweep",
        {"count": 5000, "pairs": 400},
        [
            ours("sweeps", "barwise (on crossings)", strategy="OnCrossings"),
            ours("sweeps", "barwise (on every bar)", strategy="Crossover"),
            ours(
                "sweeps", "barwise (on crossings, with report)", strategy="OnCrossings", report=True
            ),
            peer("raptorbt", tolerance=1e-3),
        ],
        once=True,
    ),
    Race(
        "sweep 4,000 SMA pairs on 5,000 bars, on crossings",
        "sweep",
        {"count": 5000, "pairs": 4000},
        [
            ours("sweeps", "barwise (all cores)", strategy="OnCrossings"),
            ours("sweeps", "barwise (one core)", strategy="OnCrossings", workers=1),
            # vectorbt uses one core. It is faster on blocks that fit into the processor's cache.
            peer("vectorbt", "(numba, one array)", engine="numba", columns=4000),
            peer("vectorbt", "(numba, in blocks)", engine="numba", columns=100),
            peer("vectorbt", "(rust, in blocks)", engine="rust", columns=100),
        ],
    ),
    Race(
        "sweep 16 seeds of tsdm, 20 years",
        "heavy_sweep",
        {},
        [
            ours("sweeps", "barwise (two workers)", workers=2),
            plain("sweeps", "barwise (one worker)", workers=1),
        ],
        once=True,
    ),
    Race(
        "factor analysis at three horizons, 500 symbols x 2,520 days",
        "factor",
        PANEL,
        [ours("factors"), peer("alphalens_reloaded")],
    ),
    Race(
        "pooled boosted trees, 500 symbols x 2,520 days",
        "pooled",
        PANEL,
        [ours("factors"), plain("factors", "its fits alone", fits_only=True)],
        once=True,  # a repeat would find its fits kept
    ),
    *(
        Race(
            f"command: {strategy}, 478 stocks x 10 years",
            "whole_run",
            {"strategy": strategy, "symbols": 478},
            [ours("models"), plain("models", "barwise (one core)", one_core=True)],
            once=True,
        )
        for strategy in ("dtw_svm", "tsdm")
    ),
    alone(
        "alone: sklearn, 478 stocks x 10 years",
        "models",
        "whole_run",
        strategy="sklearn",
        symbols=478,
    ),
    Race(
        "monthly long-short of 478 stocks, with estimated_spread",
        "long_short",
        {"symbols": 478},
        [
            ours("models", slippage={"use": "estimated_spread"}),
            replace(
                ours("models", "barwise (fixed rate)", slippage={"rate": 0.001}), tolerance=None
            ),
        ],
    ),
    alone("alone: crossover, 1 M bars", "engine", "crossover", count=10**6),
    alone("alone: crossover, 10 M bars", "engine", "crossover", count=10**7),
    alone("alone: a stop moved on every bar, 1 M bars", "engine", "moved_stop", count=10**6),
    alone("alone: momentum, 500 symbols x 20 years", "engine", "momentum", days=5040, symbols=500),
    alone(
        "alone: momentum, 5,000 symbols x 20 years", "engine", "momentum", days=5040, symbols=5000
    ),
    *(
        alone(
            f"alone: {title}, 500 symbols x 10 years", "features", "panel", strategy=name, **PANEL
        )
        for name, title in {
            "brackets": "brackets",
            "trailing": "trailing stops",
            "long_short": "weekly long-short",
            "forecaster": "daily forecaster",
        }.items()
    ),
    alone(
        "alone: 250,000 limit orders replaced",
        "features",
        "panel",
        strategy="requote",
        days=500,
        symbols=500,
    ),
    alone("alone: tsdm, 100 stocks x 10 years", "papers", "tsdm_run", days=2520, symbols=100),
    command("--help", "command", words=["--help"]),
    command("the quick start", "quick_start"),
    command(
        "weekly minimum variance, 20 stocks x 10 years",
        "quick_start",
        strategies={"top_momentum": {"allocator": "min_variance", "schedule": "weekly"}},
    ),
    *(command(f"sweep {n:,} SMA pairs, 20 years", "sweep", pairs=n) for n in (400, 4000)),
    *(
        command(
            f"walk {n} SMA pairs forward, 17 folds",
            "sweep",
            pairs=n,
            walk_forward={"train": "3 years", "test": "1 year"},
        )
        for n in (40, 400)
    ),
    command(
        "1 M bars, with report", "large_run", strategy="Crossover", source="Minutes", count=10**6
    ),
    command(
        "500 symbols x 10 years, with report",
        "large_run",
        strategy="Momentum",
        source="Panel",
        **PANEL,
    ),
    Race(
        "command: one symbol, six years, with verdict and report",
        "six_years",
        {},
        [
            ours("reports"),
            replace(peer("backtesting", "(with its plot)"), module="peer_backtesting_plot"),
        ],
        whole_process=True,
        once=True,
    ),
    Race(
        "command: a win and its challenges, 20 symbols x 10 years",
        "challenged",
        {},
        [ours("reports")],
        whole_process=True,
        once=True,
    ),
    Race(
        "command: 500 symbols rebalanced daily, 1.25 M fills",
        "wide",
        PANEL,
        [
            ours("reports", "barwise (CSV)", options=[]),
            ours("reports", "barwise (Parquet)", options=["--parquet"]),
            ours("reports", "barwise (the verdict alone)", "wide_unsaved"),
        ],
        whole_process=True,
        once=True,
    ),
]
