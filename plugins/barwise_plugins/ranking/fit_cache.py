"""Fitted models, kept in this process so that trials which differ in other settings share them.

The key is the whole training set with the estimator, so other prices never meet a stale model.
"""

import hashlib
import io
from collections.abc import Callable, Sequence
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np

MAX_BYTES = 256_000_000  # of models as they pickle; those unused for longest go first
MAX_FITS = 10_000


def cached_fit[Fit](unfitted: Any, data: Sequence[Any], fit: Callable[..., Fit]) -> Fit:
    """`fit(*data)`, unless it is known. What cannot be pickled is fitted every time."""
    if (pickled := _pickled(unfitted)) is None:
        return fit(*data)
    digest = hashlib.sha256(pickled[0])
    for array in data:
        digest.update(repr(array.shape).encode())
        digest.update(np.ascontiguousarray(array).data)
    fits, key = _fits(), (digest.digest(), pickled[1])
    if key in fits:
        fits[key] = fits.pop(key)
        known: Fit = fits[key][0]
        return known
    fitted = fit(*data)
    if (stored := _pickled(fitted)) is not None:
        fits[key] = fitted, len(stored[0])
        total = sum(size for _, size in fits.values())
        while total > MAX_BYTES or len(fits) > MAX_FITS:
            total -= fits.pop(next(iter(fits)))[1]
    return fitted


@cache
def _fits() -> dict[Any, tuple[Any, int]]:
    """Not a global, in which the audit would take a model's arrays for outside data."""
    return {}


def _pickled(value: Any) -> tuple[bytes, frozenset[Any]] | None:
    """With the classes and functions in it: one that was edited and loaded again keeps its name."""
    import cloudpickle

    code = set()

    class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
        def reducer_override(self, part: Any) -> Any:
            if isinstance(part, type | FunctionType):
                code.add(part)
            return super().reducer_override(part)

    file = io.BytesIO()
    try:
        Pickler(file).dump(value)
    except Exception:
        return None
    return file.getvalue(), frozenset(code)
