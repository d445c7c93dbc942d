// The rulings file: the rows that are saved, and reading them back. No DOM access.

const RULING_COLUMNS =
  "case_id,evaluator,trace_id,span_id,label,annotator,failure_class,note,queue,output_sha256";
const AGENT_COLUMNS = ["agent", "agent_a", "agent_b"];
const ORDER_REMARK = / \[Order shown: (\w+) first, \w+ second\.\]$/;
// The second release remarked only on a turned pair, and only if the note named a position.
const TURNED_REMARK = " [The two outputs were shown the other way round.]";
const NAMES_A_POSITION = /\b[AB12]\b|\b([Ff]irst|[Ss]econd|[Ll]eft|[Rr]ight|former|latter)\b/;

/**
 * The note, followed by the order in which two outputs were shown.
 * @param {OwnRuling} ruling
 */
function savedNote({ note, turned, order }) {
  if (order !== undefined) return note && note + order;
  return turned && NAMES_A_POSITION.test(note) ? note + TURNED_REMARK : note;
}

/**
 * Takes a saved note apart into what was typed and the remark on the order.
 * @param {string} text
 */
function readNote(text) {
  const [remark, first] = text.match(ORDER_REMARK) ?? [];
  const order = remark ?? (text.endsWith(TURNED_REMARK) ? TURNED_REMARK : "");
  const turned = order === TURNED_REMARK || first === "output_b" || first === "after";
  return { note: text.slice(0, text.length - order.length), turned, order };
}

/**
 * An annotator's name as part of a file's. It needs no quotes in a shell, and since the next report
 * names its inputs, it leaves out the domain of an e-mail address.
 * @param {string} name
 */
function fileStem(name) {
  const [person] = name.toLowerCase().split("@");
  const words = person.match(/[\p{L}\p{M}\p{N}]+/gu) ?? [scramble(name).toString(16)];
  return words.join("-");
}

/**
 * The name to save under. It is never that of a file which the report reads.
 * @param {string} annotator
 * @param {string[]} taken
 */
function rulingFileName(annotator, taken) {
  const stem = annotator ? `rulings-${fileStem(annotator)}` : "rulings";
  let name = `${stem}.csv`;
  for (let number = 2; taken.includes(name); number++) name = `${stem}-${number}.csv`;
  return name;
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
 * The rows of one annotator's file: their rulings that the report lacks, and then the report's own
 * that their random sample has now reached, of which there are `repeated`.
 * @param {RulingDesk} desk
 * @param {string} annotator
 */
function rulingFile(desk, annotator) {
  const [sampled, news] = [sampledKeys(desk, annotator), newRulings(desk)];
  /** @type {{cells: unknown[], more: Record<string, string>}[]} */
  const rows = [];
  for (const ruling of news.filter((each) => each.annotator === annotator)) {
    const { unit, final } = ruling;
    const queue = sampled.has(JSON.stringify(unit)) ? "random" : ruling.queue;
    const split = queue === "random" && joinsDeclaredTestSet(desk, unit[0]) ? "test" : "";
    const more = { ...unit[4], final: final ? "true" : "", split };
    for (const cells of rowsOfRuling(ruling, queue)) rows.push({ cells, more });
  }
  const fresh = rows.length;
  for (const ruling of news) if (!ruling.final) sampled.delete(JSON.stringify(ruling.unit));
  for (const key of sampled) {
    const item = desk.byKey.get(key);
    const earlier = item ? desk.earlierOn(item, null) : [];
    if (!item || earlier.some((each) => each.random)) continue;
    // A final ruling's queue counts only where the case has no other ruling.
    const votes = earlier.filter((each) => !each.final);
    for (const each of votes.length ? votes : earlier) {
      const said = [each.label, each.annotator, each.failureClass, each.note];
      const cells = [...idCells(item.unit), ...said, "random", each.digest];
      if (desk.data.comparing) cells.push(each.side);
      rows.push({ cells, more: { ...item.unit[4], final: each.final ? "true" : "" } });
    }
  }
  const optional = [...AGENT_COLUMNS, "final", "split"];
  const used = optional.filter((name) => rows.some(({ more }) => more[name]));
  const header = [...RULING_COLUMNS.split(","), ...(desk.data.comparing ? ["side"] : []), ...used];
  const body = rows.map(({ cells, more }) => [...cells, ...used.map((name) => more[name])]);
  return { rows: [header, ...body], repeated: rows.length - fresh };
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
    const known = [...RULING_COLUMNS.split(","), "side", "final", ...AGENT_COLUMNS];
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
    const final = /^(true|yes|1)$/i.test(row.final);
    const known = rulings.get(rulingSlot(annotator, unit));
    if (known?.final && !final) continue;
    /** @type {OwnRuling} */
    const ruling = (known?.final === final && known) || {
      unit,
      annotator,
      answers: [],
      ...readNote(row.note),
      failureClass: "",
      queue: ["random", "contested"].includes(queue) ? queue : "",
      seed: null,
      final,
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
