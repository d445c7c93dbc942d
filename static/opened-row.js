// What a row shows once it is opened: what was judged, every judgment, and the frozen target.

/**
 * @param {Detail | null} detail
 * @param {PageIndex} page
 * @returns {JudgedBlock[]}
 */
function judgedBlocks(detail, page) {
  return Object.entries(page.fields).flatMap(([field, { label, kind }]) => {
    const text = detail?.judged[field];
    return text ? [{ field, label, text, kind }] : [];
  });
}

/**
 * @param {ListView} list
 * @param {number} row
 * @param {Detail | null} detail
 */
function frozenFacts({ rows, recorded }, row, detail) {
  const [caseId, evaluator, trace, span, agents] = rows.unitOf(row);
  const { judge, revision, rating } = rows.groupOf(row);
  const [session, gates] = recorded.get(caseId) ?? [null, null];
  return {
    case_id: caseId,
    evaluator,
    judge: judge || null,
    session_id: session,
    trace_id: trace,
    span_id: span,
    ...agents,
    output_sha256: detail?.digest ?? null,
    revision,
    rating,
    case_gates: gates,
  };
}

/**
 * @param {ListView} list
 * @param {number} row
 * @param {Detail | null} detail Null if the page budget left the row's text out.
 */
function drawOpenedRow(list, row, detail) {
  const sides = list.rows.sidesOf(row);
  const frozen = JSON.stringify(frozenFacts(list, row, detail), null, 2);
  const observed = distinctValues(sides.flatMap((side) => side.values)).join(", ");
  const element = cloned("detail", { ".observed span": observed || "none", pre: frozen });
  // True and false only repeat the votes.
  if (/^(true|false|false, true)$/.test(observed))
    find(element, ".observed", HTMLElement).replaceChildren();
  if (detail || list.data.textOmitted) find(element, ".caveat", HTMLElement).remove();
  listenToCopy(element, list.linkTo(row), frozen);

  const notes = (detail?.notes ?? []).map(([label, text, kind]) => ({
    field: "",
    label,
    text,
    kind,
  }));
  const remarks = drawJudged(notes);
  remarks.classList.add("remarks");
  const parts =
    sides.length > 1
      ? [remarks, ...drawSides(sides, detail, list.data)]
      : [drawJudged(judgedBlocks(detail, list.data)), remarks, drawJudgments(sides[0], detail)];
  element.prepend(...parts.filter((part) => part.childElementCount));
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {string} address
 * @param {string} frozen
 */
function listenToCopy(element, address, frozen) {
  const json = find(element, "[data-action=copy]", HTMLElement);
  const pre = find(element, ".frozen pre", HTMLElement);
  json.addEventListener("click", () => copyText(json, frozen, () => pre));
  const link = find(element, "[data-action=link]", HTMLElement);
  const shown = made("code", "address", [address]);
  link.addEventListener("click", () =>
    copyText(link, address, () => link.parentElement?.appendChild(shown) ?? shown),
  );
}

/**
 * The texts that two targets share, once; then the two, each with its other texts and its votes.
 * @param {Side[]} sides
 * @param {Detail | null} detail
 * @param {PageIndex} page
 */
function drawSides(sides, detail, page) {
  const details = [detail, detail?.beside ?? null];
  const [left, right] = details.map((each) => each?.judged ?? {});
  /** @param {JudgedBlock} block */
  const isShared = ({ field }) => JSON.stringify(left[field]) === JSON.stringify(right[field]);
  const differing = Object.entries(page.fields)
    .map(([field, { label, kind }]) => ({ field, label, kind, text: null }))
    .filter((block) => !isShared(block));
  const drawn = sides.map((side, at) => {
    const element = cloned("side", { ".side-title": side.title });
    const own = differing.map((block) => {
      const text = details[at]?.judged[block.field] ?? null;
      return drawBlock({ ...block, text, label: text ? block.label : `${block.label}: none` });
    });
    if (!side.marks.length) element.append(made("p", "muted", ["Not judged"]));
    else element.append(made("div", "judged", own), drawJudgments(side, details[at]));
    return element;
  });
  for (const field of Object.keys(page.fields)) {
    const [first, second] = drawn.map((side) =>
      side.querySelector(`[data-field=${field}] > :is(.text, .transcript)`),
    );
    if (first && second) markDifferences(first, second);
  }
  const shared = judgedBlocks(detail, page).filter(isShared);
  const captioned = shared.map((block) => ({
    ...block,
    label: `${block.label}, the same in both`,
  }));
  return [drawJudged(captioned), made("div", "sides", drawn)];
}

/**
 * A column for each verdict, so that the reasons for and against stand side by side.
 * @param {Side} side
 * @param {Detail | null} detail
 */
function drawJudgments(side, detail) {
  const columns = votesBy(side, "heading").map(({ mark, places }) => {
    const column = cloned("column", { ".caption": `${mark.heading} (${places.length})` });
    column.className = `column ${mark.tone}`;
    const list = find(column, "ul", HTMLElement);
    for (const at of places) list.append(drawJudgment(side, at, detail));
    return column;
  });
  return made("div", "columns", columns);
}

/**
 * @param {Side} side
 * @param {number} at
 * @param {Detail | null} detail
 */
function drawJudgment({ group, marks, values }, at, detail) {
  const value = values[at];
  const element = cloned("judgment", {
    b: group.names[at],
    ".value": value === null || typeof value === "boolean" ? marks[at].word : String(value),
    small: group.models[at],
  });
  const [error, reason, output] = [detail?.errors, detail?.explanations, detail?.outputs].map(
    (texts) => texts?.[at],
  );
  if (error) element.append(drawText(error, "error"));
  if (reason) element.append(drawText(reason, "prose"));
  if (output) {
    element.append(
      drawBlock({ field: "", label: "This run's output", text: output, kind: "prose" }),
    );
  }
  return element;
}
