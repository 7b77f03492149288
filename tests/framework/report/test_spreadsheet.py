import csv

import numpy as np
import pandas as pd
import pytest

from barwise.report.spreadsheet import write_csv


@pytest.fixture
def cells(tmp_path):
    def written(values, name="column"):
        write_csv(pd.DataFrame({name: values, "other": 0}), tmp_path / "table.csv")
        with (tmp_path / "table.csv").open(newline="", encoding="utf-8") as file:
            return [row[0] for row in csv.reader(file)]

    return written


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\tx", "\rx"])
def test_a_formula_stays_text_in_cells_and_headings(cells, text):
    assert cells([text], name=text) == [f"'{text}"] * 2
    assert cells([text, -1])[1:] == [f"'{text}", "-1"]


def test_other_text_is_unchanged(cells):
    texts = ["NA", "0700", "ES=F", 'a,"b"\n=c', "日経", ""]
    assert cells([*texts, None])[1:] == [*texts, ""]


def test_numbers_keep_every_digit(cells):
    assert cells([-0.1 - 0.2, np.nan])[1:] == ["-0.30000000000000004", ""]
    assert cells([np.array([1 / 3, 2]), {"a": 1}, None])[1:] == [str([1 / 3, 2.0]), "{'a': 1}", ""]


@pytest.mark.parametrize(
    ("time", "zone", "expected"),
    [
        ("2024-03-11", None, "2024-03-11"),
        ("2024-03-11", "Asia/Tokyo", "2024-03-11"),
        ("2024-03-11 09:30", "America/New_York", "2024-03-11 09:30:00-0400"),
        ("2024-03-11 09:30:00.25", None, "2024-03-11 09:30:00.250000"),
    ],
)
def test_times_are_as_short_as_they_can_be(cells, time, zone, expected):
    assert cells(pd.DatetimeIndex([time], tz=zone).as_unit("us"))[1] == expected


def test_rows_that_were_written_in_batches_keep_their_order(tmp_path, monkeypatch):
    monkeypatch.setattr("barwise.report.spreadsheet._CELLS", 14)
    table = pd.DataFrame({"number": range(1000), "text": [f"a{n}" for n in range(1000)]})
    write_csv(table, tmp_path / "table.csv")
    assert pd.read_csv(tmp_path / "table.csv").equals(table)
