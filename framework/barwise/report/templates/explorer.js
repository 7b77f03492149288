// Ties the equity chart, the drawdowns, the holdings and the trades to one strategy and one period.

class Explorer {
  constructor() {
    this.data = jsonIn("explorer-data");
    this.unpacked = new Map();
    this.formats = { showMoney: fixed(this.data.decimals), showProfit: fixed(this.data.decimals, SIGNED) };
    this.fields = this.part("explorer").querySelector("form").elements;
    [this.equity, this.chart] = ["equity", "trade"].map(id => this.part(id).querySelector(".figure"));
    this.template = embedded(this.equity).layout.template;
    const { showProfit } = this.formats;
    this.holdings = new SortedTable(this.part("holdings"), holdingColumns(showProfit), "profit", row => {
      this.part("symbol").value = row.column;
      this.showTrades();
    });
    this.trades = new SortedTable(this.part("trades"), tradeColumns(showProfit), "profit", async row => {
      await this.showTrade(row);
      this.part("trade").scrollIntoView({ block: "nearest" });
    });
    painters.set(this.chart, box => {
      const figure = tradeChart(box, this.trades.chosen, this.prices, this.template);
      this.part("trade-notes").textContent = figure.notes.join(" ");
      return figure;
    });
    this.listen();
  }

  part(id) {
    return document.getElementById(id);
  }

  listen() {
    const { strategy, from, to, whole } = this.fields;
    onZoom(this.equity, view => this.setPeriod(view));
    onZoom(this.chart, view => setView(this.chart, view));
    strategy.onchange = () => this.setStrategy(strategy.selectedIndex);
    whole.onclick = () => this.setPeriod(null);
    for (const input of [from, to]) {
      input.type = timeLength > 10 ? "datetime-local" : "date";
      if (timeLength > 16) input.step = "any";
      input.onchange = () => {
        const view = [from, to].map(each => countBelow(times, each.valueAsNumber + 1) - 1);
        const isPeriod = from.value && to.value && view[0] < view[1];
        if (isPeriod) this.setPeriod(view, input);
        else this.showTitle(". The dates above hold no bars of this run.");
      };
    }
    for (const id of ["symbol", "outcome", "search"]) this.part(id).oninput = () => this.showTrades();
    for (const row of document.querySelectorAll("[data-bars]")) {
      row.onclick = async () => {
        const isFold = !row.closest("#explorer");
        if (isFold) await this.setStrategy((strategy.selectedIndex = 0));
        await this.setPeriod(JSON.parse(row.dataset.bars));
        this.part("period").scrollIntoView({ block: "nearest" });
      };
    }
  }

  // Unpacked when it is first needed, which keeps the page quick to open.
  read(part) {
    if (!this.unpacked.has(part)) this.unpacked.set(part, unpackAll(part));
    return this.unpacked.get(part);
  }

  async setStrategy(number) {
    const { books, trades } = await this.read(this.data.strategies[number]);
    const { symbols } = this.data;
    this.books = books;
    this.allTrades = tradeRows(trades, symbols);
    document.querySelectorAll(".drawdowns").forEach((box, own) => (box.hidden = own !== number));
    const traded = [...new Set(trades.columns.column)].sort((a, b) => symbols[a].localeCompare(symbols[b]));
    this.part("symbol").replaceChildren(
      new Option("All symbols", ""),
      ...traded.map(column => new Option(symbols[column], column)),
    );
    const [listed, drawn] = [this.allTrades, this.allTrades.filter(trade => trade.fills.length)];
    const leftOut = [
      listed.length < trades.total &&
        `Only ${showCount(listed.length)} of the ${showCount(trades.total)} trades are listed: one ` +
          "of each symbol, then the largest losses and profits. The file of trades has all.",
      drawn.length < listed.length &&
        `${showCount(drawn.length)} trades have their real bars, fills and stops here, the ` +
          "largest first. The others are drawn on merged bars.",
    ];
    this.part("left-out").textContent = leftOut.filter(Boolean).join(" ");
    await this.showPeriod();
  }

  // `typedIn` is the field that must be left as it is.
  async setPeriod(view, typedIn) {
    const { closes } = this.books;
    const inRun = bar => Math.min(Math.max(bar, closes[0]), closes.at(-1));
    await setView(this.equity, view && view.map(inRun));
    await this.showPeriod(typedIn);
  }

  showTitle(remark = "") {
    const [from, to] = this.period.map(showTime);
    const title = `${this.fields.strategy.value}, from the close of ${from} to that of ${to}`;
    this.part("period-title").textContent = title + remark;
  }

  showPeriod(typedIn) {
    const { books, fields } = this;
    const view = views.get(this.equity);
    const rows = enclosingRows(books, view);
    const holdings = holdingsIn(books, rows, this.data.symbols);
    this.period = rows.map(row => books.closes[row]);
    [fields.from, fields.to].forEach((input, end) => {
      if (input !== typedIn) input.valueAsNumber = times[(view ?? this.period)[end]];
    });
    for (const row of document.querySelectorAll("[data-bars]")) {
      row.ariaCurrent = `${JSON.parse(row.dataset.bars)}` === `${view}` || null;
    }
    this.showTitle();
    this.part("widened").textContent =
      view && books.step > 1 && `${view}` !== `${this.period}`
        ? `To keep this file small it has the books every ${showCount(books.step)} bars, so the period was widened.`
        : "";
    showFacts(this.part("period-facts"), periodFacts(books, rows, holdings, this.formats));
    this.holdings.show(holdings);
    return this.showTrades();
  }

  showTrades() {
    const [from, to] = this.period;
    const [symbol, outcome, search] = ["symbol", "outcome", "search"].map(id => this.part(id).value);
    const isKind = {
      all: () => true, wins: t => t.profit > 0, losses: t => t.profit < 0,
      long: t => t.units > 0, short: t => t.units < 0,
    }[outcome];
    const isFound = t => `${t.symbol}\n${t.exit_reason}\n${t.tag}`.toLowerCase().includes(search.toLowerCase());
    const isInPeriod = t => t.entry <= to && (t.exit > from || from === this.books.closes[0]);
    this.trades.show(
      this.allTrades.filter(
        t => isInPeriod(t) && (!symbol || t.column === +symbol) && isKind(t) && (!search || isFound(t)),
      ),
    );
    return this.showTrade(this.trades.rows[0]);
  }

  async showTrade(trade) {
    const asked = (this.asked = Symbol());
    const prices = trade && (await this.read(this.data.prices[trade.column]));
    if (asked !== this.asked) return; // another was chosen meanwhile
    [this.trades.chosen, this.prices] = [trade, prices];
    this.trades.draw();
    this.part("trade").hidden = !trade;
    if (!trade) return;
    this.part("trade-title").textContent = `${trade.units > 0 ? "Long" : "Short"} ${trade.symbol}`;
    showFacts(this.part("trade-facts"), tradeFacts(trade, this.formats));
    if (document.body.dataset.drawn || this.chart.dataset.width) await setView(this.chart, null);
  }
}

setUps.push(() => new Explorer().setStrategy(0));
