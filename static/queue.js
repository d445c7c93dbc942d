// What can be ruled on, and the order in which the queues offer it. No DOM access.

/**
 * @typedef {object} QueueItem
 * @property {string} key
 * @property {Unit} unit
 * @property {Set<string>} tags Of all its rows.
 * @property {[list: number, row: number][]} places
 */

/**
 * @typedef {object} RuledRows
 * @property {number} length
 * @property {(row: number) => Unit} unitOf
 * @property {(row: number) => {tags: string[]}} stateOf
 */

/**
 * Each thing that can be ruled on, once, however many judges and sections list it.
 * @param {RuledRows[]} lists
 */
function queueItems(lists) {
  /** @type {Map<string, QueueItem>} */
  const items = new Map();
  lists.forEach((rows, list) => {
    for (let row = 0; row < rows.length; row++) {
      const { tags } = rows.stateOf(row);
      if (tags.includes("not_applicable") || tags.includes("removed")) continue;
      const unit = rows.unitOf(row);
      const key = JSON.stringify(unit);
      const item = items.get(key) ?? { key, unit, tags: new Set(), places: [] };
      items.set(key, item);
      for (const tag of tags) item.tags.add(tag);
      item.places.push([list, row]);
    }
  });
  return [...items.values()];
}

/**
 * FNV-1a, then a final mix so that ids which differ in one digit land far apart.
 * @param {string} text
 */
function scramble(text) {
  let hash = 0x811c9dc5;
  for (let at = 0; at < text.length; at++) hash = Math.imul(hash ^ text.charCodeAt(at), 0x01000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
  return (hash ^ (hash >>> 16)) >>> 0;
}

/**
 * An order that depends on the seed and the ids alone, and so hints at no verdict. Where there are
 * several agents it goes in rounds, each with one item of every agent in an order of its own.
 * @param {QueueItem[]} items
 * @param {string} seed
 */
function seededOrder(items, seed) {
  const drawn = items.map((item) => ({ item, draw: scramble(`${seed}\n${item.key}`), round: 0 }));
  drawn.sort((a, b) => a.draw - b.draw || (a.item.key < b.item.key ? -1 : 1));
  /** @type {Map<string, number>} */
  const rounds = new Map();
  for (const each of drawn) {
    const [, evaluator, , , agents] = each.item.unit;
    if (!agents) continue;
    const whose = JSON.stringify([evaluator, Object.values(agents).sort()]);
    each.round = rounds.get(whose) ?? 0;
    rounds.set(whose, each.round + 1);
  }
  return drawn.sort((a, b) => a.round - b.round).map((each) => each.item);
}

/**
 * Whether an item's two outputs change places on the screen. Each annotator has a draw of their
 * own, so that a shared lean to the left does not pass for agreement.
 * @param {QueueItem} item
 * @param {string} seed
 * @param {string} annotator
 */
function drawnTurned(item, seed, annotator) {
  return scramble(`sides\n${seed}\n${annotator}\n${item.key}`) >= 2 ** 31;
}

/**
 * A name without its letter case and spacing, by which a ruling finds its evaluator.
 * @param {string} name
 */
function looseName(name) {
  return name.toLowerCase().replace(/\s+/g, "");
}

/** Finds the items that a ruling is about. An id that it leaves out matches any. */
class ItemFinder {
  /** @param {QueueItem[]} items */
  constructor(items) {
    /** @type {Map<string, QueueItem[]>} */
    this.byCase = new Map();
    for (const item of items) {
      const known = this.byCase.get(item.unit[0]);
      if (known) known.push(item);
      else this.byCase.set(item.unit[0], [item]);
    }
  }

  /**
   * @param {(string | null)[]} ids The case, evaluator, trace and span.
   * @param {Agents} agents
   */
  fitting([caseId, evaluator, trace, span], agents = {}) {
    const ofCase = (this.byCase.get(caseId ?? "") ?? []).filter(({ unit }) =>
      Object.entries(unit[4] ?? {}).every(([key, name]) => !agents[key] || agents[key] === name),
    );
    const found = ofCase.filter(
      ({ unit }) => (!trace || unit[2] === trace) && (!span || unit[3] === span),
    );
    if (!evaluator) return found;
    const exact = found.filter(({ unit }) => unit[1] === evaluator);
    if (exact.length) return exact;
    const loose = found.filter(({ unit }) => looseName(unit[1]) === looseName(evaluator));
    return new Set(loose.map(({ unit }) => unit[1])).size === 1 ? loose : [];
  }
}
