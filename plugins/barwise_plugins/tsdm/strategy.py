"""The weekly rule: buy the stocks whose newest pattern lies in their best cluster."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from annotated_types import Ge, Gt, Le

import barwise as bw
from barwise_plugins.tsdm.clusters import Clusters, ClusterSearch, Norm, Objective, embed
from barwise_plugins.tsdm.figure import Pick, draw_pick
from barwise_plugins.tsdm.genetic import GeneticAlgorithm
from barwise_plugins.tsdm.weeks import WeeklyCloses


@dataclass
class Tsdm(bw.Strategy):
    """Each week, buy the stocks whose latest pattern resembles those that preceded their gains.

    Attributes:
        dimension: The number of weekly values in a pattern.
        delay: Weeks between the values of a pattern.
        training_weeks: How many of the latest weekly values are searched.
        series: What patterns are made of.
        horizon: The weeks over which a gain is measured, and for which a pick is held.
        norm: The distance between patterns.
        objective: What the best cluster has most of: its mean gain, or that mean's t-statistic.
        min_cluster_size: The fewest patterns that make a cluster.
        population: Chromosomes in each generation of the genetic algorithm.
        samples: Random chromosomes drawn at the start. The best are the first generation.
        generations: The most generations bred.
        convergence: A search stops when the mean fitness reaches this share of the best.
        mutation: The chance that a bit of a child flips.
        searches: Independent searches for each stock and week. Money goes by their votes.
        min_votes: The votes that a pick needs.
        remember: Keep the results of searches in memory, for a sweep over costs or dates.
    """

    dimension: Annotated[int, Ge(1), Le(50)] = 3
    delay: Annotated[int, Ge(1)] = 1
    training_weeks: Annotated[int, Ge(2), Le(2_000)] = 25
    series: Literal["returns", "prices"] = "returns"
    horizon: Annotated[int, Ge(1)] = 1
    norm: Norm = "euclidean"
    objective: Objective = "mean"
    min_cluster_size: Annotated[int, Ge(1)] = 3
    population: Annotated[int, Ge(2), Le(20_000)] = 30
    samples: Annotated[int, Ge(2), Le(20_000)] = 300
    generations: Annotated[int, Ge(0), Le(10_000)] = 30
    convergence: Annotated[float, Gt(0), Le(1)] = 0.9
    mutation: Annotated[float, Ge(0), Le(1)] = 0.0
    searches: Annotated[int, Ge(1), Le(1_000)] = 1
    min_votes: Annotated[int, Ge(1)] = 1
    remember: bool = False
    seed: Annotated[int, Ge(0)] | None = None
    schedule = "weekly"

    def __post_init__(self) -> None:
        patterns = self.training_weeks - (self.dimension - 1) * self.delay - self.horizon
        if patterns <= self.min_cluster_size:
            least = self.training_weeks - patterns + self.min_cluster_size + 1
            raise ValueError(
                f"{self.training_weeks} training weeks give {max(patterns, 0)} patterns, too few "
                f"to choose {self.min_cluster_size} from. Raise training_weeks to {least} or more, "
                "or lower dimension, delay, horizon or min_cluster_size."
            )
        if self.min_votes > self.searches:
            raise ValueError(
                f"min_votes is {self.min_votes}, but searches is {self.searches} and each search "
                "has one vote. Lower min_votes or raise searches."
            )

    @property
    def search(self) -> ClusterSearch:
        samples = max(self.samples, self.population)
        algorithm = GeneticAlgorithm(
            self.population, samples, self.generations, self.convergence, self.mutation
        )
        return ClusterSearch(self.norm, self.objective, self.min_cluster_size, algorithm)

    def on_start(self, market: bw.Market, account: bw.Account) -> None:
        self._latest_pick: Pick | None = None
        closes_needed = self.training_weeks + (self.series == "returns")
        self._weeks = WeeklyCloses(len(market.symbols), closes_needed)
        self._votes_by_week: dict[int, bw.Floats] = {}

    def on_bar(self, market: bw.Market, account: bw.Account) -> None:
        weeks, universe = self._weeks, market.universe
        weeks.catch_up(market)
        candidates = np.flatnonzero(universe & weeks.is_current & (weeks.closes > 0).all(axis=1))
        votes = np.zeros(len(universe))
        if len(candidates):
            votes[candidates] = self._vote(candidates, market, account)
        standing = {w: v for w, v in self._votes_by_week.items() if w + self.horizon > weeks.week}
        self._votes_by_week = standing | {weeks.week: votes}
        stakes = universe * sum(self._votes_by_week.values())
        account.target(stakes / (stakes.sum() or 1))

    def figure(self, bars: bw.Bars) -> Any:
        """The phase space behind the latest pick."""
        return self._latest_pick and draw_pick(
            self._latest_pick, self.series, self.delay, self.norm
        )

    def _vote(self, columns: bw.Indices, market: bw.Market, account: bw.Account) -> bw.Indices:
        """The votes for each of `columns`. A pick is recorded with its fittest voter's cluster."""
        closes = self._weeks.closes[columns]
        series = closes if self.series == "prices" else closes[:, 1:] / closes[:, :-1] - 1
        space = embed(series, closes, self.dimension, self.delay, self.horizon)
        keys = [(self.seed or 0, self._weeks.week, number) for number in range(self.searches)]
        search = self.search.remembered if self.remember else self.search.best
        found = [search(space, key) for key in keys]
        support = np.array([np.where(_says_buy(each), each.fitness, -np.inf) for each in found])
        votes: bw.Indices = np.isfinite(support).sum(axis=0)
        votes[votes < self.min_votes] = 0
        picked = np.flatnonzero(votes)
        for stock in sorted(picked.tolist(), key=lambda stock: market.symbols[columns[stock]]):
            symbol, cluster = market.symbols[columns[stock]], found[support[:, stock].argmax()]
            account.record(
                "picks",
                symbol=symbol,
                centre=cluster.centre[stock].tolist(),
                radius=float(cluster.radius[stock]),
                size=int(cluster.members[stock].sum()),
                mean=float(cluster.mean[stock]),
                votes=int(votes[stock]),
            )
            self._latest_pick = Pick(symbol, market.local_time[-1], space, cluster, stock)
        return votes


def _says_buy(clusters: Clusters) -> bw.Flags:
    return clusters.holds_newest & (clusters.mean > 0)
