# Coca-Cola against PepsiCo, paying to borrow the one that is short.
data: {source: sample, symbols: [KO, PEP]}
start: 2000-01-01
commission: {rate: 0.0005}
borrow_rate: 0.005
strategies:
  pairs_trade: {pair: [KO, PEP], window: 60, entry: 2}
