"""Where a strategy ranks among random ones that trade as it does, on the real market.

A random strategy makes the real one's trades in other symbols and at other times, and lets its
positions drift in between. It keeps the exposure, turnover and holding periods, and loses whatever
skill there was. All would pay the same costs, so all are compared before costs.
"""

import math
from dataclasses import dataclass

import numpy as np

from barwise.analysis.returns import sharpe
from barwise.core.arrays import AnyArray, Floats, Indices
from barwise.simulator.history import History

DRAWS, MIN_DRAWS = 300, 40
MAX_WORK = 6_000_000  # holdings times draws; a larger book gets fewer draws
PERIODS = 250  # returns are summed over at most this many, so that long runs cost no more
MIN_SPREAD = 0.08  # of a Sharpe ratio's standard error; with less, all draws are one strategy


@dataclass(frozen=True)
class RandomPortfolioTest:
    """Sharpe ratios before costs: the strategy's `own`, and the random strategies'.

    Attributes:
        least_spread: The standard deviation below which the draws are all alike.
    """

    own: float
    sharpes: Floats
    least_spread: float

    @property
    def rank(self) -> float:
        return float(np.mean(self.sharpes < self.own))

    @property
    def has_choice(self) -> bool:
        """False if neither the symbols nor the times matter, as when one is held throughout."""
        return bool(self.sharpes.std() >= self.least_spread)


class RandomPortfolios:
    """The market that a history was made on. Moments count half bars: a bar's open, its close."""

    def __init__(self, history: History) -> None:
        bars = history.bars
        # By name, so that the order of the data's columns makes no difference.
        self._by_name = order = np.argsort(bars.symbols)
        closes = bars.last_close[history.opened :, order]
        opens = bars.open[history.opened :, order]
        prices = np.stack([np.where(np.isnan(opens), closes, opens), closes], axis=1)
        self._prices = quoted = prices.reshape(-1, len(order))[1:].astype(np.float32)
        if np.ndim(shifts := history.instruments.shifts(slice(history.opened, None), order)):
            quoted = self._prices - np.repeat(shifts, 2, axis=0)[1:].astype(np.float32)
        with np.errstate(invalid="ignore", divide="ignore"):
            moves = np.diff(self._prices, axis=0) / quoted[:-1]
            self.is_possible = not ((quoted <= 0).any() or (moves <= -1).any()) and len(closes) > 2
            moves = np.nan_to_num(np.log1p(moves, out=moves), copy=False)
        priced = ~np.isnan(bars.close[history.opened :, order])
        self._can_hold = ~np.isnan(closes[:-1]) & np.logical_or.accumulate(priced[:0:-1])[::-1]
        if bars.members is not None:
            self._can_hold &= bars.members[history.opened : -1, order]
        # The bars fall into eras, in each of which the same symbols can be held.
        changes = np.append(True, (self._can_hold[1:] != self._can_hold[:-1]).any(axis=1))
        self._era, self._can_hold = changes.cumsum() - 1, self._can_hold[changes]
        self._listed = np.argsort(~self._can_hold, axis=1, kind="stable")
        self._growth = np.vstack(
            [np.zeros_like(moves[:1]), moves.cumsum(axis=0, dtype=float)]
        ).astype(np.float32)

    def test(
        self, history: History, idle: int, per_year: float, seed: int
    ) -> RandomPortfolioTest | None:
        """After the first `idle` returns. None if a price reaches zero, as a future's can."""
        count = len(history.returns) - idle
        if not self.is_possible or count < 3:
            return None
        edges = idle + np.arange(min(PERIODS, count) + 1) * count // min(PERIODS, count)
        pieces = self._holdings(history, 2 * edges)
        period = np.searchsorted(2 * edges, pieces[2], side="right") - 1
        # By period, so that each is one stretch to sum, and its prices stay in the cache.
        by_period = np.argsort(period.astype(np.int16), kind="stable")
        slot, traded, start, stop, weight, period = (each[by_period] for each in (*pieces, period))
        firsts = np.flatnonzero(np.diff(period, prepend=-1))
        per_year *= (len(edges) - 1) / count
        rng, span, width = np.random.default_rng(seed), 2 * count, len(self._by_name)
        # The real weights without their own drift, which a drawn symbol replaces with its own.
        undrifted = weight * np.exp(self._growth[traded, slot] - self._growth[start, slot])
        size = np.abs(undrifted) * (stop - start)
        exposure = np.add.reduceat(np.abs(weight) * (stop - start), firsts)
        growth, sharpes = self._growth[2 * idle :], []
        traded, start, stop = (each - 2 * idle for each in (traded, start, stop))
        # Twice over, so that what is delayed past the end wraps round to the start.
        growth = np.vstack([growth, growth[1:] + (growth[-1] - growth[0])]).ravel()
        traded, start_at, stop_at = traded * width, start * width, stop * width
        is_restricted = not self._can_hold.all()
        for _ in range(int(np.clip(MAX_WORK / max(len(slot), 1), MIN_DRAWS, DRAWS))):
            # With a longer delay, the last trades would land on the bars just before them, which
            # they were chosen from: that would be look-ahead.
            delay = 2 * int(rng.integers(1, math.ceil(count / 2)))
            rows = idle + (start + delay) % span // 2 if is_restricted else None
            drawn, delayed = self._drawn(slot, rows, rng), growth[delay * width :]
            before = delayed.take(start_at + drawn)
            drift = np.exp(before - delayed.take(traded + drawn))
            gains = drift * np.expm1(delayed.take(stop_at + drawn) - before)
            earned = np.add.reduceat(undrifted * gains, firsts)
            gross = np.add.reduceat(size * drift, firsts)
            returns = np.zeros(len(edges) - 1)
            returns[period[firsts]] = earned * exposure / np.maximum(gross, 1e-300)
            sharpes.append(sharpe(returns, per_year) or 0.0)
        own = np.multiply.reduceat(1 + history.gross_returns, edges[:-1]) - 1
        least_spread = MIN_SPREAD * math.sqrt(per_year / len(own))
        return RandomPortfolioTest(sharpe(own, per_year) or 0.0, np.array(sharpes), least_spread)

    def _holdings(self, history: History, edges: Indices) -> tuple[AnyArray, ...]:
        """Each position, cut at its trades and at the `edges` of periods.

        For each piece: its symbol by name, the moments of its last trade, its start and its stop,
        and its worth at the start over the equity with which its period began.
        """
        fills, bars = history.fills, history.bars
        slots = np.argsort(self._by_name)[fills["column"]]
        cell = fills["bar"], fills["column"]
        price = fills["price"] * (1 - fills["slippage"] / fills["value"])
        # A fill within the bar counts as at the open if it adds to a position, else the close.
        adds = (fills["position"] * fills["units"] > 0) & ~np.isclose(price, bars.close[cell])
        at_open = bars.opened[cell] & (adds | np.isclose(price, bars.open[cell]))
        moments = (2 * (fills["bar"] - history.opened) - at_open).clip(edges[0])
        # One rising key for symbol and moment.
        order, stride = np.argsort(slots, kind="stable"), edges[-1] + 1
        trades = np.maximum.accumulate((slots * stride + moments)[order])
        bounds = np.add.outer(np.flatnonzero(np.bincount(slots)) * stride, edges)
        cuts = np.sort(np.append(trades, bounds), kind="stable")  # which merges two sorted runs
        cuts = cuts[np.diff(cuts, prepend=-1) > 0]
        latest = trades.searchsorted(cuts[:-1], side="right") - 1
        slot, start = np.divmod(cuts[:-1], stride)
        units = fills["position"][order][latest]
        kept = (
            (latest >= 0) & (trades[latest] // stride == slot) & (units != 0) & (start < edges[-1])
        )
        slot, start, stop = slot[kept], start[kept], cuts[1:][kept] % stride
        rows, columns = history.opened + (start + 1) // 2, self._by_name[slot]
        worth = units[kept] * history.instruments.notionals(
            self._prices[start, slot], rows, columns
        )
        equity = history.capital[edges[edges.searchsorted(start, side="right") - 1] // 2]
        return slot, trades[latest[kept]] % stride, start, stop, worth / equity

    def _drawn(self, slot: Indices, rows: Indices | None, rng: np.random.Generator) -> Indices:
        """A shuffle of the symbols, among those that can be held on each piece's row, if given.

        Cycle walking: applying a permutation until it lands on such a symbol permutes those.
        """
        shuffle, anywhere = rng.permutation(len(self._by_name)), rng.random(len(self._by_name))
        drawn: Indices = shuffle.take(slot)
        if rows is None:
            return drawn
        era = self._era.take(rows)
        lost = np.flatnonzero(~self._can_hold[era, drawn])
        for _ in range(6):
            drawn[lost] = shuffle[drawn[lost]]
            lost = lost[~self._can_hold[era[lost], drawn[lost]]]
        places = anywhere[slot[lost]] * self._can_hold.sum(axis=1)[era[lost]]
        drawn[lost] = self._listed[era[lost], places.astype(int)]
        return drawn
