// The dialog in which people rule on cases without seeing the judges' verdicts.

class RulingDialog {
  /**
   * @param {ListView[]} lists
   * @param {() => void} closed
   */
  constructor(lists, closed) {
    this.dialog = find(document, "#ruling", HTMLDialogElement);
    const linked = document.documentElement.hasAttribute("data-blind");
    this.screen = unpack(find(this.dialog, "[data-ruling=data]", HTMLElement))
      .json()
      .then((data) => new RulingScreen(this.dialog, lists, data, linked));
    this.dialog.addEventListener("close", () => {
      // The event comes late, and the dialog may have been opened again by then.
      if (this.dialog.open) return;
      closed();
    });
  }

  /** @param {Query} query */
  open(query) {
    const toPart = Boolean(query["rule.team"]);
    if (toPart) this.screen.then((screen) => screen.follow(query));
    if (this.dialog.open) return;
    this.dialog.hidden = false;
    this.dialog.showModal();
    document.documentElement.removeAttribute("data-blind");
    if (!toPart) this.screen.then((screen) => screen.resume());
  }
}

/** @param {HTMLElement} dialog */
function openRulingBook(dialog) {
  const { identity = "", firstRelease = "", secondRelease = "", labels = "" } = dialog.dataset;
  const book = new RulingBook(() => localStorage, identity, history.state?.[identity]);
  book.inheritSecondRelease(secondRelease, JSON.parse(labels));
  book.inheritFirstRelease(firstRelease);
  return book;
}

/**
 * Keeps what storage refused in the tab's history, where it outlives a reload. Asking before the
 * page is left is not enough, since iOS never fires `beforeunload`.
 * @param {HTMLElement} dialog
 * @param {RulingBook} book
 */
function keepRefused(dialog, book) {
  const identity = String(dialog.dataset.identity);
  if (!book.refused.size && !history.state?.[identity]) return;
  try {
    history.replaceState({ ...history.state, [identity]: [...book.refused] }, "");
  } catch {
    // A sandboxed frame may refuse this too. The dialog already says to save before leaving.
  }
}

/**
 * Says beside the button that opens the dialog how many rulings are not yet in a file.
 * @param {RulingBook} book
 */
function markUnsaved(book) {
  const count = unsavedSlots(book, null).length;
  document.getElementById("rulings-unsaved")?.remove();
  if (!count) return;
  const badge = document.createElement("span");
  badge.id = "rulings-unsaved";
  badge.className = "unsaved";
  badge.textContent = `${countOfRulings(count)} not saved`;
  document.querySelector("[data-action=rule]")?.before(badge);
}

function startRulings() {
  const dialog = document.getElementById("ruling");
  if (dialog) markUnsaved(openRulingBook(dialog));
  else document.documentElement.removeAttribute("data-blind");
}

startRulings();
