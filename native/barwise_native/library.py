"""The compiled library, and the choice among its instruction sets."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from barwise.core.errors import BarwiseError
from barwise_native.inputs import AlignmentError

try:
    from barwise_native._dtw import ffi as ffi, lib as lib
except ImportError as error:
    raise BarwiseError(
        f"barwise's C library cannot be loaded: {error}. To rebuild it, run "
        "`uv sync --reinstall-package barwise` in barwise's folder, or "
        "`pip install --force-reinstall --no-deps .` (with -e if you edit barwise)."
    ) from error

_SUPPORTED: dict[str, int] = {
    name: code
    for name, code in {"avx512": lib.AVX512, "avx2": lib.AVX2, "baseline": lib.BASELINE}.items()
    if lib.bw_supported(code)
}
chosen = ContextVar("instruction_set", default=next(iter(_SUPPORTED.values())))  # noqa: B039


def instruction_sets() -> list[str]:
    """The instruction sets that this processor can run. The first and fastest is the default.

    >>> instruction_sets()[-1]
    'baseline'
    """
    return list(_SUPPORTED)


@contextmanager
def use_instruction_set(name: str) -> Iterator[None]:
    """Force an instruction set within a `with` block. Only the speed changes.

    >>> from barwise_native import dtw
    >>> with use_instruction_set("baseline"):
    ...     dtw([0, 1, 5], [0, 1, 2])
    3.0
    """
    if name not in _SUPPORTED:
        raise AlignmentError(
            f"This processor cannot run {name!r}. Choose from: {', '.join(_SUPPORTED)}."
        )
    token = chosen.set(_SUPPORTED[name])
    try:
        yield
    finally:
        chosen.reset(token)
