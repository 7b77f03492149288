// Draws the figures one at a time, so that the page can be read meanwhile.
// Those in a closed <details> wait until it is opened.
async function drawFigures() {
  for (const box of document.querySelectorAll(".figure")) {
    if (box.dataset.begun || box.closest("details:not([open])")) continue;
    box.dataset.begun = "true";
    const { data, layout } = JSON.parse(box.nextElementSibling.textContent);
    delete layout.width;
    await Plotly.newPlot(box, data, layout, {
      responsive: true,
      displaylogo: false,
      displayModeBar: matchMedia("(hover: hover)").matches && "hover",
      modeBarButtons: [["toImage", "resetViews"]],
    });
    await new Promise(resolve => setTimeout(resolve));
  }
  document.body.dataset.drawn = "true";
}
document.addEventListener("toggle", drawFigures, true);
drawFigures();
