// One section's list: it draws a page of rows for a query, and reports what the reader changes.

const PAGE_ROWS = 50;
const REDRAW_MS = 150;

class ListView {
  /**
   * @param {ListIndex} index
   * @param {PageIndex} data
   * @param {(change: Query, redraw?: boolean) => void} navigate
   */
  constructor(index, data, navigate) {
    this.index = index;
    this.data = data;
    this.navigate = navigate;
    this.rows = new Rows(index);
    this.texts = new TextStore(index.section);
    this.recorded = new Map(data.recorded.map(([id, ...facts]) => [id, facts]));
    this.root = find(document, `[data-list="${index.section}"]`, HTMLElement);
    this.body = find(this.root, ".rows", HTMLElement);
    this.status = find(this.root, "[role=status]", HTMLElement);
    this.pager = find(this.root, ".pager", HTMLElement);
    this.template = find(this.root, "[data-template=row]", HTMLTemplateElement);
    this.controls = new Controls(this.root, this.rows, (change) => this.refine(change));
    this.query = parseQuery("");
    /** @type {number[]} */
    this.matching = [];
    this.page = 0;
    /** @type {Map<number, HTMLDetailsElement>} */
    this.drawn = new Map();
    /** Kept while a filter or search hides them. @type {Map<number, HTMLDetailsElement>} */
    this.opened = new Map();
    /** The search whose excerpts and marks each drawn row has. @type {WeakMap<Element, string>} */
    this.annotated = new WeakMap();
    this.annotating = Promise.resolve();
    /** @type {Search | null} */
    this.search = null;
    this.searched = Promise.resolve();
    /** The row whose page is to be shown, until it has been. @type {Wanted | null} */
    this.wanted = null;
    this.shown = false;
    this.body.replaceChildren();
    this.listen();
  }

  listen() {
    /** @type {Record<string, () => void>} */
    const actions = {
      previous: () => this.turnPage(-1),
      next: () => this.turnPage(1),
      clear: () => this.clear(),
      csv: () =>
        whileBusy(find(this.root, "[data-action=csv]", HTMLElement), async () => {
          await this.searched;
          await saveRows(this, this.matching);
        }),
    };
    for (const [name, action] of Object.entries(actions)) {
      find(this.root, `[data-action=${name}]`, HTMLElement).addEventListener("click", action);
    }
  }

  /**
   * A filter, menu or sort turns to the open row's page. Typing stays with the first hits.
   * @param {Query} change
   */
  refine(change) {
    const row = this.query.target && !("q" in change) ? this.rows.find(this.query.target) : -1;
    this.wanted = row < 0 ? null : { row, linked: false };
    this.navigate({ ...change, page: "" });
  }

  clear() {
    const menus = [...this.rows.menuTests(this.query).keys()].map((key) => [key, ""]);
    const filter = this.controls.inAddress("all");
    this.navigate({ ...Object.fromEntries(menus), filter, q: "", page: "", target: "" });
    this.move(1);
  }

  /**
   * Changes the address to match what is drawn.
   * @param {Query} change
   */
  remember(change) {
    this.query = { ...this.query, ...change };
    if (this.shown) this.navigate(change, false);
  }

  /** @param {number} row */
  linkTo(row) {
    const query = { section: this.index.section, target: this.rows.idOf(row) };
    return location.href.replace(/#.*/s, "") + formatQuery(query);
  }

  /**
   * What the row's judge was shown, with no verdict, reason or note; null if it was left out.
   * @param {number} row
   */
  async judgedOf(row) {
    const detail = await this.texts.detailOf(row);
    if (!detail) return null;
    // A row shows the run that failed. Ruling on that one would be no fair sample of the runs.
    const [before, after] = [detail.firstRun ?? detail, detail.beside?.firstRun ?? detail.beside];
    const blocks = judgedBlocks(before, this.data);
    if (!this.index.sides) return { digest: before.digest, blocks };
    const digests = { before: before.digest, after: after?.digest ?? null };
    return { digest: before.digest, digests, blocks, later: judgedBlocks(after, this.data) };
  }

  /**
   * @param {Query} query
   * @param {boolean} [linked] Go to the open target, as when a link is followed.
   */
  show(query, linked = false) {
    this.query = query;
    const row = linked && query.target ? this.rows.find(query.target) : -1;
    if (linked) this.wanted = row < 0 ? null : { row, linked };
    find(this.root, ".unlinked", HTMLElement).hidden = !(linked && query.target) || row >= 0;
    this.chooseAgents();
    if (row >= 0) this.widenFor(row);
    this.chooseAgents();
    const typed = query.q.trim();
    if (typed !== (this.search?.typed ?? "")) this.searched = this.startSearch(typed);
    this.draw();
  }

  /** With another choice of agents a row has another beside it, so every row is drawn afresh. */
  chooseAgents() {
    if (!this.rows.choose(this.query)) return;
    this.body.replaceChildren();
    this.drawn = new Map();
    this.opened.clear();
    this.root.classList.toggle("paired", this.rows.choice.seconds.size > 0);
  }

  /**
   * The row's texts, with those of the agent that the reader has set beside it.
   * @param {number} row
   */
  async detailOf(row) {
    const second = this.rows.choice.secondOf(row);
    const detail = await this.texts.detailOf(row);
    if (!detail || second === undefined) return detail;
    const beside = await this.texts.detailOf(second);
    return beside && { ...detail, beside };
  }

  /** A hidden list's rows leave the document, but are kept as they were for the reader's return. */
  hide() {
    this.shown = false;
    this.body.replaceChildren();
  }

  /**
   * Lifts the filter and the menus that would hide a linked row.
   * @param {number} row
   */
  widenFor(row) {
    for (const [key, test] of this.rows.menuTests(this.query)) {
      if (!test(row)) this.remember({ [key]: "" });
    }
    if (!["all", ...this.rows.stateOf(row).tags].includes(this.controls.filterOf(this.query))) {
      this.remember({ filter: this.controls.inAddress("all") });
    }
  }

  /**
   * Names match at once. Texts follow a piece at a time, worst rows first.
   * @param {string} typed
   */
  async startSearch(typed) {
    const search = typed ? new Search(this.rows, typed) : null;
    this.search = search;
    if (!search) return;
    for (const _ of search.readHiddenIds()) {
      await breathe();
      if (this.search !== search) return;
    }
    let drawnAt = Number.NEGATIVE_INFINITY;
    let fresh = search.terms.some((term) => term.digest);
    for await (const { first, details } of this.texts.all()) {
      if (this.search !== search) return;
      fresh = search.readTexts(first, details) || fresh;
      if (fresh && performance.now() - drawnAt > REDRAW_MS) {
        this.draw();
        [drawnAt, fresh] = [performance.now(), false];
      }
    }
    search.done = true;
    if (this.search === search) this.draw();
  }

  draw() {
    const settled = !this.search || this.search.done;
    if (this.wanted?.linked && this.search?.done && !this.search.hits[this.wanted.row]) {
      this.search = null;
      this.remember({ q: "" });
    }
    const filter = this.controls.filterOf(this.query);
    const { rows, counts } = this.rows.select(this.query, filter, this.search?.hits);
    this.matching = rows;
    this.controls.show(this.query, counts);
    const place = this.wanted ? rows.indexOf(this.wanted.row) : -1;
    const pages = Math.max(1, Math.ceil(rows.length / PAGE_ROWS));
    const asked =
      place < 0 ? Number.parseInt(this.query.page, 10) - 1 || 0 : Math.floor(place / PAGE_ROWS);
    this.page = Math.max(0, Math.min(asked, pages - 1));
    this.drawRows(rows.slice(this.page * PAGE_ROWS, (this.page + 1) * PAGE_ROWS));
    this.drawStatus(pages);
    if (this.wanted && place >= 0) this.reveal(this.wanted);
    if (settled) this.settle();
  }

  /**
   * Opens the wanted row. A search may yet move it to a later page, so it is followed till then.
   * @param {Wanted} wanted
   */
  reveal({ row, linked }) {
    const element = /** @type {HTMLDetailsElement} */ (this.drawn.get(row));
    this.remember({ page: this.page ? String(this.page + 1) : "" });
    if (element.open && this.search && !this.search.done) return;
    element.open = true;
    if (!linked) return;
    const summary = find(element, "summary", HTMLElement);
    summary.focus({ preventScroll: true });
    summary.scrollIntoView({ block: "center" });
    // On a phone the rows above it grow as their excerpts are unpacked.
    this.annotating.then(() => {
      if (document.activeElement === summary) summary.scrollIntoView({ block: "center" });
    });
  }

  /** The address names an open row for as long as one is in the list. */
  settle() {
    this.wanted = null;
    const named = this.query.target ? this.rows.find(this.query.target) : -1;
    if (this.drawn.get(named)?.open || (this.query.target && named < 0)) return;
    const [open] = [...this.drawn].find(([, element]) => element.open) ?? [];
    const target = open === undefined ? "" : this.rows.idOf(open);
    if (target !== this.query.target) this.remember({ target });
  }

  /**
   * Rows that stay keep their element, and so stay open and focused while a search goes on.
   * @param {number[]} rows
   */
  drawRows(rows) {
    const before = this.drawn;
    this.drawn = new Map(
      rows.map((row) => [row, before.get(row) ?? this.opened.get(row) ?? this.makeRow(row)]),
    );
    for (const [row, element] of before) if (!this.drawn.has(row)) element.remove();
    let next = this.body.firstElementChild;
    for (const element of this.drawn.values()) {
      if (element === next) next = next.nextElementSibling;
      else this.body.insertBefore(element, next);
    }
    this.annotating = this.annotate(this.drawn);
  }

  /**
   * Gives each row its excerpts and its search marks, as its text is unpacked. That is slow, so
   * rows that a click has brought are painted first.
   * @param {Map<number, HTMLDetailsElement>} drawn
   */
  async annotate(drawn) {
    const { typed, terms } = this.search ?? { typed: "", terms: [] };
    const stale = [...drawn].filter(([, element]) => this.annotated.get(element) !== typed);
    this.body.setAttribute("aria-busy", "true");
    if (stale.length && !typed && document.documentElement.hasAttribute("data-ready")) {
      await painted();
    }
    for (const [row, element] of stale.sort(([a], [b]) => a - b)) {
      const detail = element.querySelector(".excerpts") ? await this.detailOf(row) : null;
      if (this.drawn !== drawn) return;
      const sides = this.rows.sidesOf(row);
      drawExcerpts(element, detail && excerptsOf(detail, sides, this.data, terms));
      markHits(element, terms);
      this.annotated.set(element, typed);
    }
    this.body.setAttribute("aria-busy", "false");
  }

  /** @param {number} pages */
  drawStatus(pages) {
    const { length } = this.matching;
    const busy = this.search !== null && !this.search.done;
    const first = this.page * PAGE_ROWS;
    const range = `rows ${formatCount(first + 1)} to ${formatCount(first + this.drawn.size)}`;
    const shown = `Showing ${formatCount(length)} of ${countedNoun(this.rows.length, this.index.noun)}`;
    this.status.textContent = `${shown}${pages > 1 ? `, ${range} on this page` : ""}${this.searchNote()}`;
    this.status.setAttribute("aria-busy", String(busy));
    find(this.root, ".nothing", HTMLElement).hidden = length > 0 || busy;
    this.pager.hidden = pages === 1;
    find(this.pager, "span", HTMLElement).textContent =
      `Page ${formatCount(this.page + 1)} of ${formatCount(pages)}`;
    find(this.pager, "[data-action=previous]", HTMLButtonElement).disabled = this.page === 0;
    find(this.pager, "[data-action=next]", HTMLButtonElement).disabled = this.page === pages - 1;
  }

  /** What the search has not looked at. */
  searchNote() {
    if (!this.search) return "";
    if (!this.search.done) return "; still searching…";
    if (this.data.textOmitted) return ". This report omits text, so only names were searched";
    const unread = this.rows.length - this.search.textsRead;
    if (!unread) return "";
    const rows = countedNoun(unread, "row");
    return `. The text of ${rows} was left out to fit the page budget, and was not searched`;
  }

  /** @param {number} row */
  makeRow(row) {
    const element = drawClosedRow(this.rows, row, this.template);
    element.addEventListener("toggle", () => this.toggled(row, element));
    return element;
  }

  /**
   * @param {number} row
   * @param {HTMLDetailsElement} element
   */
  async toggled(row, element) {
    if (element.open !== (this.wanted?.row === row)) this.wanted = null;
    if (!element.open) {
      this.opened.delete(row);
      return this.settle();
    }
    this.opened.set(row, element);
    this.remember({ target: this.rows.idOf(row) });
    const detail = await this.detailOf(row);
    if (!element.open || element.querySelector(".detail")) return;
    const opened = element.appendChild(drawOpenedRow(this, row, detail));
    foldLongTexts(opened);
    markHits(opened, this.search?.terms ?? []);
  }

  /** @param {number} step */
  turnPage(step) {
    this.navigate({ page: this.page + step ? String(this.page + step + 1) : "", target: "" });
    this.scrollToTop();
  }

  scrollToTop() {
    this.root.scrollIntoView();
    this.body.querySelector("summary")?.focus({ preventScroll: true });
  }

  /**
   * Moves the focus a row down or up, onto the next page if need be.
   * @param {number} step
   */
  move(step) {
    const current = [...this.drawn.values()].findIndex((row) =>
      row.contains(document.activeElement),
    );
    let place = current < 0 ? 0 : current + step;
    if (place < 0 || place >= this.drawn.size) {
      if (this.matching[this.page * PAGE_ROWS + place] === undefined) return;
      this.turnPage(step);
      place = step > 0 ? 0 : this.drawn.size - 1;
    }
    find([...this.drawn.values()][place], "summary", HTMLElement).focus();
  }
}
