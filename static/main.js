// Starts the page. The URL fragment is the one home of what is shown.

/** @typedef {{scrolled: number, focused: Element | null}} Place */

/**
 * A site's index opens its reports with `?site`. Nothing else can tell a page that it is in one,
 * since a site copies each report unchanged.
 */
function linkToSite() {
  if (!new URLSearchParams(location.search).has("site")) return;
  const link = Object.assign(document.createElement("a"), { href: "../../index.html" });
  link.textContent = "← All reports";
  find(document, ".top", HTMLElement).prepend(link);
}

class Page {
  /** @param {PageIndex | null} data Null for a page with no list. */
  constructor(data) {
    const navigate = this.navigate.bind(this);
    this.lists = data ? data.lists.map((list) => new ListView(list, data, navigate)) : [];
    this.menuKeys = this.lists.flatMap((list) => list.index.menus.map((menu) => menu.key));
    this.query = parseQuery(location.hash, this.menuKeys);
    this.sections = findAll(document, "main > section");
    this.tabs = findAll(document, "nav [data-section]");
    /** The reader's place at each address that was left. @type {Map<string, Place>} */
    this.places = new Map();
    /** The change of address under way comes from a tab. */
    this.byTab = false;
    /** @type {RulingDialog | null} */
    this.ruling = null;
    for (const anchor of findAll(document, "[data-anchor]")) anchor.remove();
    for (const element of findAll(document, "[data-scripted]")) element.hidden = false;
    linkToSite();
    this.listenToAddress();
    this.listenToButtons();
    this.listenToPrinting();
    keepClearOfHeader();
    addEventListener("keydown", (event) => this.pressed(event));
    const place = history.state?.scrolled;
    this.show(true);
    if (place) this.returnTo(place);
    this.keepAddress();
  }

  listenToAddress() {
    history.scrollRestoration = "manual";
    addEventListener("hashchange", () => this.arrived());
    addEventListener("beforeunload", () => this.keepAddress(scrollY));
    for (const tab of this.tabs) tab.setAttribute("href", `#section=${tab.dataset.section}`);
    addEventListener("click", ({ target, ctrlKey, metaKey, shiftKey }) => {
      const link = target instanceof Element ? target.closest('a[href^="#"]') : null;
      if (!(link instanceof HTMLAnchorElement) || ctrlKey || metaKey || shiftKey) return;
      const byTab = this.tabs.includes(link);
      // A link to the address already shown fires no `hashchange`.
      if (link.hash !== location.hash) this.byTab = byTab;
      else if (!byTab) this.goToRows();
    });
  }

  listenToButtons() {
    /** @param {string} selector @param {(element: HTMLElement) => unknown} action */
    const on = (selector, action) => {
      for (const element of findAll(document, selector)) {
        element.removeAttribute("disabled");
        element.addEventListener("click", () => action(element));
      }
    };
    on("[data-action=rule]", () => this.navigate({ rule: "1" }));
    on("[data-action=json]", (button) => whileBusy(button, () => saveData(this.lists)));
    on("[data-save-input]", saveInput);
  }

  /** Paper has every list, each in its own section. */
  listenToPrinting() {
    addEventListener("beforeprint", () => {
      for (const list of this.lists) {
        this.place(list, find(document, `[data-home="${list.index.section}"]`, HTMLElement));
        if (list !== this.list) list.show(list.query);
      }
    });
    addEventListener("afterprint", () => this.show(false));
    // Printing cannot wait for text to be unpacked, so the hidden lists are drawn ahead of it.
    parsed.then(async () => {
      for (const list of this.lists) {
        await this.list?.annotating.then(breathe);
        if (list.shown || list.drawn.size) continue;
        list.show(list.query);
        list.hide();
      }
    });
  }

  /** Back, Forward and the tabs return to where the reader was. Any other link starts afresh. */
  arrived() {
    this.places.set(this.fullAddress(), { scrolled: scrollY, focused: document.activeElement });
    this.query = parseQuery(location.hash, this.menuKeys);
    const returning = this.byTab || history.state !== null;
    const place = returning ? this.places.get(this.fullAddress()) : undefined;
    // On a phone the tabs are reached by scrolling up, so there the open row is the place.
    const toOpenRow = this.byTab && !place?.scrolled && this.query.target;
    const focused = this.byTab ? null : place?.focused;
    this.byTab = false;
    this.show(true);
    if (place === undefined || toOpenRow) this.goToRows();
    else this.returnTo(place.scrolled);
    if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
    this.keepAddress();
  }

  /**
   * Scrolls at once, and again when the rows have their full height.
   * @param {number} scrolled
   */
  returnTo(scrolled) {
    scrollTo(0, scrolled);
    this.list?.annotating.then(() => scrollTo(0, scrolled));
  }

  /** A linked row has already been scrolled to. */
  goToRows() {
    if (!this.list || !asksForRows(this.query)) scrollTo(0, 0);
    else if (!this.query.target || this.list.rows.find(this.query.target) < 0)
      this.list.scrollToTop();
  }

  /**
   * @param {Query} change
   * @param {boolean} [redraw]
   */
  navigate(change, redraw = true) {
    this.query = { ...this.query, ...change };
    this.keepAddress();
    if (redraw) this.show(false);
  }

  /**
   * Writes the query to the address bar and to the section's tab.
   * @param {number} [scrolled] Where a reload is to start.
   */
  keepAddress(scrolled = 0) {
    const { id } = this.shownSection();
    const tab = this.tabs.find((each) => each.dataset.section === id);
    tab?.setAttribute("href", this.fullAddress());
    const address = formatQuery(this.query);
    try {
      history.replaceState(
        { ...history.state, scrolled },
        "",
        address === "#" && !location.hash ? null : address,
      );
    } catch {
      // A sandboxed frame may refuse; the page then works without keeping its address.
    }
  }

  /** The address with its section spelled out, and without the ruling dialog. */
  fullAddress() {
    return formatQuery({ ...this.query, section: this.shownSection().id, rule: "" });
  }

  shownSection() {
    return this.sections.find((section) => section.id === this.query.section) ?? this.sections[0];
  }

  /** @param {boolean} linked The address was followed, and not set by a control. */
  show(linked) {
    const shown = this.shownSection();
    for (const section of this.sections) section.hidden = section !== shown;
    for (const tab of this.tabs) {
      tab.setAttribute("aria-current", tab.dataset.section === shown.id ? "page" : "false");
    }
    const notices = document.getElementById("notices");
    const place = shown.querySelector("[data-notices-place]");
    if (notices && place && notices.parentNode !== place) place.append(notices);
    this.showList(shown, linked);
    if (this.query.rule && this.lists.length) {
      this.ruling ??= new RulingDialog(this.lists, () => this.navigate({ rule: "" }, false));
      this.ruling.open(this.query);
      // The dialog keeps its own place, so a link to a part is followed once and not on a reload.
      const followed = RULING_KEYS.map((key) => [key, key === "rule" ? "1" : ""]);
      if (this.query["rule.team"]) this.navigate(Object.fromEntries(followed), false);
    } else {
      this.ruling?.dialog.close();
    }
  }

  /**
   * The section's own list, or the one that it borrows.
   * @param {HTMLElement} section
   * @param {boolean} linked
   */
  showList(section, linked) {
    const [holder] = findAll(section, "[data-home], [data-borrows]");
    const name = holder?.dataset.home ?? holder?.dataset.borrows;
    this.list = this.lists.find((list) => list.index.section === name);
    for (const list of this.lists) if (list !== this.list) list.hide();
    if (!this.list) return;
    this.place(this.list, holder);
    this.list.shown = true;
    this.list.show(this.query, linked);
  }

  /**
   * @param {ListView} list
   * @param {HTMLElement} holder
   */
  place(list, holder) {
    if (list.root.parentNode !== holder) holder.append(list.root);
  }

  /** @param {KeyboardEvent} event */
  pressed(event) {
    const typing =
      event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
    if (!this.list || this.query.rule || event.isComposing) return;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (typing && event.key === "Escape") /** @type {HTMLElement} */ (event.target).blur();
    else if (typing && event.key === "Enter" && event.target instanceof HTMLInputElement)
      this.list.move(1);
    else if (typing) return;
    else if (event.key === "/") find(this.list.root, "[type=search]", HTMLInputElement).focus();
    else if (event.key === "j" || event.key === "k") this.list.move(event.key === "j" ? 1 : -1);
    else return;
    event.preventDefault();
  }
}

/** What is scrolled to must not end up under the header, which stays in sight on a wide screen. */
function keepClearOfHeader() {
  const header = find(document, "header", HTMLElement);
  new ResizeObserver(() => {
    document.documentElement.style.setProperty("--header", `${header.offsetHeight}px`);
  }).observe(header);
}

async function start() {
  // A browser that cannot unpack the data keeps the page that needs no scripts.
  if (typeof DecompressionStream === "undefined") return;
  const packed = document.getElementById("index");
  new Page(packed ? await unpack(packed).json() : null);
  document.documentElement.toggleAttribute("data-ready", true);
}

start();
