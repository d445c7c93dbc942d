// The dialog's first screen: who is ruling, on which evaluator, and from which queue.

const EVALUATORS_COUNTED = 12;

class RulingStartView {
  /** @param {RulingScreen} owner */
  constructor(owner) {
    this.owner = owner;
    this.menu = find(owner.dialog, "[data-ruling=evaluator]", HTMLSelectElement);
    const evaluators = [...owner.desk.coverage().keys()].sort();
    for (const name of evaluators) this.menu.append(new Option(name, name));
    owner.part("evaluator-label").hidden = evaluators.length < 2;
    for (const control of [this.menu, owner.field("annotator")]) {
      control.addEventListener("input", () => this.update());
    }
    for (const button of findAll(owner.dialog, "[data-queue]")) {
      button.addEventListener("click", () => {
        owner.desk.book.refresh();
        owner.desk.choose(this.choice(String(button.dataset.queue)));
        owner.show("work");
      });
    }
    this.fill();
  }

  /** @param {string} queue */
  choice(queue) {
    const annotator = this.owner.desk.annotatorNamed(this.owner.field("annotator").value);
    const seed = this.owner.field("seed").value.trim();
    return { queue, annotator, evaluator: this.menu.value, seed };
  }

  fill() {
    const { annotator, evaluator, seed } = this.owner.desk.place;
    this.owner.field("annotator").value = annotator;
    this.owner.field("seed").value = seed;
    this.menu.value = evaluator;
    if (this.menu.selectedIndex < 0) this.menu.value = "";
  }

  /** Makes the name in the field this tab's annotator, for the views that need no queue. */
  adoptAnnotator() {
    const choice = this.choice("");
    if (choice.annotator !== this.owner.desk.place.annotator) this.owner.desk.choose(choice);
  }

  update() {
    const { desk } = this.owner;
    for (const button of findAll(this.owner.dialog, "[data-queue]")) {
      const queue = String(button.dataset.queue);
      const left = desk.left(this.choice(queue));
      this.owner.part(`left-${queue}`).textContent = `${formatCount(left)} left`;
      if (queue === "random") continue;
      this.owner.part(`card-${queue}`).hidden = !desk.items.some((item) => item.tags.has(queue));
    }
    const names = desk.annotators().map((name) => new Option(name, name));
    this.owner.part("annotators").replaceChildren(...names);
    this.drawCoverage();
  }

  /** Each evaluator's count, those that need the most first. */
  drawCoverage() {
    const { desk, data } = this.owner;
    const all = [...desk.coverage()].filter(([name]) => [name, ""].includes(this.menu.value));
    all.sort(([a, one], [b, other]) => one.ruled - other.ruled || (a < b ? -1 : 1));
    const rows = all.slice(0, EVALUATORS_COUNTED).map(([name, { cases, ruled }]) => {
      const row = this.owner.copyOf("coverage-row");
      const enough = data.comparing ? Math.min(data.enough, cases) : data.enough;
      let needed = ruled < enough ? `${formatCount(enough - ruled)} more` : "Enough";
      if (cases < enough) needed = "Too few cases";
      const texts = [
        name === "default" ? "All cases" : name,
        `${formatCount(ruled)} of ${formatCount(cases)}`,
        needed,
      ];
      texts.forEach((text, at) => {
        row.children[at].textContent = text;
      });
      return row;
    });
    this.owner.part("coverage").replaceChildren(...rows);
    const more = all.length - rows.length;
    this.owner.part("coverage-more").textContent = more
      ? `And ${formatCount(more)} more evaluators. Choose one above to see its count.`
      : "";
  }
}
