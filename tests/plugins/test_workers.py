from joblib.externals.loky import ProcessPoolExecutor

from barwise.sweeps.trial_runner import ONE_THREAD
from barwise_plugins.workers import free_cores


def test_a_worker_process_has_one_core():
    with ProcessPoolExecutor(1, env={"OMP_NUM_THREADS": "8"}) as executor:
        assert executor.submit(free_cores).result() == 1


def test_a_sweeps_trial_has_one_core(monkeypatch):
    for name, value in ONE_THREAD.items():
        monkeypatch.setenv(name, value)
    assert free_cores() == 1
