// One trade on its symbol's candles, with its fills and its exits.

const [INK, MUTED, GAIN, LOSS] = ["#1c2430", "#667085", "#17795e", "#c2413b"];
const MARGIN = 20; // bars on each side, as in trade_data.py

function candlesIn({ last, span, prices, hasRange }, [from, to]) {
  const candles = [];
  for (let i = countBelow(last, from); i < last.length && last[i] - span[i] <= to; i++) {
    const [open, high, low, close] = hasRange ? prices.subarray(4 * i, 4 * i + 4) : Array(4).fill(prices[i]);
    candles.push({ first: last[i] - span[i], last: last[i], open, high, low, close });
  }
  return candles;
}

function longestOf(candles) {
  return candles.reduce((most, candle) => Math.max(most, candle.last - candle.first + 1), 1);
}

// Neighbours as one candle of about `step` bars, though never across a split.
function merged(candles, step, splits) {
  const found = [];
  for (const candle of candles) {
    const open = found.at(-1);
    if (open && candle.last - open.first < step && !splits.includes(candle.first)) {
      [open.last, open.close] = [candle.last, candle.close];
      [open.high, open.low] = [Math.max(open.high, candle.high), Math.min(open.low, candle.low)];
    } else found.push({ ...candle });
  }
  return found;
}

function priceTrace(candles, hasRange) {
  const column = key => candles.map(candle => candle[key]);
  const shared = { name: "price", hoverinfo: "text", showlegend: false };
  if (!hasRange) {
    const text = candles.map(c => `${showTime(c.last)}<br>close ${showPrice(c.close)}`);
    const line = { color: MUTED, width: 1.5 };
    const mode = candles.length < 150 ? "lines+markers" : "lines";
    return { ...shared, text, line, mode, x: column("last"), y: column("close"), marker: { size: 4 } };
  }
  const keys = ["open", "high", "low", "close"];
  const when = c => showTime(c.first) + (c.last > c.first ? ` to ${showTime(c.last)}` : "");
  return {
    ...shared,
    ...Object.fromEntries(keys.map(key => [key, column(key)])),
    type: "candlestick",
    x: candles.map(c => (c.first + c.last) / 2),
    text: candles.map(c => [when(c), ...keys.map(key => `${key} ${showPrice(c[key])}`)].join("<br>")),
    increasing: { line: { color: MUTED, width: 1 }, fillcolor: "white" },
    decreasing: { line: { color: MUTED, width: 1 }, fillcolor: MUTED },
  };
}

// A step for each level, across the bars on which it was in force.
function exitTrace(trade, isStop, [from, to]) {
  const [name, color] = isStop ? ["stop", LOSS] : ["profit target", GAIN];
  const points = [];
  for (const { bars, prices, last } of trade.exits.filter(each => each.isStop === isStop)) {
    bars.forEach((bar, i) => {
      const [start, end] = [Math.max(bar, from), Math.min((bars[i + 1] ?? last + 1) - 1, to)];
      if (start > end) return;
      const text = `${name} ${showPrice(prices[i])}<br>${showTime(start)} to ${showTime(end)}`;
      for (const x of [start - 0.5, (start + end) / 2, end + 0.5]) points.push([x, prices[i], text]);
    });
    if (points.length) points.push([null, null, ""]);
  }
  const [x, y, text] = [0, 1, 2].map(place => points.map(point => point[place]));
  return { name, x, y, text, mode: "lines", hoverinfo: "text", line: { color, width: 2 } };
}

function fillTraces(trade, [from, to]) {
  const means = [
    { bar: trade.entry, price: trade.entry_price, units: trade.units },
    ...(trade.isOpen ? [] : [{ bar: trade.exit, price: trade.exit_price, units: -trade.units }]),
  ];
  const all = trade.fills.length ? trade.fills : means;
  const isEnd = fill => fill === all[0] || (fill === all.at(-1) && !trade.isOpen);
  const sides = [["buy", 1, "triangle-up", "#2563c9"], ["sell", -1, "triangle-down", "#e07b1a"]];
  return sides.map(([name, sign, symbol, color]) => {
    const fills = all.filter(f => f.units * sign > 0 && f.bar >= from && f.bar <= to);
    const what = fill => (all === means ? "on average" : showUnits(fill.units));
    return {
      name,
      x: fills.map(fill => fill.bar),
      y: fills.map(fill => fill.price),
      text: fills.map(f => `${showTime(f.bar)}<br>${name} ${what(f)} at ${showPrice(f.price)}`),
      mode: "markers",
      hoverinfo: "text",
      marker: {
        symbol, color, opacity: 1, size: fills.map(fill => (isEnd(fill) ? 15 : 11)),
        line: { color: "white", width: 1 },
      },
    };
  });
}

// The figure, and what the reader must know of it.
function tradeChart(box, trade, prices, template) {
  const spans = trade.fills.length ? [] : candlesIn(prices, [trade.entry, trade.exit]);
  const margin = Math.max(MARGIN, 10 * longestOf(spans)); // merged bars need a wider view
  const around = [
    Math.max(trade.entry - margin, prices.last[0] - prices.span[0]),
    Math.min(trade.exit + margin, times.length - 1),
  ];
  const view = views.get(box) ?? around;
  const stored = candlesIn(prices, view);
  const room = prices.hasRange ? box.clientWidth / 2.5 : 5000;
  const step = stored.length > room ? Math.ceil((view[1] - view[0] + 1) / room) : 1;
  const traces = [
    priceTrace(merged(stored, step, prices.splits), prices.hasRange),
    ...[true, false].map(isStop => exitTrace(trade, isStop, view)),
    ...fillTraces(trade, view),
  ];
  const splits = prices.splits.filter(bar => bar > view[0] && bar <= view[1]);
  const upright = { yref: "paper", y0: 0, y1: 1, layer: "below" };
  const held = { x0: trade.entry, x1: trade.exit, fillcolor: "#8090a81c", line: { width: 0 } };
  const dotted = { type: "line", line: { color: INK, width: 1, dash: "dot" } };
  const layout = {
    template,
    meta: { byBar: true },
    showlegend: true,
    hovermode: "closest",
    xaxis: { ...barAxis(box, view), rangeslider: { visible: false } },
    yaxis: { fixedrange: true, zeroline: false, tickformat: ",.8~r" },
    shapes: [held, ...splits.map(bar => ({ ...dotted, x0: bar - 0.5, x1: bar - 0.5 }))].map(
      shape => ({ ...upright, ...shape }),
    ),
  };
  const longest = longestOf(stored);
  const notes = [
    !prices.hasRange && "The data has only closes.",
    !trade.fills.length &&
      "To keep this file small, this trade's fills, stops and targets were left out: the marks " +
        "are its mean prices. The files of fills and orders have them.",
    longest > 1 && `Some bars were left out: up to ${showCount(longest)} are shown as one.`,
    step > 1 && `At this width about ${step} bars are drawn as one. Zoom in to see each.`,
    splits.length && "A dotted line marks a split, a large payout or a roll.",
  ];
  return { data: traces.filter(trace => trace.x.length), layout, notes: notes.filter(Boolean) };
}
