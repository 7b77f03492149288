from tslearn import metrics
from workloads import SIGMA, windows


def gak_matrix(count, length):
    series = windows(count, length)
    return lambda: metrics.cdist_gak(series, sigma=SIGMA)[1, -1]
