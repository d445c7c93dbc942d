// Starts the page. The URL fragment is the one home of what is shown.

class Page {
  /** @param {PageIndex} index */
  constructor(index) {
    /** @type {Map<string, [string, unknown]>} */
    const recorded = new Map(index.recorded.map(([id, session, gates]) => [id, [session, gates]]));
    this.query = parseQuery(location.hash);
    this.sections = findAll(document, "main > section");
    this.lists = index.lists.map((list) => new ListView(list, recorded, this.navigate.bind(this)));
    /** @type {RulingDialog | null} */
    this.ruling = null;
    this.listen();
    for (const element of findAll(document, "[data-scripted]")) element.hidden = false;
    this.show(true);
  }

  listen() {
    addEventListener("hashchange", () => {
      this.query = parseQuery(location.hash);
      this.show(true);
    });
    addEventListener("keydown", (event) => this.pressed(event));
    addEventListener("beforeprint", () => {
      for (const list of this.lists) if (list !== this.list) list.show(parseQuery(""));
    });
    addEventListener("afterprint", () => this.show(false));
    /** @param {string} selector @param {(element: HTMLElement) => unknown} action */
    const on = (selector, action) => {
      for (const element of findAll(document, selector)) {
        element.removeAttribute("disabled");
        element.addEventListener("click", () => action(element));
      }
    };
    on("[data-action=rule]", () => this.navigate({ rule: "1" }));
    on("[data-action=json]", async (button) => {
      if (button.getAttribute("aria-busy") === "true") return;
      button.setAttribute("aria-busy", "true");
      await saveData(this.lists).finally(() => button.removeAttribute("aria-busy"));
    });
    on("[data-save-input]", saveInput);
    on("[data-cell]", ({ dataset: { cell, judge, evaluator } }) => {
      this.navigate({ filter: cell, judge, evaluator, q: "", page: "", target: "" });
      this.list?.root.scrollIntoView();
      this.list?.body.querySelector("summary")?.focus({ preventScroll: true });
    });
    for (const link of findAll(document, "nav [data-section]")) {
      link.setAttribute("href", `#section=${link.dataset.section}`);
    }
  }

  /**
   * @param {Partial<Query>} change
   * @param {boolean} [redraw]
   */
  navigate(change, redraw = true) {
    this.query = { ...this.query, ...change };
    try {
      history.replaceState(null, "", formatQuery(this.query));
    } catch {
      // A sandboxed frame may refuse; the page then works without keeping its address.
    }
    if (redraw) this.show(false);
  }

  /** @param {boolean} reveal */
  show(reveal) {
    const shown =
      this.sections.find((section) => section.id === this.query.section) ?? this.sections[0];
    for (const section of this.sections) section.hidden = section !== shown;
    for (const link of findAll(document, "nav [data-section]")) {
      link.setAttribute("aria-current", link.dataset.section === shown.id ? "page" : "false");
    }
    const [notices, place] = [
      document.getElementById("notices"),
      find(shown, "[data-notices-place]", HTMLElement),
    ];
    if (notices && notices.parentNode !== place) place.append(notices);
    this.list = this.lists.find((list) => list.rows.index.section === shown.id);
    for (const list of this.lists) if (list !== this.list) list.hide();
    this.list?.show(this.query, reveal);
    if (this.query.rule && this.lists.length) {
      this.ruling ??= new RulingDialog(this.lists, () => this.navigate({ rule: "" }, false));
      this.ruling.open();
    } else {
      this.ruling?.dialog.close();
    }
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

async function start() {
  // A browser that cannot unpack the data keeps the page that needs no scripts.
  if (typeof DecompressionStream === "undefined") return;
  const packed = document.getElementById("index");
  new Page(packed ? await unpack(packed).json() : { lists: [], recorded: [] });
  document.documentElement.toggleAttribute("data-ready", true);
}

start();
