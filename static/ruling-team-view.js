// The part of the dialog's first screen that divides the work and lists each person's link.

class RulingTeamView {
  /** @param {RulingScreen} owner */
  constructor(owner) {
    this.owner = owner;
    const { team } = owner.desk;
    if (team) {
      owner.field("team-names").value = team.names.join(", ");
      owner.field("team-cases").value = String(team.cases);
      owner.field("team-shared").value = String(team.shared);
    }
    owner.part("team").toggleAttribute("open", Boolean(team));
    owner.onClick(owner.part("divide"), () => this.divide());
    owner.onClick(owner.part("undivide"), () => this.adopt(null));
    owner.onClick(owner.part("follow"), () => {
      const link = owner.field("link").value.trim();
      return owner.follow(parseQuery(link.slice(link.indexOf("#") + 1)));
    });
  }

  divide() {
    const { owner } = this;
    const team = readTeam({
      ...owner.start.choice("random"),
      names: owner.field("team-names").value,
      cases: owner.field("team-cases").value,
      shared: owner.field("team-shared").value,
    });
    if (typeof team === "string") owner.part("team-fault").textContent = team;
    else this.adopt(team);
  }

  /** @param {RulingTeam | null} team */
  adopt(team) {
    const { owner } = this;
    owner.desk.book.put("team", team);
    owner.desk.choose(owner.start.choice(""));
    owner.part("team-fault").textContent = "";
    owner.update();
  }

  update() {
    const { owner } = this;
    const { desk } = owner;
    const { team } = desk;
    owner.part("team-parts").hidden = !team;
    if (!team) return;
    const files = new Set(annotatorsWithNews(desk));
    const rows = team.names.map((name) => {
      const annotator = desk.annotatorNamed(name);
      const left = desk.left({ queue: "random", annotator, evaluator: team.evaluator });
      if (left) files.add(annotator);
      return this.row(team, name, left, rulingFileName(annotator, owner.data.taken));
    });
    owner.part("team-links").replaceChildren(...rows);
    owner.drawCommand("team-files", [...files]);
  }

  /**
   * @param {RulingTeam} team
   * @param {string} name
   * @param {number} left
   * @param {string} file
   */
  row(team, name, left, file) {
    const row = this.owner.copyOf("team-row");
    const link = find(row, "a", HTMLAnchorElement);
    link.href = linkToPart(team, name);
    link.textContent = name;
    const words = `${formatCount(left)} left to rule, to be saved as ${file}`;
    find(row, "span", HTMLElement).textContent = words;
    const button = find(row, "button", HTMLElement);
    button.ariaLabel = `Copy link for ${name}`;
    button.addEventListener("click", () =>
      copyText(button, link.href, () => row.appendChild(made("code", "", [link.href]))),
    );
    return row;
  }
}
