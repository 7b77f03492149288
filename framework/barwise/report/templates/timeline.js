// Charts whose x is the bar's number, so that nights and weekends take no room. plotly's own
// rangebreaks are slow and misdraw candles.

const [MINUTE, HOUR, DAY] = [6e4, 36e5, 864e5];
const MONTH = 30.44 * DAY;
const TICK_STEPS = [
  ...[1, 5, 15].map(n => n * 1000), ...[1, 5, 15, 30].map(n => n * MINUTE),
  ...[1, 2, 3, 6, 12].map(n => n * HOUR), ...[1, 2, 7, 14].map(n => n * DAY),
  ...[1, 2, 3, 6, 12, 24, 60, 120, 240, 600].map(n => n * MONTH),
];
// Each bar's time on the market's clock, read as if that were UTC. No reader's zone moves it.
let times;
// How much of an ISO time tells the bars apart.
let timeLength;
// By box, the first and the last bar that it is zoomed to.
const views = new Map();

// Binary search: the first number from `low` on that passes the test, or else `high`.
function firstWhere(low, high, test) {
  while (low < high) {
    const middle = (low + high) >> 1;
    if (test(middle)) high = middle;
    else low = middle + 1;
  }
  return low;
}

// How many of the rising `values` lie below `value`.
function countBelow(values, value) {
  return firstWhere(0, values.length, i => values[i] >= value);
}

function showTime(bar) {
  return new Date(times[bar]).toISOString().slice(0, timeLength).replace("T", " ");
}

function periodOf(bar, step) {
  if (step < MONTH) return Math.floor((times[bar] + 3 * DAY) / step); // weeks begin on Monday
  const date = new Date(times[bar]);
  return Math.floor((date.getUTCFullYear() * 12 + date.getUTCMonth()) / Math.round(step / MONTH));
}

// The bars that begin a period. It stops counting once they are too many.
function periodStarts(first, last, step, most) {
  const next = bar => firstWhere(bar + 1, last + 1, b => periodOf(b, step) > periodOf(bar, step));
  const starts = [];
  let bar = first ? next(first - 1) : first;
  for (; bar <= last && starts.length <= most; bar = next(bar)) starts.push(bar);
  return starts;
}

// The first bar of each round period, with its label. Counted in bars, since nights have none.
function ticksBetween(first, last, most) {
  const step = TICK_STEPS.find(each => periodStarts(first, last, each, most).length <= most);
  const ticks = [];
  for (const bar of step ? periodStarts(first, last, step, most) : []) {
    const before = ticks.at(-1);
    if (bar - before?.bar < (0.8 * (last - first)) / most) continue;
    const [date, clock] = showTime(bar).split(" ");
    let label = date.slice(0, step >= 12 * MONTH ? 4 : step >= MONTH ? 7 : 10);
    if (clock && step < DAY) label = date === before?.date ? clock : `${clock}<br>${date}`;
    ticks.push({ bar, label, date });
  }
  return ticks.length ? ticks : [{ bar: first, label: showTime(first) }];
}

// An x axis from one bar to another. The `hovered` bars get their times for the pointer's label.
function barAxis(box, [first, last], hovered = []) {
  const ticks = ticksBetween(first, last, Math.max(box.clientWidth / 90, 3));
  return {
    type: "linear", showgrid: false, zeroline: false, tickangle: 0,
    range: [first - 0.5, last + 0.5],
    // Ticks lie a little off their bars, or the pointer's label would take on their short text.
    tickvals: ticks.map(tick => tick.bar + 0.01),
    tickformat: ".2~f",
    hoverformat: ".2~f",
    labelalias: Object.fromEntries([
      ...ticks.map(tick => [`${tick.bar}.01`, tick.label]),
      ...hovered.map(bar => [bar, showTime(bar)]),
    ]),
  };
}

// The embedded lines, cut to the view so that the y axes fit it.
function linesByBar(box) {
  const { data, layout } = embedded(box);
  for (const line of data) [line.x, line.y] = [plotlyArray(line.x), plotlyArray(line.y)];
  const whole = [Math.min(...data.map(l => l.x[0])), Math.max(...data.map(l => l.x.at(-1)))];
  const view = views.get(box) ?? whole;
  for (const line of data) {
    const from = Math.max(countBelow(line.x, view[0] + 1) - 1, 0);
    const to = countBelow(line.x, view[1]) + 1;
    [line.x, line.y] = [line.x.slice(from, to), line.y.slice(from, to)];
  }
  Object.assign(layout.xaxis, barAxis(box, view, [...new Set(data.flatMap(line => line.x))]));
  for (const axis of [layout.yaxis, layout.yaxis2]) if (axis) axis.fixedrange = true;
  layout.legend = { uirevision: 1 }; // a line that was clicked away stays away
  return { data, layout };
}

// Calls `zoom` with the bars that the reader has zoomed to, or with null after a double click.
function onZoom(box, zoom) {
  const inRun = bar => Math.min(Math.max(Math.round(bar), 0), times.length - 1);
  const listen = () => box.on("plotly_relayout", change => {
    const range = [change["xaxis.range[0]"], change["xaxis.range[1]"]];
    if (change["xaxis.autorange"]) zoom(null);
    else if (range.some(end => end !== undefined)) zoom(box.layout.xaxis.range.map(inRun));
  });
  box.addEventListener("painted", listen, { once: true });
}

function setView(box, view) {
  views.set(box, view);
  return paint(box);
}

setUps.push(async () => {
  times = await unpack(jsonIn("times"));
  const areAll = unit => times.every(time => time % unit === 0);
  timeLength = areAll(DAY) ? 10 : areAll(MINUTE) ? 16 : areAll(1000) ? 19 : 23;
  for (const box of document.querySelectorAll(".by-bar .figure")) {
    painters.set(box, linesByBar);
    if (!box.closest("#equity")) onZoom(box, view => setView(box, view));
  }
});
