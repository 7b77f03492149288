import itertools

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from barwise.analysis import selection
from barwise.analysis.selection import Summaries, summarize
from barwise.analysis.track import Track
from barwise.analysis.verdict import SELECTED_LEVEL


def summaries(returns):
    return Summaries(summarize(Track({}, 252, len(row), 0, None, row, None)) for row in returns)


def superiority(returns, naive):
    leads = summaries(returns).sharpe_terms() - summaries([naive]).sharpe_terms()
    best = leads[leads.mean(axis=1).argmax()]
    return selection.superior_predictive_ability(np.array_split(leads, 2), best, len(naive), 0)


def test_the_published_deflated_sharpe_ratio():
    threshold = selection.expected_best_sharpe(0.5 / 250, 100)
    assert threshold == pytest.approx(0.1132, abs=5e-5)
    deflated = selection.deflated_sharpe(2.5 / 250**0.5, threshold, 1250, -3, 10)
    assert deflated == pytest.approx(0.9004, abs=5e-5)


def test_a_summary_keeps_the_moments():
    from scipy import stats

    returns = np.random.default_rng(0).exponential(0.01, 1001) - 0.008
    own = summaries([returns])
    assert own.skew == pytest.approx(stats.skew(returns))
    assert own.kurtosis == pytest.approx(stats.kurtosis(returns, fisher=False))
    assert own.sharpe_terms().mean() == pytest.approx(returns.mean() / returns.std())


@pytest.mark.parametrize("edge", [0.0, 0.1, 0.15])
def test_spa_agrees_with_arch(edge):
    from arch.bootstrap import SPA

    leads = np.random.default_rng(1).normal(size=(8, 300))
    leads[0] += edge
    leads[4:] -= 0.5  # hopeless ones, which the consistent p-value sets aside
    theirs = SPA(np.zeros(300), -leads.T, block_size=7, reps=2000, seed=0)
    theirs.compute()
    ours = selection.superior_predictive_ability([leads], leads[0], 300, 0)
    assert ours.any_p == pytest.approx(theirs.pvalues["consistent"], abs=0.05)
    assert ours.winner_p >= ours.any_p


def test_overfitting_probability_agrees_with_its_definition():
    returns = np.random.default_rng(2).normal(0, 0.01, (6, 12, 5))
    below = []
    for chosen in itertools.combinations(range(12), 6):
        inside = np.isin(np.arange(12), chosen)
        halves = (returns[:, half].reshape(6, -1) for half in (inside, ~inside))
        early, late = (half.mean(axis=1) / half.std(axis=1) for half in halves)
        below.append(late[early.argmax()] < np.median(late))
    grouped = summaries(returns.reshape(6, -1)).grouped()
    assert selection.overfitting_probability(grouped) == pytest.approx(np.mean(below))


def test_a_lasting_edge_in_a_later_chunk_is_not_overfitted():
    returns = np.random.default_rng(3).normal(0, 0.01, (selection.CHUNK + 5, 240))
    returns[-1] += 0.01
    assert selection.overfitting_probability(summaries(returns).grouped()) == 0


def test_leverage_and_trifles_do_not_win():
    naive = np.random.default_rng(4).normal(0.001, 0.01, 1000)
    assert superiority([2 * naive, naive + 1e-7, naive], naive).winner_p > 0.4


@threadpool_limits.wrap(1)
def test_the_best_of_400_pairs_rarely_beats_naive_on_a_random_walk():
    wins = lone_wins = 0
    for seed in range(100):
        moves = np.random.default_rng(seed).normal(0, 0.01, 400)
        sums = np.cumsum(np.cumprod(1 + moves))
        fast, slow = (
            np.array([(sums - np.roll(sums, n))[100:-1] / n for n in lengths])
            for lengths in (range(1, 21), range(24, 101, 4))
        )
        returns = (fast[:, np.newaxis] > slow).reshape(400, -1) * moves[101:]
        test = superiority(returns[returns.any(axis=1)], moves[101:])
        wins += test.winner_p < SELECTED_LEVEL
        lone_wins += test.winner_p_alone < 0.05
    assert wins <= 7 < lone_wins
