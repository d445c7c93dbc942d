// Loads the page's DOM-free scripts into one scope, as the page does.

const { readFileSync } = require("node:fs");
const { join } = require("node:path");
const { compileFunction } = require("node:vm");

const source = ["query.js", "csv.js", "queue.js", "views.js"]
  .map((name) => readFileSync(join(__dirname, "../../static", name), "utf8"))
  .join("");
const names = [...source.matchAll(/^(?:function|class) (\w+)/gm)].map((match) => match[1]);
const scripts = compileFunction(`"use strict";\n${source}\nreturn { ${names} };`)();

const vocabulary = {
  P: { letter: "P", tone: "pass", word: "pass", column: 0 },
  R: { letter: "R", tone: "reject", word: "reject", column: 1 },
  m: { letter: "-", tone: "gap", word: "missing", column: 2 },
};

/** A list of the given rows, each with a group and a state of its own. */
function rowsOf(...given) {
  const rows = given.map((row) => ({ evaluator: "e", judge: "j", votes: "PP", tags: [], ...row }));
  return new scripts.Rows({
    section: "stability",
    noun: "target",
    columns: ["Passed", "Rejected", "Not assessed"],
    vocabulary,
    states: rows.map(({ tags }) => ({ label: "", tone: "", tally: "", tags })),
    groups: rows.map(({ evaluator, judge, votes }) => ({
      evaluator,
      judge,
      voters: [...votes].map((_, at) => `r${at + 1}`),
      models: [...votes].map(() => "model"),
      search: `${evaluator}\n${judge}`,
      scale: { low: 0, high: 1, gate: 0.5 },
    })),
    case: rows.map((row) => row.name),
    spans: rows.flatMap((row, at) => (row.span ? [[at, ...row.span]] : [])),
    group: rows.map((_, at) => at),
    state: rows.map((_, at) => at),
    votes: rows.map((row) => row.votes).join(""),
    values: rows.flatMap((row) => row.values ?? [...row.votes].map(() => null)),
  });
}

module.exports = { ...scripts, rowsOf };
