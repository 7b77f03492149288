# Diggs and Povinelli's study, for one market. docs/tsdm.md has the data and the results.
#
#   barwise sweep strategies/tsdm_paper.yaml --out results/dow \
#       --set data.path=/data/dow.csv.gz --set benchmark.path=/data/DJIA.csv.gz
#   python strategies/tsdm_table.py results/dow
data: {path: dow.csv.gz}
benchmark: {path: DJIA.csv.gz}
start: 1993-01-01
end: 2002-12-31
cash: 100000
commission: {per_trade: 2}
fill: close
metrics:
  - tsdm_paper.py:weekly_gross
  - tsdm_paper.py:weekly_net
  - tsdm_paper.py:weekly_cost
  - tsdm_paper.py:weekly_index
strategies:
  tsdm: {remember: true}
  equal: {use: "tsdm_paper.py:EqualWeights"}
sweep:
  seed: {from: 0, to: 9}
  fill: [close, next]
  cases:
    period:
      - {name: Jan-Apr 2003, start: 2003-01-01, end: 2003-05-01}
      - {name: "2002", start: 2002-01-01, end: 2002-12-31}
      - {name: 1998-2002, start: 1998-01-01, end: 2002-12-31}
      - {name: 1993-2002, start: 1993-01-01, end: 2002-12-31}
    account:
      - {name: no fees, cash: 100000, commission.per_trade: 0}
      - {name: "$100,000, $2", cash: 100000, commission.per_trade: 2}
      - {name: "$100,000, $20", cash: 100000, commission.per_trade: 20}
      - {name: "$10,000, $2", cash: 10000, commission.per_trade: 2}
      - {name: "$10,000, $20", cash: 10000, commission.per_trade: 20}
