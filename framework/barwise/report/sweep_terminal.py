"""A sweep as the terminal shows it."""

from collections.abc import Mapping
from typing import Any

from rich.console import Console

from barwise.analysis.verdict import SELECTED_LEVEL
from barwise.report.terminal import print_comparison, say
from barwise.sweeps.outcome import Sweep
from barwise.sweeps.winners import Winner

MAX_SHOWN = 20


def print_sweep(sweep: Sweep, console: Console) -> None:
    say(console, headline(sweep))
    for winner in sweep.winners[:MAX_SHOWN]:
        console.print()
        if winner.condition:
            say(console, assignments(winner.condition))
        say(console, winner.sentence, "bold green" if winner.beats_naive else "bold yellow")
        for line in details(winner, sweep.objective.metric):
            say(console, f"  {line}")
    console.print()
    if (others := len(sweep.winners) - MAX_SHOWN) > 0:
        say(console, f"The other {others:,} conditions are in sweep.json.")
    if sweep.comparison:
        print_comparison(sweep.comparison, console)
    for note in sweep.notes:
        for line in note.splitlines():
            say(console, line)


def headline(sweep: Sweep) -> str:
    goal = f"the {'highest' if sweep.objective.sign > 0 else 'lowest'} {sweep.objective.metric}"
    trials = f"{len(sweep.tried.all):,} trials"
    if sweep.walk:
        rows = sweep.walk.stretches
        changes = sum(row["handover"] != "unchanged" for row in rows[1:])
        return (
            f"{trials}, for {goal} before each of {len(rows):,} stretches. Out of sample from "
            f"{rows[0]['start']} to {rows[-1]['end']}; changes of parameters: {changes:,}."
        )
    count = len(sweep.tried.conditions)
    if count == 1:
        return f"{trials}, for {goal}."
    return f"{trials}, for {goal} under each of {count:,} conditions. P-values allow for them all."


def details(winner: Winner, metric: str) -> list[str]:
    lines = winner.verdict.details if winner.verdict else []
    if winner.p_value is not None and SELECTED_LEVEL <= winner.p_value < 0.1:
        lines.append(f"A sweep's winner needs p below {SELECTED_LEVEL}.")
    if winner.seed_range and winner.seeds > 1:
        least, middle, most = winner.seed_range
        lines.append(
            f"Over {winner.seeds:,} seeds, {metric} has a median of {middle:.3g}, "
            f"and ranges from {least:.3g} to {most:.3g}."
        )
    elif winner.seed_range and metric != "sharpe":
        lines.append(f"Its {metric} is {winner.seed_range[1]:.4g}.")
    if winner.deflated_sharpe is not None and winner.tried > 1:
        chance = "over 99%" if winner.deflated_sharpe > 0.99 else f"{winner.deflated_sharpe:.0%}"
        lines.append(
            f"Deflated Sharpe ratio: a probability of {chance} that its true "
            f"Sharpe ratio is above zero. This allows for {winner.tried:,} tries, the best of "
            f"which would show a Sharpe ratio of {winner.sharpe_by_luck or 0:.2f} by luck alone."
        )
    if winner.overfitting_probability is not None:
        lines.append(
            f"Probability of overfitting {winner.overfitting_probability:.0%}: how often the best "
            "in one half of the time is below the median in the other."
        )
    if winner.spa_p_value is not None and winner.tried > 1:
        lines.append(f"Hansen's SPA, for any of them: p = {winner.spa_p_value:.2g}.")
    return lines


def assignments(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items())
