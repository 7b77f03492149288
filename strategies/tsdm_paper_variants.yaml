# tsdm beyond its defaults, before costs: votes, a longer horizon, allocators, and other readings
# of the paper. docs/tsdm.md has the data and the results.
#
#   barwise sweep strategies/tsdm_paper_variants.yaml --out results/variants \
#       --set data.path=/data/dow.csv.gz
#   python strategies/tsdm_table.py results/variants
data: {path: dow.csv.gz}
start: 1993-01-01
end: 2002-12-31
fill: close
metrics: ["tsdm_paper.py:weekly_gross"]
strategies:
  defaults: {use: tsdm, remember: true}
  searches_3: {use: tsdm, remember: true, searches: 3}
  searches_9: {use: tsdm, remember: true, searches: 9}
  majority_of_9: {use: tsdm, remember: true, searches: 9, min_votes: 5}
  horizon_4: {use: tsdm, horizon: 4}
  prices: {use: tsdm, series: prices}
  t_statistic: {use: tsdm, objective: t_statistic}
  min_variance: {use: tsdm, remember: true, allocator: min_variance}
  capm: {use: tsdm, remember: true, allocator: capm}
  equal: {use: "tsdm_paper.py:EqualWeights"}
sweep:
  seed: {from: 0, to: 9}
