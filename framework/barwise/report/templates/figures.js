// Draws every .figure, and again when its width or the theme changes.

// By box, a function that gives a figure. A box without one draws the JSON that follows it.
const painters = new Map();
// What a page's own scripts need to do before anything is drawn.
const setUps = [];
const darkTheme = matchMedia("(prefers-color-scheme: dark)");
const hasMouse = matchMedia("(hover: hover)").matches;
// The colours of page.py that would not do on a dark ground.
const DARK = {
  white: "#1a202b", "#1c2430": "#e4e8ef", "#667085": "#9aa4b5", "#e9ecf1": "#2a3241",
  "#c3c9d4": "#566176", "#17795e": "#3dbb96", "#c2413b": "#f0736c", "#2563c9": "#5b97f5",
  "#4b4fa6": "#8f93e8", "#8c5a3c": "#bd8a6a", "#9b4fc4": "#b97adb",
};

function darkened(part) {
  if (!part || typeof part !== "object" || ArrayBuffer.isView(part)) return part;
  if (Array.isArray(part)) return part.map(darkened);
  const dark = (key, value) => {
    if (key === "colorway") return value.map(color => dark("color", color));
    return key.endsWith("color") && Object.hasOwn(DARK, value) ? DARK[value] : darkened(value);
  };
  return Object.fromEntries(Object.entries(part).map(([key, value]) => [key, dark(key, value)]));
}

function embedded(box) {
  return JSON.parse(box.nextElementSibling.textContent);
}

function paint(box) {
  const isPrinting = document.documentElement.classList.contains("printing");
  const figure = (painters.get(box) ?? embedded)(box);
  const { data, layout } = darkTheme.matches && !isPrinting ? darkened(figure) : figure;
  const hasToolbar = hasMouse && !isPrinting;
  box.dataset.width = box.clientWidth;
  Object.assign(layout, { width: box.clientWidth, height: box.clientHeight });
  // The toolbar stands in a margin of its own, where it covers nothing.
  layout.modebar = { orientation: "v" };
  if (hasToolbar) layout.margin = { r: 34, ...layout.margin };
  // A finger that drags must scroll the page.
  if (!hasMouse) layout.dragmode = false;
  const drawn = Plotly.react(box, data, layout, {
    displaylogo: false,
    showTips: false,
    // plotly counts one tap twice, as a touch and as a click.
    doubleClick: hasMouse && (layout.meta?.byBar ? "autosize" : "reset+autosize"),
    displayModeBar: hasToolbar && "hover",
    modeBarButtons: [["toImage", layout.meta?.byBar ? "autoScale2d" : "resetViews"]],
  });
  box.dispatchEvent(new Event("painted"));
  return drawn;
}

function visibleFigures() {
  return [...document.querySelectorAll(".figure")].filter(box => box.checkVisibility());
}

// One at a time, so that the page can be read meanwhile. Hidden ones wait until they are shown.
async function drawFigures() {
  for (const box of visibleFigures()) {
    if (!box.clientWidth || box.dataset.width === `${box.clientWidth}`) continue;
    await paint(box);
    await new Promise(resolve => setTimeout(resolve));
  }
}

function forgetFigures() {
  for (const box of document.querySelectorAll(".figure")) delete box.dataset.width;
}

addEventListener("DOMContentLoaded", async () => {
  for (const setUp of setUps) await setUp();
  await drawFigures();
  document.body.dataset.drawn = "true";
  document.addEventListener("toggle", drawFigures, true);
  new ResizeObserver(drawFigures).observe(document.querySelector("main"));
  darkTheme.addEventListener("change", () => {
    forgetFigures();
    drawFigures();
  });
});
