# Each month, the five of 20 large US stocks that rose most over half a year.
# All 20 are survivors, which flatters this strategy and the baseline alike.
data: {source: sample}
start: 2000-01-01
commission: {rate: 0.0005}
strategies:
  top_momentum: {lookback: 126, top: 5}
