from typer.testing import CliRunner

from barwise.cli import app

PRICES = """Datum;Ticker;Schluss;P/E
02.01.2024;A;100,0;12
03.01.2024;A;50,2;12
04.01.2024;A;101,0;12
11.01.2024;A;102,0;12
03.01.2024;B;7,5;9
11.01.2024;B;7,6;9
"""


def test_data_shows_how_a_file_was_read(tmp_path):
    (path := tmp_path / "p.csv").write_text(PRICES)
    keys = ["date_format=%d.%m.%Y", "decimal=,", "columns.close=Schluss"]
    done = CliRunner().invoke(app, ["data", str(path), *(f"--set={key}" for key in keys)])
    assert [line.strip() for line in done.output.splitlines()[1:]] == [
        "separator: semicolon",
        "header: ends on line 1",
        "dates: %d.%m.%Y",
        "decimal mark: comma",
        "columns: time = 'Datum', symbol = 'Ticker', close = 'Schluss'",
        "extra columns: 'P/E'",
        "Bars",
        "symbols: 2 (A, B)",
        "span: 2024-01-02 to 2024-01-11",
        "frequency: daily",
        "bars: 6 at 4 times",
        "prices: as written",
        "Extra columns",
        "P/E: known on 100% of the bars",
        "Gaps",
        "no bars at all: 2024-01-04 to 2024-01-11",
        "missing while others trade: B (1)",
        "start late: B (2024-01-03)",
        "Suspects",
        "A on 2024-01-03 goes from 100 to 50.2 (-50%) and back to 101: a likely bad price.",
    ]
