# The 50-day average against the 200-day one, on the NASDAQ Composite.
data: {source: sample, dataset: nasdaq}
start: 2000-01-01
commission: {rate: 0.0005}
strategies:
  sma_crossover: {fast: 50, slow: 200}
