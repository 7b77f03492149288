"""What features() leaves on the strategy must not bring it the future."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import StandardScaler

import barwise as bw
from barwise.lookahead.features import checked_features
from helpers import random_walk


@dataclass
class Stashing(bw.Strategy):
    stash: object
    read: object
    kept: object = 0.0
    calls: list = field(default_factory=list)

    def features(self, bars):
        self.kept = self.stash(bars)
        self.calls.append("features")
        return {}

    def on_bar(self, market, account):
        self.seen = self.read(self.kept)


@pytest.mark.parametrize(
    ("stash", "read"),
    [
        (lambda bars: bars, lambda kept: kept.close),
        (lambda bars: bars.close, lambda kept: kept[-1]),
        (lambda bars: bars.close.mean(), lambda kept: np.ones(2) > kept),
        (lambda bars: bars.close.mean(), lambda kept: np.float64(1) - kept),
        (lambda bars: bool(bars.close[-1, 0] > bars.close[0, 0]), bool),
        (lambda bars: bars.symbols[bars.close[-1].argmax()], lambda kept: {kept: 1}),
        (lambda bars: StandardScaler().fit(bars.close), lambda kept: kept.transform([[1, 1]])),
        (lambda bars: {"a": [pd.DataFrame(bars.close)]}, lambda kept: kept["a"]),
        (lambda bars: lambda row: bars.close[row], lambda kept: kept(0)),
        (lambda bars: (row for row in bars.close), next),
    ],
)
@pytest.mark.parametrize("thorough", [True, False])
def test_the_future_cannot_be_passed_on_through_self(stash, read, thorough):
    strategy = Stashing(stash, read)
    checked_features(strategy, random_walk(100, 2), "mine", thorough)
    with pytest.raises(bw.LookAheadError, match=r"self\.kept looks ahead"):
        strategy.on_bar(None, None)


def test_state_that_knows_no_later_price_is_kept_and_is_the_real_run_s():
    bars = random_walk(100, 2)

    def stash(bars):
        return len(bars), bars.symbols, bars.close[0, 0], bars.index[-1], np.random.default_rng(0)

    ran = bw.simulate(Stashing(stash, lambda kept: kept[:4]), bars).strategy
    assert ran.seen == stash(bars)[:4]
    assert ran.calls == ["features"]


def test_scratch_state_that_is_never_read_does_no_harm():
    result = bw.simulate(Stashing(lambda bars: bars.close.mean(), lambda kept: 1), random_walk(20))
    assert result.strategy.seen == 1


def test_a_parameter_that_features_only_reads_is_left_alone():
    table = pd.DataFrame({"sector": ["oil", "steel"], "size": [1.0, 2.0]}, ["S000", "S001"])

    @dataclass
    class Sectors(bw.Strategy):
        table: pd.DataFrame
        model: object

        def features(self, bars):
            return {"x": bars.close * self.table.loc[list(bars.symbols), "size"].to_numpy()}

    model = StandardScaler().fit([[1.0], [3.0]])
    ran = bw.simulate(Sectors(table, model), random_walk(50, 2)).strategy
    assert ran.table.equals(table)
    assert ran.model.mean_ == 2


def test_a_container_on_the_class_counts_as_state_too():
    class Shared(bw.Strategy):
        lengths = []  # noqa: RUF012
        cache = {}  # noqa: RUF012

        def features(self, bars):
            self.lengths.append(len(bars))
            self.cache["top"] = bars.close.max()
            return {}

        def on_bar(self, market, account):
            assert self.lengths == [50]
            self.cache["top"]

    with pytest.raises(bw.LookAheadError, match=r"self\.cache looks ahead"):
        bw.simulate(Shared(), random_walk(50))
