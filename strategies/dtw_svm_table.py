"""Print the tables of docs/dtw-svm.md from the trials.csv of dtw_svm_paper.yaml."""

import argparse

import pandas as pd


def tables(trials: pd.DataFrame) -> str:
    """For each future, a row per model: MASE in each part, then means over the parts."""
    trials = trials.rename(columns=lambda name: name.removeprefix("strategies.dtw_svm."))
    trials["model"] = trials["kernel"] + ", " + trials["train"].astype(str)
    trials.loc[trials["strategy"] == "naive", "model"] = "naive"
    trials = trials.sort_values("strategy", kind="stable")  # the baseline goes last
    lines = []
    for future, rows in trials.groupby("future"):
        parts = sorted(rows["part"].unique())
        header = [future, *parts, "mean MASE", "HITS", "hit rate"]
        lines += [_row(header), _row(["---"] + ["--:"] * (len(header) - 1))]
        for model, runs in rows.groupby("model", sort=False):
            means = runs[["mase", "hits", "hit_rate"]].mean(skipna=False)
            by_part = runs.groupby("part")["mase"].mean()
            errors = [_cell(value, ".3f") for value in (*by_part[parts], means["mase"])]
            shares = [_cell(means[name], ".1%") for name in ("hits", "hit_rate")]
            lines.append(_row([model, *errors, *shares]))
        lines.append("")
    return "\n".join(lines)


def _cell(value: float, style: str) -> str:
    return "-" if pd.isna(value) else format(value, style)


def _row(cells: list[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trials", type=argparse.FileType("rb"), help="the sweep's trials.csv")
    print(tables(pd.read_csv(parser.parse_args().trials)), end="")
