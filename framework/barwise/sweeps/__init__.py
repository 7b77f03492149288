"""Running a run file many times over, and judging the winner knowing how many were tried.

Begin with `driver`. `space` and `search` say what to try, and `trials` keeps track of it.
`dispatch` gets each run from the `store`, or through `pool` and `executors` from a `trial_runner`.
`winners` picks the best, which `jury` judges or `walk_forward` trades.
"""
