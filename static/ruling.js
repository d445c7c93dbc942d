// The dialog in which the owner rules on cases without seeing the judges' verdicts.

class RulingDialog {
  /**
   * @param {ListView[]} lists
   * @param {() => void} closed
   */
  constructor(lists, closed) {
    this.lists = lists;
    this.items = queueItems(lists.map((list) => list.rows));
    this.dialog = find(document, "#ruling", HTMLDialogElement);
    this.storageKey = `evalarc-report:rulings:1:${document.documentElement.dataset.report}`;
    this.progress = this.load();
    this.queue = orderQueue(this.items, this.progress.queue, this.progress.seed);
    /** Keys are handled in turn, since each waits for its case's text to be unpacked. */
    this.pending = Promise.resolve();
    this.field("seed").value = this.progress.seed;
    this.field("annotator").value = this.progress.annotator;
    this.listen();
    // The event comes late, and the dialog may have been opened again by then.
    this.dialog.addEventListener("close", () => this.dialog.open || closed());
    this.store();
  }

  /** @param {string} name */
  part(name) {
    return find(this.dialog, `[data-ruling=${name}]`, HTMLElement);
  }

  /** @param {string} name */
  field(name) {
    return find(this.dialog, `[data-ruling=${name}]`, HTMLInputElement);
  }

  /** @returns {RulingProgress} */
  load() {
    const fresh = { queue: "", seed: "1", annotator: "", log: [] };
    try {
      const saved = JSON.parse(localStorage.getItem(this.storageKey) ?? "null");
      return Array.isArray(saved?.log) ? { ...fresh, ...saved } : fresh;
    } catch {
      return fresh;
    }
  }

  store() {
    try {
      localStorage.setItem(this.storageKey, JSON.stringify(this.progress));
    } catch {
      this.part("no-storage").hidden = false;
    }
  }

  listen() {
    /** @param {Element} button @param {() => unknown} action */
    const on = (button, action) => button.addEventListener("click", () => this.inTurn(action));
    for (const button of findAll(this.dialog, "[data-queue]")) {
      on(button, () => this.choose(String(button.dataset.queue)));
    }
    for (const button of findAll(this.dialog, "[data-verdict]")) {
      on(button, () => this.rule(String(button.dataset.verdict)));
    }
    on(this.part("undo"), () => this.undo());
    on(this.part("revisit"), () => this.revisit());
    on(this.part("queues"), () => this.choose(""));
    on(this.part("save"), () => this.save());
    on(this.part("close"), () => this.dialog.close());
    addEventListener("keydown", (event) => this.dialog.open && this.pressed(event));
    // Another tab of the same report has ruled; without this, one would overwrite the other.
    addEventListener("storage", (event) => {
      if (event.key !== this.storageKey) return;
      this.inTurn(() => {
        this.progress = this.load();
        this.queue = orderQueue(this.items, this.progress.queue, this.progress.seed);
        return this.draw();
      });
    });
  }

  /** @param {() => unknown} action */
  inTurn(action) {
    this.pending = this.pending.then(action).then(() => undefined, reportError);
  }

  /** @param {KeyboardEvent} event */
  pressed(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || event.repeat || !this.progress.queue)
      return;
    if (event.target instanceof HTMLInputElement) {
      if (event.key === "Enter" && !event.isComposing) this.part("item").focus();
      return;
    }
    const button = findAll(this.dialog, "[aria-keyshortcuts]").find(
      (each) => each.getAttribute("aria-keyshortcuts") === event.key.toLowerCase(),
    );
    button?.click();
  }

  open() {
    this.dialog.hidden = false;
    if (!this.dialog.open) this.dialog.showModal();
    this.inTurn(() => this.draw());
  }

  /** @param {string} queue */
  choose(queue) {
    const [seed, annotator] = [
      this.field("seed").value.trim(),
      this.field("annotator").value.trim(),
    ];
    this.progress = { ...this.progress, queue, seed, annotator };
    this.queue = orderQueue(this.items, queue, seed);
    this.store();
    return this.draw();
  }

  /** @returns {QueueItem | undefined} */
  current() {
    return this.queue[nextInQueue(this.queue, this.progress.log)];
  }

  /** @param {QueueItem} item */
  async detailOf(item) {
    let found = null;
    for (const [list, row] of item.places) {
      found = (await this.lists[list].texts.detailOf(row)) ?? found;
      if (found?.[1].length) break;
    }
    return found;
  }

  /** @param {string} verdict */
  async rule(verdict) {
    const item = this.current();
    if (!item) return;
    const { queue, annotator } = this.progress;
    const [note, failureClass] = [
      this.field("note").value.trim(),
      this.field("class").value.trim(),
    ];
    const digest = (await this.detailOf(item))?.[0] ?? null;
    this.progress.log.push({
      unit: item.unit,
      verdict,
      note,
      failureClass,
      annotator,
      queue,
      digest,
    });
    this.store();
    const said = verdict === "skip" ? "" : ` ${this.verdictsOn(item)}`;
    await this.moveOn(`${item.unit[0]}, ${item.unit[1]}: you chose ${verdict}.${said}`, "", "");
  }

  async undo() {
    const last = this.progress.log.pop();
    this.store();
    if (last)
      await this.moveOn(
        `Took back ${last.unit[0]}, ${last.unit[1]}.`,
        last.note,
        last.failureClass,
      );
  }

  revisit() {
    this.progress.log = this.progress.log.filter((ruling) => ruling.verdict !== "skip");
    this.store();
    return this.moveOn("The skipped cases are back in their queues.", "", "");
  }

  /**
   * @param {string} message
   * @param {string} note
   * @param {string} failureClass
   */
  moveOn(message, note, failureClass) {
    this.part("last").textContent = message;
    this.field("note").value = note;
    this.field("class").value = failureClass;
    return this.draw();
  }

  /** @param {QueueItem} item */
  verdictsOn(item) {
    const places = item.places.filter(([list]) => list === item.places[0][0]).slice(0, 6);
    const said = places.map(([list, row]) => {
      const { rows } = this.lists[list];
      const marks = markViews(rows, row);
      const counted = marks.length < rows.votesOf(row).length;
      const votes = marks.map((mark) => (counted ? mark.title : mark.word));
      return `${rows.groupOf(row).judge || "The seats"} said ${votes.join(", ")}.`;
    });
    return said.join(" ");
  }

  save() {
    const random = orderQueue(this.items, "random", this.progress.seed);
    saveFile("rulings.csv", [csvText(rulingRows(this.progress.log, random))], "text/csv");
  }

  async draw() {
    const { queue, log } = this.progress;
    const ruled = log.filter((ruling) => ruling.verdict !== "skip").length;
    const item = queue ? this.current() : undefined;
    const judged = item ? blockViews((await this.detailOf(item))?.[1] ?? []) : [];
    const place = nextInQueue(this.queue, log);
    const where = item
      ? ` · ${queue} queue, ${formatCount(place + 1)} of ${formatCount(this.queue.length)}`
      : "";
    this.part("progress").textContent =
      `${formatCount(ruled)} ruled, ${log.length - ruled} skipped${where}`;
    this.part("start").hidden = Boolean(queue);
    this.part("work").hidden = !queue;
    this.part("fields").hidden = !item;
    this.part("revisit").hidden = Boolean(item) || ruled === log.length;
    this.part("save").toggleAttribute("disabled", !ruled);
    this.part("undo").toggleAttribute("disabled", !log.length);
    for (const button of findAll(this.dialog, "[data-verdict]"))
      button.toggleAttribute("disabled", !item);
    this.part("name").textContent = item
      ? item.unit.filter(Boolean).join(" · ")
      : "Nothing is left in this queue.";
    const template = find(document, "#judged-template", HTMLTemplateElement);
    const absent = item
      ? "This page does not hold what was judged. Look it up by its id, or skip it."
      : "";
    this.part("judged").replaceChildren(
      judged.length ? fillTemplate(template, { detail: { judged } }) : absent,
    );
    this.dialog.scrollTop = 0;
    if (queue) this.part("item").focus({ preventScroll: true });
    else if (
      !this.dialog.contains(document.activeElement) ||
      this.part("work").contains(document.activeElement)
    )
      this.field("seed").focus();
  }
}
