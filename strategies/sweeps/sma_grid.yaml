# Does the best of 100 moving-average pairs beat buying and holding 20 large US stocks?
data: {source: sample}
start: 2013-01-01
commission: {rate: 0.0005}
strategies:
  sma_crossover: {}
sweep:
  strategies.sma_crossover.fast: {from: 5, to: 50, step: 5}
  strategies.sma_crossover.slow: {from: 70, to: 250, step: 20}
