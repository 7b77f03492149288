# The built-in strategies on 20 large US stocks, over ten years, with commission.
# The naive baseline is added to every run.
data: {source: sample}
start: 2013-01-01
end: 2022-12-31
cash: 100000
commission: {per_trade: 1, rate: 0.0005}
seed: 0
strategies:
  tsdm: {}
  dtw_svm: {}
