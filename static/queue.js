// The ruling queues, and the file they give. No DOM access.

/**
 * @typedef {object} QueueItem
 * @property {string} key
 * @property {Unit} unit
 * @property {Set<string>} tags Of all its rows.
 * @property {[list: number, row: number][]} places
 */

/**
 * Each thing that can be ruled on, once, however many judges and sections list it.
 * @param {Rows[]} lists
 */
function queueItems(lists) {
  /** @type {Map<string, QueueItem>} */
  const items = new Map();
  lists.forEach((rows, list) => {
    for (let row = 0; row < rows.length; row++) {
      const { tags } = rows.stateOf(row);
      if (tags.includes("not_applicable")) continue;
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
 * A queue, in an order that depends on the seed and the ids alone and so hints at no verdict.
 * What the report's own rulings cover is left out; but a random sample leaves out only earlier
 * random rulings, since passing over the contested ones would make it no longer random.
 * @param {QueueItem[]} items
 * @param {string} queue
 * @param {string} seed
 */
function orderQueue(items, queue, seed) {
  const wanted = items.filter(({ tags }) =>
    queue === "random" ? !tags.has("sampled") : tags.has("contested") && !tags.has("ruled"),
  );
  const drawn = wanted.map((item) => ({ item, draw: scramble(`${seed}\n${item.key}`) }));
  return drawn
    .sort((a, b) => a.draw - b.draw || (a.item.key < b.item.key ? -1 : 1))
    .map((d) => d.item);
}

/**
 * The place of the first item that is neither ruled nor skipped; the length if there is none.
 * @param {QueueItem[]} queue
 * @param {Ruling[]} log
 */
function nextInQueue(queue, log) {
  const done = new Set(log.map((ruling) => JSON.stringify(ruling.unit)));
  const place = queue.findIndex((item) => !done.has(item.key));
  return place < 0 ? queue.length : place;
}

/**
 * The rows of rulings.csv. A contested ruling that the random queue has also reached belongs to
 * the random sample too, or the sample would lack exactly the hard cases.
 * @param {Ruling[]} log
 * @param {QueueItem[]} randomQueue
 */
function rulingRows(log, randomQueue) {
  const sampling = log.some((ruling) => ruling.queue === "random");
  const reached = sampling ? randomQueue.slice(0, nextInQueue(randomQueue, log)) : [];
  const sampled = new Set(reached.map((item) => item.key));
  const rows = log
    .filter((ruling) => ruling.verdict !== "skip")
    .map((ruling) => [
      ...ruling.unit,
      ruling.verdict,
      ruling.annotator,
      ruling.failureClass,
      ruling.note,
      sampled.has(JSON.stringify(ruling.unit)) ? "random" : ruling.queue,
      ruling.digest,
    ]);
  const header = "case_id,evaluator,trace_id,span_id,label,annotator,failure_class,note,queue";
  return [[...header.split(","), "output_sha256"], ...rows];
}
