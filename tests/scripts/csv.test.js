const { equal } = require("node:assert/strict");
const { test } = require("node:test");
const { csvCell, csvText } = require("./load.js");

for (const [value, cell] of [
  ["=1+1", "'=1+1"],
  ["+1", "'+1"],
  [-1, "'-1"],
  ["@a", "'@a"],
  ["＝1", "'＝1"],
  [" =1", "' =1"],
  ["\tx", `"'\tx"`],
  ["\r=1", `"'\r=1"`],
  ["'a", "''a"],
  ["a-b=c", "a-b=c"],
  ['a,"b"', '"a,""b"""'],
  ["a;b", '"a;b"'],
  [0, "0"],
  [null, ""],
]) {
  test(`the cell for ${JSON.stringify(value)}`, () => equal(csvCell(value), cell));
}

test("rows end in CRLF, and a line break stays inside its cell", () => {
  equal(csvText([["a", "b\nc"], [1]]), 'a,"b\nc"\r\n1\r\n');
});
