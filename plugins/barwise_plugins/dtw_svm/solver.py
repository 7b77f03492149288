"""LibSVM, called below scikit-learn's `fit`.

On a few hundred windows, the checks in `fit` take half as long as the solver.
"""

from typing import Any

import numpy as np
from sklearn.svm import SVC, NuSVR, _libsvm

import barwise as bw

C_SVC, EPSILON_SVR, NU_SVR = 0, 3, 4  # LibSVM's numbers


def solve(
    svm: Any, penalty: float, kernel: bw.Floats, targets: bw.Floats
) -> tuple[bw.Indices, bw.Floats, float]:
    """The `support_`, `dual_coef_` and `intercept_` that `svm.fit` would find with this C.

    A classifier's targets are -1 and 1, and hold both.
    """
    kind = C_SVC if isinstance(svm, SVC) else NU_SVR if isinstance(svm, NuSVR) else EPSILON_SVR
    _libsvm.set_verbosity_wrap(0)
    support, _, _, coefficients, intercept, *_ = _libsvm.fit(
        kernel,
        np.array(targets, dtype=np.float64),
        svm_type=kind,
        kernel="precomputed",
        C=penalty,
        nu=svm.nu,
        epsilon=svm.epsilon,
        tol=svm.tol,
        cache_size=svm.cache_size,
    )
    side = -1.0 if kind == C_SVC else 1.0  # to LibSVM, the lower class is the positive one
    return support, side * coefficients[0], side * float(intercept[0])
