// The rows of one list: looking them up, filtering and sorting. No DOM access.

const NO_OPTION = -1;
const LABEL_VOTE = "L";
const SCORE_VOTE = "S";

/** The votes of every row's own target, or of every row's second one. */
class VoteColumns {
  /** @param {VoteIndex} index */
  constructor(index) {
    this.index = index;
    this.starts = new Uint32Array(index.width.length + 1);
    index.width.forEach((width, row) => {
      this.starts[row + 1] = this.starts[row] + width;
    });
  }

  /**
   * @param {number} row
   * @param {ListIndex} list
   * @param {string} title
   * @returns {Side}
   */
  sideOf(row, list, title) {
    const [start, stop] = [this.starts[row], this.starts[row + 1]];
    const values = this.index.values.slice(start, stop);
    const group = list.groups[this.index.group[row]];
    const marks = [...this.index.votes.slice(start, stop)].map((vote, at) => {
      if (vote === LABEL_VOTE) return labelMark(String(values[at]), group);
      if (vote === SCORE_VOTE) return scoreMark(Number(values[at]), list.vocabulary[vote]);
      return list.vocabulary[vote];
    });
    return { title, group, marks, values };
  }
}

/**
 * A label is its own letter, word and heading. The first few of a scale each get a tone.
 * @param {string} label
 * @param {Group} group
 * @returns {Mark}
 */
function labelMark(label, group) {
  const tone = `label label-${group.labels.indexOf(label)}`;
  return { letter: label, word: label, heading: label, tone, isLabel: true };
}

/**
 * A score with no pass rule stands in the place of a verdict's letter.
 * @param {number} score
 * @param {Mark} mark
 * @returns {Mark}
 */
function scoreMark(score, mark) {
  const letter = String(Number(score.toPrecision(3)));
  return { ...mark, letter, word: `${mark.word} ${score}`, isLabel: true };
}

/** The rows of one section, by column. */
class Rows {
  /** @param {ListIndex} index */
  constructor(index) {
    this.index = index;
    this.length = index.case.length;
    this.spans = new Map(index.spans.map(([row, trace, span]) => [row, [trace, span]]));
    this.own = new VoteColumns(index.own);
    this.beside = index.beside && new VoteColumns(index.beside);
    /** @type {Map<string, number[]>} */
    this.orders = new Map();
    /** The agents that the reader has chosen, in a list that offers that. */
    this.choice = new AgentChoice(index, {});
  }

  /** @param {number} row */
  groupOf(row) {
    return this.index.groups[this.index.own.group[row]];
  }

  /** @param {number} row */
  stateOf(row) {
    return this.index.states[this.index.state[row]];
  }

  /**
   * The titles of a row's two targets and the second one's name; undefined if it has one target.
   * @param {number} row
   */
  pairingOf(row) {
    const { beside } = this.index;
    return beside?.pairings[beside.pairing[row]];
  }

  /**
   * The row's own votes, then those of the target beside it.
   * @param {number} row
   */
  sidesOf(row) {
    const second = this.choice.secondOf(row);
    if (second !== undefined) {
      return [row, second].map((each) => this.own.sideOf(each, this.index, this.agentOf(each)));
    }
    const pairing = this.pairingOf(row);
    const own = this.own.sideOf(row, this.index, pairing?.[0] ?? "");
    return pairing && this.beside ? [own, this.beside.sideOf(row, this.index, pairing[1])] : [own];
  }

  /**
   * @param {number} row
   * @returns {Unit}
   */
  unitOf(row) {
    const [trace, span] = this.spans.get(row) ?? [null, null];
    const [caseId, { evaluator }] = [this.index.case[row], this.groupOf(row)];
    const { agents } = this.index;
    if (!agents || !this.agentOf(row)) return [caseId, evaluator, trace, span];
    return [caseId, evaluator, trace, span, agents.named[agents.chosen[row]]];
  }

  /**
   * The name of the row's agent or pair of agents; empty if the input names none.
   * @param {number} row
   */
  agentOf(row) {
    const { agents } = this.index;
    return agents?.names[agents.chosen[row]] ?? "";
  }

  /**
   * The id that `row_id` in model/naming.py puts in links, then the second target's name.
   * @param {number} row
   */
  idOf(row) {
    const [caseId, evaluator, trace, span, agents = {}] = this.unitOf(row);
    const ids = [trace, span, ...Object.entries(agents).map((pair) => pair.join("="))];
    const parts = [caseId, evaluator, this.groupOf(row).judge, ...ids.filter(Boolean)];
    const id = parts.map((part) => String(part).replace(/[\\|]/g, "\\$&")).join("|");
    const name = this.pairingOf(row)?.[2];
    return name ? `${id}|${name}` : id;
  }

  /**
   * The row with this id; or else the worst whose id starts so, or whose case has this name; or -1.
   * @param {string} id
   */
  find(id) {
    const caseId = (id.match(/^(?:[^\\|]|\\[\s\S])*/)?.[0] ?? "").replace(/\\([\s\S])/g, "$1");
    const ofCase = this.index.case.flatMap((name, row) => (name === caseId ? row : []));
    return (
      ofCase.find((row) => this.idOf(row) === id) ??
      ofCase.find((row) => this.idOf(row).startsWith(`${id}|`)) ??
      this.index.case.indexOf(id)
    );
  }

  /**
   * By each menu's key, its options: their names in the address, and their words.
   * @returns {Map<string, [string, string][]>}
   */
  menuOptions() {
    /** @param {"evaluator" | "judge"} key @returns {[string, [string, string][]]} */
    const ofGroups = (key) => {
      const names = [...new Set(this.index.groups.map((group) => group[key]))].filter(Boolean);
      const keys = new Map(names.map((name) => [name, naturalKey(name)]));
      names.sort((a, b) => inOrder(keys.get(a) ?? "", keys.get(b) ?? ""));
      return [key, names.map((name) => [name, name])];
    };
    const options = new Map([ofGroups("evaluator"), ofGroups("judge")]);
    for (const menu of this.index.menus) options.set(menu.key, menu.options);
    return options;
  }

  /**
   * Takes the query's choice of agents, and says whether that changed it.
   * @param {Query} query
   */
  choose(query) {
    const before = JSON.stringify(this.choice.names);
    if (this.index.agentValues) this.choice = new AgentChoice(this.index, query);
    return JSON.stringify(this.choice.names) !== before;
  }

  /**
   * By its key, a test for each menu that the query sets.
   * @param {Query} query
   */
  menuTests(query) {
    /** @type {Map<string, (row: number) => boolean>} */
    const tests = new Map();
    for (const key of /** @type {const} */ (["evaluator", "judge"])) {
      if (query[key]) tests.set(key, (row) => this.groupOf(row)[key] === query[key]);
    }
    for (const { key, options, chosen } of this.index.menus) {
      const wanted = options.findIndex(([name]) => name === query[key]);
      if (!query[key]) continue;
      if (this.index.agentValues) tests.set(key, (row) => this.choice.keeps(row));
      else tests.set(key, (row) => wanted !== NO_OPTION && chosen[row] === wanted);
    }
    return tests;
  }

  /**
   * The rows in order, and the count of each tag among those that the menus and the search leave.
   * @param {Query} query
   * @param {string} filter
   * @param {Uint8Array} [hits] For each row, 1 if the search matches it.
   */
  select(query, filter, hits) {
    const { states, state } = this.index;
    const tests = [...this.menuTests(query).values()];
    const wanted = states.map((each) => filter === "all" || each.tags.includes(filter));
    const used = new Uint32Array(states.length);
    const order = this.order(query.sort);
    const rows = [];
    for (let place = 0; place < this.length; place++) {
      const row = order ? order[place] : place;
      if (hits && !hits[row]) continue;
      if (tests.length && !tests.every((test) => test(row))) continue;
      used[state[row]]++;
      if (wanted[state[row]]) rows.push(row);
    }
    /** @type {Map<string, number>} */
    const counts = new Map();
    states.forEach((each, number) => {
      for (const tag of new Set(["all", ...each.tags]))
        counts.set(tag, (counts.get(tag) ?? 0) + used[number]);
    });
    return { rows, counts };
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
      rows.sort((a, b) => inOrder(keys[a], keys[b]) || a - b);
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
      const scores = this.sidesOf(row)
        .flatMap((side) => side.values)
        .filter((value) => typeof value === "number");
      const width = scale && scores.length ? scale.high - scale.low : 0;
      return width ? (Math.min(...scores) - Math.max(...scores)) / width : 0;
    }
    return naturalKey(sort === "case" ? this.index.case[row] : evaluator);
  }
}

/**
 * Sorts `run-2` before `run-10`.
 * @param {string} name
 */
function naturalKey(name) {
  return name.toLowerCase().replace(/\d+/g, (digits) => digits.padStart(16, "0"));
}

/**
 * @template T
 * @param {T} a
 * @param {T} b
 */
function inOrder(a, b) {
  return a < b ? -1 : a > b ? 1 : 0;
}
