// Which cases belong to the random sample and the test set, and how many more are needed.
// No DOM access.

/**
 * The keys of the items that one annotator's random queue has reached, those it passed over as
 * already ruled included. They belong to the sample too, or it would lack the hard cases.
 * @param {RulingDesk} desk
 * @param {string} annotator
 */
function sampledKeys(desk, annotator) {
  /** @type {Map<string, Map<string, OwnRuling>>} */
  const walks = new Map();
  for (const ruling of desk.book.rulings()) {
    if (ruling.annotator !== annotator || ruling.queue !== "random" || ruling.seed === null)
      continue;
    const name = JSON.stringify([ruling.seed, ruling.unit[1], ruling.team ?? null]);
    walks.set(name, (walks.get(name) ?? new Map()).set(JSON.stringify(ruling.unit), ruling));
  }
  /** @type {Set<string>} */
  const sampled = new Set();
  for (const [name, drawn] of walks) {
    const [seed, evaluator, team] = JSON.parse(name);
    const place = { queue: "random", annotator, evaluator, seed, team };
    for (const key of reachedKeys(desk, place, drawn)) sampled.add(key);
  }
  return sampled;
}

/**
 * One annotator's random queue on one evaluator, up to the last item drawn from it; or all of
 * it, once nothing is left.
 * @param {RulingDesk} desk
 * @param {QueueChoice} place
 * @param {Map<string, OwnRuling>} drawn
 */
function reachedKeys(desk, place, drawn) {
  const order = [...desk.drawn(place).keys()];
  const offered = new Set(desk.offered(place));
  const { ruled, skipped } = desk.done(place);
  const open = order.findIndex(
    (item) => offered.has(item) && !ruled.has(item.key) && !skipped.has(item.key),
  );
  const last = order.slice(0, Math.max(open, 0)).findLastIndex((item) => drawn.has(item.key));
  return (open < 0 ? order : order.slice(0, last + 1)).map((item) => item.key);
}

/**
 * Whether new rulings from the random sample are saved with `split` set to `test` on this case.
 * A case that was ruled on before stays in its own set.
 * @param {RulingDesk} desk
 * @param {string} caseId
 */
function joinsDeclaredTestSet(desk, caseId) {
  if (desk.data.testSet?.share !== null) return false;
  return !desk.finder.fitting([caseId]).some((item) => desk.earlier.has(item.key));
}

/**
 * Whether a new ruling will count towards a decision. Where there is a test set, only that does.
 * @param {RulingDesk} desk
 * @param {OwnRuling} ruling
 */
function willCount(desk, { unit: [caseId], queue }) {
  const { testSet } = desk.data;
  if (!testSet) return true;
  if (Object.hasOwn(testSet.ruled, caseId)) return testSet.ruled[caseId];
  if (testSet.share === null) return queue === "random";
  // As `_place` in rulings/holdout.py, to the first 32 bits.
  const hidden = caseId.match(/\bsha256-([0-9a-f]{8})[0-9a-f]{8}\b/)?.[1];
  const place = hidden ? Number.parseInt(hidden, 16) : sha256(caseId.trim())[0] >>> 0;
  return place / 2 ** 32 < testSet.share;
}

/**
 * For each evaluator: its cases, those that anyone has ruled on, and how many more rulings must
 * count before there is a first answer. The report's own count stands for the rulings that it has.
 * @param {RulingDesk} desk
 */
function rulingCoverage(desk) {
  const { counted, enough, comparing } = desk.data;
  const own = new Map(desk.book.rulings().map((each) => [JSON.stringify(each.unit), each]));
  /** @type {Map<string, {cases: number, ruled: number, lacking: number}>} */
  const counts = new Map();
  for (const item of desk.items) {
    const evaluator = item.unit[1];
    const inReport = counted && Object.hasOwn(counted, evaluator) ? counted[evaluator] : 0;
    const count = counts.get(evaluator) ?? { cases: 0, ruled: 0, lacking: enough - inReport };
    counts.set(evaluator, count);
    if (item.tags.has("same_output")) continue;
    count.cases++;
    const before = desk.earlier.has(item.key) && desk.earlierOn(item, null).length > 0;
    const ruling = own.get(item.key);
    if (before || ruling) count.ruled++;
    if (before ? !counted : ruling && willCount(desk, ruling)) count.lacking--;
  }
  for (const count of counts.values()) {
    // A comparison with fewer changed cases than that needs only all of them.
    if (comparing) count.lacking = Math.min(count.lacking, count.cases - count.ruled);
    count.lacking = Math.max(count.lacking, 0);
  }
  return counts;
}
