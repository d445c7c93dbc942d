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
 * @property {boolean} [final]
 * @property {boolean} [differs] Another annotator's differs, where no row of the page says so.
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
 * @typedef {object} QueueChoice
 * @property {string} annotator
 * @property {string} queue `random`, or the tag of its items; empty until one is chosen.
 * @property {string} evaluator Empty for all.
 * @property {string} seed
 * @property {RulingTeam | null} team Null unless the queue is one person's part of the sample.
 */

/**
 * What belongs to one tab; no other tab changes it. `showing` is the key of the item on the screen,
 * and `reviewing` says that it was picked from the list of rulings and not from the queue.
 * @typedef {QueueChoice & {showing: string, reviewing: boolean, steps: UndoStep[]}} RulingPlace
 */

/** @returns {RulingPlace} */
function newRulingPlace() {
  return {
    annotator: "",
    queue: "",
    evaluator: "",
    seed: "1",
    team: null,
    showing: "",
    reviewing: false,
    steps: [],
  };
}

/**
 * As `hidden_id` in model/ids.py.
 * @param {string} name
 */
function hiddenName(name) {
  const words = sha256(name).slice(0, 2);
  return `sha256-${words.map((word) => (word >>> 0).toString(16).padStart(8, "0")).join("")}`;
}

class RulingDesk {
  /**
   * @param {QueueItem[]} items
   * @param {RulingData} data
   * @param {RulingBook} book
   * @param {RulingPlace} place
   */
  constructor(items, data, book, place) {
    this.data = data;
    this.items = items;
    this.book = book;
    this.place = place;
    this.byKey = new Map(items.map((item) => [item.key, item]));
    this.finder = new ItemFinder(items);
    /** @type {Map<string, EarlierRuling[]>} */
    this.earlier = new Map();
    // A report made with `--omit-text` holds only a digest of a name such as an e-mail address.
    const known = [...book.rulings().map((each) => each.annotator), ...(this.team?.names ?? [])];
    const names = new Map([...new Set(known)].map((name) => [hiddenName(name), name]));
    for (const given of data.earlier) {
      const ruling = { ...given, annotator: names.get(given.annotator) ?? given.annotator };
      const fitting = this.finder.fitting(ruling.ids, ruling.agents);
      for (const { key } of fitting) this.addEarlier(key, ruling);
    }
    for (const item of items) if (this.isDisputed(item)) item.tags.add("disputed");
    /** @type {Map<string, QueueItem[]>} */
    this.orders = new Map();
    /** @type {{name: string, items: QueueItem[]}} */
    this.kept = { name: "", items: [] };
  }

  /**
   * A later file corrects the same annotator's ruling, but not how its case was drawn.
   * A final ruling stands beside that annotator's vote, and comes first.
   * @param {string} key
   * @param {EarlierRuling} ruling
   */
  addEarlier(key, ruling) {
    const known = this.earlier.get(key) ?? [];
    const replaced = known.find(
      (each) =>
        each.annotator === ruling.annotator &&
        each.final === ruling.final &&
        (!this.data.comparing || (each.side || each.digest) === (ruling.side || ruling.digest)),
    );
    const random = ruling.random || Boolean(replaced?.random);
    const [others, added] = [known.filter((each) => each !== replaced), { ...ruling, random }];
    this.earlier.set(key, ruling.final ? [added, ...others] : [...others, added]);
  }

  /**
   * Whether the report's annotators differ on an item that no final ruling has settled.
   * @param {QueueItem} item
   */
  isDisputed({ key, tags }) {
    const rulings = this.earlier.get(key) ?? [];
    if (rulings.some((each) => each.final)) return false;
    return tags.has("votes_differ") || rulings.some((each) => each.differs);
  }

  /** @returns {RulingTeam | null} The team that was last set up or joined in this browser. */
  get team() {
    return this.book.get("team");
  }

  /**
   * The report's own rulings on an item, if they cover it.
   * @param {QueueItem} item
   * @param {string | null} annotator Null for anyone.
   */
  earlierOn(item, annotator) {
    const all = this.earlier.get(item.key) ?? [];
    const found = all.filter((each) => annotator === null || each.annotator === annotator);
    if (!this.data.comparing) return found;
    return new Set(found.map((each) => each.side || each.digest)).size > 1 ? found : [];
  }

  /** @param {string} seed */
  order(seed) {
    const order = this.orders.get(seed) ?? seededOrder(this.items, seed);
    this.orders.set(seed, order);
    return order;
  }

  /**
   * A queue's items in order, before any is passed over. Each says whether it is for the annotator
   * even if someone else has ruled on it: a team shares only some, and the owner none.
   * @param {QueueChoice} choice
   * @returns {Map<QueueItem, boolean>}
   */
  drawn({ queue, annotator, evaluator, seed, team }) {
    const wanted = this.order(seed).filter(
      ({ unit, tags }) =>
        (!evaluator || unit[1] === evaluator) &&
        (queue === "random" ? !tags.has("same_output") : tags.has(queue)),
    );
    if (team) return partOfSample(wanted, team, annotator);
    return new Map(wanted.map((item) => [item, annotator !== ""]));
  }

  /**
   * The items that a queue offers: it passes over those that the report has rulings on. If that
   * leaves the owner nothing, the owner gets those that only others have ruled on.
   * @param {QueueChoice} choice
   */
  offered(choice) {
    const { queue, annotator, team } = choice;
    const drawn = this.drawn(choice);
    const items = [...drawn.keys()];
    if (queue === "disputed" || !this.earlier.size) return items;
    const open = items.filter(
      (item) => !this.earlierOn(item, drawn.get(item) ? annotator : null).length,
    );
    if (open.length || team) return open;
    return items.filter((item) => !this.earlierOn(item, annotator).length);
  }

  /** This tab's queue, ruled and skipped items included. */
  queue() {
    const { queue, annotator, evaluator, seed, team } = this.place;
    const name = JSON.stringify([queue, annotator, evaluator, seed, team]);
    if (this.kept.name !== name) this.kept = { name, items: queue ? this.offered(this.place) : [] };
    return this.kept.items;
  }

  /**
   * The random queue of someone in the team is their part of the team's sample.
   * @param {Omit<QueueChoice, "team">} choice
   * @returns {QueueChoice}
   */
  withTeam(choice) {
    const { team } = this;
    const divided = team && choice.queue === "random" && seatIn(team, choice.annotator) >= 0;
    return divided ? { ...choice, team, seed: team.seed } : { ...choice, team: null };
  }

  /**
   * The keys of the items that the annotator has ruled on in this browser, and has skipped.
   * @param {{queue: string, annotator: string}} place
   */
  done({ queue, annotator }) {
    const own = this.book.rulings().filter((ruling) => ruling.annotator === annotator);
    const counting = own.filter((ruling) => queue !== "disputed" || ruling.final);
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
   * @param {{queue: string, annotator: string, evaluator: string}} choice
   */
  left(choice) {
    const { ruled } = this.done(choice);
    const offered = this.offered(this.withTeam({ ...choice, seed: this.place.seed }));
    return offered.filter((item) => !ruled.has(item.key)).length;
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
    known.push(...(this.team?.names ?? []));
    return known.find((each) => looseName(each) === looseName(name)) ?? name;
  }

  /** @param {Omit<QueueChoice, "team">} choice */
  choose(choice) {
    const steps = choice.annotator === this.place.annotator ? this.place.steps : [];
    this.place = { ...newRulingPlace(), ...this.withTeam(choice), steps };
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
    const { queue, seed, annotator } = this.place;
    // The annotators' notes are shown with a disputed pair, and their remarks name the input's order.
    const asInInput = queue === "disputed" && !this.data.comparing;
    const turned = known?.turned ?? (!asInInput && drawnTurned(item, seed, annotator));
    return { note: known?.note ?? "", failureClass: known?.failureClass ?? "", turned };
  }

  /**
   * The annotator's ruling on an item as it now stands, whether in this browser or in the report.
   * @param {QueueItem} item
   * @returns {(RulingDraft & {answers: RulingAnswer[], inReport: boolean}) | null}
   */
  standing(item) {
    const own = this.book.ruling(this.slotOf(item));
    if (own && !isInReport(this, own)) return { ...own, inReport: false };
    const answers = this.earlierOn(item, this.place.annotator);
    if (!answers.length) return null;
    const { note, turned } = readNote(answers[0].note ?? own?.note ?? "");
    return {
      answers,
      note,
      failureClass: answers.find((each) => each.failureClass)?.failureClass ?? "",
      turned: own?.turned ?? turned,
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
    const { annotator, queue, seed, team, reviewing } = this.place;
    const before = this.book.ruling(this.slotOf(item));
    const settles = queue === "disputed" && !reviewing;
    // Changing a ruling does not change how its case was drawn, and a dispute was drawn by others.
    const kind = queue === "unsure" ? "contested" : queue;
    const drawn = (!settles && before) || { queue: reviewing || settles ? "" : kind, seed, team };
    /** @type {OwnRuling} */
    const ruling = {
      unit: item.unit,
      annotator,
      answers,
      ...draft,
      queue: drawn.queue,
      seed: drawn.seed,
      team: drawn.team,
      final: settles || Boolean(before?.final || this.earlierOn(item, annotator)[0]?.final),
      cleared: !draft.note && Boolean(before?.note),
      batch: this.data.batch,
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
    const { queue, evaluator, seed, team } = this.place;
    const reviewing = this.place.reviewing || item !== this.current();
    const from = { queue, evaluator, seed, team, reviewing };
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
}
