// Rulings into and out of the dialog: saving, copying, loading, and what other pages stored.

/** Why a ruling from a file or another page was not taken. */
const LEFT_OUT = {
  unmatched: "match no single case of this page",
  outdated: "were made on an output that has since changed",
  unfit: "do not hold one of this page's choices for each output",
  conflict: "differ from a ruling in this browser, which was kept",
};

/** Whether a sandbox may be dropping downloads, which it does without telling the page. */
function maybeSandboxed() {
  return window !== window.top || (origin === "null" && location.protocol !== "file:");
}

class RulingTransfer {
  /** @param {RulingScreen} owner */
  constructor(owner) {
    this.owner = owner;
    this.box = find(owner.dialog, "[data-ruling=csv]", HTMLTextAreaElement);
    this.text = "";
    /** @type {OwnRuling[]} */
    this.written = [];
    this.writer = "";
    this.searching = 0;
    owner.onClick(owner.part("save"), () => this.save());
    owner.onClick(owner.part("copy"), () => this.copy());
    owner.onClick(owner.part("astray-seen"), () => {
      owner.desk.book.put(`astray:${owner.data.batch}`, true);
      return owner.show(owner.view);
    });
    // A text box gives its line ends as \n, which would alter an id that holds a \r.
    this.box.addEventListener("copy", (event) => {
      if (this.box.selectionEnd - this.box.selectionStart < this.box.value.length) return;
      event.clipboardData?.setData("text/plain", this.text);
      event.preventDefault();
      this.copied();
    });
    const picker = owner.field("file");
    owner.onClick(owner.part("load"), () => picker.click());
    picker.addEventListener("change", async () => {
      const file = picker.files?.[0];
      if (file) await this.load(file);
      picker.value = "";
    });
  }

  /** Says which saved rulings this report has otherwise, or lacks, until that is dismissed. */
  drawAstray() {
    const { owner } = this;
    const seen = owner.desk.book.get(`astray:${owner.data.batch}`);
    const words = seen ? "" : astrayWords(rulingsAstray(owner.desk));
    owner.part("astray-words").textContent = words;
    owner.part("astray").hidden = !words;
  }

  save() {
    const { owner } = this;
    this.writer = owner.annotator();
    const { rows, repeated } = rulingFile(owner.desk, this.writer);
    this.written = owner.desk.book.rulings().filter((each) => each.annotator === this.writer);
    this.text = csvText(rows);
    this.box.value = this.text;
    saveFile(owner.fileName(), [this.text], "text/csv");
    const others = annotatorsWithNews(owner.desk).filter((name) => name !== this.writer);
    owner.drawCommand("saved-files", [...others, this.writer]);
    owner.part("other-files").hidden = !others.length;
    owner.part("send").hidden = !owner.desk.place.team;
    owner.part("saved").hidden = false;
    owner.part("repeated").hidden = !repeated;
    owner.part("copied").textContent = "";
    owner.part("fallback").toggleAttribute("open", maybeSandboxed());
    owner.dialog.scrollTop = 0;
    if (!maybeSandboxed()) this.markWritten();
    if (owner.view === "work") owner.work.focus();
  }

  markWritten() {
    const { book } = this.owner.desk;
    markSaved(book, this.written);
    const held = new Set(this.written.map((each) => rulingSlot(each.annotator, each.unit)));
    for (const slot of unsavedSlots(book, this.writer)) {
      if (!held.has(slot)) book.put(`saved:${slot}`, null);
    }
    this.owner.update();
  }

  /** The clipboard API is refused in most sandboxes, and this older call is not. */
  copy() {
    this.box.focus();
    this.box.select();
    if (!document.execCommand("copy")) {
      this.owner.part("copied").textContent = "The text is selected. Copy it with your keyboard.";
    }
  }

  copied() {
    this.owner.part("copied").textContent =
      `Copied. Paste it into a file named ${this.owner.fileName()}.`;
    this.markWritten();
  }

  /** @param {File} file */
  async load(file) {
    const { owner } = this;
    let message;
    try {
      const text = rulingFileText(new Uint8Array(await file.arrayBuffer()));
      const { rulings, unmatched } = readRulingFile(text, owner.desk);
      const { taken, left } = await this.sift(rulings);
      left.set("unmatched", unmatched);
      for (const ruling of taken) owner.desk.book.add(ruling);
      markSaved(owner.desk.book, taken);
      const known = left.get("known")?.length;
      message = `Loaded ${countOfRulings(taken.length)} from ${file.name}.`;
      if (known) message += ` This page already had ${formatCount(known)} more of them.`;
      message += leftOutWords(left);
    } catch (error) {
      if (!(error instanceof RulingFileError)) throw error;
      message = `Nothing was loaded from ${file.name}: ${error.message}`;
    }
    if (owner.desk.place.queue) owner.desk.advance();
    await owner.show("start", message);
  }

  /**
   * The rulings that this page can take, and the cases of the others by reason.
   * @param {OwnRuling[]} rulings
   */
  async sift(rulings) {
    const { desk } = this.owner;
    /** @type {Map<string, string[]>} */
    const left = new Map();
    const taken = [];
    const found = rulings.flatMap((ruling) => {
      const item = desk.byKey.get(JSON.stringify(ruling.unit));
      return item ? [{ ruling, item }] : [];
    });
    // In the order of the rows, each piece of the page's text is unpacked once.
    found.sort((a, b) => a.item.places[0][1] - b.item.places[0][1]);
    for (const { ruling, item } of found) {
      const result = this.judge(ruling, await this.owner.questionOn(item));
      if (typeof result !== "string") taken.push(result);
      else left.set(result, [...(left.get(result) ?? []), ruling.unit[0]]);
    }
    return { taken, left };
  }

  /**
   * @param {OwnRuling} given
   * @param {RulingQuestion} question
   */
  judge(given, question) {
    const { desk } = this.owner;
    const answers = question.accept(given.answers);
    if (typeof answers === "string") return answers;
    const ruling = { ...given, answers, seed: null, batch: desk.data.batch };
    const own = desk.book.ruling(rulingSlot(ruling.annotator, ruling.unit));
    if (!own || (ruling.final && !own.final)) return isInReport(desk, ruling) ? "known" : ruling;
    return answers.every(({ label }, at) => label === own.answers[at]?.label)
      ? "known"
      : "conflict";
  }

  /**
   * Offers what this browser holds on the same outputs for other pages. It is never taken unasked,
   * since that page may have asked another question, or shown other text.
   */
  async offerFound() {
    const { owner } = this;
    const searching = ++this.searching;
    const offers = [];
    for (const { title, rulings } of owner.desk.book.elsewhere()) {
      const fresh = rulings.filter((ruling) => {
        const earlier = owner.desk.earlier.get(JSON.stringify(ruling.unit)) ?? [];
        return !earlier.some((each) => each.annotator === ruling.annotator);
      });
      const { taken } = await this.sift(fresh);
      if (taken.length) offers.push(this.offer(title, taken));
    }
    if (searching === this.searching) owner.part("found").replaceChildren(...offers);
  }

  /**
   * @param {string} title
   * @param {OwnRuling[]} rulings
   */
  offer(title, rulings) {
    const { owner } = this;
    const offer = owner.copyOf("offer");
    const digested = rulings.every((ruling) => ruling.answers[0].digest);
    find(offer, "span", HTMLElement).textContent =
      `This browser holds ${countOfRulings(rulings.length)} on the same ` +
      `${digested ? "outputs" : "ids"}, made on ${title ? `the page “${title}”` : "another page"}. ` +
      "Use them only if that page asked the same question as this one.";
    owner.onClick(find(offer, "button", HTMLElement), async () => {
      const { taken } = await this.sift(rulings);
      for (const ruling of taken) owner.desk.book.add(ruling);
      await owner.show("start", `Added ${countOfRulings(taken.length)}.`);
    });
    return offer;
  }
}

/** @param {number} count */
function countOfRulings(count) {
  return `${formatCount(count)} ${count === 1 ? "ruling" : "rulings"}`;
}

/** @param {string[]} names */
function firstNames(names) {
  return names.slice(0, 5).join(", ") + (names.length > 5 ? "…" : "");
}

/** @param {ReturnType<typeof rulingsAstray>} astray */
function astrayWords({ overruled, lacking }) {
  /** @param {QueueItem[]} items */
  const named = (items) =>
    `${countOfRulings(items.length)} saved from this browser (${firstNames(items.map(itemName))})`;
  const sentences = [];
  if (overruled.length) {
    sentences.push(
      `This report differs from ${named(overruled)}, and the report stands.`,
      "Unless you edited the file, the report was built with an older copy of it.",
    );
  }
  if (lacking.length) {
    sentences.push(
      `This report lacks ${named(lacking)}, which the next file that you save will hold.`,
      "Under Your rulings, withdraw any that you removed on purpose.",
    );
  }
  return sentences.join(" ");
}

/** @param {Map<string, string[]>} left */
function leftOutWords(left) {
  let words = "";
  for (const [reason, why] of Object.entries(LEFT_OUT)) {
    const cases = left.get(reason) ?? [];
    if (cases.length)
      words += ` Left out those that ${why}: ${formatCount(cases.length)} (${firstNames(cases)}).`;
  }
  return words && `${words} Keep that file, since the next one saved will lack them.`;
}
