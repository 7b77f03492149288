"""Each kind of file gives the same two bars."""

import gzip
import subprocess
import sys
import zipfile
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import psutil
import pytest

import barwise as bw
from helpers import random_walk

DAYS = ["2024-01-12", "2024-01-16"]
BARS = [[1010.5, 1030, 1000, 1020.25, 1500], [1021, 1040, 1015, 1035, 2500000]]
ONE, TWO = "1010.5,1030,1000,1020.25,1500", "1021,1040,1015,1035,2500000"
HEADER = "Date,Open,High,Low,Close,Volume"
CLEAN = f"{HEADER}\n2024-01-12,{ONE}\n2024-01-16,{TWO}\n"

KINDS = {
    "clean": CLEAN,
    "newest first": f"{HEADER}\n2024-01-16,{TWO}\n2024-01-12,{ONE}",
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "tabs and capitals": CLEAN.upper().replace(",", "\t"),
    "aligned by spaces": CLEAN.replace(",", "   "),
    "space after commas": CLEAN.replace(",", ", "),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": f"{HEADER}\n2024-01-12,{ONE},\n2024-01-16,{TWO},\n",
    "titles and footer": f'Price history\nAs of,2024-02-01,2\n\n{CLEAN}\n"Made 02-01-2024, 11am"\n',
    "units and totals": CLEAN.replace("\n", "\n,USD,USD,USD,USD,shares\n", 1) + "Total,,,,,2501500",
    "nulls": f"{HEADER}\n2024-01-12,{ONE}\n\n,,,,,\n2024-01-15{',null' * 5}\n2024-01-16,{TWO}\n",
    "two downloads joined": f"{HEADER}\n2024-01-12,{ONE}\n{CLEAN}",
    "no header": f"2024.01.12,00:00,{ONE}\n2024.01.16,00:00,{TWO}\n",
    "no header, with a symbol": f"X,20240112,{ONE}\nX,20240116,{TWO}\n",
    "no header, milliseconds": f"1705017600000,{ONE},17,0\n1705363200000,{TWO},18,0\n",
    "microseconds": f"{HEADER}\n1705017600000000,{ONE}\n1705363200000000,{TWO}\n",
    "units of time that change": f"{HEADER}\n1705017600,{ONE}\n1705363200000,{TWO}\n",
    "spreadsheet days": f"{HEADER}\n45303,{ONE}\n45307,{TWO}\n",
    "initials": f"t,o,h,l,c,v\n1705017600,{ONE}\n1705363200,{TWO}\n",
    "numbered": f"date,1. open,2. high,3. low,4. close,5. volume\n{CLEAN[len(HEADER) + 1 :]}",
    "pandas' row numbers": f",{HEADER}\n0,2024-01-12,{ONE}\n1,2024-01-16,{TWO}\n",
    "short years": f"{HEADER}\n01/12/24,{ONE}\n01/16/24,{TWO}\n",
    "month names": f'{HEADER}\n"Fri, Jan 12, 2024",{ONE}\n16-JAN-24,{TWO}\n',
    "closing times": f"{HEADER}\n2024-01-12 16:00,{ONE}\n2024-01-16 16:00,{TWO}\n",
    "angle brackets": "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>\n"
    f"X,D,20240112,000000,{ONE}\nX,D,20240116,000000,{TWO}\n",
    "three header rows": "Price,Open,High,Low,Close,Volume\nTicker,X,X,X,X,X\nDate,,,,,\n"
    f"2024-01-12,{ONE}\n2024-01-16,{TWO}\n",
    "three header rows and a trailing separator": "Price,Open,High,Low,Close,Volume,\n"
    f"Ticker,X,X,X,X,X,\nDate,,,,,,\n2024-01-12,{ONE},\n2024-01-16,{TWO},\n",
    "symbol in each header": "Index,X.Open,X.High,X.Low,X.Close,X.Volume\n"
    f"2024-01-12,{ONE}\n2024-01-16,{TWO}\n",
    "dollars": """
        Date,Close/Last,Volume,Open,High,Low
        01/16/2024,"$1,035.00",2.5M,"$1,021.00","$1,040.00","$1,015.00"
        01/12/2024,"$1,020.25",1.5K,"$1,010.50","$1,030.00","$1,000.00"
        """,
    "german": """
        Datum;Eröffn.;Hoch;Tief;Zuletzt;Stück;Stuecke
        12. Jan. 2024;1.010,50;1.030;1.000;1.020,25 €;x;1.500
        16.01.2024;1.021;1 040;1.015;1.035;x;2,5 Mio
        """,
}


def assert_usual(bars, symbol="X"):
    frame = bars.to_frame().query("symbol == @symbol")
    assert frame["time"].astype(str).tolist() == DAYS
    assert frame[["open", "high", "low", "close", "volume"]].to_numpy().tolist() == BARS


def long_frame():
    frame = pd.DataFrame(BARS * 2, columns=HEADER.split(",")[1:])
    return frame.assign(Date=pd.to_datetime(DAYS * 2), Ticker=["X", "X", "A", "A"])


@pytest.mark.parametrize("kind", KINDS)
def test_kinds_of_text_file(read, kind):
    assert_usual(read(KINDS[kind]))


def test_long_file_has_sorted_symbols_that_stay_text(read):
    rows = "".join(f"2024-01-12,{symbol},5\n" for symbol in ["NA", "NULL", "0700", "5E2", "ON"])
    assert read("Date,Symbol,Close\n" + rows).symbols == ("0700", "5E2", "NA", "NULL", "ON")
    assert read("Date,Code,Close\n2024-01-12,7203,5\n2024-01-12,1E3,5").symbols == ("1E3", "7203")


def test_wide_closes_whose_symbols_look_like_column_names(read):
    bars = read("Date,OPEN,LOW,C,T,Remarks\n2024-01-12,1,2,,4,new\n2024-01-16,1.1,2.1,3.1,4.1,\n")
    assert bars.symbols == ("C", "LOW", "OPEN", "T")
    np.testing.assert_array_equal(bars.close, [[np.nan, 2, 1, 4], [3.1, 2.1, 1.1, 4.1]])


def test_symbols_that_are_names_of_a_close_or_a_symbol(read):
    assert len(read("Date,A,B,C,NAV,TIC\n2024-01-12,1,2,3,4,5").symbols) == 5
    assert read("Date,NAV\n2024-01-12,1").symbols == ("X",)


def test_ticks_stand_in_for_a_volume_of_zero(read):
    assert read("<DATE>,<CLOSE>,<TICKVOL>,<VOL>\n2024.01.12,1.1,55,0").volume.item() == 55
    assert read("<DATE>,<CLOSE>,<TICKVOL>,<VOL>\n2024.01.12,1.1,55,7").volume.item() == 7


def test_columns_of_other_things_are_not_extras():
    frame = long_frame().assign(contract="ESH4", tags=[["a"]] * 4)
    assert not bw.Bars.from_frame(frame).extras


def test_a_file_of_many_blocks_keeps_its_line_numbers(read, monkeypatch):
    monkeypatch.setattr("barwise.data.tables.text.BLOCK", 200)
    days = np.arange("2020-01-01", "2021-01-01", dtype="datetime64[D]")
    rows = "".join(f"{day},{100 + number}\n" for number, day in enumerate(days))
    assert read(f"Date,Close\n{rows}").close[:, 0].tolist() == list(range(100, 466))
    with pytest.raises(bw.DataError, match=r"line 2 and .*line 369 "):
        read(f"Date,Close\n{rows}\n2020-01-01,7")


def test_rows_that_lack_their_last_cell(read):
    bars = read(f"{HEADER}\n2024-01-12,10,12,9,11\n2024-01-16,10,12,9,11,700\n")
    np.testing.assert_array_equal(bars.volume[:, 0], [np.nan, 700])


FRAMES = {
    "long": lambda frame: frame,
    "indexed": lambda frame: frame.set_index(["Date", "Ticker"]),
    "unnamed index": lambda frame: frame.set_index(["Ticker", "Date"]).rename_axis([None, None]),
    "fields, symbols": lambda frame: frame.pivot(index="Date", columns="Ticker"),
    "symbols, fields": lambda frame: frame.pivot(index="Date", columns="Ticker").swaplevel(axis=1),
    "nullable": lambda frame: frame.convert_dtypes(),
    "text": lambda frame: frame.astype(str),
    "date objects": lambda frame: frame.assign(Date=frame["Date"].dt.date),
}


@pytest.mark.parametrize("shape", FRAMES)
def test_frames_and_what_pandas_writes_of_them(shape, tmp_path):
    frame = FRAMES[shape](long_frame())
    before = frame.copy()
    frame.to_csv(tmp_path / "p.csv")
    frame.to_parquet(tmp_path / "p.parquet")
    frame.to_excel(tmp_path / "p.xlsx", merge_cells=frame.columns.nlevels > 1)
    names = ["p.csv", "p.parquet", "p.xlsx"]
    for bars in [bw.Bars.from_frame(frame), *(bw.read_bars(tmp_path / name) for name in names)]:
        assert bars.symbols == ("A", "X")
        assert_usual(bars)
    pd.testing.assert_frame_equal(frame, before)


def test_to_frame_and_back():
    bars = random_walk(30, symbols=3)
    bars = bars.replace(extras={"value": bars.close * 2, "price": bars.close * 3})
    again = bw.Bars.from_frame(bars.to_frame())
    pd.testing.assert_frame_equal(again.to_frame(), bars.to_frame())


def test_a_series_is_named_by_its_name():
    bars = bw.Bars.from_frame(pd.Series([1.0, 1.1], pd.to_datetime(DAYS), name="Gold"))
    assert (bars.symbols, bars.close.tolist()) == (("Gold",), [[1.0], [1.1]])


def test_folder_and_glob(tmp_path):
    folder = tmp_path / "prices [old]"
    (folder / "asia").mkdir(parents=True)
    (folder / "BRK.B.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    (folder / "asia" / "7203.csv").write_text("Date,Close\n2024-01-15,2800\n2024-01-16,2810\n")
    with zipfile.ZipFile(folder / "X.zip", "w") as archive:
        archive.writestr("inner.csv", KINDS["no header"])
    for name in ("empty.csv", ".hidden.csv", "README.md"):
        (folder / name).touch()

    bars = bw.read_bars(folder)
    assert bars.symbols == ("7203", "BRK.B", "X")
    assert np.isnan(bars.close).tolist() == [[1, 0, 0], [0, 1, 1], [0, 0, 0]]
    assert "empty.csv is empty" in bars.notes[0]
    assert_usual(bars)
    assert_usual(bw.read_bars(folder / "B*.gz"), "BRK.B")
    assert len(bw.read_bars(folder, symbols="X")) == 2


def test_files_that_are_parts_of_one_series(tmp_path):
    (tmp_path / "a.csv").write_text(f"2024-01-12,{ONE}\n")
    (tmp_path / "b.csv").write_text(f"2024-01-16,{TWO}\n")
    assert "set `symbol`" in bw.read_bars(tmp_path).notes[0]
    assert_usual(bw.read_bars(tmp_path, symbol="X"))


def test_workbook_with_a_title_and_other_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["About this file"])
    rows = [[pd.Timestamp(day), *bar] for day, bar in zip(DAYS, BARS, strict=True)]
    tab = book.create_sheet("Prices")
    for row in [["History"], [], HEADER.split(","), rows[0], [], rows[1], ["Source: the bank"]]:
        tab.append(row)
    book.save(path := tmp_path / "X.xlsx")
    assert_usual(bw.read_bars(path))

    book.copy_worksheet(tab)
    book.save(path)
    with pytest.raises(bw.DataError, match=r"2 of its sheets.*`sheet`"):
        bw.read_bars(path)
    assert_usual(bw.read_bars(path, sheet="Prices"))


def test_columns_by_role_or_in_order(read):
    text = "When,What,Bid,Ask\n2024-01-12,007,10,11\n"
    bars = read(text, columns={"time": "When", "symbol": "what", "close": "Ask"})
    assert (bars.symbols, bars.close.item(), bars["Bid"].item()) == (("007",), 11, 10)
    bars = read("2024-01-12,700,10\n", columns=["date", "volume", "close"])
    assert (bars.close.item(), bars.volume.item()) == (10, 700)


def test_extra_columns_but_not_those_that_reveal_the_future(read):
    bars = read("""
        Date,Close,P/E,Change %,Sector,Adj. Open,BackAdj Close,adjVolume,CloseAdjFactor,Adj Close
        2024-01-12,10,14.5,-1.5%,Tech,5,6,7,0.5,5
        """)
    assert {name: table.item() for name, table in bars.extras.items()} == {
        "P/E": 14.5,
        "Change %": -0.015,
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (HEADER, "no rows"),
        ("Dear reader,\nhello", "no row with a date and a price"),
        ("Date,Open,High,Low,Final\n2024-01-12,1,2,1,2", r"'Final'.*columns: \{close"),
        ("Date,BidClose,AskClose\n2024-01-12,1,2", r"columns: \{close"),
        ("Date,Close,close\n2024-01-12,1,2", "both 'Close' and 'close'"),
        ("2024-01-12,10,700", r"no header.*columns: \[date"),
        ("2024-01-12,9,11,9,10,5,700\n2024-01-16,9,12,9,12,6,800", "no header"),
        ("Date,Close\n2024-01-12,10\n\n2024-01-16,ten", r"X.csv, line 4: 'ten' in 'Close'"),
        ("Date,Close\n2024-01-12,inf", "line 2: 'inf'"),
        ("Date,Close\n2024-01-12,10\n2024-02-30,11", "line 3: '2024-02-30' is not a date"),
        ("Date,Close\n2024-01-12,10\n,11\n2024-01-16,12", "line 3: '' is not a date"),
        ("Date,Close\n2024-01-12,999\n2024-01-16,1,001", "line 3: it has more cells"),
        ("Date,Close\n" + "2024-01-12,9\n" * 150 + "2024-01-16,1,001", "line 152: it has more"),
        ("Date,Close\n" + "2024-01-12,9\n" * 150 + "2024-01-16" + ",1" * 20, "line 152: it has 21"),
        ('Date,Close\n2024-01-12,9\n2024-01-15,9\n"2024-01-16,9\n2024-01-17,9', "line 4: a quote"),
        ("Date,Symbol,Close\n2024-01-12,A,1\n2024-01-12,,1", "line 3: 'Symbol' is empty"),
        ("Date,Symbol,Close\n2024-01-12,\x1b[2JA,1", "is not plain"),
        ("Date,Time,Close\n2024-01-12,09:30,3\n2024-01-12,,4", "line 3: .* is not a date"),
        ("Date,Close\n2024-01-12 09:30+99:00,3", "line 2: .* is not a date"),
        ("x" * 2_000_001, "a line of over"),
    ],
    ids=lambda value: repr(value[:30]),
)
def test_bad_tables_are_refused(read, text, message):
    with pytest.raises(bw.DataError, match=message):
        read(text)


@pytest.mark.parametrize("name", ["X.csv.gz", "X.zip", "X.parquet", "X.xlsx", "X.xls"])
def test_damaged_files_are_refused(tmp_path, name):
    (tmp_path / name).write_bytes(gzip.compress(CLEAN.encode())[:-12])
    with pytest.raises(bw.DataError, match=name):
        bw.read_bars(tmp_path / name)


def test_wrong_paths_and_options_get_suggestions(read, tmp_path):
    with pytest.raises(bw.SettingError, match="Did you mean 'decimal'"):
        read(CLEAN, decimals=",")
    with pytest.raises(bw.SettingError, match=r"columns.close.*Did you mean 'Close'"):
        read(CLEAN, columns={"close": "Clse"})
    with pytest.raises(bw.DataError, match=r"Did you mean 'X.csv'"):
        bw.read_bars(tmp_path / "X.cvs")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_must_be_named(tmp_path, encoding):
    (path := tmp_path / "X.csv").write_text(f"Société Générale\n{CLEAN}", encoding=encoding)
    with pytest.raises(bw.DataError, match="`encoding`"):
        bw.read_bars(path)
    assert_usual(bw.read_bars(path, encoding=encoding))


def test_a_panel_too_large_for_memory_is_refused_with_its_size():
    count = 300_000
    frame = pd.DataFrame({"time": np.arange(count).astype("datetime64[m]"), "close": 1.0})
    with pytest.raises(bw.DataError, match=r"300,000 times by 100,000 symbols needs 1,680"):
        bw.Bars.from_frame(frame.assign(symbol=np.arange(count) // 3))


def test_a_file_that_unpacks_beyond_memory_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=10_000))
    (tmp_path / "X.gz").write_bytes(gzip.compress(CLEAN.encode() * 1000))
    with pytest.raises(bw.DataError, match="of memory"):
        bw.read_bars(tmp_path / "X.gz")


def test_importing_the_package_and_its_sources_is_light():
    code = "import sys, barwise_plugins.sources; print({'pandas', 'pyarrow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
