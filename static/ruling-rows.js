// What the dialog takes from the page's lists.

/**
 * @typedef {object} JudgedTexts
 * @property {string | null} digest
 * @property {JudgedBlock[]} blocks In a comparison, those of the earlier side.
 * @property {JudgedBlock[]} [later] Those of the later side.
 * @property {{before: string | null, after: string | null}} [digests]
 */

/**
 * What was judged, from the first of the item's rows that holds it.
 * @param {ListView[]} lists
 * @param {QueueItem} item
 * @returns {Promise<JudgedTexts>}
 */
async function judgedTexts(lists, item) {
  /** @type {JudgedTexts} */
  let found = { digest: null, blocks: [] };
  for (const [list, row] of item.places) {
    found = (await lists[list].judgedOf(row)) ?? found;
    if (found.blocks.length) break;
  }
  return found;
}
