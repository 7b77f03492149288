# Half-hour bars around Thanksgiving, with its half day. The prices are a random walk: put your own
# in their place.
data: {path: made_up/half_hours.csv, calendar: XNYS}
commission: {per_unit: 0.005}
slippage: {use: ticks, count: 1}
instruments:
  STOCK: {tick: 0.01, lot: 1}
strategies:
  opening_range: {opening_bars: 2, risk: 0.002}
