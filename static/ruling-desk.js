// One tab's work: who is ruling, on which queue, and what each choice changes. No DOM access.

const UNDO_STEPS = 100;

/**
 * A ruling that the report was built with.
 * @typedef {object} EarlierRuling
 * @property {(string | null)[]} ids The case, evaluator, trace and span, as its row gave them.
 * @property {Agents} [agents]
 * @property {string} annotator Empty for the owner.
 * @property {string} label
 * @property {string} side
 * @property {string | null} digest
 * @property {boolean} random
 * @property {string | null} note Null where the page does not hold it.
 * @property {string} failureClass
 */

/**
 * @typedef {object} UndoStep
 * @property {string} key The item's.
 * @property {string} name The record's.
 * @property {unknown} before
 * @property {unknown} after
 * @property {RulingDraft | null} draft
 * @property {Partial<RulingPlace>} from The queue in which it was taken.
 */

/**
 * What belongs to one tab. No other tab changes it.
 * @typedef {object} RulingPlace
 * @property {string} annotator
 * @property {string} queue `random`, `contested` or `tied`; empty until one is chosen.
 * @property {string} evaluator Empty for all.
 * @property {string} seed
 * @property {string} showing The key of the item on the screen.
 * @property {boolean} reviewing That item was picked from the list of rulings, not from the queue.
 * @property {UndoStep[]} steps
 */

/** @returns {RulingPlace} */
function newRulingPlace() {
  return {
    annotator: "",
    queue: "",
    evaluator: "",
    seed: "1",
    showing: "",
    reviewing: false,
    steps: [],
  };
}

class RulingDesk {
  /**
   * @param {QueueItem[]} items
   * @param {Pick<RulingData, "earlier" | "comparing" | "batch">} data
   * @param {RulingBook} book
   * @param {RulingPlace} place
   */
  constructor(items, { earlier, comparing, batch }, book, place) {
    this.batch = batch;
    this.items = items;
    this.book = book;
    this.place = place;
    this.comparing = comparing;
    this.byKey = new Map(items.map((item) => [item.key, item]));
    this.finder = new ItemFinder(items);
    /** @type {Map<string, EarlierRuling[]>} */
    this.earlier = new Map();
    for (const ruling of earlier) {
      const fitting = this.finder.fitting(ruling.ids, ruling.agents);
      for (const { key } of fitting) this.addEarlier(key, ruling);
    }
    /** @type {Map<string, QueueItem[]>} */
    this.orders = new Map();
    /** @type {{name: string, items: QueueItem[]}} */
    this.kept = { name: "", items: [] };
  }

  /**
   * A later file corrects the same annotator's ruling, but not how its case was drawn.
   * @param {string} key
   * @param {EarlierRuling} ruling
   */
  addEarlier(key, ruling) {
    const known = this.earlier.get(key) ?? [];
    const replaced = known.find(
      (each) =>
        each.annotator === ruling.annotator &&
        (!this.comparing || (each.side || each.digest) === (ruling.side || ruling.digest)),
    );
    const random = ruling.random || Boolean(replaced?.random);
    this.earlier.set(key, [...known.filter((each) => each !== replaced), { ...ruling, random }]);
  }

  /**
   * The report's own rulings on an item, if they cover it.
   * @param {QueueItem} item
   * @param {string | null} annotator Null for anyone.
   */
  earlierOn(item, annotator) {
    const all = this.earlier.get(item.key) ?? [];
    const found = all.filter((each) => annotator === null || each.annotator === annotator);
    if (!this.comparing) return found;
    return new Set(found.map((each) => each.side || each.digest)).size > 1 ? found : [];
  }

  /** @param {string} seed */
  order(seed) {
    const order = this.orders.get(seed) ?? seededOrder(this.items, seed);
    this.orders.set(seed, order);
    return order;
  }

  /**
   * Those of the items that a queue offers. The owner passes over what anyone ruled on for the
   * report, unless that is everything; a named annotator passes over only their own rulings.
   * @param {QueueItem[]} items
   * @param {{queue: string, annotator: string, evaluator: string}} place
   */
  offered(items, { queue, annotator, evaluator }) {
    const wanted = items.filter(
      ({ unit, tags }) =>
        (!evaluator || unit[1] === evaluator) &&
        (queue === "random" ? !tags.has("same_output") : tags.has(queue)),
    );
    if (queue === "tied" || !this.earlier.size) return wanted;
    const unruled = annotator ? [] : wanted.filter((item) => !this.earlierOn(item, null).length);
    if (unruled.length) return unruled;
    return wanted.filter((item) => !this.earlierOn(item, annotator).length);
  }

  /** This tab's queue, ruled and skipped items included. */
  queue() {
    const { queue, annotator, evaluator, seed } = this.place;
    const name = JSON.stringify([queue, annotator, evaluator, seed]);
    if (this.kept.name !== name) {
      this.kept = { name, items: queue ? this.offered(this.order(seed), this.place) : [] };
    }
    return this.kept.items;
  }

  /**
   * The keys of the items that the annotator has ruled on in this browser, and has skipped.
   * @param {{queue: string, annotator: string}} place
   */
  done({ queue, annotator }) {
    const own = this.book.rulings().filter((ruling) => ruling.annotator === annotator);
    const counting = own.filter((ruling) => queue !== "tied" || ruling.settles);
    const ruled = new Set(counting.map((ruling) => JSON.stringify(ruling.unit)));
    /** @type {Set<string>} */
    const skipped = new Set();
    for (const [name, skip] of this.book.records) {
      if (name.startsWith("skip:") && skip?.annotator === annotator && !ruled.has(skip.key)) {
        skipped.add(skip.key);
      }
    }
    return { ruled, skipped };
  }

  /**
   * How many items a queue would still show.
   * @param {{queue: string, annotator: string, evaluator: string}} place
   */
  left(place) {
    const { ruled } = this.done(place);
    return this.offered(this.items, place).filter((item) => !ruled.has(item.key)).length;
  }

  /** For each evaluator, its cases and how many of them anyone has ruled on, here or before. */
  coverage() {
    const ruled = new Set(this.book.rulings().map((ruling) => JSON.stringify(ruling.unit)));
    /** @type {Map<string, {cases: number, ruled: number}>} */
    const counts = new Map();
    for (const item of this.items) {
      const count = counts.get(item.unit[1]) ?? { cases: 0, ruled: 0 };
      counts.set(item.unit[1], count);
      if (item.tags.has("same_output")) continue;
      count.cases++;
      if (ruled.has(item.key) || (this.earlier.has(item.key) && this.earlierOn(item, null).length))
        count.ruled++;
    }
    return counts;
  }

  /** Everyone who has ruled, here or for the report, but the owner. */
  annotators() {
    const rulings = [...this.book.rulings(), ...[...this.earlier.values()].flat()];
    return [...new Set(rulings.map((ruling) => ruling.annotator))].filter(Boolean).sort();
  }

  /**
   * The annotator that a typed name means: `Ana` and `ana` must not get a vote each.
   * @param {string} typed
   */
  annotatorNamed(typed) {
    const [name, known] = [typed.trim(), this.annotators()];
    if (known.includes(name)) return name;
    if (looseName(name) === "owner") return "";
    return known.find((each) => looseName(each) === looseName(name)) ?? name;
  }

  /** @param {{queue: string, annotator: string, evaluator: string, seed: string}} choice */
  choose(choice) {
    const steps = choice.annotator === this.place.annotator ? this.place.steps : [];
    this.place = { ...newRulingPlace(), ...choice, steps };
    this.advance();
  }

  advance() {
    const { ruled, skipped } = this.done(this.place);
    const next = this.queue().find(({ key }) => !ruled.has(key) && !skipped.has(key));
    this.place.showing = next?.key ?? "";
    this.place.reviewing = false;
  }

  /** @param {QueueItem} item */
  review(item) {
    this.place.showing = item.key;
    this.place.reviewing = true;
  }

  current() {
    return this.byKey.get(this.place.showing);
  }

  /** @param {QueueItem} item */
  slotOf(item) {
    return rulingSlot(this.place.annotator, item.unit);
  }

  /**
   * The note and class typed for an item, or else those of its ruling.
   * @param {QueueItem} item
   * @returns {RulingDraft}
   */
  draftOf(item) {
    const slot = this.slotOf(item);
    const known = this.book.get(`draft:${slot}`) ?? this.standing(item);
    const turned = known?.turned ?? drawnTurned(item, this.place.seed, this.place.annotator);
    return { note: known?.note ?? "", failureClass: known?.failureClass ?? "", turned };
  }

  /**
   * The annotator's ruling on an item as it now stands, whether in this browser or in the report.
   * @param {QueueItem} item
   * @returns {(RulingDraft & {answers: RulingAnswer[], inReport: boolean}) | null}
   */
  standing(item) {
    const own = this.book.ruling(this.slotOf(item));
    if (own && !this.inReport(own)) return { ...own, inReport: false };
    const answers = this.earlierOn(item, this.place.annotator);
    if (!answers.length) return null;
    const note = answers[0].note ?? own?.note ?? "";
    return {
      answers,
      note: note.replace(TURNED_REMARK, ""),
      failureClass: answers.find((each) => each.failureClass)?.failureClass ?? "",
      turned: own?.turned ?? note.endsWith(TURNED_REMARK),
      inReport: true,
    };
  }

  /**
   * @param {QueueItem} item
   * @param {RulingDraft | null} draft
   */
  keepDraft(item, draft) {
    this.book.put(`draft:${this.slotOf(item)}`, draft);
  }

  /**
   * @param {QueueItem} item
   * @param {RulingAnswer[]} answers
   * @param {RulingDraft} draft
   */
  rule(item, answers, draft) {
    const { annotator, queue, seed, reviewing } = this.place;
    const before = this.book.ruling(this.slotOf(item));
    // Changing a ruling does not change how its case was drawn, and a tie was drawn by others.
    const drawn = before ?? { queue: reviewing || queue === "tied" ? "" : queue, seed };
    /** @type {OwnRuling} */
    const ruling = {
      unit: item.unit,
      annotator,
      answers,
      ...draft,
      queue: drawn.queue,
      seed: drawn.seed,
      settles: Boolean(before?.settles) || (queue === "tied" && item.tags.has("tied")),
      batch: this.batch,
      at: Math.max(Date.now(), (this.book.rulings().at(-1)?.at ?? 0) + 1),
    };
    this.change(item, "ruling", ruling, draft);
    this.keepDraft(item, null);
    this.book.put(`skip:${this.slotOf(item)}`, null);
    this.advance();
  }

  /**
   * Leaves any ruling on the item as it is.
   * @param {QueueItem} item
   */
  skip(item) {
    const { annotator, reviewing } = this.place;
    if (!reviewing) this.change(item, "skip", { annotator, key: item.key }, null);
    this.advance();
  }

  /** @param {QueueItem} item */
  withdraw(item) {
    this.change(item, "ruling", null, null);
    if (!this.current() || this.place.reviewing) this.advance();
  }

  /**
   * @param {QueueItem} item
   * @param {string} kind
   * @param {unknown} after
   * @param {RulingDraft | null} draft
   */
  change(item, kind, after, draft) {
    const name = `${kind}:${this.slotOf(item)}`;
    const { queue, evaluator, seed } = this.place;
    const reviewing = this.place.reviewing || item !== this.current();
    const from = { queue, evaluator, seed, reviewing };
    const step = { key: item.key, name, before: this.book.get(name), after, draft, from };
    this.place.steps = [...this.place.steps, step].slice(-UNDO_STEPS);
    this.book.put(name, after);
  }

  /** Takes back this tab's last step and shows its item. What another tab did since then stays. */
  undo() {
    const step = this.place.steps.pop();
    const item = this.byKey.get(step?.key ?? "");
    if (!step || !item) return null;
    const undone = JSON.stringify(this.book.get(step.name)) === JSON.stringify(step.after);
    if (undone) this.book.put(step.name, step.before);
    if (undone && step.draft && !step.before) this.keepDraft(item, step.draft);
    this.place = { ...this.place, ...step.from, showing: item.key };
    return { item, undone };
  }

  returnToSkipped() {
    for (const [name, skip] of this.book.records) {
      if (name.startsWith("skip:") && skip?.annotator === this.place.annotator) {
        this.book.put(name, null);
      }
    }
    this.place.steps = this.place.steps.filter((step) => !step.name.startsWith("skip:"));
    this.advance();
  }

  /**
   * Whether the report was built with this ruling. If it was saved from an earlier page and the
   * report has another, the file was corrected by hand, and the browser must not undo that.
   * @param {OwnRuling} ruling
   */
  inReport(ruling) {
    const earlier = this.earlier.get(JSON.stringify(ruling.unit)) ?? [];
    const own = earlier.some((each) => each.annotator === ruling.annotator);
    return (own && this.savedElsewhere(ruling)) || this.heldAsMade(ruling);
  }

  /**
   * Whether it was saved from a page with other rulings files than this one.
   * @param {OwnRuling} ruling
   */
  savedElsewhere(ruling) {
    return ruling.batch !== this.batch && isSaved(this.book, ruling);
  }

  /** @param {OwnRuling} ruling */
  heldAsMade(ruling) {
    const earlier = this.earlier.get(JSON.stringify(ruling.unit)) ?? [];
    const newNote = ruling.batch === this.batch && ruling.note !== "";
    return ruling.answers.every((answer) =>
      earlier.some(
        (each) =>
          each.annotator === ruling.annotator &&
          each.side === answer.side &&
          each.label === answer.label &&
          each.failureClass === classOnSide(ruling, answer) &&
          (each.note === null ? !newNote : each.note === savedNote(ruling)) &&
          (each.random || ruling.queue !== "random"),
      ),
    );
  }
}
