const { deepEqual, equal, notDeepEqual, ok, throws } = require("node:assert/strict");
const { readFileSync } = require("node:fs");
const { join } = require("node:path");
const { test } = require("node:test");
const { compileFunction } = require("node:vm");

const files = ["book", "desk", "file", "question", "sample", "saved", "team"].map(
  (name) => `ruling-${name}.js`,
);
const source = ["address.js", "csv.js", "sha256.js", "queue.js", ...files]
  .map((name) => readFileSync(join(__dirname, "../../static", name), "utf8"))
  .join("");
const defined = [...source.matchAll(/^(?:function|class) (\w+)/gm)].map((match) => match[1]);
const page = compileFunction(`"use strict";\n${source}\nreturn { ${defined} };`)();

const listOf = (rows) => ({
  length: rows.length,
  unitOf: (row) => [rows[row].name, rows[row].evaluator ?? "e", null, null],
  stateOf: (row) => ({ tags: rows[row].tags ?? [] }),
});
const cases = Array.from({ length: 20 }, (_, n) => ({ name: `case-${n}`, tags: ["contested"] }));
const items = page.queueItems([listOf(cases)]);
const order = page.seededOrder(items, "1");
const names = (queue) => queue.map((item) => item.unit[0]);
const noDraft = { note: "", failureClass: "", turned: false };

function deskOf(earlier = [], given = items) {
  const refusing = () => {
    throw new Error("no storage");
  };
  const data = { earlier, comparing: false, batch: "" };
  return new page.RulingDesk(
    given,
    data,
    new page.RulingBook(refusing, "x"),
    page.newRulingPlace(),
  );
}

function start(desk, queue, annotator = "") {
  desk.choose({ queue, annotator, evaluator: "", seed: "1" });
  return desk;
}

function rule(desk, item = desk.current(), draft = noDraft) {
  desk.rule(item, [{ label: "pass", digest: null, side: "" }], draft);
}

function earlierOn(item, annotator = "") {
  const ruling = { label: "reject", side: "", digest: null, note: null, failureClass: "" };
  return { ...ruling, ids: item.unit, annotator, random: false };
}

function queuesSaved(desk) {
  const [header, ...rows] = page.rulingFile(desk, desk.place.annotator).rows;
  return rows.map((row) => `${row[0]} ${row[header.indexOf("queue")]}`);
}

test("a case is queued once however many judges saw it, unless it is not applicable", () => {
  const first = listOf([{ name: "a" }, { name: "a" }, { name: "a", evaluator: "f" }]);
  const second = listOf([{ name: "a" }, { name: "b", tags: ["not_applicable"] }]);
  const places = page.queueItems([first, second]).map((item) => item.places.length);
  deepEqual(places, [3, 1]);
});

test("the order depends on the seed, and not on the worst-first order of the rows", () => {
  deepEqual(names(page.seededOrder(items.toReversed(), "1")), names(order));
  notDeepEqual(names(page.seededOrder(items, "2")), names(order));
});

test("every case is about as likely to come first", () => {
  const firsts = new Map(names(items).map((name) => [name, 0]));
  for (let seed = 0; seed < 4000; seed++) {
    const [name] = names(page.seededOrder(items, String(seed)));
    firsts.set(name, firsts.get(name) + 1);
  }
  for (const [name, count] of firsts) ok(150 < count && count < 250, `${name}: ${count}`);
});

test("about half of the pairs are turned, early in the queue as well as overall", () => {
  const many = page.queueItems([
    listOf(Array.from({ length: 4000 }, (_, n) => ({ name: `${n}` }))),
  ]);
  const turned = page.seededOrder(many, "1").map((item) => page.drawnTurned(item, "1", ""));
  for (const part of [turned, turned.slice(0, 400)]) {
    ok(Math.abs(part.filter(Boolean).length / part.length - 0.5) < 0.07);
  }
});

test("the owner passes over anyone's rulings until none is left, others over their own", () => {
  const earlier = [earlierOn(order[0], "ana"), earlierOn(order[1])];
  equal(start(deskOf(earlier), "random").current(), order[2]);
  equal(start(deskOf(earlier), "random", "ana").current(), order[1]);
  equal(start(deskOf(earlier), "random", "bo").current(), order[0]);
  const all = items.map((item) => earlierOn(item, "ana"));
  equal(start(deskOf(all), "random").current(), order[0]);
});

test("a ruling finds its evaluator whatever the letter case, or all of them without one", () => {
  const two = page.queueItems([listOf([{ name: "a", evaluator: "My Tone" }, { name: "a" }])]);
  const finder = new page.ItemFinder(two);
  deepEqual(finder.fitting(["a", "mytone"]), [two[0]]);
  deepEqual(finder.fitting(["a", null]), two);
});

test("a ruling made outside the sample joins it only once the sample has reached it", () => {
  const desk = start(deskOf([earlierOn(order[1]), earlierOn(order[8])]), "contested");
  const [first, second, third] = names(order);
  rule(desk, order[0]);
  rule(desk, order[9]);
  const late = `${order[9].unit[0]} contested`;
  deepEqual(queuesSaved(desk), [`${first} contested`, late]);
  rule(start(desk, "random"));
  deepEqual(queuesSaved(desk), [`${first} random`, late, `${third} random`, `${second} random`]);
});

test("changing one of the report's rulings from the list does not make it a random one", () => {
  const desk = start(deskOf([earlierOn(order[5])]), "random");
  desk.review(order[5]);
  rule(desk);
  deepEqual(queuesSaved(desk), [`${order[5].unit[0]} `]);
});

test("a note that the second release stored on a turned pair is saved as it was", () => {
  const desk = start(deskOf(), "random");
  for (const note of ["B is rude", "both rude"]) {
    rule(desk, desk.current(), { ...noDraft, note, turned: true });
  }
  const text = page.csvText(page.rulingFile(desk, "").rows);
  equal(text.match(/other way round/g).length, 1);
  const [first] = page.readRulingFile(text, deskOf()).rulings;
  deepEqual([first.note, first.turned], ["B is rude", true]);
});

test("a file is read as a spreadsheet saves it", () => {
  const rows = [["case_id", "label", "note"], ["a", "pass", 'x; "y",\nz'], [""]];
  for (const mark of [",", ";", "\t"]) {
    const text = `case_id${mark}label${mark}note\r\na${mark}pass${mark}"x; ""y"",\nz"\r\n`;
    deepEqual(page.parseRulingCsv(text), rows);
  }
  equal(page.rulingFileText(Buffer.from("\ufeffé", "utf16le")), "é");
  equal(page.rulingFileText(Buffer.from("\ufeffé")), "é");
  throws(() => page.rulingFileText(Buffer.from("café,", "latin1")), /CSV UTF-8/);
  throws(() => page.parseRulingCsv('a,b\n1,"open'), /row 2 has a quote/);
});

test("the order shown is saved with any note, and loads back apart from it", () => {
  const question = compared({ output: "old" }, { output: "new" }, true);
  const draft = {
    ...noDraft,
    note: "top one is rude",
    turned: true,
    order: question.orderRemark(),
  };
  equal(page.savedNote(draft), "top one is rude [Order shown: after first, before second.]");
  deepEqual({ ...noDraft, ...page.readNote(page.savedNote(draft)) }, draft);
  equal(page.savedNote({ ...draft, note: "" }), "");
});

test("a repeated ruling keeps its note, which an empty cell would clear", () => {
  const desk = start(deskOf([{ ...earlierOn(order[0]), note: "why" }]), "random");
  rule(desk);
  const [header, , repeated] = page.rulingFile(desk, "").rows;
  equal(repeated[header.indexOf("note")], "why");
});

test("each round of the order has every agent once, and no agent has a place of its own", () => {
  const agents = ["x", "y", "z"];
  const answers = Array.from({ length: 90 }, (_, n) => {
    const unit = [`c${Math.floor(n / 3)}`, "e", null, null, { agent: agents[n % 3] }];
    return { unit, key: JSON.stringify(unit) };
  });
  const drawn = page.seededOrder(answers, "1").map(({ unit }) => unit[4].agent);
  const rounds = drawn.join("").match(/.../g);
  for (const round of rounds) deepEqual([...round].sort(), agents);
  equal(new Set(rounds).size, 6);
});

const typedTeam = { names: "Ana, Bo,owner", cases: "15", shared: "20", seed: "1", evaluator: "" };

function teamDesk(name, earlier = []) {
  const desk = deskOf(earlier);
  desk.book.put("team", page.readTeam(typedTeam));
  return start(desk, "random", name);
}

test("a team's parts make up the start of the order, and meet only in the shared cases", () => {
  const parts = ["Ana", "Bo", ""].map((name) => teamDesk(name).queue());
  const times = order.map((item) => parts.filter((part) => part.includes(item)).length);
  equal(times.join(""), "31111311113111100000");
  deepEqual(
    parts.map((part) => part.length),
    [7, 7, 7],
  );
  equal(teamDesk("Cy").queue().length, 20);
});

test("a part passes over what others ruled on unless it is shared, and repeats only its own", () => {
  const earlier = [0, 1, 2, 19].map((at) => earlierOn(order[at]));
  const desk = teamDesk("Ana", earlier);
  deepEqual(desk.queue().slice(0, 2), [order[0], order[4]]);
  while (desk.current()) rule(desk);
  equal(page.rulingFile(desk, "Ana").repeated, 1);
  equal(queuesSaved(desk).at(-1), `${order[1].unit[0]} random`);
});

test("a link carries its team, and one that was cut short carries none", () => {
  const team = page.readTeam({ ...typedTeam, names: "Zoë & co, a=b" });
  const link = page.linkToPart(team, "a=b");
  deepEqual(page.teamInLink(page.parseQuery(link)), team);
  for (let length = 0; length < link.length; length++) {
    equal(page.teamInLink(page.parseQuery(link.slice(0, length))), null);
  }
});

test("a team that cannot be divided is refused in words", () => {
  const faults = [{ names: "Ana" }, { names: "Ana B, ana-b" }, { cases: "" }, { shared: "120" }];
  for (const fault of faults) equal(typeof page.readTeam({ ...typedTeam, ...fault }), "string");
});

test("a file is named after its annotator, safely, and never as one of the report's", () => {
  const taken = ["rulings.csv", "rulings-ana.csv"];
  deepEqual(
    ["", "Ana", "../$(Zoë) B", "bo@example.com"].map((name) => page.rulingFileName(name, taken)),
    ["rulings-2.csv", "rulings-ana-2.csv", "rulings-zoë-b.csv", "rulings-bo.csv"],
  );
});

function compared(before, after, turned) {
  const blocks = (texts) =>
    Object.entries(texts).map(([field, text]) => ({ field, label: field, text }));
  const digests = { before: before.output, after: after.output };
  const choices = [{ label: "pass" }, { label: "reject" }];
  const data = { comparing: true, scales: [], kinds: { verdict: { kind: "verdict", choices } } };
  const judged = { digests, blocks: blocks(before), later: blocks(after) };
  return new page.RulingQuestion(data, items[0], judged, turned);
}

test("a compared output stays with its own context, and its choice goes to its own side", () => {
  const before = { input: "q", output: "old", context: "stale" };
  const question = compared(before, { input: "q", output: "new", context: "fresh" }, true);
  deepEqual(
    question.blocks().map(({ label, text }) => `${label}: ${text}`),
    ["input: q", "output 1: new", "output 2: old", "context 1: fresh", "context 2: stale"],
  );
  const answers = question.answers(["pass", "reject"]);
  deepEqual(answers, [
    { label: "reject", digest: "old", side: "before" },
    { label: "pass", digest: "new", side: "after" },
  ]);
  equal(question.describe(answers), "pass for Output 1 and reject for Output 2");
  deepEqual(question.accept(answers.toReversed()), answers);
  equal(question.accept(answers.slice(1)), "unfit");
  equal(question.accept([answers[0], { ...answers[1], digest: "newer" }]), "outdated");
});

test("one output on both sides is asked about once, unless its context differs", () => {
  const question = compared({ output: "same" }, { output: "same" }, true);
  const saved = question.answers(["pass"]).map(({ side, label }) => `${side} ${label}`);
  deepEqual([question.asked.length, saved], [1, ["before pass", "after pass"]]);
  equal(compared({ output: "same" }, { output: "same", context: "c" }, false).asked.length, 2);
});
