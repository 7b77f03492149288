import pytest

import barwise as bw
from barwise.cli.scaffold import write_plugin


@pytest.mark.parametrize(
    ("folder", "module"),
    [
        ("Mean-Reversion 2", "mean_reversion_2"),
        ("random", "my_random"),
        ("naive", "my_naive"),
        ("class", "my_class"),
        ("none", "my_none"),
        ("52-week", "my_52_week"),
        ("$'&", "strategy"),
    ],
)
def test_any_folder_gives_a_name_that_hides_no_other(tmp_path, folder, module):
    assert write_plugin(tmp_path / folder)[0] == f"{module}.py"
    for file in (tmp_path / folder).glob("*.py"):
        compile(file.read_text(), file, "exec")


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "run.yaml").write_text("mine")
    with pytest.raises(bw.BarwiseError, match=r"already has run\.yaml"):
        write_plugin(tmp_path)
    with pytest.raises(bw.BarwiseError, match="cannot be written"):
        write_plugin(tmp_path / "run.yaml")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
