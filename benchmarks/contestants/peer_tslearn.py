from tslearn import metrics
from tslearn.svm import TimeSeriesSVR

from workloads import SIGMA, windows


def gak_matrix(count, length):
    series = windows(count, length)
    return lambda: metrics.cdist_gak(series, sigma=SIGMA)[1, -1]


def svm_steps(steps):
    series = windows(300 + steps, 21)

    def work():
        for step in range(steps):
            train, new = series[step : step + 300], series[step + 300 : step + 301]
            forecast = TimeSeriesSVR().fit(train[:, :-1], train[:, -1]).predict(new[:, :-1])
        return forecast[0]

    return work
