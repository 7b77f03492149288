import os

import numpy as np
import pytest

from barwise_plugins.tsdm import Tsdm
from barwise_plugins.tsdm.clusters import embed
from barwise_plugins.workers import Workers


@pytest.fixture
def pool(monkeypatch):
    """With one worker, which has started."""
    monkeypatch.setattr("barwise_plugins.workers.free_cores", lambda: 2)
    monkeypatch.setattr("barwise_plugins.workers.WORTH_WORKERS_SECONDS", 0)
    pool = Workers()
    pool.width(2)
    pool._started.result()
    yield pool
    pool._executor.shutdown()


def test_a_short_run_starts_no_process():
    pool = Workers()
    assert pool.width(8) == 1
    assert pool.run([os.getpid] * 2, 1) == [os.getpid()] * 2
    assert pool._executor is None


def test_a_shared_search_finds_the_same_clusters(pool, monkeypatch):
    returns = np.random.default_rng(0).normal(0, 0.04, (201, 25))
    space = embed(returns, np.cumprod(1 + returns, axis=1), 3, 1, 1)
    alone = Tsdm().search._best(space, [3])
    monkeypatch.setattr("barwise_plugins.tsdm.clusters.workers", lambda: pool)
    np.testing.assert_equal(Tsdm().search.best(space, [3]), alone)
    assert len(set(pool.run([os.getpid] * 2, pool.width(2)))) == 2


def test_the_work_of_a_worker_that_dies_is_done_here(pool):
    here = os.getpid()

    def job():
        return "done" if os.getpid() == here else os._exit(1)

    assert pool.run([job, job], 2) == pool.run([job, job], 2) == ["done", "done"]
    assert pool.width(2) == 1
