import subprocess
import sys
from datetime import date, datetime

import numpy as np
import pandas as pd
import pytest

import barwise as bw
from helpers import make_bars, play, random_walk


@pytest.mark.parametrize("end", ["2024-01-05", "2024/1/5", 20240105, date(2024, 1, 5)])
def test_start_and_end_are_inclusive(end):
    assert len(play(make_bars(A=[1] * 9), start=datetime(2024, 1, 2), end=end).equity) == 4


@pytest.mark.parametrize(
    ("end", "last"),
    [
        ("2024-01-05", "2024-01-05 23:59"),
        ("2024-01", "2024-01-06 00:39"),
        ("2024-01-05 9:30", "2024-01-05 09:30"),
        (pd.Timestamp("2024-01-05"), "2024-01-05 23:59"),
    ],
)
def test_an_end_day_keeps_its_minute_bars(end, last):
    bars = make_bars(A=[1] * 1480, time=pd.date_range("2024-01-05", periods=1480, freq="min"))
    assert play(bars, end=end).equity.index[-1] == pd.Timestamp(last)


def test_start_is_on_the_markets_clock_unless_it_has_an_offset():
    time = pd.date_range("2024-03-08 12:00", periods=9, freq="h")
    bars = make_bars(A=[1] * 9, time=time).replace(timezone="America/New_York")
    for start in ("2024-03-08 10:00", "2024-03-08T15:00Z"):
        assert play(bars, start=start).equity.index[0] == pd.Timestamp("2024-03-08 15:00Z")


class Dice(bw.Strategy):
    def __init__(self):
        self.rolls = []

    def on_bar(self, market, account):
        self.rolls.append(np.random.default_rng([self.seed, len(self.rolls)]).random())
        account.target(dict.fromkeys(set(market.symbols), self.rolls[-1] / 3))


def test_no_state_carries_from_one_run_to_the_next():
    strategy, bars = Dice(), random_walk(20, 3)
    first, second = bw.simulate(strategy, bars), bw.simulate(strategy, bars)
    assert first.fills.equals(second.fills)
    assert not first.fills.equals(bw.simulate(strategy, bars, seed=1).fills)


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(
        command, env=environment, capture_output=True, text=True, check=True
    ).stdout


SCRIPT = """
import sys, numpy as np, barwise as bw
class Each(bw.Strategy):
    def on_bar(self, market, account):
        account.target({symbol: 0.1 for symbol in set(market.symbols)})
close = np.random.default_rng(0).uniform(90, 110, (30, 10))
bars = bw.Bars(np.busday_offset("2024-01-01", np.arange(30)), list("abcdefghij"), close)
result = bw.simulate(Each(), bars, commission={"rate": 0.001})
events = result.history.events.records()
print(events.tobytes().hex(), {"pandas", "scipy", "sklearn"} & set(sys.modules))
"""


def test_fills_ignore_the_hash_seed_and_need_no_heavy_import():
    output = python(SCRIPT, PYTHONHASHSEED="1")
    assert output == python(SCRIPT, PYTHONHASHSEED="2")
    assert output.endswith(" set()\n")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda bars: bw.simulate(Dice, bars), "an instance"),
        (lambda bars: bw.simulate(Dice(), bars.to_frame()), "from_frame"),
        (lambda bars: bw.simulate(Dice(), bars, comission={}), "Did you mean 'commission'"),
    ],
)
def test_wrong_arguments_are_explained(call, words):
    with pytest.raises(bw.BarwiseError, match=words):
        call(random_walk(3))
