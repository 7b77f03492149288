from aeon import distances

from workloads import EPSILON, band_share, windows


def dtw_matrix(count, length, band=None):
    series, window = windows(count, length), band and band_share(band, length)
    return lambda: distances.dtw_pairwise_distance(series, window=window)[1, -1] ** 0.5


def dtw_pair(length):
    x, y = windows(2, length)
    return lambda: distances.dtw_distance(x, y) ** 0.5


def lcss_matrix(count, length):
    series = windows(count, length)
    return lambda: 1 - distances.lcss_pairwise_distance(series, epsilon=EPSILON)[1, -1]
