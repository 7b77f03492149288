import shutil
from pathlib import Path

import pytest

import barwise as bw


@pytest.fixture
def project(tmp_path):
    """A copy of the folder with run.yaml and its plugin files."""
    return shutil.copytree(Path(__file__).with_name("project"), tmp_path / "project")


@pytest.fixture
def swept(project):
    """Sweep run.yaml, with another `sweep` section if given. In keywords, __ stands for a dot."""

    def sweep(section=None, /, out=None, workers=1, cluster=None, **keys):
        keys = {key.replace("__", "."): value for key, value in keys.items()}
        keys |= {} if section is None else {"sweep": section}
        return bw.sweep(project / "run.yaml", out, workers, cluster, keys)

    return sweep
