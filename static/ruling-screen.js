// The inside of the ruling dialog: its three views, and what they share.

class RulingScreen {
  /**
   * @param {HTMLDialogElement} dialog
   * @param {ListView[]} lists
   * @param {RulingData} data
   * @param {boolean} linked The page was opened at an address that shows the dialog.
   */
  constructor(dialog, lists, data, linked) {
    this.dialog = dialog;
    this.lists = lists;
    this.data = data;
    this.said = "";
    /** No choice counts until its case is on the screen. */
    this.loading = true;
    this.showing = 0;
    const book = openRulingBook(dialog);
    this.placeKey = `${book.prefix}${data.batch}`;
    const all = queueItems(lists.map((list) => list.rows));
    const items = data.comparing ? all.filter((item) => item.tags.has("paired")) : all;
    this.desk = new RulingDesk(items, data, book, newRulingPlace());
    /** @type {string} */
    this.view = this.takePlace(linked);
    markSaved(
      book,
      book.rulings().filter((ruling) => this.desk.inReport(ruling)),
    );
    book.put("title", document.title);
    /** @type {RulingStartView} */
    this.start = new RulingStartView(this);
    /** @type {RulingCaseView} */
    this.work = new RulingCaseView(this);
    /** @type {RulingReviewView} */
    this.review = new RulingReviewView(this);
    /** @type {RulingTransfer} */
    this.transfer = new RulingTransfer(this);
    this.listen();
  }

  /** @param {string} name */
  part(name) {
    return find(this.dialog, `[data-ruling=${name}]`, HTMLElement);
  }

  /** @param {string} name */
  field(name) {
    return find(this.dialog, `[data-ruling=${name}]`, HTMLInputElement);
  }

  /** @param {string} name A template's. */
  copyOf(name) {
    const { content } = find(this.dialog, `[data-ruling=${name}]`, HTMLTemplateElement);
    return /** @type {HTMLElement} */ (find(content, "*", HTMLElement).cloneNode(true));
  }

  /**
   * The second click of a double click is ignored: it may have landed on something just drawn.
   * @param {HTMLElement} button
   * @param {() => unknown} action
   */
  onClick(button, action) {
    button.addEventListener("click", (event) => {
      if (event.detail > 1) return;
      this.desk.book.refresh();
      action();
    });
  }

  /**
   * A reload goes on where this tab was. A new tab asks who is ruling, unless it was opened at the
   * dialog's address and nobody has given a name.
   * @param {boolean} linked
   * @returns {string} The view to show.
   */
  takePlace(linked) {
    const { desk } = this;
    const last = desk.book.get(`place:${this.data.batch}`);
    // With the browser's storage cleared, the steps that this tab could undo are gone too.
    const own = last && storedValue(() => sessionStorage, this.placeKey);
    if (own) {
      desk.place = { ...desk.place, ...own.place };
      if (!desk.current()) desk.advance();
      return own.view;
    }
    if (!last) return "start";
    const resumes = linked && last.queue && !desk.book.rulings().some((each) => each.annotator);
    desk.choose({ ...last, queue: resumes && !last.annotator ? last.queue : "" });
    return desk.place.queue ? "work" : "start";
  }

  keepPlace() {
    const { place, book } = this.desk;
    const { queue, annotator, evaluator, seed } = place;
    book.put(`place:${this.data.batch}`, { queue, annotator, evaluator, seed });
    try {
      sessionStorage.setItem(this.placeKey, JSON.stringify({ place, view: this.view }));
    } catch {
      // A reload then starts as a new tab does.
    }
  }

  listen() {
    const { book } = this.desk;
    this.onClick(this.part("close"), () => this.dialog.close());
    this.onClick(this.part("queues"), () => this.show("start"));
    this.onClick(this.part("back"), () => this.show(this.desk.place.queue ? "work" : "start"));
    this.onClick(this.part("list"), () => {
      if (this.view === "start") this.start.adoptAnnotator();
      return this.show("review");
    });
    addEventListener("keydown", (event) => this.dialog.open && this.pressed(event), true);
    addEventListener("storage", (event) => {
      if (event.key !== null && !event.key.startsWith(book.prefix)) return;
      // One ruling is several records, and a loaded file is thousands.
      clearTimeout(this.catchingUp);
      this.catchingUp = setTimeout(() => {
        book.refresh();
        this.update();
      }, 30);
    });
    addEventListener("beforeunload", (event) => {
      if (book.refused.size && unsavedCount(book)) event.preventDefault();
    });
  }

  /** @param {KeyboardEvent} event */
  pressed(event) {
    // Escape would close the dialog and show the verdicts. In a field it only leaves the field.
    const inField = event.target instanceof Element && event.target.matches("input, textarea");
    if (event.key === "Escape" && (inField || event.repeat)) event.preventDefault();
    if (this.view === "work" && !(event.target instanceof HTMLTextAreaElement)) {
      this.work.pressed(event);
    } else if (event.key === "Escape" && inField) this.part("title").focus();
  }

  resume() {
    this.desk.book.refresh();
    return this.show(this.view);
  }

  /** @param {QueueItem} item */
  async questionOn(item) {
    const judged = await judgedTexts(this.lists, item);
    return new RulingQuestion(this.data, item, judged, this.desk.draftOf(item).turned);
  }

  /** @param {string} message */
  say(message) {
    this.said = message;
    this.part("last").textContent = this.view === "work" ? message : "";
    this.part("message").textContent = this.view === "work" ? "" : message;
  }

  /**
   * @param {string} view `start`, `work` or `review`.
   * @param {string} [message]
   */
  async show(view, message = "") {
    const showing = ++this.showing;
    const changed = view !== this.view;
    this.loading = true;
    this.view = view;
    this.keepPlace();
    const item = view === "work" ? this.desk.current() : undefined;
    const question = item ? await this.questionOn(item) : null;
    if (showing !== this.showing) return;
    this.work.draw(question);
    if (view === "start" && changed) this.start.fill();
    for (const name of ["start", "work", "review"]) this.part(name).hidden = name !== view;
    this.part("list").hidden = view === "review";
    this.part("saved").hidden = true;
    this.say(message);
    this.update();
    this.loading = false;
    this.dialog.scrollTop = 0;
    if (view === "work") this.work.focus();
    else this.part("title").focus();
    if (view === "start") await this.transfer.offerFound();
  }

  /** Redraws what another tab can change, which is never the case shown or who is ruling. */
  update() {
    const { book } = this.desk;
    const unsaved = unsavedCount(book);
    const fresh = book.rulings().filter((ruling) => !this.desk.inReport(ruling));
    this.part("progress").textContent = this.progress(fresh);
    this.part("unsaved").textContent = unsaved ? `${formatCount(unsaved)} not saved` : "";
    this.part("save").toggleAttribute("disabled", !fresh.length && !unsaved);
    this.part("no-storage").hidden = !book.refused.size;
    markUnsaved(book);
    this.transfer.drawAstray();
    if (this.view === "start") this.start.update();
    else if (this.view === "review") this.review.update();
    else this.work.update();
  }

  /** @param {OwnRuling[]} fresh Every annotator's rulings that the report lacks. */
  progress(fresh) {
    const { desk } = this;
    const { annotator, queue, reviewing } = desk.place;
    const { ruled, skipped } = desk.done(desk.place);
    const own = fresh.filter((ruling) => ruling.annotator === annotator);
    const parts = [`${formatCount(own.length)} ruled, ${formatCount(skipped.size)} skipped`];
    const item = this.view === "work" ? desk.current() : undefined;
    if (item && !reviewing) {
      const others = desk.queue().filter(({ key }) => key !== item.key);
      const done = others.filter(({ key }) => ruled.has(key) || skipped.has(key));
      parts.push(
        `${queue} queue, ${formatCount(done.length + 1)} of ${formatCount(others.length + 1)}`,
      );
    }
    this.part("who").textContent = `as ${annotator || "the owner"}`;
    this.part("who").hidden = this.view === "start";
    this.part("needed").textContent = item ? this.needed(item.unit[1]) : "";
    return parts.join(" · ");
  }

  /** @param {string} evaluator */
  needed(evaluator) {
    const { ruled = 0, cases = 0 } = this.desk.coverage().get(evaluator) ?? {};
    const enough = this.data.comparing ? Math.min(this.data.enough, cases) : this.data.enough;
    const count = countOfRulings(ruled) + (evaluator === "default" ? "" : ` on ${evaluator}`);
    return ruled < enough ? `${count}; ${enough} are needed` : count;
  }
}
