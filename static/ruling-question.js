// What is asked about a case, and how the choices on the screen become labels. No DOM access.

/**
 * @typedef {object} RulingChoice
 * @property {string} label What is saved, unless the outputs were turned.
 * @property {string} text
 * @property {string} key Empty if it has no shortcut.
 * @property {string} meaning
 * @property {string} tone
 * @property {boolean} spare It is shown only once the reader has widened the scale.
 */

/** @typedef {{kind: string, prompt: string, choices: RulingChoice[]}} RulingScale */

/**
 * What render/page/ruling.py writes.
 * @typedef {object} RulingData
 * @property {EarlierRuling[]} earlier In the order of their files.
 * @property {boolean} comparing Each item has two sides to rule on.
 * @property {Record<string, string>} sideNames What `before` and `after` are called.
 * @property {string} batch Changes with the rulings files that the report was built with.
 * @property {Record<string, RulingScale>} kinds The scales that any evaluator may have.
 * @property {[evaluator: string, scale: RulingScale][]} scales Those that have one of their own.
 * @property {number} enough How many rulings an evaluator needs.
 * @property {Record<string, number> | null} counted How many of each evaluator's the report counts.
 * @property {TestSet | null} testSet
 * @property {string[]} taken The names of the report's own files of rulings.
 */

/**
 * @typedef {object} TestSet
 * @property {number | null} share That of `--holdout`; null if only a `split` column makes the set.
 * @property {Record<string, boolean>} ruled For each case that the report has rulings on, if it is in.
 */

/**
 * @param {string} label
 * @param {boolean} turned
 */
function turnedLabel(label, turned) {
  if (turned && label === "A") return "B";
  return turned && label === "B" ? "A" : label;
}

/**
 * @param {JudgedBlock[]} blocks
 * @param {string} field
 */
function textOfField(blocks, field) {
  return blocks.find((block) => block.field === field)?.text ?? null;
}

/**
 * Leaves out the agent, so that nobody rules on a reputation.
 * @param {QueueItem} item
 */
function itemName({ unit: [caseId, evaluator, trace, span] }) {
  return [caseId, evaluator === "default" ? "" : evaluator, trace, span]
    .filter(Boolean)
    .join(" · ");
}

class RulingQuestion {
  /**
   * @param {RulingData} data
   * @param {QueueItem} item
   * @param {JudgedTexts} judged
   * @param {boolean} turned
   */
  constructor(data, item, judged, turned) {
    this.item = item;
    this.judged = judged;
    const fields = judged.blocks.map((block) => block.field);
    const own = data.scales.find(([evaluator]) => evaluator === item.unit[1])?.[1];
    const claim = fields.includes("claim") && !fields.includes("output");
    this.scale = own ?? data.kinds[claim ? "claim" : fields.length ? "verdict" : "textless"];
    /** @type {("before" | "after")[]} */
    this.sides = data.comparing ? ["before", "after"] : [];
    const { before, after } = judged.digests ?? {};
    const alike = JSON.stringify(judged.blocks) === JSON.stringify(judged.later);
    /** Both versions gave one output from the same texts, so one choice serves for both. */
    this.same = data.comparing && Boolean(before) && before === after && alike;
    // A pair that stands inside one text cannot be turned.
    const pair = fields.includes("output_a") && fields.includes("output_b");
    // Outputs that have to be looked up elsewhere can be told apart only by their sides' names.
    const blind = [judged.blocks, judged.later ?? []].every((blocks) =>
      blocks.some((block) => ["output", "claim"].includes(block.field)),
    );
    this.shuffled = data.comparing ? blind && !this.same : this.scale.kind === "pair" && pair;
    this.turned = turned && this.shuffled;
    if (this.turned) this.sides.reverse();
    /** What stands after a text's caption to say whose it is. */
    this.whose = this.sides.map((side, at) => (blind ? `${at + 1}` : `(${data.sideNames[side]})`));
    /** One name for each choice to be made. */
    this.asked = data.comparing && !this.same ? this.whose.map((name) => `Output ${name}`) : [""];
  }

  /** Says which agent wrote the output only if it has to be looked up elsewhere. */
  heading() {
    const shown = this.judged.blocks.some(
      ({ field, text }) => /^(output|claim)/.test(field) || Object.hasOwn(Object(text), "turns"),
    );
    const agents = shown ? "" : Object.values(this.item.unit[4] ?? {}).join(" vs ");
    return [itemName(this.item), agents].filter(Boolean).join(" · ");
  }

  /** Names the evaluator, since the next case in a queue may be under another. */
  prompt() {
    const evaluator = this.item.unit[1];
    return evaluator === "default" ? this.scale.prompt : `${evaluator}: ${this.scale.prompt}`;
  }

  /** What is saved after a note, so that "B is wrong" can be understood later. */
  orderRemark() {
    if (!this.shuffled) return "";
    const pair = this.turned ? ["output_b", "output_a"] : ["output_a", "output_b"];
    const [first, second] = this.sides.length ? this.sides : pair;
    return ` [Order shown: ${first} first, ${second} second.]`;
  }

  /** The texts as they are shown: two outputs in their drawn order, named only by position. */
  blocks() {
    const { blocks } = this.judged;
    if (this.sides.length) return this.comparedBlocks();
    if (!this.turned) return blocks;
    const pair = blocks.filter((block) => ["output_a", "output_b"].includes(block.field));
    return blocks.map((block) => {
      const other = pair.includes(block) && pair.find((each) => each !== block);
      return other ? { ...block, text: other.text } : block;
    });
  }

  /** What the two sides share, once; then what differs, such as a retrieved context, in pairs. */
  comparedBlocks() {
    const { blocks: before, later: after = [] } = this.judged;
    const [shared, paired] = /** @type {JudgedBlock[][]} */ ([[], []]);
    const fields = new Map([...before, ...after].map((block) => [block.field, block]));
    for (const [field, block] of fields) {
      const texts = this.sides.map((side) => textOfField({ before, after }[side], field));
      const alike = JSON.stringify(texts[0]) === JSON.stringify(texts[1]);
      if (field === "output" ? this.same : alike) {
        shared.push(field === "output" ? { ...block, label: "Output of both versions" } : block);
        continue;
      }
      const pair = ["output_a", "output_b"].map((place, at) => ({
        ...block,
        field: place,
        label: `${block.label} ${this.whose[at]}`,
        text: texts[at],
      }));
      paired.splice(field === "output" ? 0 : paired.length, 0, ...pair);
    }
    return [...shared, ...paired];
  }

  /**
   * @param {string[]} picked The labels chosen, in the order of `asked`.
   * @returns {RulingAnswer[]}
   */
  answers(picked) {
    const { digest, digests } = this.judged;
    if (!this.sides.length) return [{ label: this.asShown(picked[0]), digest, side: "" }];
    /** @type {("before" | "after")[]} */
    const inFile = ["before", "after"];
    return inFile.map((side) => ({
      label: picked[this.same ? 0 : this.sides.indexOf(side)],
      digest: digests?.[side] ?? null,
      side,
    }));
  }

  /**
   * Turning is its own inverse, so this also gives the label to save.
   * @param {string} label
   */
  asShown(label) {
    return turnedLabel(label, this.turned && !this.sides.length);
  }

  /**
   * A ruling in the words of the screen.
   * @param {RulingAnswer[]} answers
   */
  describe(answers) {
    if (this.asked.length === 1) return this.asShown(answers[0].label);
    const labels = this.sides.map((side) => {
      const digest = this.judged.digests?.[side];
      return answers.find((each) => (each.side ? each.side === side : each.digest === digest));
    });
    return this.asked.map((name, at) => `${labels[at]?.label} for ${name}`).join(" and ");
  }

  /**
   * Answers made elsewhere as this page would save them; or why they cannot be taken.
   * @param {RulingAnswer[]} answers
   * @returns {RulingAnswer[] | "outdated" | "unfit"}
   */
  accept(answers) {
    const wanted = this.answers(["", ""]);
    if (answers.length !== wanted.length) return "unfit";
    const taken = [];
    for (const { side, digest } of wanted) {
      const answer = answers.find((each) => each.side === side);
      const label = this.labelMeant(answer?.label ?? "");
      if (!answer || !label) return "unfit";
      if (digest && answer.digest && answer.digest !== digest) return "outdated";
      taken.push({ label, side, digest: answer.digest });
    }
    return taken;
  }

  /**
   * The label in this scale's spelling. A rating may also be a plain pass or reject.
   * @param {string} typed
   */
  labelMeant(typed) {
    const labels = this.scale.choices.map((choice) => choice.label);
    if (labels.includes(typed)) return typed;
    if (this.scale.kind !== "pair" && this.scale.kind !== "label") labels.push("pass", "reject");
    const lower = typed.toLowerCase();
    /** @param {string} word */
    const spelled = (word) => labels.find((label) => label.toLowerCase() === word);
    return spelled(lower) ?? (lower === "fail" ? spelled("reject") : undefined);
  }
}
