// A table that sorts, shows a few rows at a time, and lets one be chosen. Text stays text.

function element(name, properties = {}, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

function formatter(options) {
  const { format } = new Intl.NumberFormat("en-US", options);
  return value => (Number.isNaN(value) ? "-" : format(value));
}

function fixed(decimals, options) {
  return formatter({ minimumFractionDigits: decimals, maximumFractionDigits: decimals, ...options });
}

const SIGNED = { signDisplay: "exceptZero" };
const showCount = fixed(0);
const showReturn = fixed(2, { style: "percent", ...SIGNED });
const showWeight = fixed(2, { style: "percent", signDisplay: "negative" });
const SIX_DIGITS = {
  maximumSignificantDigits: 6, maximumFractionDigits: 2, roundingPriority: "morePrecision",
};
const showPrice = formatter(SIX_DIGITS);
const showUnits = formatter({ ...SIX_DIGITS, ...SIGNED });

class SortedTable {
  static PAGE = 10;

  // A column has a `title`, its `meaning`, the rows' `key`, and `show` unless it is text.
  constructor(box, columns, sortBy, choose) {
    Object.assign(this, { box, columns, sortBy, choose, direction: 1, rows: [] });
  }

  show(rows) {
    this.rows = rows;
    this.count = SortedTable.PAGE;
    this.sort();
    this.draw();
  }

  sort() {
    const { sortBy: key, direction } = this;
    const isUnknown = row => Number.isNaN(row[key]); // these go last either way
    this.rows.sort(
      (a, b) => isUnknown(a) - isUnknown(b) || direction * ((a[key] > b[key]) - (a[key] < b[key])),
    );
  }

  draw() {
    const columns = this.columns.filter(
      ({ key, isOptional }) => !isOptional || this.rows.some(row => row[key] || row[key] === 0),
    );
    const rows = this.rows.slice(0, this.count).map(row => this.line(row, columns));
    const heads = element("tr", {}, ...columns.map(column => this.head(column)));
    const table = element("table", {}, element("thead", {}, heads), element("tbody", {}, ...rows));
    const more = element("button", { textContent: "Show more", hidden: this.count >= this.rows.length });
    more.onclick = () => {
      this.count *= 3;
      this.draw();
    };
    const counted = `${showCount(rows.length)} of ${showCount(this.rows.length)} `;
    const scrolled = this.box.firstChild?.scrollLeft ?? 0;
    this.box.replaceChildren(
      element("div", { className: "scroll" }, table),
      element("p", { className: "muted count" }, rows.length ? counted : "None.", more),
    );
    this.box.firstChild.scrollLeft = scrolled;
  }

  head({ title, meaning = "", key, show }) {
    const button = element("button", { textContent: title, title: meaning, name: key });
    button.onclick = () => {
      this.direction = key === this.sortBy ? -this.direction : 1;
      this.sortBy = key;
      this.sort();
      this.draw();
      this.box.querySelector(`[name=${key}]`).focus({ preventScroll: true });
    };
    const order = this.direction > 0 ? "ascending" : "descending";
    const ariaSort = key === this.sortBy ? order : null;
    return element("th", { className: show ? "" : "text", ariaSort }, button);
  }

  line(row, columns) {
    const cells = columns.map(({ key, show, isProfit }, place) => {
      if (!place) return element("th", {}, element("button", { textContent: row[key] }));
      const tone = isProfit && row[key] ? (row[key] > 0 ? "gain" : "loss") : "";
      return element("td", { className: show ? tone : "text" }, show ? show(row[key]) : row[key]);
    });
    const onclick = () => this.choose(row);
    return element("tr", { className: "choice", ariaCurrent: row === this.chosen || null, onclick }, ...cells);
  }
}
