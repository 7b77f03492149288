"""Every public class and function has an example in its docstring, and the examples are right."""

import doctest
import importlib
import inspect
import pkgutil

import numpy as np
import pytest

import barwise as bw
import barwise_native
import barwise_plugins
from barwise import testing
from barwise_plugins.dtw_svm.estimators import DynamicNuSVR, DynamicSVC, DynamicSVR
from barwise_plugins.learning import Sklearn, WalkForward
from barwise_plugins.ranking import Ranker
from barwise_plugins.weights import Weights

MODULES = [
    importlib.import_module(found.name)
    for package in (bw, barwise_native, barwise_plugins)
    for found in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
]
EXAMPLES = [
    test for each in MODULES for test in doctest.DocTestFinder().find(each) if test.examples
]
PUBLIC = [
    *(getattr(package, name) for package in (bw, barwise_native) for name in package.__all__),
    *(testing.check, testing.markets, testing.random_bars),
    *(DynamicNuSVR, DynamicSVC, DynamicSVR, Ranker, Sklearn, WalkForward, Weights),
]


@pytest.mark.parametrize("test", EXAMPLES, ids=lambda test: test.name)
def test_example(test, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    test.globs |= {"np": np, "bw": bw}
    exec(doctest.script_from_examples(bw.__doc__), test.globs)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(test).failed == 0


def test_everything_public_has_an_example():
    documented = [each for each in PUBLIC if inspect.isfunction(each) or type(each) is type]
    documented += [DynamicNuSVR, DynamicSVC, DynamicSVR]
    assert [each.__name__ for each in documented if ">>>" not in (each.__doc__ or "")] == []
