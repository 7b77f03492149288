# Two euro futures in a dollar account. The prices are random walks: put your own in their place.
data: {path: made_up/futures.csv, roll: difference}
cash: 1000000
currency: USD  # the file's column EURUSD gives the rate
slippage: {use: ticks, count: 1}
instruments:
  INDEX: {currency: EUR, multiplier: 25, margin: 0.1, tick: 0.5, lot: 1, commission: {per_unit: 2}}
  BOND: {currency: EUR, multiplier: 1000, margin: 0.03, tick: 0.01, lot: 1, commission: {per_unit: 1}}
strategies:
  futures_trend: {lookback: 21, window: 10, risk: 0.01}
