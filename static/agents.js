// The choice of one or two agents in the Agents list. No DOM access.

/** The keys of the two menus. */
const AGENT_MENUS = ["agent", "against"];

class AgentChoice {
  /**
   * @param {ListIndex} index
   * @param {Query} query
   */
  constructor(index, query) {
    this.index = index;
    this.names = [...new Set(AGENT_MENUS.map((key) => query[key]))].filter(Boolean);
    /** The second agent's first row for each case. @type {Map<string, number>} */
    this.seconds = new Map();
    if (this.names.length < 2) return;
    for (let row = index.case.length - 1; row >= 0; row--) {
      if (this.agentsOf(row).agent === this.names[1]) this.seconds.set(this.caseOf(row), row);
    }
  }

  /** @param {number} row */
  agentsOf(row) {
    const { agents } = this.index;
    return agents?.named[agents.chosen[row]] ?? {};
  }

  /** @param {number} row */
  caseOf(row) {
    const { judge, evaluator } = this.index.groups[this.index.own.group[row]];
    return JSON.stringify([this.index.case[row], judge, evaluator]);
  }

  /**
   * The second agent's row for the same case, if two agents are chosen and it has one.
   * @param {number} row
   */
  secondOf(row) {
    if (!this.seconds.size || this.agentsOf(row).agent !== this.names[0]) return undefined;
    return this.seconds.get(this.caseOf(row));
  }

  /**
   * Keeps one agent's rows; of two agents, the first one's where they differ. A preference names
   * two agents itself, and is kept if the chosen ones are among them.
   * @param {number} row
   */
  keeps(row) {
    const { agent, agent_a: first, agent_b: second } = this.agentsOf(row);
    if (first && second) return this.names.every((name) => name === first || name === second);
    if (this.names.length < 2) return agent === this.names[0];
    const other = this.secondOf(row);
    const values = this.index.agentValues ?? [];
    return other !== undefined && values[row] !== values[other];
  }
}
