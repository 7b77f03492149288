data: {source: "market.py:Walk"}
commission: {rate: 0.001}
strategies:
  trend: {use: "rules.py:Trend"}
sweep:
  strategies.trend.fast: [2, 3, 5]
  strategies.trend.slow: [10, 20]
