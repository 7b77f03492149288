// A browser prints figures as they were last drawn, and runs no script once it has laid out the
// paper. So the page takes on the paper's width beforehand, by the class in print.css.
addEventListener("beforeprint", () => {
  const closed = document.querySelectorAll("details:not([open])");
  const tables = document.querySelectorAll(".scroll > table");
  document.documentElement.classList.add("printing");
  for (const each of closed) each.open = true;
  for (const table of tables) {
    const fit = table.parentElement.clientWidth / table.offsetWidth;
    if (fit < 1) table.style.zoom = fit * 0.97; // small type is a little wider than its share
  }
  visibleFigures().forEach(paint);

  const restore = () => {
    document.documentElement.classList.remove("printing");
    for (const each of closed) each.open = false;
    for (const table of tables) table.style.zoom = "";
    forgetFigures();
    drawFigures();
  };
  addEventListener("afterprint", restore, { once: true });
});
