// A row as it stands in the list. Every state and verdict comes from the data.

const CASE_END = 12;
const LONGEST_WRAPPED_CASE = 60;
const MOST_DOTS = 40;

/**
 * @param {Rows} rows
 * @param {number} row
 * @param {HTMLTemplateElement} template It has only the columns that the list shows.
 */
function drawClosedRow(rows, row, template) {
  const { evaluator, judge } = rows.groupOf(row);
  const { tone, tally } = rows.stateOf(row);
  const [caseId, , trace, span] = rows.unitOf(row);
  const second = rows.choice.secondOf(row);
  const shown = second === undefined ? [row] : [row, second];
  const ids = [shown.map((each) => rows.agentOf(each)).join(" → "), trace, span];
  const letters = [...caseId];
  const cut = letters.length > 2 * CASE_END ? -CASE_END : letters.length;
  const element = /** @type {HTMLDetailsElement} */ (
    cloned(template, {
      ".case b > span": letters.slice(0, cut).join(""),
      ".case small": [...ids, rows.pairingOf(row)?.[2]].filter(Boolean).join(" / "),
      ".evaluator": evaluator,
      ".judge": judge,
      ".state": shown.map((each) => rows.stateOf(each).label).join(" → "),
      ".tally": tally,
    })
  );
  element.className = `row ${tone}`;
  element.setAttribute(`data-${rows.index.noun}`, rows.idOf(row));
  find(element, ".case b", HTMLElement).append(letters.slice(cut).join(""));
  element.classList.toggle("short-id", letters.length <= LONGEST_WRAPPED_CASE);
  for (const name of findAll(element, ".case b, .evaluator, .judge")) {
    name.title = name.textContent ?? "";
  }
  const sides = rows.sidesOf(row);
  drawMarks(find(element, ".votes", HTMLElement), sides);
  const scores = element.querySelector(".scores");
  if (scores) drawScores(scores, sides);
  return element;
}

/**
 * @param {HTMLElement} cell
 * @param {Side[]} sides
 */
function drawMarks(cell, sides) {
  const spoken = sides.map((side, number) => {
    if (number) cell.append(made("span", "arrow", ["→ "]));
    const marks = marksOf(side, sides.length);
    for (const { tone, letter, count, title } of marks) {
      const mark = made("i", tone, [`${letter}${count} `]);
      mark.title = title;
      cell.append(mark);
    }
    const votes = marks.map((mark) => mark.title).join("; ") || "no votes";
    return side.title ? `${side.title}: ${votes}` : votes;
  });
  cell.setAttribute("aria-label", spoken.join(". "));
}

/**
 * @param {Element} cell
 * @param {Side[]} sides
 */
function drawScores(cell, sides) {
  const ranges = sides.map((side) => rangeText(side.values, side.group.scale));
  find(cell, "small", HTMLElement).textContent = ranges.filter(Boolean).join(" → ");
  const [{ group, values, marks }] = sides;
  const scores = [...new Set(values)].filter((value) => typeof value === "number");
  if (sides.length > 1 || !group.scale || !scores.length) return;
  const strip = cloned("strip");
  const [gate, model] = [find(strip, ".gate", SVGElement), find(strip, "circle", SVGElement)];
  if (group.scale.gate === null) gate.remove();
  else for (const end of ["x1", "x2"]) gate.setAttribute(end, along(group.scale.gate, group.scale));
  for (const score of scores.slice(0, MOST_DOTS)) {
    const dot = /** @type {Element} */ (model.cloneNode());
    dot.setAttribute("class", marks[values.lastIndexOf(score)].tone);
    dot.setAttribute("cx", along(score, group.scale));
    strip.append(dot);
  }
  model.remove();
  cell.prepend(strip);
}

/**
 * @param {Element} element A closed row.
 * @param {ReturnType<typeof excerptsOf> | null} excerpts Null if the row's text was left out.
 */
function drawExcerpts(element, excerpts) {
  const line = element.querySelector(".excerpts");
  if (!line) return;
  line.classList.toggle("dropped", !excerpts);
  for (const [name, { text, caption }] of Object.entries(excerpts ?? {})) {
    const part = find(line, `.${name}`, HTMLElement);
    part.textContent = text;
    part.dataset.caption = caption;
  }
}
