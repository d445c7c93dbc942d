// Filtering, searching and sorting a list. No DOM access.

/** @type {(keyof Query)[]} */
const QUERY_KEYS = [
  "section",
  "filter",
  "q",
  "evaluator",
  "judge",
  "sort",
  "page",
  "target",
  "rule",
];

/**
 * A fragment with no `=`, as the links of the script-free page have, names a section.
 * @param {string} fragment
 * @returns {Query}
 */
function parseQuery(fragment) {
  const text = fragment.replace(/^#/, "");
  const params = new URLSearchParams(text.includes("=") ? text : { section: text });
  const entries = QUERY_KEYS.map((key) => [key, params.get(key) ?? ""]);
  return /** @type {Query} */ (Object.fromEntries(entries));
}

/** @param {Query} query */
function formatQuery(query) {
  const set = QUERY_KEYS.filter((key) => query[key]).map((key) => [key, query[key]]);
  return `#${new URLSearchParams(set)}`;
}

/** @param {string} text */
function fold(text) {
  return text.toLowerCase().replaceAll("ς", "σ").replaceAll("ß", "ss");
}

/** @param {Prose | undefined} text */
function sourceOf(text) {
  return Array.isArray(text) ? text[0] : (text ?? null);
}

/**
 * Whether a row's imported text holds the needle. The page's own labels are not looked at.
 * @param {Detail} detail
 * @param {string} needle Already folded.
 */
function detailMatches(detail, needle) {
  const [, judged, explanations, errors, notes] = detail;
  /** @param {Prose} text */
  const has = (text) => text !== null && fold(sourceOf(text) ?? "").includes(needle);
  /** @param {Block} block */
  const blockHas = (block) => has(block[1]);
  return (
    explanations.some(has) || errors.some(has) || judged.some(blockHas) || notes.some(blockHas)
  );
}

/** The rows of one section, by column. */
class Rows {
  /** @param {ListIndex} index */
  constructor(index) {
    this.index = index;
    this.length = index.case.length;
    this.spans = new Map(index.spans.map(([row, trace, span]) => [row, [trace, span]]));
    this.starts = new Uint32Array(this.length + 1);
    for (let row = 0; row < this.length; row++) {
      this.starts[row + 1] = this.starts[row] + this.groupOf(row).voters.length;
    }
    /** @type {Map<string, number[]>} */
    this.orders = new Map();
    /** @type {string[] | null} */
    this.folded = null;
  }

  /** @param {number} row */
  groupOf(row) {
    return this.index.groups[this.index.group[row]];
  }

  /** @param {number} row */
  stateOf(row) {
    return this.index.states[this.index.state[row]];
  }

  /** @param {number} row */
  votesOf(row) {
    return [...this.index.votes.slice(this.starts[row], this.starts[row + 1])];
  }

  /** @param {number} row */
  valuesOf(row) {
    return this.index.values.slice(this.starts[row], this.starts[row + 1]);
  }

  /**
   * @param {number} row
   * @returns {Unit}
   */
  unitOf(row) {
    const [trace, span] = this.spans.get(row) ?? [null, null];
    return [this.index.case[row], this.groupOf(row).evaluator, trace, span];
  }

  /**
   * The same id as `row_id` in render/naming.py.
   * @param {number} row
   */
  idOf(row) {
    const [caseId, evaluator, ...ids] = this.unitOf(row);
    const parts = [caseId, evaluator, this.groupOf(row).judge, ...ids.filter(Boolean)];
    return parts.map((part) => String(part).replace(/[\\|]/g, "\\$&")).join("|");
  }

  /**
   * The row with this id, or else the first of the case of this name; -1 if there is none.
   * @param {string} id
   */
  find(id) {
    const caseId = (id.match(/^(?:[^\\|]|\\[\s\S])*/)?.[0] ?? "").replace(/\\([\s\S])/g, "$1");
    const found = this.index.case.findIndex(
      (name, row) => name === caseId && this.idOf(row) === id,
    );
    return found < 0 ? this.index.case.indexOf(id) : found;
  }

  /**
   * The rows in order, and the count of each tag among those that the menus and the search leave.
   * @param {Query} query
   * @param {string} filter
   * @param {Uint8Array} [hits] For each row, 1 if the search matches it.
   */
  select(query, filter, hits) {
    const { groups, states, group, state } = this.index;
    const inMenus = groups.map(
      (each) =>
        (!query.evaluator || each.evaluator === query.evaluator) &&
        (!query.judge || each.judge === query.judge),
    );
    const wanted = states.map((each) => filter === "all" || each.tags.includes(filter));
    const used = new Uint32Array(states.length);
    const order = this.order(query.sort);
    const rows = [];
    for (let place = 0; place < this.length; place++) {
      const row = order ? order[place] : place;
      if (!inMenus[group[row]] || (hits && !hits[row])) continue;
      used[state[row]]++;
      if (wanted[state[row]]) rows.push(row);
    }
    /** @type {Map<string, number>} */
    const counts = new Map();
    states.forEach((each, number) => {
      for (const tag of ["all", ...each.tags])
        counts.set(tag, (counts.get(tag) ?? 0) + used[number]);
    });
    return { rows, counts };
  }

  /**
   * For each row, 1 if its case, trace, span, evaluator or judge holds the needle.
   * @param {string} needle Already folded.
   */
  nameHits(needle) {
    const inGroup = this.index.groups.map((group) => fold(group.search).includes(needle));
    this.folded ??= this.index.case.map(fold);
    const hits = new Uint8Array(this.length);
    for (let row = 0; row < this.length; row++) {
      if (inGroup[this.index.group[row]] || this.folded[row].includes(needle)) hits[row] = 1;
    }
    for (const [row, ids] of this.spans) {
      if (ids.some((id) => id && fold(id).includes(needle))) hits[row] = 1;
    }
    return hits;
  }

  /**
   * The rows under a sort; null for worst first, which is the order they come in.
   * @param {string} sort
   */
  order(sort) {
    if (!["case", "evaluator", "spread"].includes(sort)) return null;
    if (!this.orders.has(sort)) {
      const rows = Array.from({ length: this.length }, (_, row) => row);
      const keys = rows.map((row) => this.sortKey(sort, row));
      rows.sort((a, b) => (keys[a] < keys[b] ? -1 : keys[a] > keys[b] ? 1 : a - b));
      this.orders.set(sort, rows);
    }
    return this.orders.get(sort) ?? null;
  }

  /**
   * @param {string} sort
   * @param {number} row
   */
  sortKey(sort, row) {
    const { evaluator, scale } = this.groupOf(row);
    if (sort === "spread") {
      const scores = this.valuesOf(row).filter((value) => typeof value === "number");
      const width = scale && scores.length ? scale.high - scale.low : 0;
      return width ? (Math.min(...scores) - Math.max(...scores)) / width : 0;
    }
    const name = sort === "case" ? this.index.case[row] : evaluator;
    return name.toLowerCase().replace(/\d+/g, (digits) => digits.padStart(16, "0"));
  }
}
