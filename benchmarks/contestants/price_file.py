"""Six years of one symbol's daily bars, as a CSV file."""

import numpy as np

from workloads import minute_bars

DAYS = 1512


def write_prices(folder):
    bars = minute_bars(DAYS)
    bars["time"] = np.busday_offset("2012-01-02", np.arange(DAYS))
    rows = zip(*(column.tolist() for column in bars.values()), strict=True)
    lines = ["Date,Open,High,Low,Close,Volume", *(",".join(map(str, row)) for row in rows)]
    path = folder / "A.csv"
    path.write_text("\n".join(lines))
    return path
