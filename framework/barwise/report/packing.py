"""Long arrays in a page, at a byte or two a number. templates/packing.js reads them."""

import base64
import math
import zlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from barwise.core.arrays import Floats

MAX_DIGITS = 15  # a browser's numbers hold no more


def pack(values: ArrayLike, decimals: int = 0, delta: bool = False) -> dict[str, Any]:
    """Round to whole numbers, zigzag them, and deflate one byte plane after another.

    `delta` stores differences, for a series that moves in small steps. Only without it may a
    value be NaN.
    """
    numbers = np.asarray(values, float).ravel()
    is_known = np.isfinite(numbers)
    numbers = np.where(is_known, numbers, 0.0)
    decimals = min(decimals, MAX_DIGITS - _digits(np.abs(numbers).max(initial=0)))
    whole = np.rint(numbers * 10.0**decimals).astype(np.int64)
    if delta:
        whole = np.diff(whole, prepend=0)
    codes = ((((whole << 1) ^ (whole >> 63)) + 1) * is_known).astype("<u8", copy=False)
    width = (int(codes.max(initial=0)).bit_length() + 7) // 8
    deflate, parts = zlib.compressobj(strategy=zlib.Z_RLE), []
    for plane in codes.view(np.uint8).reshape(-1, 8).T[:width]:
        parts += [deflate.compress(plane.tobytes()), deflate.flush(zlib.Z_BLOCK)]
    data = base64.b64encode(b"".join(parts) + deflate.flush()).decode()
    return {"packed": data, "count": len(codes), "decimals": decimals, "delta": delta}


def decimals_for(values: Floats, digits: int = 6) -> int:
    """Enough for `digits` significant ones in the smallest value, or fewer if those are exact."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    most = max(digits - _digits(sizes.min()), 2) if len(sizes) else 0
    for decimals in range(0, most, 2):
        if (np.abs(sizes.round(decimals) - sizes) <= 1e-9 * sizes).all():
            return decimals
    return most


def _digits(size: float) -> int:
    """How many stand before the point: 3 for 100, and -1 for 0.01."""
    return math.floor(math.log10(size)) + 1 if size else 0
