"""The files of a new plugin package."""

import json
import keyword
import re
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template

from barwise.cli.run_file_schema import run_file_schema
from barwise.config.registry import Registry
from barwise.core.errors import BarwiseError


def write_plugin(folder: Path) -> list[str]:
    """Write a plugin named after `folder` into it, and return the names of its files."""
    name = _free_name(folder.resolve().name)
    values = {"name": name, "Name": name.title().replace("_", "")}
    contents = {
        file: Template(
            (files("barwise.cli") / "templates" / template).read_text("utf-8")
        ).substitute(values)
        for file, template in {
            f"{name}.py": "strategy.py.txt",
            f"test_{name}.py": "test.py.txt",
            "run.yaml": "run.yaml.txt",
            "pyproject.toml": "pyproject.toml.txt",
        }.items()
    }
    contents["run.schema.json"] = json.dumps(run_file_schema(), indent=1) + "\n"
    try:
        if taken := [file for file in contents if (folder / file).exists()]:
            raise BarwiseError(
                f"{folder} already has {', '.join(taken)}, so nothing was written. "
                "Choose a new folder."
            )
        folder.mkdir(parents=True, exist_ok=True)
        for file, text in contents.items():
            (folder / file).write_text(text, "utf-8")
    except OSError as error:
        raise BarwiseError(
            f"{folder} cannot be written: {error.strerror}. Choose another folder."
        ) from None
    return list(contents)


def _free_name(folder_name: str) -> str:
    """A name for the module and the strategy that, once installed, hides no other."""
    name = "_".join(re.findall("[a-z0-9]+", folder_name.lower())) or "strategy"
    strategies = Registry().offers["strategy"]
    while (
        not name.isidentifier()
        or keyword.iskeyword(name)
        or keyword.iskeyword(name.title())
        or name in strategies
        or ((module := find_spec(name)) and module.origin)  # a bare folder is no module
    ):
        name = f"my_{name}"
    return name
