"""The parameters that the strategy and the estimators have in common."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Interval

Epsilon = Annotated[float, Ge(0)]
Nu = Annotated[float, Interval(gt=0, le=1)]
EPSILON = 0.3
NU = 0.5
MAX_WINDOWS = 10_000  # the SVM is handed a square matrix of them: 800 MB


@dataclass(kw_only=True, eq=False, repr=False)
class KernelSettings:
    """How windows are compared, and how closely the SVM may fit them.

    Attributes:
        kernel: Dynamic time warping, the longest common subsequence (of the whole windows, or of
            their best-matching stretches), or the global alignment kernel.
        band: How many steps apart two aligned points may be. None for any number.
        tolerance: For LCSS, how far apart two points may be and still match.
        sigma: For global alignment, the bandwidth. None for the root of the window's size.
        landmarks: About how many training windows all others are compared with.
        gamma: How fast likeness fades, per median squared distance of the training windows.
        C: The SVM's penalty on errors. Higher fits the training windows more closely.
        tune: Try other values of C and gamma at each fit, and also making no forecast.
    """

    kernel: Literal["dtw", "lcss_global", "lcss_local", "gak"] = "dtw"
    band: Annotated[int, Ge(0)] | None = None
    tolerance: Annotated[float, Gt(0)] = 0.75
    sigma: Annotated[float, Gt(0)] | None = None
    landmarks: Annotated[int, Ge(2)] = 50
    gamma: Annotated[float, Gt(0)] = 1.0
    C: Annotated[float, Interval(gt=0, le=1e4)] = 0.5
    tune: bool = False
