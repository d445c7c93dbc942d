// Search: what the reader typed, and whether a row holds it. No DOM access.

const HIDDEN_ID = /sha256-([0-9a-f]{8})([0-9a-f]{8})\b/i;
const NAMES_AT_A_TIME = 10_000;
/** @type {Record<string, string>} */
const ENTITIES = { "&amp;": "&", "&lt;": "<", "&gt;": ">", "&quot;": '"' };
const LOOKALIKES = ["'‘’ʼ", '"“”„', "-‐‑–"];

/**
 * One word, or one phrase in double quotes, of a search.
 * @typedef {object} Term
 * @property {RegExp} pattern
 * @property {number[] | null} digest The start of a SHA-256, where the word is a hidden id.
 */

/**
 * @param {string} typed
 * @returns {Term[]}
 */
function searchTerms(typed) {
  const found = [...typed.matchAll(/["“]([^"“”]+)["”](?!\S)|\S+/g)];
  const words = new Set(found.map(([word, phrase]) => phrase?.trim() || word));
  return [...words].map((word) => {
    const hex = word.match(HIDDEN_ID)?.slice(1);
    const digest = hex?.map((part) => Number.parseInt(part, 16) | 0) ?? null;
    return { pattern: new RegExp(patternOf(word), "iu"), digest };
  });
}

/**
 * Matches the word in any letter case, with either apostrophe, and however its accents are stored.
 * @param {string} word
 */
function patternOf(word) {
  return word.normalize("NFC").replace(/ss|\s+|./gisu, (letter) => {
    if (/^(ss|ß)$/iu.test(letter)) return "(?:ss|ß)";
    // Unicode's case folding leaves out the Turkish dotted and dotless i.
    if (/^[iİı]$/iu.test(letter)) return "(?:i\\u0307|[iİı])";
    if (/\s/.test(letter)) return "\\s+";
    const alike = LOOKALIKES.find((each) => each.includes(letter));
    if (alike) return `[${alike}]`;
    const forms = new Set([letter, letter.normalize("NFD")]);
    const escaped = [...forms].map((form) => form.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
    return forms.size > 1 ? `(?:${escaped.join("|")})` : escaped[0];
  });
}

/**
 * Where the terms are in a text, as pairs of start and end, in order and apart.
 * @param {string} text
 * @param {Term[]} terms
 */
function hitRanges(text, terms) {
  const found = terms.flatMap(({ pattern }) => [...text.matchAll(new RegExp(pattern, "giu"))]);
  /** @type {[number, number][]} */
  const ranges = [];
  for (const { index, 0: hit } of found.sort((a, b) => a.index - b.index)) {
    const last = ranges.at(-1);
    if (last && index <= last[1]) last[1] = Math.max(last[1], index + hit.length);
    else ranges.push([index, index + hit.length]);
  }
  return ranges;
}

/**
 * A text as it was written. A conversation has a line for each turn and each tool call.
 * @param {Prose | undefined} text
 * @returns {string | null}
 */
function sourceOf(text) {
  if (!text || typeof text === "string") return text ?? null;
  if (Array.isArray(text)) return text[0];
  const lines = text.turns.flatMap(([role, said, folds]) => [
    role ? `${role}: ${said}`.trimEnd() : said,
    ...folds.map(([, name, body]) => `${name} ${body}`.trim()),
  ]);
  return lines.join("\n");
}

/**
 * A text as it reads on the page, so without the signs of Markdown.
 * @param {Prose | undefined} text
 */
function shownText(text) {
  if (!Array.isArray(text)) return sourceOf(text) ?? "";
  return text[1].replace(/<[^>]*>|&\w+;/g, (found) => ENTITIES[found] ?? "");
}

/**
 * Every imported text of a row. The page's own labels are not among them.
 * @param {Detail} detail
 * @returns {Prose[]}
 */
function textsOf(detail) {
  return [
    ...detail.explanations,
    ...detail.errors,
    ...Object.values(detail.judged),
    ...detail.outputs,
    ...detail.notes.map(([, text]) => text),
    ...(detail.beside ? textsOf(detail.beside) : []),
  ];
}

/**
 * Markdown is searched as it is shown, and as it was written, which is where a link's address is.
 * @param {Prose} text
 * @param {Term} term
 */
function textHolds(text, { pattern }) {
  if (!text) return false;
  return (
    pattern.test(sourceOf(text) ?? "") || (Array.isArray(text) && pattern.test(shownText(text)))
  );
}

/**
 * @param {string} name
 * @param {number[]} digest
 */
function isHiddenAs(name, digest) {
  const hash = sha256(name.trim());
  return hash[0] === digest[0] && hash[1] === digest[1];
}

/** One search of one list. A row is a hit if each term is in one of its names or texts. */
class Search {
  /**
   * @param {Rows} rows
   * @param {string} typed
   */
  constructor(rows, typed) {
    this.rows = rows;
    this.typed = typed;
    this.terms = searchTerms(typed);
    /** For each term, 1 for each row whose names hold it. */
    this.named = this.terms.map((term) => this.nameHits(term));
    this.hits = new Uint8Array(rows.length);
    for (let row = 0; row < rows.length; row++) this.settleNames(row);
    this.textsRead = 0;
    this.done = false;
  }

  /** @param {number} row */
  settleNames(row) {
    if (this.named.every((named) => named[row])) this.hits[row] = 1;
  }

  /**
   * Looks in the case, agent, trace, span, evaluator and judge, and in a second target's name.
   * @param {Term} term
   */
  nameHits({ pattern, digest }) {
    const { groups, own, case: cases } = this.rows.index;
    const inGroup = groups.map(
      (group) => pattern.test(group.search) || (digest && isHiddenAs(group.evaluator, digest)),
    );
    const { agents } = this.rows.index;
    const inAgent = agents?.names.map((name) => pattern.test(name)) ?? [];
    const hits = new Uint8Array(cases.length);
    for (let row = 0; row < cases.length; row++) {
      if (agents && inAgent[agents.chosen[row]]) hits[row] = 1;
      const name = this.rows.pairingOf(row)?.[2];
      if (inGroup[own.group[row]] || pattern.test(cases[row]) || (name && pattern.test(name)))
        hits[row] = 1;
    }
    for (const [row, ids] of this.rows.spans) {
      if (ids.some((id) => id && pattern.test(id))) hits[row] = 1;
    }
    return hits;
  }

  /** Finds the cases that a report without text calls by a digest. It pauses at each `yield`. */
  *readHiddenIds() {
    for (const [number, { digest }] of this.terms.entries()) {
      for (let row = 0; digest && row < this.rows.length; row++) {
        if (row % NAMES_AT_A_TIME === 0) yield;
        if (!isHiddenAs(this.rows.index.case[row], digest)) continue;
        this.named[number][row] = 1;
        this.settleNames(row);
      }
    }
  }

  /**
   * Gives whether these rows' texts added a hit.
   * @param {number} first
   * @param {Detail[]} details
   */
  readTexts(first, details) {
    let fresh = false;
    details.forEach((detail, at) => {
      const row = first + at;
      if (this.hits[row]) return;
      const texts = textsOf(detail);
      const found = this.terms.every(
        (term, number) => this.named[number][row] || texts.some((text) => textHolds(text, term)),
      );
      if (found) this.hits[row] = 1;
      fresh ||= found;
    });
    this.textsRead += details.length;
    return fresh;
  }
}
