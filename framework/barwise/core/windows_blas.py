"""Importing this lets threadpoolctl limit NumPy's threads on Windows.

NumPy's OpenBLAS has a file name there that threadpoolctl 3.8 does not know. Without the limit, a
sweep's sums would round differently in this process than in its workers.
"""

from threadpoolctl import OpenBLASController, register


class _NumpyOpenBLAS(OpenBLASController):  # type: ignore[misc]
    filename_prefixes = ("scipy_openblas",)


register(_NumpyOpenBLAS)
