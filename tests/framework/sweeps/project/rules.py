import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from averages import average

import barwise as bw


@dataclass
class Trend(bw.Strategy):
    """Acts on crossings only. `mishap` says what goes wrong when `fast` is 3."""

    fast: int = 5
    slow: int = 20
    mishap: str = ""
    schedule = "crossed"

    def __post_init__(self):
        if self.fast >= self.slow:
            raise ValueError("fast must be below slow.")

    def features(self, bars):
        above = average(bars.close, self.fast) > average(bars.close, self.slow)
        if self.mishap == "peek" and self.fast == 3:
            above = np.roll(bars.close, -2) > np.roll(bars.close, -1)
        if self.mishap == "late peek" and self.fast == 3:
            above[200:-2] = (bars.close[2:] > bars.close[1:-1])[200:]
        return {"above": above, "crossed": np.diff(above, axis=0, prepend=False)}

    def on_start(self, market, account):
        fuse = Path(__file__).with_name("fuse")
        if self.fast != 3:
            return
        if self.mishap == "dawdle":
            time.sleep(1)
        if self.mishap == "raise":
            raise KeyError("no such thing")
        if self.mishap == "exit":
            raise SystemExit(1)
        if self.mishap == "die" or (self.mishap == "die once" and fuse.exists()):
            fuse.unlink(missing_ok=True)
            os._exit(1)
        if self.mishap == "interrupt" and fuse.exists():
            raise KeyboardInterrupt
        if self.mishap == "hang" and fuse.exists():
            fuse.write_text(str(os.getpid()))
            time.sleep(60)

    def on_bar(self, market, account):
        account.target(market["above"][-1] * 1.0)


@dataclass
class Coin(bw.Strategy):
    share: float = 0.5
    schedule = "weekly"

    def on_start(self, market, account):
        self.rng = np.random.default_rng(self.seed)

    def on_bar(self, market, account):
        account.target({"A": float(self.rng.random() < self.share)})


@dataclass
class Hold(bw.Strategy):
    """Takes its position once: by weight, by an order with a stop, or noting its equity."""

    weight: float = 1.0
    how: str = "target"

    def on_start(self, market, account):
        price = market.close[-1, 0]
        if self.how == "order":
            account.order("A", self.weight * 10, stop_loss=price * (1 - self.weight * 0.9))
        else:
            account.target({"A": self.weight})
        if self.how == "remember":
            self.equity = account.equity


def fill_count(result):
    return len(result.history.fills)


def process(result):
    return os.getpid()


def threads(result):
    from threadpoolctl import threadpool_info

    return max(int(os.environ["OMP_NUM_THREADS"]), *(p["num_threads"] for p in threadpool_info()))
