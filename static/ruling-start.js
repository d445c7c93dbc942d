// The dialog's first screen: who is ruling, on which evaluator, and from which queue.

const EVALUATORS_COUNTED = 12;

class RulingStartView {
  /** @param {RulingScreen} owner */
  constructor(owner) {
    this.owner = owner;
    this.menu = find(owner.dialog, "[data-ruling=evaluator]", HTMLSelectElement);
    const evaluators = [...rulingCoverage(owner.desk).keys()].sort();
    for (const name of evaluators) this.menu.append(new Option(name, name));
    owner.part("evaluator-label").hidden = evaluators.length < 2;
    for (const control of [this.menu, owner.field("annotator")]) {
      control.addEventListener("input", () => owner.update());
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
    const seed = this.owner.field("seed").value.trim() || "1";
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
    const { annotator } = this.choice("");
    this.owner.part("own-part").hidden = seatIn(desk.team, annotator) < 0;
    const news = annotatorsWithNews(desk);
    this.owner.drawCommand("start-files", news.length ? news : [annotator]);
    this.drawCoverage();
    this.owner.team.update();
  }

  /** Each evaluator's count, those that need the most first. */
  drawCoverage() {
    const { desk, data } = this.owner;
    const all = [...rulingCoverage(desk)].filter(([name]) => [name, ""].includes(this.menu.value));
    all.sort(([a, one], [b, other]) => one.ruled - other.ruled || (a < b ? -1 : 1));
    const rows = all.slice(0, EVALUATORS_COUNTED).map(([name, { cases, ruled, lacking }]) => {
      const row = this.owner.copyOf("coverage-row");
      let needed = lacking ? lackingWords(lacking, data) : "No more";
      if (lacking > cases - ruled) needed = "Too few cases";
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
