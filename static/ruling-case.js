// The case on the screen, with its note and the buttons that rule on it.

/** The buttons rest this long on a new case, so that the second of two clicks rules on nothing. */
const BUTTONS_REST_MS = 400;

/** These cannot begin a note, so the digit before them began it, as in "2 errors". */
const CONTINUES_A_NOTE = /^[ .,:;)%/]$/;

class RulingCaseView {
  /** @param {RulingScreen} owner */
  constructor(owner) {
    this.owner = owner;
    /** @type {RulingQuestion | null} */
    this.question = null;
    /** @type {string[]} */
    this.picked = [];
    this.resting = 0;
    this.edited = false;
    /** Where a choice leads: on through the queue, or back to the list of rulings. */
    this.next = "work";
    this.note = owner.field("note");
    /** Keys that were pressed while the next case was on its way. @type {string[]} */
    this.keys = [];
    /** The digit that made the last ruling, until anything else is done. */
    this.digit = "";
    owner.part("work").addEventListener("click", (event) => {
      const button = event.target instanceof Element && event.target.closest("[data-act]");
      if (button instanceof HTMLElement && event.detail < 2) this.act(button);
    });
    for (const field of [this.note, owner.field("class")]) {
      field.addEventListener("input", () => this.keepDraft());
    }
  }

  /** @param {KeyboardEvent} event */
  pressed(event) {
    const { key, target } = event;
    if (event.ctrlKey || event.metaKey || event.altKey || key === "Shift") return;
    const { dialog } = this.owner;
    // A space scrolls a long case and presses a button, unless it is part of something typed.
    const inProse = this.keys.length || (this.digit && dialog.scrollHeight <= dialog.clientHeight);
    const isOurs = key === " " ? inProse : /^(.|ArrowLeft|ArrowRight)$/u.test(key);
    if (target instanceof HTMLInputElement) {
      this.digit = "";
      if (!event.isComposing && (key === "Enter" || key === "Escape")) this.focus();
    } else if (isOurs) {
      event.preventDefault();
      if (!event.repeat) this.keys.push(key);
      this.takeKeys();
    } else if (key !== " ") this.digit = "";
  }

  forgetKeys() {
    this.keys = [];
    this.digit = "";
  }

  /** A shortcut acts at once. Any other character starts the note, which takes all that follow. */
  takeKeys() {
    const buttons = () => findAll(this.owner.part("work"), "[aria-keyshortcuts]");
    while (this.keys.length && !this.owner.loading) {
      const key = String(this.keys.shift());
      const button = buttons().find((each) => each.ariaKeyShortcuts === key);
      if (this.digit && CONTINUES_A_NOTE.test(key)) {
        this.keys.unshift(this.digit + key);
        this.digit = "";
        this.undo();
      } else if (button && document.activeElement !== this.note) this.act(button, key);
      else if (!key.startsWith("Arrow")) this.write(key);
    }
  }

  focus() {
    this.owner.part("item").focus({ preventScroll: true });
  }

  /** @param {string} text Typed outside any field, and no shortcut. */
  write(text) {
    if (!this.question) return;
    const gap = this.note.value && document.activeElement !== this.note ? " " : "";
    this.note.value += gap + text;
    this.note.focus();
    this.note.setSelectionRange(this.note.value.length, this.note.value.length);
    this.keepDraft();
    const slip = `If you meant that ${this.digit} as the start of this note, choose Undo.`;
    if (this.digit) this.owner.say(`${this.owner.said} ${slip}`);
    this.digit = "";
  }

  /** @returns {RulingDraft} */
  draft() {
    const [note, failureClass] = [this.note.value.trim(), this.owner.field("class").value.trim()];
    const [turned, order] = [this.question?.turned ?? false, this.question?.orderRemark() ?? ""];
    return { note, failureClass, turned, order };
  }

  keepDraft() {
    this.edited = true;
    if (this.question) this.owner.desk.keepDraft(this.question.item, this.draft());
  }

  /**
   * @param {HTMLElement} button
   * @param {string} [key] The one that was pressed for it.
   */
  act(button, key = "") {
    const { owner, question } = this;
    if (owner.loading) return;
    this.digit = button.dataset.act === "choose" ? key : "";
    owner.desk.book.refresh();
    const { act, label, asked } = button.dataset;
    if (act === "undo") this.undo();
    else if (act === "revisit") {
      owner.desk.returnToSkipped();
      owner.show("work", "The skipped cases are back in their queues.");
    } else if (question && act === "widen") {
      owner.desk.book.put(`widened:${question.item.unit[1]}`, true);
      owner.show("work");
    } else if (question && act === "skip") {
      owner.desk.skip(question.item);
      owner.show(this.next, `${itemName(question.item)}: you skipped it.`);
    } else if (question) this.pick(question, Number(asked), String(label));
  }

  /**
   * @param {RulingQuestion} question
   * @param {number} asked
   * @param {string} label
   */
  pick(question, asked, label) {
    this.picked[asked] = label;
    if (question.asked.some((_, at) => !this.picked[at])) return this.markChoices();
    const answers = question.answers(this.picked);
    this.owner.desk.rule(question.item, answers, this.draft());
    const said = `${itemName(question.item)}: you chose ${question.describe(answers)}.`;
    this.owner.show(this.next, said);
  }

  undo() {
    if (this.picked.length) {
      this.picked = [];
      return this.markChoices();
    }
    const step = this.owner.desk.undo();
    if (!step) return;
    const name = itemName(step.item);
    const kept = `${name} has since been changed in another tab, so nothing was taken back.`;
    this.owner.show("work", step.undone ? `Took back ${name}.` : kept);
  }

  /** @param {RulingQuestion | null} question */
  draw(question) {
    const { owner } = this;
    this.question = question;
    this.edited = false;
    this.next = owner.desk.place.reviewing ? "review" : "work";
    this.picked = [];
    const draft = question && owner.desk.draftOf(question.item);
    this.note.value = draft?.note ?? "";
    owner.field("class").value = draft?.failureClass ?? "";
    owner.part("name").textContent = question?.heading() ?? "Nothing is left in this queue.";
    owner.part("finished").hidden = Boolean(question);
    const settling = owner.desk.place.queue === "disputed" && !owner.desk.place.reviewing;
    owner.part("shuffled").hidden = !question?.shuffled || (settling && !owner.data.comparing);
    owner.part("dispute").hidden = !question || !settling;
    owner.part("votes").replaceChildren(...(question && settling ? this.votes(question) : []));
    const blocks = question?.blocks() ?? [];
    owner.part("judged").replaceChildren(blocks.length ? drawJudged(blocks) : "");
    owner.part("no-text").hidden = !question || blocks.length > 0;
    for (const name of ["fields", "skip", "key-help"]) owner.part(name).hidden = !question;
    owner.part("prompt").textContent = question?.prompt() ?? "";
    const groups = question?.asked.map((name, at) => this.choiceGroup(question, name, at)) ?? [];
    owner.part("choices").replaceChildren(...groups);
    owner.part("widen").hidden =
      !question || this.offered(question).length === question.scale.choices.length;
    this.rest();
    this.markChoices();
  }

  /**
   * What each annotator said. A note on a comparison would give away which output is new.
   * @param {RulingQuestion} question
   */
  votes(question) {
    const { desk, data } = this.owner;
    const annotators = new Set(desk.earlierOn(question.item, null).map((each) => each.annotator));
    return [...annotators].flatMap((annotator) => {
      const rows = desk.earlierOn(question.item, annotator);
      if (!rows.length) return [];
      const note = rows[0].note && !data.comparing ? ` “${rows[0].note}”` : "";
      return made("li", "", [`${annotator || "The owner"}: ${question.describe(rows)}${note}`]);
    });
  }

  /** @param {RulingQuestion} question */
  offered({ item, scale }) {
    const widened = this.owner.desk.book.get(`widened:${item.unit[1]}`);
    return scale.choices.filter((choice) => widened || !choice.spare);
  }

  /**
   * @param {RulingQuestion} question
   * @param {string} name
   * @param {number} asked
   */
  choiceGroup(question, name, asked) {
    const group = this.owner.copyOf("group");
    group.ariaLabel = name || "Your ruling";
    find(group, "b", HTMLElement).textContent = name;
    this.offered(question).forEach(({ label, text, key, meaning, tone }, at) => {
      const button = this.owner.copyOf("choice");
      Object.assign(button.dataset, { label, key, asked });
      button.className = tone;
      find(button, "span", HTMLElement).textContent = text;
      find(button, "kbd", HTMLElement).textContent = key === text ? "" : key;
      const small = find(button, "small", HTMLElement);
      small.textContent = meaning;
      small.id = `ruling-meaning-${asked}-${at}`;
      if (meaning) button.setAttribute("aria-describedby", small.id);
      group.append(button);
    });
    return group;
  }

  /** Marks what has been picked, and gives the shortcuts to the first choice still to be made. */
  markChoices() {
    const open = this.question?.asked.findIndex((_, at) => !this.picked[at]);
    for (const button of findAll(this.owner.part("choices"), "button")) {
      const { label, key } = button.dataset;
      const asked = Number(button.dataset.asked);
      button.ariaKeyShortcuts = key && asked === open ? key : null;
      if (this.question?.asked[1]) button.ariaPressed = String(this.picked[asked] === label);
    }
    this.update();
  }

  rest() {
    const buttons = [...findAll(this.owner.part("choices"), "button"), this.owner.part("skip")];
    /** @param {boolean} resting */
    const set = (resting) => {
      for (const button of buttons) button.toggleAttribute("disabled", resting);
    };
    set(true);
    clearTimeout(this.resting);
    this.resting = setTimeout(() => set(false), BUTTONS_REST_MS);
  }

  /** What another tab may change. The case and the note stay as they are. */
  update() {
    const { owner, question } = this;
    const { desk } = owner;
    // A ruling in another tab clears the stored draft, and a reload would then lose this one.
    const stored = question && desk.book.get(`draft:${desk.slotOf(question.item)}`);
    if (this.edited && !stored && !owner.loading) this.keepDraft();
    const standing = question && desk.standing(question.item);
    owner.part("standing").hidden = !standing || !owner.part("dispute").hidden;
    owner.part("standing-label").textContent = standing ? question.describe(standing.answers) : "";
    owner.part("undo").toggleAttribute("disabled", !desk.place.steps.length && !this.picked.length);
    owner.part("revisit").hidden = Boolean(question) || !desk.done(desk.place).skipped.size;
  }
}
