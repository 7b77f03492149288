import barwise_native as native
from workloads import EPSILON, SIGMA, windows


def _on(instruction_set, work):
    def forced():
        with native.use_instruction_set(instruction_set):
            return work()

    return forced if instruction_set else work


def dtw_matrix(count, length, band=None, threads=1, instruction_set=None):
    series = windows(count, length)
    return _on(
        instruction_set, lambda: native.dtw_matrix(series, band=band, threads=threads)[1, -1]
    )


def dtw_pair(length):
    x, y = windows(2, length)
    return lambda: native.dtw(x, y)


def lcss_matrix(count, length):
    series = windows(count, length)
    return lambda: native.lcss_matrix(series, epsilon=EPSILON, threads=1)[1, -1]


def gak_matrix(count, length, instruction_set=None):
    series = windows(count, length)
    return _on(instruction_set, lambda: native.gak_matrix(series, sigma=SIGMA, threads=1)[1, -1])
