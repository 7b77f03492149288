import numpy as np
import pytest

import barwise as bw

PLUGIN = """
import numpy as np
import barwise as bw

class Follow(bw.Forecaster):
    schedule = "weekly"
    text: str = "tag"
    drawing: str = "none"

    def forecast(self, market):
        return market.last_close[-1] * 1.1 - market.last_close[-3:].mean(axis=0) * 0.1

    def on_start(self, market, account):
        account.order(market.symbols[0], 1e9, tag=self.text)
        account.record(self.text, note=self.text, centre=np.array([0.5, 2]))

    def figure(self, bars):
        import plotly.graph_objects as go

        if self.drawing == "raises":
            return 1 / 0
        count = {"none": 0, "small": 10, "huge": 200_000}.get(self.drawing)
        if count:
            return go.Figure(go.Scatter(y=np.linspace(0, 1, count)), {"title": "My picture"})
        return None if count == 0 else self.drawing
"""


@pytest.fixture
def comparison_on(tmp_path):
    """Runs the plugin above under each label, with those parameters."""
    (tmp_path / "follow.py").write_text(PLUGIN)

    def run(bars, strategies, **settings):
        specs = {label: {"use": "follow.py:Follow"} | own for label, own in strategies.items()}
        return bw.run({"data": bars, "strategies": specs, "folder": str(tmp_path)} | settings)

    return run


@pytest.fixture
def run_file(tmp_path):
    """A run file on disk, with its prices and plugin."""
    closes = 100 * np.cumprod(1 + np.random.default_rng(0).normal(0, 0.01, (300, 2)), axis=0)
    bars = bw.Bars(np.busday_offset("2020-01-01", np.arange(300)), ["A", "B"], closes)
    bars.to_frame().drop(columns="volume").to_csv(tmp_path / "prices.csv", index=False)
    (tmp_path / "follow.py").write_text(PLUGIN)
    (tmp_path / "run.yaml").write_text(
        "data: {path: prices.csv}\ncommission: {rate: 0.0001}\n"
        'strategies: {mine: {use: "follow.py:Follow"}}\n'
    )
    return tmp_path / "run.yaml"
