# A buy stop at the 55-day high and a trailing stop behind it, on the NASDAQ Composite.
data: {source: sample, dataset: nasdaq}
start: 2000-01-01
commission: {rate: 0.0005}
slippage: {rate: 0.0005}
strategies:
  channel_breakout: {window: 55, trail: 3}
