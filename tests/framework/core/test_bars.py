import pickle

import numpy as np

import barwise as bw
from barwise.backtest.provenance import data_hash
from barwise.data.options import Universe
from barwise.data.universe import apply_universe

DAYS = ["2024-01-02", "2024-01-03", "2024-01-04"]
OPENED = [[True, False], [False, True], [True, False]]


def partly_opened():
    close = [[10, 20], [11, 21], [12, np.nan]]
    return bw.Bars(DAYS, ["A", "B"], close, open=[[9, np.nan], [np.nan, 21], [11, 22]])


def test_a_bar_without_an_open_has_the_close_in_its_place():
    bars = partly_opened()
    assert bars.opened.tolist() == OPENED
    np.testing.assert_array_equal(bars.open, [[9, 20], [11, 21], [11, np.nan]])
    assert bars.has_opens
    assert not bars.replace(open=np.full((3, 2), np.nan)).has_opens
    assert not bars.replace(open=None).opened.any()


def test_copies_know_which_bars_have_opens():
    bars = partly_opened()
    assert bars.replace(notes=["x"]).opened.tolist() == OPENED
    assert pickle.loads(pickle.dumps(bars)).opened.tolist() == OPENED
    assert bars.head(2).opened.tolist() == OPENED[:2]
    assert apply_universe(bars, Universe(symbols="B")).opened.tolist() == [[False], [True]]


def test_one_missing_open_changes_the_hash():
    bars = partly_opened()
    assert data_hash(bars) != data_hash(bars.replace(open=bars.open))
