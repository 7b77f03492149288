"""Running a run file many times over, and judging the winner knowing how many were tried.

space and search say what to try; trials keeps track of it; pool, workers and workshop run it;
store remembers it; winners, statistics and walk_forward draw the conclusions.
"""

from barwise.sweeps.driver import sweep
from barwise.sweeps.outcome import Sweep

__all__ = ["Sweep", "sweep"]
