import numpy as np
import pandas as pd
import pytest

from barwise.core.arrays import WIDE, forward_filled, read_only


@pytest.mark.parametrize("columns", [1, 3, WIDE])
def test_forward_fill_agrees_with_pandas(columns):
    values = np.random.default_rng(0).random((30, columns))
    values[values < 0.5] = np.nan
    np.testing.assert_array_equal(forward_filled(read_only(values)), pd.DataFrame(values).ffill())
