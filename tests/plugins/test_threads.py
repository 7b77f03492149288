import threading

import pytest
from joblib.externals.loky import ProcessPoolExecutor

from barwise.sweeps.trial_runner import ONE_THREAD
from barwise_plugins.threads import free_cores, in_threads


def test_jobs_run_side_by_side_and_each_once():
    meeting, places = threading.Barrier(3, timeout=30), []
    in_threads([lambda: places.append(meeting.wait())] * 6, 3)
    assert sorted(places) == [0, 0, 1, 1, 2, 2]


def test_an_error_on_another_thread_reaches_the_caller():
    meeting, caller = threading.Barrier(2, timeout=30), threading.current_thread()

    def job():
        meeting.wait()
        if threading.current_thread() is not caller:
            raise ValueError("from a helper")

    with pytest.raises(ValueError, match="from a helper"):
        in_threads([job, job], 2)


def test_a_worker_process_has_one_core():
    with ProcessPoolExecutor(1, env={"OMP_NUM_THREADS": "8"}) as executor:
        assert executor.submit(free_cores).result() == 1


def test_a_sweeps_trial_has_one_core(monkeypatch):
    for name, value in ONE_THREAD.items():
        monkeypatch.setenv(name, value)
    assert free_cores() == 1
