import numpy as np
import pytest

from barwise.config.registry import Registry
from barwise.data import load_data


@pytest.mark.parametrize(
    ("dataset", "symbols", "has_volume"),
    [
        ("stocks", 20, False),
        ("index", 1, False),
        ("factors", 5, False),
        ("sp500", 1, True),
        ("nasdaq", 1, True),
    ],
)
def test_datasets(dataset, symbols, has_volume):
    bars = load_data({"source": "sample", "dataset": dataset}, Registry())
    assert len(bars.symbols) == symbols
    assert (bars.close > 0).all()
    assert np.isfinite(bars.volume).all() == has_volume


def test_the_two_sources_of_the_index_agree():
    one, other = (
        load_data({"source": "sample", "dataset": name}, Registry()) for name in ("index", "sp500")
    )
    _, here, there = np.intersect1d(one.time, other.time, return_indices=True)
    assert one.close[here] == pytest.approx(other.close[there], rel=0.005)
