const { deepEqual, equal, match } = require("node:assert/strict");
const { test } = require("node:test");
const { along, detailView, rangeText, rowView, rowsOf, valueText } = require("./load.js");

test("numbers are written as Python writes them", () => {
  const values = [0, 0.0001, 0.00002, 1.5e-12, 1e16, false, null];
  deepEqual(values.map(valueText), ["0", "0.0001", "2e-05", "1.5e-12", "1e+16", "false", ""]);
});

test("a range cuts long fractions, and leaves labels whole", () => {
  equal(rangeText([0.69999999, 0.00123456, 0.5], { low: 0, high: 1 }), "0.0012… to 0.69…");
  equal(rangeText(["3.14159265", 10, 9, null, 9], null), "9, 10, 3.14159265");
});

test("a strip copes with no width, and with a width beyond the largest number", () => {
  equal(along(3, { low: 3, high: 3 }), "50%");
  equal(along(1e308, { low: -1e308, high: 1e308 }), "95%");
});

test("ten votes get a mark each, and more are counted", () => {
  const rows = rowsOf({ name: "a", votes: "PPPPPPPPPR" }, { name: "b", votes: "PPPPPPPPPPR" });
  const letters = (row) => rowView(rows, row).marks.map((mark) => mark.letter);
  equal(letters(0).join(""), "PPPPPPPPPR");
  deepEqual(letters(1), ["P 10", "R 1"]);
});

test("a row whose text was left out keeps its votes, and a zero is a score", () => {
  const view = detailView(
    rowsOf({ name: "a", votes: "Rm", values: [0, null] }),
    0,
    null,
    new Map(),
  );
  deepEqual(
    view.columns.map(({ title, entries }) => `${title} ${entries[0].value}`),
    ["Rejected (1) 0", "Not assessed (1) missing"],
  );
  match(view.caveat, /page budget/);
});
