"""Fitting the orders of one moment to the free equity."""

from collections.abc import Callable

from barwise.trading.orders import DUST


def fits(needed: float, excess: float, room: float) -> bool:
    """`needed` is the margin of what opens. With the costs, it passes the `room` by `excess`."""
    return not needed or excess <= 1e-12 * room


def fitting_scale(
    needed: float, excess: float, room: float, costs_at: Callable[[float], float]
) -> float:
    """The factor on the opening units at which margin and costs use up exactly `room`.

    By the secant method, from the `excess` at a factor of one. Costs are all but linear in
    size, so it ends after a step or two.
    """
    scale, slope = 1.0, excess + room
    for _ in range(20):
        step = excess / max(slope, needed)
        if abs(step) < 1e-13:
            break
        scale, last_excess = scale - step, excess
        if scale < DUST:
            return 0.0
        excess = needed * scale - room + costs_at(scale)
        slope = (last_excess - excess) / step
    else:  # costs with steps: smaller orders cost no more, so this much less surely fits
        scale -= max(excess, 0.0) / needed
    return max(scale, 0.0)
