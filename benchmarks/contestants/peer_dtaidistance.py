from dtaidistance import dtw

from workloads import windows


def dtw_matrix(count, length, pruning, band=None):
    series = windows(count, length)
    options = {"window": band and band + 1, "use_pruning": pruning}
    return lambda: dtw.distance_matrix(series, use_c=True, parallel=False, **options)[1, -1]


def dtw_pair(length, pruning):
    x, y = windows(2, length)
    return lambda: dtw.distance_fast(x, y, use_pruning=pruning)
