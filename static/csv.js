// CSV that is safe to open in a spreadsheet. No DOM access.

/**
 * An apostrophe goes before whatever could start a formula, and before a leading apostrophe, so
 * that readers/rulings.py can take it off again without doubt.
 * @param {unknown} value
 */
function csvCell(value) {
  const text = String(value ?? "");
  const safe = /^(\s*[=+\-@'＝＋－＠]|[\t\r\n])/.test(text) ? `'${text}` : text;
  return /[",;\t\r\n]|^\s|\s$/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

/** @param {unknown[][]} rows */
function csvText(rows) {
  return rows.map((row) => `${row.map(csvCell).join(",")}\r\n`).join("");
}
