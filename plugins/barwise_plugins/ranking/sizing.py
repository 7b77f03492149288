"""The nearest weights that keep a cap and are neutral: a small quadratic program."""

import numpy as np

import barwise as bw

# Neutrality is an exact (L1) penalty and no constraint, so that it can be out of reach.
PENALTY = 1e3
MIN_SIZE = 1e-4  # of the mean position; less is the solver's zero


def constrained(
    weights: bw.Floats, sides: bw.Floats, cap: float | None, loadings: bw.Floats
) -> bw.Floats:
    """The least squares change to the picks' `weights`. Sides and their totals stay."""
    if not loadings.size and (cap is None or np.abs(weights).max() <= cap * (1 + 1e-12)):
        return weights
    import clarabel
    from scipy import sparse

    picks = np.flatnonzero(sides)
    count, width, signs = len(picks), loadings.shape[1], sides[picks]
    unit = np.abs(weights).sum() / count  # sizes near 1 suit the solver
    sizes = np.abs(weights[picks]) / unit
    highest = count if cap is None else cap / unit
    of_side = np.unique(signs)[:, np.newaxis] == signs

    # The unknowns are the sizes, and then a bound on each exposure that they leave.
    exposures, slack, own = (
        loadings[picks].T * signs,
        -np.eye(width),
        sparse.eye(count, count + width),
    )
    rows = np.block(
        [[of_side, np.zeros((len(of_side), width))], [exposures, slack], [-exposures, slack]]
    )
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    solution = clarabel.DefaultSolver(
        sparse.csc_matrix(own.T @ own),
        np.append(-sizes, np.full(width, PENALTY)),
        sparse.vstack([sparse.csc_matrix(rows), -own, own], format="csc"),
        np.concatenate([of_side @ sizes, np.zeros(2 * width + count), np.full(count, highest)]),
        [clarabel.ZeroConeT(len(of_side)), clarabel.NonnegativeConeT(2 * (width + count))],
        settings,
    ).solve()
    if not str(solution.status).endswith("Solved"):
        raise bw.PluginError(
            f"no weights were found within `max_weight` and `neutral` ({solution.status}). "
            "Hold more symbols, or relax one of the two."
        )
    found = np.minimum(solution.x[:count], highest)
    result = np.zeros(len(weights))
    result[picks] = np.where(found < MIN_SIZE, 0, found) * signs * unit
    return result
