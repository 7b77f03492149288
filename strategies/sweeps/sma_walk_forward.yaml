# Each year, trade the moving-average pair that was best over the five years before.
data: {source: sample}
start: 2013-01-01
commission: {rate: 0.0005}
strategies:
  sma_crossover: {}
sweep:
  strategies.sma_crossover.fast: [10, 20, 50]
  strategies.sma_crossover.slow: [100, 150, 200]
  walk_forward: {train: 5 years, test: 1 year}
