# The study of Mager, Paasche and Sick: SVMs on dynamic kernels forecast the DAX and Bund futures.
# docs/dtw-svm.md has the results, and says what the two data files must contain.
#
#   barwise sweep strategies/dtw_svm_paper.yaml --set data.path=FOLDER --out results/dtw_svm
#   python strategies/dtw_svm_table.py results/dtw_svm/trials.csv
data:
  path: futures # a folder with FDAX.csv and FGBL.csv
  symbols: [FDAX]
  roll: difference # keeps each day's change in points, which is what is forecast
start: 2007-01-03
end: 2007-12-28
commission: {rate: 0.0001}
strategies:
  dtw_svm: {window: 10, refit: 1, long_short: true}
sweep:
  minimize: mase
  cases:
    future:
      - {name: FDAX, data.symbols: [FDAX]}
      - {name: FGBL, data.symbols: [FGBL]}
    part: # 250 trading days each
      - {name: "2002", start: 2002-02-07, end: 2003-02-04}
      - {name: "2003", start: 2003-02-05, end: 2004-01-29}
      - {name: "2004", start: 2004-01-30, end: 2005-01-19}
      - {name: "2005", start: 2005-01-20, end: 2006-01-09}
      - {name: "2006", start: 2006-01-10, end: 2007-01-02}
      - {name: "2007", start: 2007-01-03, end: 2007-12-28}
  strategies.dtw_svm.kernel: [dtw, lcss_global, lcss_local]
  strategies.dtw_svm.train: [75, 150, 300]
