# The best of 400 moving-average pairs on a random walk, without costs. calibration.py repeats it.
data: {source: "calibration.py:Simulated", seed: 0}
journal: false # each market stands alone
strategies:
  sma_crossover: {}
sweep:
  strategies.sma_crossover.fast: {from: 2, to: 40, step: 2}
  strategies.sma_crossover.slow: {from: 50, to: 145, step: 5}
