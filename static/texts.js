// Drawing imported text: plain, Markdown and conversations, with search hits and differences.

const FOLD_FROM_PIXELS = 170;
const LINE_PIXELS = 24;
const MOST_HITS_MARKED = 500;
const PAIRED_FIELDS = ["output_a", "output_b"];
const SEARCHED_PARTS =
  ".case b, .case small, .evaluator, .judge, .said, .why, .text, .role, .call code, .call pre";

/**
 * The only HTML that scripts insert is what markdown-it made when the report was built.
 * @param {Prose} text
 * @param {string} kind
 */
function drawText(text, kind) {
  if (text && typeof text === "object" && "turns" in text) return drawTranscript(text);
  if (!Array.isArray(text)) return made("div", `text ${kind}`, [text ?? ""]);
  const element = made("div", `text ${kind} markdown`, []);
  element.innerHTML = text[1];
  return element;
}

/** @param {Transcript} transcript */
function drawTranscript({ turns, cut }) {
  const list = cloned("transcript");
  for (const [role, said, folds] of turns) {
    const turn = cloned("turn", { ".role": role });
    turn.dataset.role = role;
    const body = find(turn, ".turn", HTMLElement);
    if (said) body.append(drawText(said, "prose"), "\n");
    for (const [word, name, text] of folds) {
      const fold = cloned("fold", { ".word": word, code: name, pre: text });
      // The style sheet shows this, so that the text is in the page once for search and copying.
      find(fold, ".preview", HTMLElement).dataset.start = oneLine(text);
      body.append(fold, "\n");
    }
    list.append(turn);
  }
  if (cut) list.append(made("li", "caveat", [cut]));
  return list;
}

/** @param {JudgedBlock} block */
function drawBlock({ field, label, text, kind }) {
  const element = cloned("block", { ".caption": label });
  element.dataset.field = field;
  if (text) element.append(drawText(text, kind));
  return element;
}

/**
 * Captioned texts in the order given. The two outputs of a pair stand side by side.
 * @param {JudgedBlock[]} blocks
 */
function drawJudged(blocks) {
  const [judged, pair] = [made("div", "judged", []), made("div", "pair", [])];
  for (const block of blocks) {
    const paired = PAIRED_FIELDS.includes(block.field);
    if (paired && !pair.parentNode) judged.append(pair);
    (paired ? pair : judged).append(drawBlock(block));
  }
  return judged;
}

/**
 * @param {Element} first
 * @param {Element} second
 */
function markDifferences(first, second) {
  const [removed, added] = differences(first.textContent ?? "", second.textContent ?? "");
  wrapRanges(first, removed, "del");
  wrapRanges(second, added, "ins");
  for (const side of [first, second]) openFoldsAround(side, "del, ins");
}

/**
 * Replaces the marks of an earlier search. Only imported text is marked, never the page's words.
 * @param {Element} root
 * @param {Term[]} terms
 */
function markHits(root, terms) {
  for (const mark of findAll(root, "mark")) {
    const parent = mark.parentNode;
    mark.replaceWith(...mark.childNodes);
    parent?.normalize();
  }
  for (const part of terms.length ? findAll(root, SEARCHED_PARTS) : []) {
    wrapRanges(part, hitRanges(part.textContent ?? "", terms).slice(0, MOST_HITS_MARKED), "mark");
  }
  openFoldsAround(root, "mark");
  scrollTranscripts(root);
}

/**
 * Shows a long conversation from its first search hit, or else from its last turn, which is the
 * one that was judged. A list of contexts has no such turn.
 * @param {Element} root Already in the document.
 */
function scrollTranscripts(root) {
  for (const list of findAll(root, ".transcript")) {
    const last = list.closest("[data-field=context]") ? null : list.lastElementChild;
    const top = (list.querySelector("mark") ?? last)?.getBoundingClientRect().top;
    if (top !== undefined) list.scrollTop += top - list.getBoundingClientRect().top - LINE_PIXELS;
  }
}

/**
 * @param {Element} root
 * @param {string} selector What must not be hidden.
 */
function openFoldsAround(root, selector) {
  for (const found of findAll(root, `.call pre :is(${selector})`)) {
    found.closest("details")?.toggleAttribute("open", true);
  }
  for (const text of findAll(root, ".text.folded")) {
    if (text.querySelector(selector)) /** @type {HTMLElement} */ (text.nextElementSibling).click();
  }
}

/**
 * Goes by height, since a text that is long in one column of three is short across the page.
 * A text stays whole if its first difference would be out of sight.
 * @param {Element} root Already in the document.
 */
function foldLongTexts(root) {
  const long = findAll(root, ".text").filter((text) => {
    const change = text.querySelector("del, ins")?.getBoundingClientRect();
    const depth = change ? change.top - text.getBoundingClientRect().top : 0;
    return text.offsetHeight > FOLD_FROM_PIXELS && depth < FOLD_FROM_PIXELS / 2;
  });
  for (const text of long) addFold(text);
}

/** @param {Element} element */
function addFold(element) {
  const toggle = document.createElement("button");
  const flip = () => {
    const folded = element.classList.toggle("folded");
    toggle.textContent = folded ? "Show more" : "Show less";
    toggle.setAttribute("aria-expanded", String(!folded));
  };
  toggle.type = "button";
  toggle.className = "small unfold";
  toggle.addEventListener("click", flip);
  flip();
  element.after(toggle);
}
