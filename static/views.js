// Joins the compact data into what the row macro's templates ask for, as render/page/views.py
// does for the static rows. Every state and verdict comes from the data. No DOM access.

const MOST_MARKS = 10;

/** @param {number} count */
function formatCount(count) {
  return count.toLocaleString("en-US");
}

/** @param {Value[]} values */
function distinctValues(values) {
  const distinct = [...new Set(values)].filter((value) => value !== null);
  return distinct.sort((a, b) => (a < b ? -1 : a > b ? 1 : 0));
}

/**
 * @param {number} value
 * @param {Scale} scale
 */
function along(value, scale) {
  const width = scale.high / 2 - scale.low / 2;
  return `${(5 + 90 * (width ? (value / 2 - scale.low / 2) / width : 0.5)).toFixed(1)}%`;
}

/**
 * @param {Rows} rows
 * @param {number} row
 */
function rowView(rows, row) {
  const { evaluator, judge, voters, scale } = rows.groupOf(row);
  const [caseId, , ...ids] = rows.unitOf(row);
  const votes = rows.votesOf(row).map((vote) => rows.index.vocabulary[vote]);
  const values = rows.valuesOf(row);
  const marks = votes.slice(0, MOST_MARKS).map((vote, at) => ({
    ...vote,
    title: `${voters[at]}: ${vote.word} ${values[at] ?? ""}`.trim(),
  }));
  const distinct = distinctValues(values);
  const scores = [...new Set(values)].filter((value) => typeof value === "number").slice(0, 40);
  const joined = distinct.join(", ");
  const listed = joined.length > 60 ? `${joined.slice(0, 59)}…` : joined;
  return {
    id: rows.idOf(row),
    case: caseId,
    span: ids.filter(Boolean).join(" / "),
    evaluator,
    judge,
    ...rows.stateOf(row),
    marks,
    votes: marks.map((mark) => mark.title).join("; "),
    more: votes.length > MOST_MARKS ? `+${votes.length - MOST_MARKS}` : "",
    dots: scale
      ? scores.map((v) => ({ x: along(v, scale), tone: votes[values.lastIndexOf(v)].tone }))
      : [],
    strip: Boolean(scale && scores.length),
    gate: scale && scale.gate !== null ? along(scale.gate, scale) : "",
    range: scale && distinct.length > 1 ? `${distinct[0]} to ${distinct.at(-1)}` : listed,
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
    voter: voters[at],
    value: values[at] ?? rows.index.vocabulary[vote].word,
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
    observed: distinctValues(values).join(", ") || "none",
    caveat: detail
      ? ""
      : "This row's text was left out to fit the page budget; it is in the report's folder.",
    facts: JSON.stringify(frozenFacts(rows, row, detail, recorded), null, 2),
  };
}
