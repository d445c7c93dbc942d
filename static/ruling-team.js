// Dividing the random sample among several people, and the links that carry it. No DOM access.

/**
 * @typedef {object} RulingTeam
 * @property {string[]} names As they were typed. `owner` is the owner.
 * @property {number} cases The size of the sample, for each evaluator.
 * @property {number} shared The percentage of those cases that everyone rules on.
 * @property {string} seed
 * @property {string} evaluator Empty for all.
 */

/**
 * The annotator's place in the team; -1 for someone who is not in it.
 * @param {RulingTeam | null} team
 * @param {string} annotator
 */
function seatIn(team, annotator) {
  return team?.names.map(looseName).indexOf(looseName(annotator || "owner")) ?? -1;
}

/**
 * One person's part of the sample: for each of its items, whether everyone rules on it. The shared
 * cases are spread through the order, so a team that stops early still has its share of them.
 * @param {QueueItem[]} order
 * @param {RulingTeam} team
 * @param {string} annotator
 */
function partOfSample(order, team, annotator) {
  const seat = seatIn(team, annotator);
  /** @param {number} cases */
  const sharedAmong = (cases) => Math.ceil((cases * team.shared) / 100);
  /** @type {Map<string, number>} */
  const dealt = new Map();
  /** @type {Map<QueueItem, boolean>} */
  const part = new Map();
  for (const item of order) {
    const place = dealt.get(item.unit[1]) ?? 0;
    if (place >= team.cases) continue;
    dealt.set(item.unit[1], place + 1);
    if (sharedAmong(place + 1) > sharedAmong(place)) part.set(item, true);
    else if ((place - sharedAmong(place)) % team.names.length === seat) part.set(item, false);
  }
  return part;
}

/**
 * A team from what was typed or linked; or a sentence that says what is wrong with it.
 * @param {Record<"names" | "cases" | "shared" | "seed" | "evaluator", string>} given
 * @returns {RulingTeam | string}
 */
function readTeam(given) {
  const typed = given.names.split(/[,;\n，、]/);
  const names = typed.map((name) => name.trim()).filter(Boolean);
  const [cases, shared] = [given.cases, given.shared].map(Number.parseFloat);
  if (names.length < 2) return "Give two or more names, with commas between them.";
  const twin = names.find((name, at) =>
    names.slice(0, at).some((other) => fileStem(other) === fileStem(name)),
  );
  if (twin) return `“${twin}” is too like another name to get a file of its own. Change one.`;
  if (!Number.isInteger(cases) || cases < 1) return "Give the number of cases as a whole number.";
  if (!(shared >= 0 && shared <= 100)) return "Give the shared part as a number from 0 to 100.";
  return { names, cases, shared, seed: given.seed, evaluator: given.evaluator };
}

/**
 * The URL fragment that opens one person's part.
 * @param {RulingTeam} team
 * @param {string} name
 */
function linkToPart(team, name) {
  return formatQuery({
    rule: "1",
    "rule.team": team.names.join(","),
    "rule.cases": String(team.cases),
    "rule.shared": String(team.shared),
    "rule.seed": team.seed,
    "rule.evaluator": team.evaluator,
    // Last, so that a link which was cut short names nobody.
    "rule.as": name,
  });
}

/**
 * The team that a link carries; null if the link was cut short or is not for one of the team.
 * @param {Query} query
 */
function teamInLink(query) {
  const team = readTeam({
    names: query["rule.team"],
    cases: query["rule.cases"],
    shared: query["rule.shared"],
    seed: query["rule.seed"],
    evaluator: query["rule.evaluator"],
  });
  if (typeof team === "string") return null;
  return team.names.includes(query["rule.as"]) ? team : null;
}
