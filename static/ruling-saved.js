// Which of the browser's rulings have been saved, and which have reached the report. No DOM access.

/**
 * Changes whenever what would be saved of the ruling does.
 * @param {OwnRuling} ruling
 */
function rulingPrint(ruling) {
  const rows = JSON.stringify(rowsOfRuling(ruling, ruling.queue));
  return scramble(ruling.final ? `${rows}final` : rows);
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
 * The slots of the rulings that were made, changed or withdrawn since they were last saved.
 * @param {RulingBook} book
 * @param {string | null} annotator Null for anyone.
 */
function unsavedSlots(book, annotator) {
  const changed = book.rulings().filter((ruling) => !isSaved(book, ruling));
  const slots = changed.map((ruling) => rulingSlot(ruling.annotator, ruling.unit));
  for (const [name, print] of book.records) {
    const slot = name.slice("saved:".length);
    if (name.startsWith("saved:") && print !== null && !book.ruling(slot)) slots.push(slot);
  }
  return slots.filter((slot) => annotator === null || annotatorOfSlot(slot) === annotator);
}

/**
 * The report's rows for the same case and annotator. A final ruling is apart from their vote.
 * @param {RulingDesk} desk
 * @param {OwnRuling} ruling
 */
function rowsInReport(desk, { unit, annotator, final }) {
  const earlier = desk.earlier.get(JSON.stringify(unit)) ?? [];
  return earlier.filter((each) => each.annotator === annotator && !each.final === !final);
}

/**
 * Whether a ruling was saved from a page with other rulings files than this one.
 * @param {RulingDesk} desk
 * @param {OwnRuling} ruling
 */
function savedElsewhere(desk, ruling) {
  return ruling.batch !== desk.data.batch && isSaved(desk.book, ruling);
}

/**
 * Whether the report was built with this ruling. If it was saved from an earlier page and the
 * report has another, the file was corrected by hand, and the browser must not undo that.
 * @param {RulingDesk} desk
 * @param {OwnRuling} ruling
 */
function isInReport(desk, ruling) {
  const rows = rowsInReport(desk, ruling);
  if (rows.length && savedElsewhere(desk, ruling)) return true;
  const newNote = ruling.batch === desk.data.batch && (ruling.note !== "" || ruling.cleared);
  return ruling.answers.every((answer) =>
    rows.some(
      (each) =>
        each.side === answer.side &&
        each.label === answer.label &&
        each.failureClass === classOnSide(ruling, answer) &&
        (each.note === null ? !newNote : each.note === savedNote(ruling)) &&
        (each.random || ruling.queue !== "random"),
    ),
  );
}

/**
 * Every annotator's rulings that the report lacks.
 * @param {RulingDesk} desk
 */
function newRulings(desk) {
  return desk.book.rulings().filter((ruling) => !isInReport(desk, ruling));
}

/**
 * Those whose files the next report has to read.
 * @param {RulingDesk} desk
 */
function annotatorsWithNews(desk) {
  return [...new Set(newRulings(desk).map((ruling) => ruling.annotator))];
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
    if (!item || !savedElsewhere(desk, ruling)) continue;
    const own = rowsInReport(desk, ruling);
    /** @param {RulingAnswer} answer */
    const held = ({ side, label }) =>
      own.some((each) => each.side === side && each.label === label);
    if (!own.length) lacking.push(item);
    else if (!ruling.answers.every(held)) overruled.push(item);
  }
  return { overruled, lacking };
}
