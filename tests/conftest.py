import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_journal(tmp_path, monkeypatch):
    """The journal lies in the working folder, and no test's tries may count in another's."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write_run(tmp_path):
    """Writes run.yaml: a line of data with five closes of one symbol, then the given text."""

    def write(text):
        rows = "".join(f"2024-01-0{day},A,{100 + day}\n" for day in range(1, 6))
        (tmp_path / "prices.csv").write_text(f"date,symbol,close\n{rows}")
        (tmp_path / "run.yaml").write_text(f"data: {{source: file, path: prices.csv}}\n{text}\n")
        return tmp_path / "run.yaml"

    return write
