// The compressed data at the end of the page, unpacked a piece at a time.

const CHUNKS_KEPT = 8;

/** The bulk follows the script, so it is there only once the whole page has been parsed. */
const parsed = new Promise((resolve) => {
  if (document.readyState === "loading") addEventListener("DOMContentLoaded", resolve);
  else resolve(undefined);
});

/** @param {Element} element */
function unpack(element) {
  const binary = atob(element.textContent ?? "");
  const bytes = new Uint8Array(binary.length);
  for (let at = 0; at < binary.length; at++) bytes[at] = binary.charCodeAt(at);
  const packed = /** @type {ReadableStream} */ (new Response(bytes).body);
  return new Response(packed.pipeThrough(new DecompressionStream("gzip")));
}

/** Lets the browser paint and handle input. A timer would be slowed in a background tab. */
function breathe() {
  return new Promise((resolve) => {
    const channel = new MessageChannel();
    channel.port1.onmessage = resolve;
    channel.port2.postMessage(null);
  });
}

/** After the next frame. A hidden tab has none. */
async function painted() {
  if (!document.hidden) await new Promise(requestAnimationFrame);
  await breathe();
}

/**
 * @param {PackedDetail} packed
 * @returns {Detail}
 */
function namedDetail(packed) {
  const [digest, judged, explanations, errors, telling, notes = [], outputs = [], second] = packed;
  const [beside, firstRun] = [second, packed[8]].map((each) => (each ? namedDetail(each) : null));
  return { digest, judged, explanations, errors, telling, notes, outputs, beside, firstRun };
}

/** One list's texts. Only the last few pieces are kept unpacked. */
class TextStore {
  /** @param {string} section */
  constructor(section) {
    this.section = section;
    /** @type {Map<Element, Promise<Detail[]>>} */
    this.kept = new Map();
    this.chunks = parsed.then(() => this.arrived());
  }

  /** The pieces that the browser has read to their end. */
  arrived() {
    return findAll(document, `[data-chunk="${this.section}"]`)
      .filter((element) => element.nextSibling)
      .map((element) => ({
        element,
        first: Number(element.dataset.first),
        rows: Number(element.dataset.rows),
      }));
  }

  /**
   * Null for a row whose text the page budget left out.
   * @param {number} row
   */
  async detailOf(row) {
    /** @param {{first: number, rows: number}} chunk */
    const holds = ({ first, rows }) => first <= row && row < first + rows;
    const early = document.readyState === "loading" ? this.arrived().find(holds) : undefined;
    const chunk = early ?? (await this.chunks).find(holds);
    return chunk ? (await this.details(chunk.element))[row - chunk.first] : null;
  }

  /** Every piece in order, as its first row and its rows' texts. */
  async *all() {
    for (const { element, first } of await this.chunks) {
      yield { first, details: await this.details(element) };
      await breathe();
    }
  }

  /** @param {Element} element */
  details(element) {
    const details =
      this.kept.get(element) ??
      unpack(element)
        .json()
        .then((/** @type {PackedDetail[]} */ packed) => packed.map(namedDetail));
    this.kept.delete(element);
    this.kept.set(element, details);
    if (this.kept.size > CHUNKS_KEPT) this.kept.delete([...this.kept.keys()][0]);
    return details;
  }
}
