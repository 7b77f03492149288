import tsdistances

from workloads import EPSILON, band_share, windows


def dtw_matrix(count, length, band=None):
    series, share = windows(count, length), band_share(band, length) if band else 1.0
    return lambda: tsdistances.dtw_distance(series, band=share, par=False)[1, -1] ** 0.5


def dtw_pair(length):
    x, y = windows(2, length)
    return lambda: tsdistances.dtw_distance(x, y, par=False) ** 0.5


def lcss_matrix(count, length):
    series = windows(count, length)
    return lambda: 1 - tsdistances.lcss_distance(series, epsilon=EPSILON, par=False)[1, -1]
