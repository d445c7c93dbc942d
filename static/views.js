// Joins the compact data into what the row macro's templates ask for, as render/page/views.py
// does for the static rows. Every state and verdict comes from the data. No DOM access.

const MOST_MARKS = 10;
const CASE_END = 12;

/** @param {number} count */
function formatCount(count) {
  // toLocaleString would load the locale data, which takes longer than drawing the rows.
  return String(count).replace(/\B(?=(\d{3})+$)/g, ",");
}

/**
 * A score or label as Python writes it, which turns to exponents sooner than JavaScript does.
 * @param {Value} value
 */
function valueText(value) {
  if (typeof value !== "number") return String(value ?? "");
  const size = Math.abs(value);
  if (size === 0 || (size >= 1e-4 && size < 1e16)) return String(value);
  return value.toExponential().replace(/(e[+-])(\d)$/, (_, sign, digit) => `${sign}0${digit}`);
}

/**
 * Numbers in order, then labels.
 * @param {Value[]} values
 */
function distinctValues(values) {
  const distinct = [...new Set(values)].filter((value) => value !== null);
  /** @param {Value} value */
  const kind = (value) => Number(typeof value === "string");
  return distinct.sort((a, b) => kind(a) - kind(b) || (a < b ? -1 : a > b ? 1 : 0));
}

/**
 * Long fractions are cut, never rounded, since rounding could carry one across the gate.
 * @param {Value[]} values
 * @param {Scale | null} scale
 */
function rangeText(values, scale) {
  const texts = distinctValues(values).map((value) =>
    typeof value === "number"
      ? valueText(value).replace(/^(-?(?:0\.0*|\d+\.)\d\d)\d{3,}$/, "$1…")
      : valueText(value),
  );
  if (scale && texts.length > 1) return `${texts[0]} to ${texts.at(-1)}`;
  const letters = [...texts.join(", ")];
  return letters.length > 60 ? `${letters.slice(0, 59).join("")}…` : letters.join("");
}

/**
 * A mark for each vote; or, of too many, one for each kind, so that no dissent is cut off.
 * @param {Rows} rows
 * @param {number} row
 */
function markViews(rows, row) {
  const { vocabulary } = rows.index;
  const [votes, values] = [rows.votesOf(row), rows.valuesOf(row)];
  if (votes.length > MOST_MARKS) {
    return Object.entries(vocabulary).flatMap(([vote, mark]) => {
      const count = votes.filter((each) => each === vote).length;
      const [letter, title] = [`${mark.letter} ${count}`, `${mark.word}: ${count}`];
      return count ? [{ ...mark, letter, title }] : [];
    });
  }
  const { voters } = rows.groupOf(row);
  return votes.map((vote, at) => ({
    ...vocabulary[vote],
    title: `${voters[at]}: ${vocabulary[vote].word} ${valueText(values[at])}`.trim(),
  }));
}

/**
 * @param {number} value
 * @param {Scale} scale
 */
function along(value, scale) {
  const width = scale.high / 2 - scale.low / 2;
  const share = width ? (value / 2 - scale.low / 2) / width : 0.5;
  return `${Math.trunc(50.5 + 900 * share) / 10}%`;
}

/**
 * @param {Rows} rows
 * @param {number} row
 */
function rowView(rows, row) {
  const { evaluator, judge, scale } = rows.groupOf(row);
  const [caseId, , ...ids] = rows.unitOf(row);
  const votes = rows.votesOf(row).map((vote) => rows.index.vocabulary[vote]);
  const values = rows.valuesOf(row);
  const marks = markViews(rows, row);
  const scores = [...new Set(values)].filter((value) => typeof value === "number").slice(0, 40);
  const letters = [...caseId];
  const cut = letters.length > 2 * CASE_END ? -CASE_END : letters.length;
  return {
    id: rows.idOf(row),
    case: letters.slice(0, cut).join(""),
    case_end: letters.slice(cut).join(""),
    span: ids.filter(Boolean).join(" / "),
    evaluator,
    judge,
    ...rows.stateOf(row),
    marks,
    votes: marks.map((mark) => mark.title).join("; "),
    dots: scale
      ? scores.map((v) => ({ x: along(v, scale), tone: votes[values.lastIndexOf(v)].tone }))
      : [],
    strip: Boolean(scale && scores.length),
    gate: scale && scale.gate !== null ? along(scale.gate, scale) : "",
    range: rangeText(values, scale),
  };
}

/** @param {Block[]} blocks */
function blockViews(blocks) {
  return blocks.map(([label, text, kind]) => ({ label, text, kind }));
}

/**
 * @param {Rows} rows
 * @param {number} row
 * @param {Detail | null} detail
 * @param {Map<string, [string, unknown]>} recorded Each case's session and gates.
 */
function frozenFacts(rows, row, detail, recorded) {
  const [caseId, , trace, span] = rows.unitOf(row);
  const [session, gates] = recorded.get(caseId) ?? [null, null];
  return {
    session_id: session,
    trace_id: trace,
    span_id: span,
    output_sha256: detail?.[0] ?? null,
    revision: rows.groupOf(row).revision,
    rating: rows.groupOf(row).rating,
    case_gates: gates,
  };
}

/**
 * @param {Rows} rows
 * @param {number} row
 * @param {Detail | null} detail
 * @param {Map<string, [string, unknown]>} recorded
 */
function detailView(rows, row, detail, recorded) {
  const { voters, models } = rows.groupOf(row);
  const values = rows.valuesOf(row);
  const judgments = rows.votesOf(row).map((vote, at) => ({
    column: rows.index.vocabulary[vote].column,
    voter: rows.index.section === "stability" ? voters[at].replace(/^\d+$/, "run $&") : voters[at],
    value: valueText(values[at]) || rows.index.vocabulary[vote].word,
    model: models[at],
    explanation: detail?.[2][at],
    error: detail?.[3][at],
  }));
  const columns = ["pass", "reject", "gap"].map((tone, column) => {
    const entries = judgments.filter((judgment) => judgment.column === column);
    return { title: `${rows.index.columns[column]} (${entries.length})`, tone, entries };
  });
  return {
    judged: blockViews(detail?.[1] ?? []),
    notes: blockViews(detail?.[4] ?? []),
    columns: columns.filter((column) => column.entries.length),
    observed: distinctValues(values).map(valueText).join(", ") || "none",
    caveat: detail
      ? ""
      : "This row's text was left out to fit the page budget; it is in the report's folder.",
    facts: JSON.stringify(frozenFacts(rows, row, detail, recorded), null, 2),
  };
}
