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
    /** No choice is made until its case is on the screen. */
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
      book.rulings().filter((ruling) => isInReport(this.desk, ruling)),
    );
    book.put("title", document.title);
    /** @type {RulingStartView} */
    this.start = new RulingStartView(this);
    /** @type {RulingTeamView} */
    this.team = new RulingTeamView(this);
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
      if (book.refused.size && unsavedSlots(book, null).length) event.preventDefault();
    });
    addEventListener("hashchange", () => keepRefused(this.dialog, book));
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

  /**
   * Goes to the part of the sample that a link names.
   * @param {Query} query
   */
  follow(query) {
    const { desk } = this;
    const team = teamInLink(query);
    if (!team) return this.show("start", "That link is not whole. Ask for it to be sent again.");
    desk.book.refresh();
    desk.book.put("team", team);
    const annotator = desk.annotatorNamed(query["rule.as"]);
    desk.choose({ queue: "random", annotator, evaluator: team.evaluator, seed: team.seed });
    return this.show("work");
  }

  /** The name that the current annotator's rulings are saved under. */
  fileName() {
    return rulingFileName(this.annotator(), this.data.taken);
  }

  /** On the first screen, whoever is named in its field. */
  annotator() {
    return (this.view === "start" ? this.start.choice("") : this.desk.place).annotator;
  }

  /**
   * Ends one of the commands with these annotators' files.
   * @param {string} name
   * @param {string[]} annotators
   */
  drawCommand(name, annotators) {
    const files = annotators.map((annotator) => rulingFileName(annotator, this.data.taken));
    this.part(name).textContent = files.map((file) => ` --labels ${file}`).join("");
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
    scrollTranscripts(this.part("judged"));
    if (view === "work") this.work.focus();
    else this.part("title").focus();
    if (view === "work") this.work.takeKeys();
    else this.work.forgetKeys();
    if (view === "start") await this.transfer.offerFound();
  }

  /** Redraws what another tab can change, which is never the case shown or who is ruling. */
  update() {
    const { book } = this.desk;
    const annotator = this.annotator();
    const own = newRulings(this.desk).filter((ruling) => ruling.annotator === annotator);
    this.part("progress").textContent = this.progress(own.length);
    this.part("unsaved").textContent = unsavedWords(book, annotator);
    const changed = own.length > 0 || unsavedSlots(book, annotator).length > 0;
    this.part("save").toggleAttribute("disabled", !changed);
    for (const name of findAll(this.dialog, "[data-file]")) name.textContent = this.fileName();
    this.part("no-storage").hidden = !book.refused.size;
    keepRefused(this.dialog, book);
    markUnsaved(book);
    this.transfer.drawAstray();
    if (this.view === "start") this.start.update();
    else if (this.view === "review") this.review.update();
    else this.work.update();
  }

  /** @param {number} fresh How many of the annotator's rulings the report lacks. */
  progress(fresh) {
    const { desk } = this;
    const { annotator, queue, team, reviewing } = desk.place;
    const { ruled, skipped } = desk.done(desk.place);
    const parts = [`${formatCount(fresh)} ruled, ${formatCount(skipped.size)} skipped`];
    const item = this.view === "work" ? desk.current() : undefined;
    if (item && !reviewing) {
      const others = desk.queue().filter(({ key }) => key !== item.key);
      const done = others.filter(({ key }) => ruled.has(key) || skipped.has(key));
      parts.push(
        `${team ? "your part" : `${queue} queue`}, ${formatCount(done.length + 1)} of ${formatCount(others.length + 1)}`,
      );
    }
    this.part("who").textContent = `as ${annotator || "the owner"}`;
    this.part("who").hidden = this.view === "start";
    this.part("needed").textContent =
      item && !team && queue !== "disputed" ? this.needed(item.unit[1]) : "";
    return parts.join(" · ");
  }

  /** @param {string} evaluator */
  needed(evaluator) {
    const { ruled = 0, lacking = 0 } = rulingCoverage(this.desk).get(evaluator) ?? {};
    const count = countOfRulings(ruled) + (evaluator === "default" ? "" : ` on ${evaluator}`);
    return lacking ? `${count}; a first answer needs ${lackingWords(lacking, this.data)}` : count;
  }
}

/**
 * @param {number} lacking
 * @param {RulingData} data
 */
function lackingWords(lacking, { testSet }) {
  const more = `${formatCount(lacking)} more`;
  if (!testSet) return more;
  return `${more} ${testSet.share === null ? "from the random sample" : "in the test set"}`;
}

/**
 * Each annotator saves a file of their own, so the others' unsaved rulings are named apart.
 * @param {RulingBook} book
 * @param {string} annotator
 */
function unsavedWords(book, annotator) {
  const names = unsavedSlots(book, null).map(annotatorOfSlot);
  const counts = [...new Set(names)].map((name) => {
    const count = formatCount(names.filter((each) => each === name).length);
    return name === annotator
      ? `${count} not saved`
      : `${count} of ${name || "the owner"}'s not saved`;
  });
  return counts.join(", ");
}
