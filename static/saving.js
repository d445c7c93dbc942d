// Saving files from the page: its data, the filtered rows and the embedded inputs.

const ROWS_AT_A_TIME = 2000;
const CSV_COLUMNS = "case_id evaluator trace_id span_id judge state tally votes values".split(" ");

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
 * A second click while a file is being made is ignored.
 * @param {HTMLElement} button
 * @param {() => Promise<void>} work
 */
async function whileBusy(button, work) {
  if (button.getAttribute("aria-busy") === "true") return;
  button.setAttribute("aria-busy", "true");
  await work().finally(() => button.removeAttribute("aria-busy"));
}

/**
 * A side's votes and whole texts, by the heading of their column.
 * @param {Side} side
 * @param {Detail | null} detail
 * @returns {[string, string][]}
 */
function sideCells({ group, marks, values }, detail) {
  /** @param {Prose[] | undefined} texts */
  const byVoter = (texts) =>
    (texts ?? []).flatMap((text, at) => (text ? `${group.names[at]}: ${sourceOf(text)}` : []));
  return [
    ["votes", marks.map((mark, at) => `${group.voters[at]}: ${mark.word}`).join(" | ")],
    ["values", values.map((value) => value ?? "none").join(" | ")],
    ...Object.entries(detail?.judged ?? {}).map(
      ([field, text]) => /** @type {[string, string]} */ ([field, sourceOf(text) ?? ""]),
    ),
    ["other_outputs", byVoter(detail?.outputs).join("\n\n")],
    ["explanations", byVoter(detail?.explanations).join("\n\n")],
    ["errors", byVoter(detail?.errors).join("\n\n")],
  ];
}

/**
 * @param {Rows} rows
 * @param {number} row
 * @param {Detail | null} detail
 * @returns {Map<string, string | null>}
 */
function rowCells(rows, row, detail) {
  const [caseId, evaluator, trace, span, agents = {}] = rows.unitOf(row);
  const { label, tally } = rows.stateOf(row);
  const [own, second] = rows.sidesOf(row);
  const notes = (detail?.notes ?? []).map(([title, text]) => [title, sourceOf(text)]);
  const cells = new Map([
    ["case_id", caseId],
    ["evaluator", evaluator],
    ["trace_id", trace],
    ["span_id", span],
    ...Object.entries(agents),
    ...sliceCells(rows, row),
    ["judge", own.group.judge],
    ["state", label],
    // A spreadsheet would read 4/5 as a date.
    ["tally", tally.replaceAll("/", " of ")],
    ...sideCells(own, detail),
    ["notes", notes.map((note) => note.filter(Boolean).join("\n")).join("\n\n")],
    ["text_left_out", detail ? "" : "yes"],
  ]);
  if (!second) return cells;
  const prefix = rows.index.sides ? "after" : "second";
  if (!rows.index.sides) cells.set(prefix, rows.pairingOf(row)?.[2] || second.title);
  for (const [name, text] of sideCells(second, detail?.beside ?? null)) {
    cells.set(`${prefix}_${name}`, text);
  }
  return cells;
}

/**
 * A column for each field that the list is sliced by.
 * @param {Rows} rows
 * @param {number} row
 * @returns {[string, string][]}
 */
function sliceCells({ index }, row) {
  if (index.section !== "slices") return [];
  return index.menus.map(({ key, options, chosen }) => [key, options[chosen[row]]?.[1] ?? ""]);
}

/**
 * The byte order mark is how Excel knows UTF-8.
 * @param {ListView} list
 * @param {number[]} shown
 */
async function saveRows({ rows, texts, data }, shown) {
  /** @type {Map<number, Map<string, string | null>>} */
  const cells = new Map();
  // In the order of the page, so that each piece of text is unpacked once.
  for (const row of [...shown].sort((a, b) => a - b)) {
    cells.set(row, rowCells(rows, row, await texts.detailOf(row)));
    if (cells.size % ROWS_AT_A_TIME === 0) await breathe();
  }
  const records = shown.map((row) => cells.get(row) ?? new Map());
  const table = csvTable(records, CSV_COLUMNS, Object.keys(data.fields));
  saveFile(`${rows.index.section}.csv`, ["\ufeff", ...table], "text/csv");
}

/**
 * @param {Side} side
 * @param {Detail | null} detail
 * @param {PageIndex} page
 */
function sideData({ group, marks, values }, detail, page) {
  return {
    judged: judgedBlocks(detail, page).map(({ label, text }) => ({ label, text: sourceOf(text) })),
    observations: marks.map((mark, at) => ({
      by: group.voters[at],
      judge: group.models[at],
      vote: mark.word,
      value: values[at],
      explanation: sourceOf(detail?.explanations[at]),
      error: detail?.errors[at] ?? null,
      output: sourceOf(detail?.outputs[at]) ?? undefined,
    })),
  };
}

/**
 * @param {ListView} list
 * @param {number} row
 * @param {Detail | null} detail
 */
function rowData(list, row, detail) {
  const [own, second] = list.rows.sidesOf(row);
  const { label, tags } = list.rows.stateOf(row);
  return {
    ...frozenFacts(list, row, detail),
    state: label,
    tags,
    text_left_out: detail === null,
    notes: (detail?.notes ?? []).map(([label, text]) => ({ label, text: sourceOf(text) })),
    ...sideData(own, detail, list.data),
    beside: second && {
      title: second.title,
      name: list.rows.pairingOf(row)?.[2] || null,
      output_sha256: detail?.beside?.digest ?? null,
      ...sideData(second, detail?.beside ?? null, list.data),
    },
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
    for (let first = 0; first < list.rows.length; first += ROWS_AT_A_TIME) {
      let text = "";
      for (let row = first; row < Math.min(first + ROWS_AT_A_TIME, list.rows.length); row++) {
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
