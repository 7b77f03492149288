import runpy
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import ttest_ind

from barwise_plugins.tsdm import Tsdm
from barwise_plugins.tsdm.clusters import PhaseSpace, embed
from tsdm_reference import search_one_stock

best_mean = runpy.run_path(Path(__file__).parents[2] / "strategies/tsdm_optimum.py")["best_mean"]


def random_space(stocks, dimension=3, weeks=25):
    returns = np.random.default_rng(0).normal(0, 0.04, (stocks, weeks))
    return embed(returns, np.cumprod(1 + returns, axis=1), dimension, delay=1, horizon=1)


def test_embedding_pairs_each_pattern_with_the_gain_that_followed():
    closes = np.array([[10.0, 20, 40, 50, 60, 100, 30]])
    space = embed(closes, closes, dimension=2, delay=2, horizon=2)
    assert space.points.tolist() == [[[10, 40], [20, 50], [40, 60]]]
    assert space.events.tolist() == [[0.5, 1, -0.5]]
    assert space.newest.tolist() == [[60, 30]]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"norm": "manhattan", "mutation": 0.03},
        {"norm": "maximum", "objective": "t_statistic", "convergence": 1.0},
        {"dimension": 1, "population": 7, "samples": 7, "min_cluster_size": 6},
        {"dimension": 5, "generations": 3, "min_cluster_size": 1},
        {"samples": 2_000, "population": 70, "generations": 5},
    ],
)
@pytest.mark.parametrize("in_batches", [False, True])
def test_searching_stocks_together_equals_a_plain_search_of_each(monkeypatch, settings, in_batches):
    if in_batches:
        monkeypatch.setattr("barwise_plugins.tsdm.clusters._MAX_NUMBERS", 5_000)
        monkeypatch.setattr("barwise_plugins.tsdm.clusters._MAX_DISTANCES", 2_000)
    strategy = Tsdm(**settings)
    space = random_space(40, strategy.dimension)
    found = strategy.search.best(space, [7])
    for stock, (points, events) in enumerate(zip(space.points, space.events, strict=True)):
        centre, radius, inside = search_one_stock(points, events, strategy, [7])
        assert found.centre[stock] == pytest.approx(centre)
        assert found.radius[stock] == pytest.approx(radius)
        assert found.members[stock].tolist() == inside.tolist()
        assert found.mean[stock] == pytest.approx(events[inside].mean())


def test_the_t_statistic_ranks_clusters_as_scipy_does():
    space = random_space(1)
    search = Tsdm(objective="t_statistic", population=5, samples=5, generations=0).search
    found = sorted((search.best(space, [key]) for key in range(40)), key=lambda c: c.fitness[0])
    events = space.events[0]
    proper = [c.members[0] for c in found if 3 <= c.members.sum() < len(events)]
    statistics = [ttest_ind(events[inside], events[~inside]).statistic for inside in proper]
    assert len(set(statistics)) > 15
    assert statistics == sorted(statistics)


def test_the_objectives_prefer_different_clusters():
    # Two gains of 10% lie apart from eight of 8%, with ten flat weeks between them.
    points = np.repeat([0.0, 1, 2], [2, 10, 8]).reshape(1, -1, 1)
    space = PhaseSpace(points, np.repeat([[0.1, 0, 0.08]], [2, 10, 8], axis=1), np.array([[2.0]]))

    def best(**settings):
        cluster = Tsdm(**settings).search.best(space, [0])
        return cluster.members.sum(), round(cluster.mean[0], 9), cluster.holds_newest[0]

    assert best(min_cluster_size=2) == (2, 0.1, False)
    assert best(min_cluster_size=3) == (8, 0.08, True)
    assert best(min_cluster_size=2, objective="t_statistic") == (8, 0.08, True)


def test_the_exhaustive_search_agrees_with_trying_every_subset():
    def is_a_ball(points, subset):
        side = np.where(np.isin(np.arange(len(points)), subset), -1, 1)[:, np.newaxis]
        left = side * np.column_stack([2 * points, np.ones(len(points))])
        right = side[:, 0] * np.square(points).sum(axis=1) - 1e-6
        return linprog(np.zeros(3), left, right, bounds=(None, None)).success

    space = random_space(5, dimension=2, weeks=10)
    for points, events in zip(100 * space.points, space.events, strict=True):
        subsets = [list(each) for size in range(3, 9) for each in combinations(range(8), size)]
        subsets.sort(key=lambda subset: -events[subset].mean())
        best = next(subset for subset in subsets if is_a_ball(points, subset))
        assert best_mean(points, events, 3) == pytest.approx(events[best].mean())


def test_the_search_comes_close_to_the_optimum_and_closer_with_effort():
    space = random_space(60, dimension=2)
    optimum = [best_mean(*stock, 3) for stock in zip(space.points, space.events, strict=True)]
    average = space.events.mean(axis=1)

    def share(**settings):
        found = Tsdm(**settings).search.best(space, [0])
        shares = (found.mean - average) / (optimum - average)
        assert shares.max() < 1 + 1e-9
        return shares.mean()

    unbred, usual = share(generations=0), share()
    assert usual > max(0.75, unbred + 0.03)
    assert share(population=300, samples=3000, mutation=0.02) > 0.9
