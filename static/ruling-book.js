// Rulings in the browser's storage. No DOM access.
//
// Every ruling, skip and draft has a storage key of its own. Two tabs therefore never write over
// each other's work, which they would if each rewrote one list.

const BOOK_PREFIX = "evalarc-report:rulings:2:";
const FIRST_RELEASE_PREFIX = "evalarc-report:rulings:1:";

/**
 * One row of a rulings file. Labels and sides name the input's outputs, however they were shown.
 * @typedef {object} RulingAnswer
 * @property {string} label
 * @property {string | null} digest
 * @property {string} side `before` or `after` in a comparison, and otherwise empty.
 */

/**
 * @typedef {object} OwnRuling
 * @property {Unit} unit
 * @property {string} annotator Empty for the owner.
 * @property {RulingAnswer[]} answers One, or in a comparison two.
 * @property {string} note
 * @property {string} failureClass
 * @property {string} queue How the case was first reached: `random`, `contested` or empty.
 * @property {string | null} seed That of the random queue, where it is known.
 * @property {boolean} turned The two outputs were shown the other way round.
 * @property {string} [order] The remark on that order which is saved with a note.
 * @property {RulingTeam | null} [team] That among which its random queue was divided.
 * @property {boolean} [final] It settles a case on which annotators differ.
 * @property {boolean} [cleared] It was made by emptying the note of an earlier one.
 * @property {string} [batch] Which rulings files the page had on which it was made.
 * @property {number} at For listing rulings in the order they were made.
 */

/** @typedef {{note: string, failureClass: string, turned: boolean, order?: string}} RulingDraft */

/**
 * Where one annotator's work on one case is kept.
 * @param {string} annotator
 * @param {Unit} unit
 */
function rulingSlot(annotator, unit) {
  return JSON.stringify([annotator, ...unit]);
}

/**
 * @param {string} slot
 * @returns {string}
 */
function annotatorOfSlot(slot) {
  return JSON.parse(slot)[0];
}

/**
 * Null for what is absent or damaged, and where the browser refuses storage.
 * @param {() => Storage} storage
 * @param {string} key
 */
function storedValue(storage, key) {
  try {
    return JSON.parse(storage().getItem(key) ?? "null");
  } catch {
    return null;
  }
}

/**
 * @param {any} value
 * @returns {value is OwnRuling}
 */
function isOwnRuling(value) {
  return Array.isArray(value?.unit) && Array.isArray(value.answers) && value.answers.length > 0;
}

/** The records of one set of judgments. What storage refuses is kept for as long as the page is. */
class RulingBook {
  /**
   * @param {() => Storage} storage
   * @param {string} identity
   * @param {[string, unknown][]} refused What storage refused before the page was loaded again.
   */
  constructor(storage, identity, refused = []) {
    this.storage = storage;
    this.prefix = `${BOOK_PREFIX}${identity}:`;
    /** @type {Map<string, any>} */
    this.records = new Map();
    /** @type {Map<string, any>} */
    this.refused = new Map(refused);
    this.refresh();
  }

  /** @param {string} prefix */
  keysUnder(prefix) {
    try {
      return Object.keys(this.storage()).filter((key) => key.startsWith(prefix));
    } catch {
      return [];
    }
  }

  /** Takes in what other tabs have written. */
  refresh() {
    this.records.clear();
    for (const key of this.keysUnder(this.prefix)) {
      this.records.set(key.slice(this.prefix.length), storedValue(this.storage, key));
    }
    for (const [name, value] of this.refused) this.records.set(name, value);
  }

  /** @param {string} name */
  get(name) {
    return this.records.get(name) ?? null;
  }

  /**
   * @param {string} name
   * @param {unknown} value Null removes the record.
   */
  put(name, value) {
    this.records.set(name, value);
    try {
      if (value === null) this.storage().removeItem(this.prefix + name);
      else this.storage().setItem(this.prefix + name, JSON.stringify(value));
      this.refused.delete(name);
    } catch {
      this.refused.set(name, value);
    }
  }

  /** @param {string} slot */
  ruling(slot) {
    const value = this.get(`ruling:${slot}`);
    return isOwnRuling(value) ? value : null;
  }

  /** @param {OwnRuling} ruling */
  add(ruling) {
    this.put(`ruling:${rulingSlot(ruling.annotator, ruling.unit)}`, ruling);
  }

  /** Every annotator's, oldest first. */
  rulings() {
    const named = [...this.records].filter(([name]) => name.startsWith("ruling:"));
    const rulings = named.map(([, value]) => value).filter(isOwnRuling);
    return rulings.sort((a, b) => a.at - b.at);
  }

  /**
   * The rulings that this browser holds for other pages, page by page.
   * @returns {{title: string, rulings: OwnRuling[]}[]}
   */
  elsewhere() {
    const books = this.keysUnder(BOOK_PREFIX).filter((key) => !key.startsWith(this.prefix));
    const identities = new Set(books.map((key) => key.slice(BOOK_PREFIX.length).split(":")[0]));
    const pages = [...identities].map((identity) => {
      const book = new RulingBook(this.storage, identity);
      return { title: String(book.get("title") ?? ""), rulings: book.rulings() };
    });
    for (const key of this.keysUnder(FIRST_RELEASE_PREFIX)) {
      pages.push({ title: "", rulings: firstReleaseRulings(storedValue(this.storage, key)) });
    }
    return pages;
  }

  /**
   * Copies, once, the work that the second release stored on the same judgments. That release did
   * not record its question, so the work is only offered if any label is not one of this page's.
   * @param {string} identity
   * @param {string[]} labels
   */
  inheritSecondRelease(identity, labels) {
    if (this.get("inherited")) return;
    const older = new RulingBook(this.storage, identity);
    const answers = older.rulings().flatMap((ruling) => ruling.answers);
    if (!answers.length || answers.some(({ label }) => !labels.includes(label))) return;
    for (const [name, value] of older.records) {
      const isWork = /^(ruling|saved|skip|draft|inherited):/.test(name);
      if (isWork && this.get(name) === null) this.put(name, value);
    }
    this.put("inherited", true);
  }

  /**
   * Takes over, once each, the rulings that the first release's page of this very report stored.
   * They are left in place too, since that page may still be in use.
   * @param {string} identity
   */
  inheritFirstRelease(identity) {
    const stored = storedValue(this.storage, FIRST_RELEASE_PREFIX + identity);
    for (const ruling of firstReleaseRulings(stored)) {
      const slot = rulingSlot(ruling.annotator, ruling.unit);
      if (this.get(`inherited:${slot}`)) continue;
      if (!this.ruling(slot)) this.add(ruling);
      this.put(`inherited:${slot}`, true);
    }
  }
}

/**
 * The first release kept one log a report, skips among its rulings.
 * @param {any} stored
 * @returns {OwnRuling[]}
 */
function firstReleaseRulings(stored) {
  /** @type {any[]} */
  const log = Array.isArray(stored?.log) ? stored.log : [];
  const ruled = log.filter((each) => Array.isArray(each?.unit) && each.verdict !== "skip");
  return ruled.map((each, at) => ({
    unit: each.unit,
    annotator: each.annotator === "owner" ? "" : (each.annotator ?? ""),
    answers: [{ label: each.verdict, digest: each.digest ?? null, side: "" }],
    note: each.note ?? "",
    failureClass: each.failureClass ?? "",
    queue: each.queue ?? "",
    seed: stored.seed ?? null,
    turned: false,
    at,
  }));
}
