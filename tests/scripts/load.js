// Loads the page's DOM-free scripts into one scope, as the page does.

const { readFileSync } = require("node:fs");
const { join } = require("node:path");
const { compileFunction } = require("node:vm");

const source = ["address", "agents", "rows", "sha256", "search", "diff", "values", "csv"]
  .map((name) => readFileSync(join(__dirname, "../../static", `${name}.js`), "utf8"))
  .join("");
const names = [...source.matchAll(/^(?:function|class) (\w+)/gm)].map((match) => match[1]);
const scripts = compileFunction(`"use strict";\n${source}\nreturn { ${names} };`)();

const vocabulary = {
  P: { letter: "P", tone: "pass", word: "pass", heading: "Passed" },
  R: { letter: "R", tone: "reject", word: "reject", heading: "Rejected" },
  m: { letter: "-", tone: "gap", word: "missing", heading: "Not assessed" },
};

/** A list of the given rows, each with a group and a state of its own. */
function rowsOf(...given) {
  const rows = given.map((row) => ({ evaluator: "e", judge: "j", votes: "PP", tags: [], ...row }));
  const voters = (votes) => [...votes].map((_, at) => `r${at + 1}`);
  const options = ["de", "en"].map((name) => [name, name]);
  return new scripts.Rows({
    section: "stability",
    noun: "target",
    vocabulary,
    states: rows.map(({ tags }) => ({ label: "", tone: "", tally: "", tags })),
    groups: rows.map(({ evaluator, judge, votes, labels = [] }) => ({
      evaluator,
      judge,
      voters: voters(votes),
      names: voters(votes),
      models: [...votes].map(() => "model"),
      search: `${evaluator}\n${judge}`,
      scale: { low: 0, high: 1, gate: 0.5 },
      labels,
    })),
    menus: [{ key: "by.language", options, chosen: rows.map((row) => row.language ?? -1) }],
    case: rows.map((row) => row.name),
    spans: rows.flatMap((row, at) => (row.span ? [[at, ...row.span]] : [])),
    state: rows.map((_, at) => at),
    own: {
      group: rows.map((_, at) => at),
      width: rows.map((row) => row.votes.length),
      votes: rows.map((row) => row.votes).join(""),
      values: rows.flatMap((row) => row.values ?? [...row.votes].map(() => null)),
    },
    beside: null,
  });
}

module.exports = { ...scripts, rowsOf };
