// The trades that trade_data.py packed, as rows.

function tradeRows({ columns, texts, fills, exits }, symbols) {
  const names = Object.keys(columns);
  const rows = Array.from(columns.column, (column, row) => {
    const trade = { symbol: symbols[column], fills: [], exits: [] };
    for (const name of names) trade[name] = texts[name]?.[columns[name][row]] ?? columns[name][row];
    trade.exit = trade.entry + trade.length;
    trade.isOpen = !trade.exit_reason;
    trade.exit_reason ||= "open";
    return trade;
  });
  fills.row.forEach((row, i) => {
    rows[row].fills.push({ bar: fills.bar[i], price: fills.price[i], units: fills.units[i] });
  });
  let start = 0;
  exits.row.forEach((row, i) => {
    const own = [start, (start += exits.count[i])];
    const [bars, prices] = [exits.bar, exits.price].map(all => all.subarray(...own));
    rows[row].exits.push({ isStop: Boolean(exits.isStop[i]), last: exits.last[i], bars, prices });
  });
  return rows;
}

function tradeColumns(showProfit) {
  const mean = "The mean over the fills, as traded and with slippage, in the symbol's currency.";
  return [
    { title: "Symbol", key: "symbol" },
    {
      title: "Profit", key: "profit", show: showProfit, isProfit: true,
      meaning: "Of the whole trade, after fees and with dividends, in the account's currency.",
    },
    { title: "Entry", key: "entry", show: showTime },
    { title: "Exit", key: "exit", show: showTime, meaning: "The last close, for an open trade." },
    { title: "Units", key: "units", show: showUnits, meaning: "All that were added. Negative if short." },
    { title: "Entry price", key: "entry_price", show: showPrice, meaning: mean },
    {
      title: "Exit price", key: "exit_price", show: showPrice,
      meaning: `${mean} What is still held counts at the last close.`,
    },
    {
      title: "Trade's return", key: "return", show: showReturn,
      meaning: "The profit over the value of all that was added, both in the account's currency.",
    },
    {
      title: "R", key: "r_multiple", show: fixed(2, SIGNED), isOptional: true,
      meaning: "The profit over what the first stop put at risk.",
    },
    {
      title: "Exit reason", key: "exit_reason",
      meaning: "The kind of the order that closed it. A target order rebalances to a weight.",
    },
    { title: "Tag", key: "tag", isOptional: true, meaning: "That of the entry's order." },
  ];
}

function tradeFacts(trade, { showMoney, showProfit }) {
  const known = tradeColumns(showProfit).slice(1).filter(({ key, isOptional }) => !isOptional || trade[key]);
  return [
    ...known.map(({ title, key, show = String }) => [title, show(trade[key])]),
    ["Fees", showMoney(trade.fees)],
    ["Bars held", showCount(trade.bars_held)],
    ["Worst move of the price", showReturn(trade.mae)],
    ["Best move of the price", showReturn(trade.mfe)],
  ];
}
