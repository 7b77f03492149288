from textwrap import dedent

import pytest

import barwise as bw


@pytest.fixture
def read(tmp_path):
    """Write text to a file, and read it as bars."""

    def read(text, name="X.csv", **options):
        path = tmp_path / name
        path.write_text(dedent(text).lstrip("\n"), encoding="utf-8", newline="")
        return bw.read_bars(path, **options)

    return read
