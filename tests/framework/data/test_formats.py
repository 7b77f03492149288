"""Feather, JSON, partitions and workbooks."""

import json

import openpyxl
import pandas as pd
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

import barwise as bw

DAYS = pd.to_datetime(["2024-03-14", "2024-03-15"])
FRAME = pd.DataFrame({"Date": DAYS, "Close": [10.5, 11]})
ROWS = [[1710374400000, 10, 12, 9, 10.5, 100], [1710460800000, 10.2, 12, 9, 11, 100]]
ISO = {"date_format": "iso"}
WRITERS = {
    "feather.feather": FRAME.to_feather,
    "records.json": lambda path: FRAME.to_json(path, orient="records", **ISO),
    "columns.json": lambda path: FRAME.to_json(path, **ISO),
    "indexed.json": lambda path: FRAME.set_index("Date").to_json(path, **ISO),
    "split.json": lambda path: FRAME.set_index("Date").to_json(path, orient="split", **ISO),
    "lines.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True, **ISO),
    "rows.json": lambda path: path.write_text(json.dumps(ROWS)),
    "wrapped.json": lambda path: path.write_text(json.dumps({"status": "ok", "candles": ROWS})),
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats(tmp_path, name):
    WRITERS[name](tmp_path / name)
    bars = bw.read_bars(tmp_path / name)
    assert bars.symbols == (name.partition(".")[0],)
    assert (bars.index.tolist(), bars.close[:, 0].tolist()) == (DAYS.tolist(), [10.5, 11])


@pytest.mark.parametrize("text", ["[{", "3", '{"error": "limit"}', "[" * 100_000])
def test_json_that_is_no_table(read, text):
    with pytest.raises(bw.DataError, match="not a table in JSON"):
        read(text, "X.json")


def test_a_partitions_name_is_decoded(tmp_path):
    FRAME.assign(symbol="^GSPC").to_parquet(tmp_path / "p", partition_cols=["symbol"])
    assert bw.read_bars(tmp_path / "p").symbols == ("^GSPC",)


def workbook(tmp_path, *rows, epoch=None):
    book = openpyxl.Workbook()
    book.epoch = epoch or book.epoch
    for row in rows:
        book.active.append(row)
    book.active["XFD5000"].number_format = "0.00"
    book.save(tmp_path / "X.xlsx")
    return tmp_path / "X.xlsx"


def test_day_numbers_of_a_1904_workbook(tmp_path):
    path = workbook(tmp_path, ["Date", "Close"], [43903, 1], [43904, 2], epoch=CALENDAR_MAC_1904)
    assert bw.read_bars(path).index.tolist() == DAYS.tolist()


def test_workbooks_that_lack_something(tmp_path):
    with pytest.raises(bw.DataError, match="'Adj Close' holds formulas"):
        bw.read_bars(workbook(tmp_path, ["Date", "Close", "Adj Close"], [DAYS[0], 10, "=B2/2"]))
    with pytest.raises(bw.DataError, match="Add a column of dates"):
        bw.read_bars(workbook(tmp_path, [0.5, 0.1], [0.6, 0.2]))


def test_a_membership_file_with_only_a_header(tmp_path):
    (tmp_path / "members.csv").write_text("symbol,start,end\n")
    with pytest.raises(bw.DataError, match="has no rows"):
        bw.Bars.from_frame(FRAME, membership=tmp_path / "members.csv")
