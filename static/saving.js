// Saving files from the page: its data, the filtered rows and the embedded inputs.

/**
 * @param {string} name
 * @param {BlobPart[]} parts
 * @param {string} type
 */
function saveFile(name, parts, type) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(parts, { type }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/**
 * @param {Rows} rows
 * @param {number[]} shown
 */
function saveRows(rows, shown) {
  const header = ["case_id", "evaluator", "trace_id", "span_id", "judge", "state", "tally"];
  const lines = shown.map((row) => {
    const { voters, judge } = rows.groupOf(row);
    const { label, tally } = rows.stateOf(row);
    const votes = rows
      .votesOf(row)
      .map((v, at) => `${voters[at]}: ${rows.index.vocabulary[v].word}`);
    const values = rows.valuesOf(row).map((value) => value ?? "none");
    // A spreadsheet would read 4/5 as a date.
    const count = tally.replace("/", " of ");
    return [...rows.unitOf(row), judge, label, count, votes.join(" | "), values.join(" | ")];
  });
  const text = csvText([[...header, "votes", "values"], ...lines]);
  saveFile(`${rows.index.section}.csv`, [text], "text/csv");
}

/**
 * @param {ListView} list
 * @param {number} row
 * @param {Detail | null} detail
 */
function rowData(list, row, detail) {
  const { rows } = list;
  const { evaluator, judge, voters, models } = rows.groupOf(row);
  const values = rows.valuesOf(row);
  /** @param {Block[] | undefined} blocks */
  const texts = (blocks) =>
    (blocks ?? []).map(([label, text]) => ({ label, text: sourceOf(text) }));
  return {
    case_id: rows.index.case[row],
    evaluator,
    judge: judge || null,
    state: rows.stateOf(row).label,
    tags: rows.stateOf(row).tags,
    ...frozenFacts(rows, row, detail, list.recorded),
    text_left_out: detail === null,
    judged: texts(detail?.[1]),
    notes: texts(detail?.[4]),
    observations: rows.votesOf(row).map((vote, at) => ({
      by: voters[at],
      judge: models[at],
      vote: rows.index.vocabulary[vote].word,
      value: values[at],
      explanation: sourceOf(detail?.[2][at]),
      error: detail?.[3][at] ?? null,
    })),
  };
}

/**
 * The headline figures, then every row of every list under `rows`.
 * @param {ListView[]} lists
 */
async function saveData(lists) {
  const { figures } = JSON.parse(find(document, "#facts", HTMLScriptElement).text);
  /** @type {BlobPart[]} */
  const parts = [`${JSON.stringify(figures, null, 2).slice(0, -2)},\n  "rows": {`];
  for (const list of lists) {
    parts.push(`${list === lists[0] ? "" : ","}\n"${list.rows.index.section}": [`);
    for (let first = 0; first < list.rows.length; first += 2000) {
      let text = "";
      for (let row = first; row < Math.min(first + 2000, list.rows.length); row++) {
        const data = rowData(list, row, await list.texts.detailOf(row));
        text += `${row ? "," : ""}\n${JSON.stringify(data)}`;
      }
      parts.push(new Blob([text]));
      await breathe();
    }
    parts.push("]");
  }
  saveFile("report.json", [...parts, "}\n}\n"], "application/json");
}

/** @param {HTMLElement} button */
async function saveInput(button) {
  await parsed;
  const packed = find(document, `[data-input="${button.dataset.saveInput}"]`, HTMLScriptElement);
  const name = (button.dataset.name ?? "input").replaceAll("/", "-");
  saveFile(name, [await unpack(packed).arrayBuffer()], "application/octet-stream");
}
