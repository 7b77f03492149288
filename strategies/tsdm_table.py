"""Print the tables of docs/tsdm.md from the output folder of a tsdm_paper*.yaml sweep."""

import argparse
from pathlib import Path

import pandas as pd

RUINED = 0.99  # after such a loss an account cannot pay its fees, and its weekly mean says nothing


def percent(value):
    return "ruined" if value == -1 else f"{100 * value:z.2f}"


def over_seeds(values):
    """The median, and the range if there is one. Ruin, at -1, cannot be averaged with a return."""
    low, high = percent(values.min()), percent(values.max())
    lower_middle = values.quantile(0.5, interpolation="lower")
    median = percent(-1 if lower_middle == -1 else values.median())
    return median if low == high else f"{median} ({low} to {high})"


def gross_rows(trials):
    free = trials[trials["account"] == "no fees"]
    for period, runs in free.groupby("period", sort=False):
        at_close = runs[runs["fill"] == "close"].set_index("strategy")["weekly_net"]
        at_open = runs[runs["fill"] == "next"].set_index("strategy")["weekly_net"]
        sharpe = runs[runs["fill"] == "close"].groupby("strategy")["sharpe"].median()
        yield {
            "range": period,
            "index": over_seeds(runs.loc[runs["fill"] == "close", "weekly_index"]),
            "naive": over_seeds(at_close[["naive"]]),
            "equal": over_seeds(at_close[["equal"]]),
            "tsdm": over_seeds(at_close[["tsdm"]]),
            "equal, next open": over_seeds(at_open[["equal"]]),
            "tsdm, next open": over_seeds(at_open[["tsdm"]]),
            "Sharpe, equal": f"{sharpe['equal']:.2f}",
            "Sharpe, tsdm": f"{sharpe['tsdm']:.2f}",
        }


def net_rows(trials):
    paying = trials[trials["account"] != "no fees"]
    for period, accounts in paying.groupby("period", sort=False):
        for account, runs in accounts.groupby("account", sort=False):
            at_close = runs[runs["fill"] == "close"].set_index("strategy")
            at_open = runs[runs["fill"] == "next"].set_index("strategy")
            tsdm = at_close.loc[["tsdm"]]
            cost = tsdm.loc[tsdm["weekly_net"] > -1, "weekly_cost"]
            spread = f"{cost.median():.0f} ({cost.min():.0f} to {cost.max():.0f})"
            yield {
                "range": period,
                "account, fee": account,
                "naive": over_seeds(at_close.loc[["naive"], "weekly_net"]),
                "equal": over_seeds(at_close.loc[["equal"], "weekly_net"]),
                "tsdm": over_seeds(tsdm["weekly_net"]),
                "its cost, $ a week": spread if len(cost) else "",
                "tsdm, next open": over_seeds(at_open.loc[["tsdm"], "weekly_net"]),
            }


def variant_rows(trials):
    for label, runs in trials.groupby("strategy", sort=False):
        yield {
            "strategy": label,
            "% a week": over_seeds(runs["weekly_gross"]),
            "deviation across seeds": f"{100 * runs['weekly_gross'].std():.3f}",
            "Sharpe": f"{runs['sharpe'].median():.2f}",
        }


def markdown(rows):
    rows = list(rows)
    lines = [rows[0].keys(), ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def tables(trials):
    if "account" not in trials:
        return [markdown(variant_rows(trials))]
    is_ruined = trials["total_return"] < -RUINED
    trials = trials.assign(weekly_net=trials["weekly_net"].mask(is_ruined, -1))
    return [markdown(gross_rows(trials)), markdown(net_rows(trials))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    path = parser.parse_args().folder / "trials.csv"
    if not path.is_file():
        parser.error(f"there is no {path}. Give the folder that `barwise sweep` wrote.")
    trials = pd.read_csv(path, dtype={"period": str})
    if trials["error"].notna().any():
        parser.error(f"some trials failed: see `error` in {path}, and run the sweep again.")
    print(*tables(trials), sep="\n\n")


if __name__ == "__main__":
    main()
