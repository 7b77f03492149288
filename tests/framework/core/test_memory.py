import gzip

import pytest

import barwise as bw
from barwise.core import memory


@pytest.mark.parametrize(
    "names",
    [
        ("memory.max", "memory.current", "memory.stat"),
        ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "memory/memory.stat"),
    ],
)
def test_a_containers_limit_counts_and_its_file_cache_is_free(names, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "CGROUP", tmp_path)
    (tmp_path / "memory").mkdir()
    texts = "1000\n", "900\n", "anon 600\nactive_file 100\ninactive_file 200\n"
    for name, text in zip(names, texts, strict=True):
        (tmp_path / name).write_text(text)
    bw.require_memory(400, "It", "")
    with pytest.raises(bw.DataError, match="It needs"):
        bw.require_memory(401, "It", "")


def test_an_enormous_line_far_into_a_file_is_refused(tmp_path):
    rows = "Date,Close\n" + "2024-01-02,1\n" * 300
    (path := tmp_path / "a.csv.gz").write_bytes(gzip.compress((rows + "9" * 9_000_000).encode(), 1))
    with pytest.raises(bw.DataError, match="has a line of over"):
        bw.read_bars(path)
