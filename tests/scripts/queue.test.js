const { deepEqual, equal, notDeepEqual, ok } = require("node:assert/strict");
const { test } = require("node:test");
const { nextInQueue, orderQueue, queueItems, rowsOf, rulingRows } = require("./load.js");

const cases = Array.from({ length: 20 }, (_, n) => ({ name: `case-${n}` }));
const items = queueItems([rowsOf(...cases)]);
const names = (queue) => queue.map((item) => item.unit[0]);
const ruling = ({ unit }, queue, verdict = "pass") => ({ unit, queue, verdict });

test("a case is queued once however many judges saw it, unless it is not applicable", () => {
  const first = rowsOf({ name: "a" }, { name: "a", judge: "k" }, { name: "a", evaluator: "f" });
  const second = rowsOf({ name: "a" }, { name: "b", tags: ["not_applicable"] });
  deepEqual(
    queueItems([first, second]).map((item) => item.places.length),
    [3, 1],
  );
});

test("the order depends on the seed, and not on the worst-first order of the rows", () => {
  const order = names(orderQueue(items, "random", "1"));
  deepEqual(names(orderQueue(items.toReversed(), "random", "1")), order);
  notDeepEqual(names(orderQueue(items, "random", "2")), order);
});

test("every case is about as likely to come first", () => {
  const firsts = new Map(names(items).map((name) => [name, 0]));
  for (let seed = 0; seed < 4000; seed++) {
    const [name] = names(orderQueue(items, "random", String(seed)));
    firsts.set(name, firsts.get(name) + 1);
  }
  for (const [name, count] of firsts) ok(150 < count && count < 250, `${name}: ${count}`);
});

test("a random sample passes over earlier random rulings only", () => {
  const tagged = queueItems([
    rowsOf(
      { name: "open", tags: ["contested"] },
      { name: "ruled", tags: ["contested", "ruled"] },
      { name: "sampled", tags: ["contested", "ruled", "sampled"] },
      { name: "steady" },
    ),
  ]);
  deepEqual(names(orderQueue(tagged, "random", "1")).sort(), ["open", "ruled", "steady"]);
  deepEqual(names(orderQueue(tagged, "contested", "1")), ["open"]);
});

test("the queue resumes at the first case neither ruled nor skipped", () => {
  const log = [ruling(items[0], "random", "skip"), ruling(items[2], "contested")];
  equal(nextInQueue(items, log), 1);
  equal(nextInQueue(items.slice(0, 1), log), 1);
});

test("a contested ruling joins the random sample only once the sample has reached it", () => {
  const log = [ruling(items[0], "contested"), ruling(items[9], "contested")];
  const queues = () => {
    const [header, ...rows] = rulingRows(log, items);
    return rows.map((row) => row[header.indexOf("queue")]);
  };
  deepEqual(queues(), ["contested", "contested"]);
  log.push(ruling(items[1], "random"), ruling(items[2], "random", "skip"));
  deepEqual(queues(), ["random", "contested", "random"]);
});
