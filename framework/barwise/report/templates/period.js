// What a period made, by symbol: the difference of two rows of the books in explorer.py.

// The closes in the books that enclose the view, by their rows.
function enclosingRows({ closes }, view) {
  if (!view) return [0, closes.length - 1];
  const to = Math.min(Math.max(countBelow(closes, view[1]), 1), closes.length - 1);
  return [Math.max(Math.min(countBelow(closes, view[0] + 1) - 1, to - 1), 0), to];
}

function holdingsIn(books, [from, to], symbols) {
  const { closes, profit, weight, held } = books;
  const rows = books.columns.map((column, place) => {
    const [a, b] = [from, to].map(row => place * closes.length + row);
    return {
      column,
      symbol: symbols[column],
      profit: profit[b] - profit[a],
      mean: (held[b] - held[a]) / (closes[to] - closes[from]),
      first: weight[a],
      last: weight[b],
    };
  });
  return rows.filter(row => row.profit || row.mean || row.first || row.last);
}

function holdingColumns(showProfit) {
  const weight = "The position's share of the equity, negative if it is short";
  return [
    { title: "Symbol", key: "symbol" },
    {
      title: "Profit", key: "profit", show: showProfit, isProfit: true,
      meaning: "Within the period, after fees and slippage. What is held counts at the close.",
    },
    { title: "Mean weight", key: "mean", show: showWeight, meaning: `${weight}, over the period.` },
    { title: "At the start", key: "first", show: showWeight, meaning: `${weight}.` },
    { title: "At the end", key: "last", show: showWeight, meaning: `${weight}.` },
  ];
}

// Pairs of a name and a figure, which lead from the equity at the start to that at the end.
function periodFacts(books, [from, to], holdings, { showMoney, showProfit }) {
  const change = name => books[name][to] - books[name][from];
  const total = sign => holdings.reduce((sum, row) => sum + (sign * row.profit > 0) * row.profit, 0);
  const { growth, equity } = books;
  const optional = [
    [`${showCount(books.furtherSymbols)} smaller symbols`, books.furtherSymbols && change("others")],
    ["Interest and holding costs", -change("charges")],
    ["Net deposits", change("deposits")],
  ];
  return [
    ["Return", showReturn(growth[from] > 0 ? growth[to] / growth[from] - 1 : NaN)],
    ["Equity at the start", showMoney(equity[from])],
    ["Symbols that gained", showProfit(total(1))],
    ["Symbols that lost", showProfit(total(-1))],
    ...optional.filter(([, amount]) => amount).map(([name, amount]) => [name, showProfit(amount)]),
    ["Equity at the end", showMoney(equity[to])],
  ];
}

function showFacts(box, facts) {
  const pair = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  box.replaceChildren(...facts.map(pair));
}
