// One section's list: it draws a page of rows for a query, and reports what the reader changes.

const PAGE_ROWS = 50;
const REDRAW_MS = 150;

class ListView {
  /**
   * @param {ListIndex} index
   * @param {Map<string, [string, unknown]>} recorded
   * @param {(change: Partial<Query>, redraw?: boolean) => void} navigate
   */
  constructor(index, recorded, navigate) {
    this.rows = new Rows(index);
    this.texts = new TextStore(index.section);
    this.recorded = recorded;
    this.navigate = navigate;
    this.root = find(document, `[data-list="${index.section}"]`, HTMLElement);
    this.body = find(this.root, ".rows", HTMLElement);
    this.status = find(this.root, "[role=status]", HTMLElement);
    this.pager = find(this.root, ".pager", HTMLElement);
    this.template = find(this.root, "[data-template=row]", HTMLTemplateElement);
    this.filters = findAll(this.root, "[data-filter]");
    this.query = parseQuery("");
    /** @type {number[]} */
    this.matching = [];
    this.page = 0;
    /** @type {Map<number, HTMLDetailsElement>} */
    this.drawn = new Map();
    /** @type {{needle: string, hits: Uint8Array, done: boolean} | null} */
    this.search = null;
    this.searched = Promise.resolve();
    /** The row that a link names, until it has been shown; otherwise -1. */
    this.wanted = -1;
    this.body.replaceChildren();
    this.listen();
  }

  listen() {
    for (const button of this.filters) {
      const filter = button === this.filters[0] ? "" : button.dataset.filter;
      button.addEventListener("click", () => this.navigate({ filter, page: "", target: "" }));
    }
    for (const control of this.controls()) {
      control.addEventListener("input", () =>
        this.navigate({ [String(control.dataset.control)]: control.value, page: "", target: "" }),
      );
    }
    /** @type {Record<string, () => void>} */
    const actions = {
      previous: () => this.turnPage(-1),
      next: () => this.turnPage(1),
      clear: () => this.clear(),
      csv: async () => {
        await this.searched;
        saveRows(this.rows, this.matching);
      },
    };
    for (const [name, action] of Object.entries(actions)) {
      find(this.root, `[data-action=${name}]`, HTMLElement).addEventListener("click", action);
    }
  }

  clear() {
    const filter = this.filters[0].dataset.filter === "all" ? "" : "all";
    this.navigate({ filter, q: "", evaluator: "", judge: "", page: "", target: "" });
    this.move(1);
  }

  /**
   * Changes the address to match what is already drawn.
   * @param {Partial<Query>} change
   */
  remember(change) {
    this.query = { ...this.query, ...change };
    this.navigate(change, false);
  }

  controls() {
    return /** @type {HTMLInputElement[]} */ (findAll(this.root, "[data-control]"));
  }

  /**
   * @param {Query} query
   * @param {boolean} [reveal] Go to the open target, as when a link is followed.
   */
  show(query, reveal = false) {
    this.query = query;
    for (const control of this.controls()) {
      const value = query[/** @type {keyof Query} */ (control.dataset.control)];
      if (control.value !== value) control.value = value;
    }
    const needle = fold(query.q.trim());
    if (needle !== (this.search?.needle ?? "")) this.searched = this.startSearch(needle);
    this.wanted = reveal && query.target ? this.rows.find(query.target) : -1;
    find(this.root, ".unlinked", HTMLElement).hidden =
      !(reveal && query.target) || this.wanted >= 0;
    this.draw();
  }

  /** Rows of a hidden section are dropped, so that the DOM stays small. */
  hide() {
    this.search = null;
    this.drawn.clear();
    this.body.replaceChildren();
  }

  /**
   * Names match at once. Texts follow a piece at a time, worst rows first.
   * @param {string} needle
   */
  async startSearch(needle) {
    const search = needle ? { needle, hits: this.rows.nameHits(needle), done: false } : null;
    this.search = search;
    if (!search) return;
    let drawnAt = Number.NEGATIVE_INFINITY;
    let fresh = false;
    for await (const { first, details } of this.texts.all()) {
      if (this.search !== search) return;
      details.forEach((detail, at) => {
        if (search.hits[first + at] || !detailMatches(detail, needle)) return;
        search.hits[first + at] = 1;
        fresh = true;
      });
      if (fresh && performance.now() - drawnAt > REDRAW_MS) {
        this.draw();
        [drawnAt, fresh] = [performance.now(), false];
      }
    }
    search.done = true;
    if (this.search === search) this.draw();
  }

  draw() {
    const pressed =
      this.filters.find((b) => b.dataset.filter === this.query.filter) ?? this.filters[0];
    const filter = String(pressed.dataset.filter);
    const { rows, counts } = this.rows.select(this.query, filter, this.search?.hits);
    this.matching = rows;
    const place = this.wanted < 0 ? -1 : rows.indexOf(this.wanted);
    if (this.wanted >= 0 && place < 0 && !this.search && filter !== "all") {
      this.remember({ filter: "all" });
      this.draw();
      return;
    }
    for (const button of this.filters) {
      button.setAttribute("aria-pressed", String(button === pressed));
      const count = counts.get(String(button.dataset.filter)) ?? 0;
      find(button, ".count", HTMLElement).textContent = formatCount(count);
    }
    const pages = Math.max(1, Math.ceil(this.matching.length / PAGE_ROWS));
    const asked =
      place < 0 ? Number.parseInt(this.query.page, 10) - 1 || 0 : Math.floor(place / PAGE_ROWS);
    this.page = Math.max(0, Math.min(asked, pages - 1));
    this.drawRows(this.matching.slice(this.page * PAGE_ROWS, (this.page + 1) * PAGE_ROWS));
    this.drawStatus(pages);
    if (place >= 0) this.reveal();
  }

  /** Opens the linked row. A search may yet move it to a later page, so it is followed till then. */
  reveal() {
    const element = /** @type {HTMLDetailsElement} */ (this.drawn.get(this.wanted));
    const settled = !this.search || this.search.done;
    this.remember({ page: this.page ? String(this.page + 1) : "" });
    if (settled) this.wanted = -1;
    else if (element.open) return;
    element.open = true;
    find(element, "summary", HTMLElement).focus({ preventScroll: true });
    find(element, "summary", HTMLElement).scrollIntoView({ block: "center" });
  }

  /**
   * Rows that stay keep their element, and so stay open and focused while a search goes on.
   * @param {number[]} rows
   */
  drawRows(rows) {
    const before = this.drawn;
    this.drawn = new Map(rows.map((row) => [row, before.get(row) ?? this.makeRow(row)]));
    for (const [row, element] of before) if (!this.drawn.has(row)) element.remove();
    let next = this.body.firstElementChild;
    for (const element of this.drawn.values()) {
      if (element === next) next = next.nextElementSibling;
      else this.body.insertBefore(element, next);
    }
  }

  /** @param {number} pages */
  drawStatus(pages) {
    const { length } = this.matching;
    const total = `${formatCount(this.rows.length)} ${this.rows.index.noun}${this.rows.length === 1 ? "" : "s"}`;
    const busy = this.search !== null && !this.search.done;
    const first = this.page * PAGE_ROWS;
    const range = `rows ${formatCount(first + 1)} to ${formatCount(first + this.drawn.size)}`;
    const ending = `${pages > 1 ? `, ${range} on this page` : ""}${busy ? "; still searching…" : ""}`;
    this.status.textContent = `Showing ${formatCount(length)} of ${total}${ending}`;
    this.status.setAttribute("aria-busy", String(busy));
    find(this.root, ".nothing", HTMLElement).hidden = length > 0 || busy;
    this.pager.hidden = pages === 1;
    find(this.pager, "span", HTMLElement).textContent =
      `Page ${formatCount(this.page + 1)} of ${formatCount(pages)}`;
    find(this.pager, "[data-action=previous]", HTMLButtonElement).disabled = this.page === 0;
    find(this.pager, "[data-action=next]", HTMLButtonElement).disabled = this.page === pages - 1;
  }

  /** @param {number} row */
  makeRow(row) {
    const element = find(
      fillTemplate(this.template, { row: rowView(this.rows, row) }),
      ".row",
      HTMLDetailsElement,
    );
    element.addEventListener("toggle", () => this.toggled(row, element));
    return element;
  }

  /**
   * @param {number} row
   * @param {HTMLDetailsElement} element
   */
  async toggled(row, element) {
    const id = this.rows.idOf(row);
    if (element.open !== (this.wanted === row)) this.wanted = -1;
    if (element.open || this.query.target === id) this.remember({ target: element.open ? id : "" });
    if (!element.open) return;
    const detail = detailView(this.rows, row, await this.texts.detailOf(row), this.recorded);
    if (!element.open || element.querySelector(".detail")) return;
    element.append(
      fillTemplate(find(document, "#detail-template", HTMLTemplateElement), { detail }),
    );
    foldLongTexts(element);
    const copy = find(element, "[data-action=copy]", HTMLElement);
    copy.addEventListener("click", () => copyText(copy, find(element, ".frozen pre", HTMLElement)));
  }

  /** @param {number} step */
  turnPage(step) {
    this.navigate({ page: this.page + step ? String(this.page + step + 1) : "", target: "" });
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

/**
 * Where the clipboard is refused, as on plain http, the text is selected instead.
 * @param {HTMLElement} button
 * @param {HTMLElement} source
 */
async function copyText(button, source) {
  try {
    await navigator.clipboard.writeText(source.textContent ?? "");
    button.textContent = "Copied";
  } catch {
    getSelection()?.selectAllChildren(source);
    button.textContent = "Selected; copy with the keyboard";
  }
}
