"""barwise: does a strategy beat a random walk after costs?

The public names are listed in __init__.pyi. Each is imported when first used, so that
`import barwise` and `barwise --help` stay quick.

The examples in docstrings assume `np`, `bw`, and these:

>>> week = np.busday_offset("2024-01-01", np.arange(5))
>>> bars = bw.Bars(week, ["A", "B"], [[100, 50], [102, 49], [101, 48], [105, 47], [110, 46]])
>>> class BuyTen(bw.Strategy):
...     def on_start(self, market, account):
...         account.order("A", 10)
"""

import sys

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

if sys.platform == "win32":
    from barwise.core import windows_blas  # noqa: F401
