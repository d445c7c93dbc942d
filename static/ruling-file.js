// The rulings file: the rows that are saved, and reading them back. No DOM access.

const RULING_COLUMNS =
  "case_id,evaluator,trace_id,span_id,label,annotator,failure_class,note,queue,output_sha256";
const AGENT_COLUMNS = ["agent", "agent_a", "agent_b"];
const TURNED_REMARK = " [The two outputs were shown the other way round.]";
const NAMES_A_POSITION = /\b[AB12]\b|\b([Ff]irst|[Ss]econd|[Ll]eft|[Rr]ight|former|latter)\b/;

/**
 * The note, with a remark if it speaks of positions that saving turns round.
 * @param {OwnRuling} ruling
 */
function savedNote({ note, turned }) {
  return turned && NAMES_A_POSITION.test(note) ? note + TURNED_REMARK : note;
}

/**
 * In a comparison, a failure class is about the output that was rejected.
 * @param {OwnRuling} ruling
 * @param {RulingAnswer} answer
 */
function classOnSide(ruling, answer) {
  const other = ruling.answers.find((each) => each !== answer);
  return answer.label === "pass" && other?.label === "reject" ? "" : ruling.failureClass;
}

/** @param {Unit} unit */
function idCells([caseId, evaluator, trace, span]) {
  return [caseId, evaluator, trace, span];
}

/**
 * @param {OwnRuling} ruling
 * @param {string} queue
 */
function rowsOfRuling(ruling, queue) {
  return ruling.answers.map((answer) => [
    ...idCells(ruling.unit),
    answer.label,
    ruling.annotator,
    classOnSide(ruling, answer),
    savedNote(ruling),
    queue,
    answer.digest,
    ...(answer.side ? [answer.side] : []),
  ]);
}

/**
 * The file's rows: every annotator's rulings that the report lacks, and then the report's own that
 * the random sample has now reached, of which there are `repeated`.
 * @param {RulingDesk} desk
 */
function rulingFile(desk) {
  const sampled = sampledKeys(desk);
  const rows = [];
  const written = new Set();
  const units = [...desk.items, ...desk.book.rulings()].map((each) => each.unit);
  const agentColumns = AGENT_COLUMNS.filter((name) => units.some((unit) => unit[4]?.[name]));
  /** @param {Unit} unit */
  const agentCells = (unit) => agentColumns.map((name) => unit[4]?.[name] ?? "");
  for (const ruling of desk.book.rulings()) {
    if (desk.inReport(ruling)) continue;
    const key = JSON.stringify(ruling.unit);
    for (const row of rowsOfRuling(ruling, sampled.has(key) ? "random" : ruling.queue)) {
      rows.push([...row, ...agentCells(ruling.unit)]);
    }
    written.add(key);
  }
  const fresh = rows.length;
  for (const key of sampled) {
    const item = desk.byKey.get(key);
    const earlier = item && !written.has(key) ? desk.earlierOn(item, null) : [];
    if (!item || earlier.some((each) => each.random)) continue;
    for (const { label, annotator, failureClass, digest, side } of earlier) {
      const row = [...idCells(item.unit), label, annotator, failureClass, "", "random", digest];
      rows.push([...row, ...(desk.comparing ? [side] : []), ...agentCells(item.unit)]);
    }
  }
  const header = [
    ...RULING_COLUMNS.split(","),
    ...(desk.comparing ? ["side"] : []),
    ...agentColumns,
  ];
  return { rows: [header, ...rows], repeated: rows.length - fresh };
}

/**
 * Changes whenever what would be saved of the ruling does.
 * @param {OwnRuling} ruling
 */
function rulingPrint(ruling) {
  return scramble(JSON.stringify(rowsOfRuling(ruling, ruling.queue)));
}

/**
 * @param {RulingBook} book
 * @param {OwnRuling} ruling
 */
function isSaved(book, ruling) {
  return book.get(`saved:${rulingSlot(ruling.annotator, ruling.unit)}`) === rulingPrint(ruling);
}

/**
 * @param {RulingBook} book
 * @param {OwnRuling[]} rulings
 */
function markSaved(book, rulings) {
  for (const ruling of rulings) {
    book.put(`saved:${rulingSlot(ruling.annotator, ruling.unit)}`, rulingPrint(ruling));
  }
}

/**
 * The records that say a ruling was saved, where it has since been withdrawn.
 * @param {RulingBook} book
 */
function withdrawnSinceSaving(book) {
  const marks = [...book.records.keys()].filter((name) => name.startsWith("saved:"));
  return marks.filter((name) => book.get(name) !== null && !book.ruling(name.slice(6)));
}

/**
 * How many rulings were made, changed or withdrawn since the last save.
 * @param {RulingBook} book
 */
function unsavedCount(book) {
  const changed = book.rulings().filter((ruling) => !isSaved(book, ruling));
  return changed.length + withdrawnSinceSaving(book).length;
}

/**
 * What was saved from an earlier page and did not reach this report as it was: the rulings that the
 * report has otherwise, and those that it lacks. A file edited on purpose and an older copy of the
 * file look alike from here, so the reader is told.
 * @param {RulingDesk} desk
 */
function rulingsAstray(desk) {
  const [overruled, lacking] = /** @type {QueueItem[][]} */ ([[], []]);
  for (const ruling of desk.earlier.size ? desk.book.rulings() : []) {
    const item = desk.byKey.get(JSON.stringify(ruling.unit));
    if (!item || !desk.savedElsewhere(ruling)) continue;
    const own = desk.earlier.get(item.key)?.filter((each) => each.annotator === ruling.annotator);
    /** @param {RulingAnswer} answer */
    const held = ({ side, label }) =>
      own?.some((each) => each.side === side && each.label === label);
    if (!own?.length) lacking.push(item);
    else if (!ruling.answers.every(held)) overruled.push(item);
  }
  return { overruled, lacking };
}

/** A file that cannot be loaded. The message is for the reader. */
class RulingFileError extends Error {}

/** @param {Uint8Array} bytes */
function rulingFileText(bytes) {
  const encoding = { 255: "utf-16le", 254: "utf-16be" }[bytes[0]] ?? "utf-8";
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new RulingFileError("it is not UTF-8 text. In a spreadsheet, save it as CSV UTF-8.");
  }
}

/**
 * The cells of each row. A spreadsheet may have saved the file with semicolons or tabs.
 * @param {string} text
 */
function parseRulingCsv(text) {
  const separator = text.match(/^[^\r\n,;\t]*([,;\t])/)?.[1] ?? ",";
  const cell = `(?:"([^"]*(?:""[^"]*)*)"|((?!")[^${separator}\\r\\n]*))`;
  const pattern = new RegExp(`${cell}(${separator}|\\r\\n?|\\n|$)`, "y");
  /** @type {string[][]} */
  const rows = [[]];
  for (;;) {
    const found = pattern.exec(text);
    if (!found) throw new RulingFileError(`row ${rows.length} has a quote that is not closed.`);
    rows[rows.length - 1].push(found[2] ?? found[1].replaceAll('""', '"'));
    if (!found[3]) return rows;
    if (found[3] !== separator) rows.push([]);
  }
}

/**
 * Each row that has a label, by column name, less the apostrophes that `csvCell` adds.
 * @param {string} text
 * @returns {Record<string, string>[]}
 */
function rulingRecords(text) {
  const [header, ...rows] = parseRulingCsv(text);
  const names = header.map((name) => name.trim().toLowerCase());
  for (const needed of ["case_id", "label"]) {
    if (!names.includes(needed)) {
      throw new RulingFileError(
        `it has no ${needed} column. Choose a file that this dialog saved.`,
      );
    }
  }
  const records = rows.map((cells) => {
    const known = [...RULING_COLUMNS.split(","), "side", ...AGENT_COLUMNS];
    const record = Object.fromEntries(known.map((name) => [name, ""]));
    names.forEach((name, at) => {
      const cell = (cells[at] ?? "").replace(/^'(?=\s*[=+\-@'＝＋－＠]|[\t\r\n])/, "");
      if (Object.hasOwn(record, name)) record[name] = cell.trim();
    });
    return record;
  });
  return records.filter((record) => record.label);
}

/**
 * The rulings in a saved file, and the cases of the rows that fit no one item of this page.
 * @param {string} text
 * @param {RulingDesk} desk
 */
function readRulingFile(text, desk) {
  /** @type {Map<string, OwnRuling>} */
  const rulings = new Map();
  const unmatched = [];
  for (const row of rulingRecords(text)) {
    const items = desk.finder.fitting([row.case_id, row.evaluator, row.trace_id, row.span_id], row);
    if (items.length !== 1) {
      unmatched.push(row.case_id);
      continue;
    }
    const [{ unit }, annotator] = [items[0], desk.annotatorNamed(row.annotator)];
    const queue = row.queue.toLowerCase();
    const turned = row.note.endsWith(TURNED_REMARK);
    const ruling = rulings.get(rulingSlot(annotator, unit)) ?? {
      unit,
      annotator,
      answers: [],
      note: turned ? row.note.slice(0, -TURNED_REMARK.length) : row.note,
      failureClass: "",
      queue: ["random", "contested"].includes(queue) ? queue : "",
      seed: null,
      turned,
      settles: !queue && items[0].tags.has("tied"),
      at: rulings.size,
    };
    rulings.set(rulingSlot(annotator, unit), ruling);
    ruling.failureClass ||= row.failure_class;
    const [digest, side] = [row.output_sha256.toLowerCase() || null, row.side.toLowerCase()];
    if (!ruling.answers.some((each) => each.side === side && each.label === row.label)) {
      ruling.answers.push({ label: row.label, digest, side });
    }
  }
  return { rulings: [...rulings.values()], unmatched };
}
