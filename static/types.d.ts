// The page's data, as evalarc_report/render/page writes it. Only the type checker reads this.

type Value = number | string | boolean | null;
type Unit = [
  caseId: string,
  evaluator: string,
  trace: string | null,
  span: string | null,
  agents?: Agents,
];

/** The agents that are named, under `agent`, `agent_a` and `agent_b`. */
type Agents = Record<string, string>;

interface Transcript {
  turns: [role: string, said: string, folds: [word: string, name: string, text: string][]][];
  cut: string;
}

/** Plain text; Markdown, as its source and its HTML; or a conversation. */
type Prose = string | [string, string] | Transcript | null;
type Note = [label: string, text: Prose, kind: string];

/** One target's texts. See details.py. */
interface Detail {
  digest: string | null;
  judged: Record<string, Prose>;
  explanations: Prose[];
  errors: (string | null)[];
  telling: number;
  notes: Note[];
  outputs: Prose[];
  beside: Detail | null;
  firstRun: Detail | null;
}

type PackedDetail = [
  digest: string | null,
  judged: Record<string, Prose>,
  explanations: Prose[],
  errors: (string | null)[],
  telling: number,
  notes?: Note[],
  outputs?: Prose[],
  beside?: PackedDetail | null,
  firstRun?: PackedDetail | null,
];

interface JudgedBlock {
  field: string;
  label: string;
  text: Prose;
  kind: string;
}

interface State {
  label: string;
  tone: string;
  tally: string;
  tags: string[];
}

interface Scale {
  low: number;
  high: number;
  gate: number | null;
}

interface Group {
  evaluator: string;
  judge: string;
  voters: string[];
  /** The voters as they are shown. */
  names: string[];
  models: string[];
  labels: string[];
  search: string;
  scale: Scale | null;
  revision: string | null;
  rating: unknown;
}

interface Mark {
  letter: string;
  word: string;
  tone: string;
  heading: string;
  isLabel?: boolean;
}

/** The votes on one of a row's targets. */
interface Side {
  title: string;
  group: Group;
  marks: Mark[];
  values: Value[];
}

interface VoteIndex {
  group: number[];
  width: number[];
  votes: string;
  values: Value[];
}

interface BesideIndex extends VoteIndex {
  pairings: [ownTitle: string, title: string, name: string][];
  pairing: number[];
}

interface ListIndex {
  section: string;
  noun: string;
  vocabulary: Record<string, Mark>;
  states: State[];
  groups: Group[];
  menus: { key: string; options: [name: string, words: string][]; chosen: number[] }[];
  case: string[];
  spans: [row: number, trace: string | null, span: string | null][];
  /** Absent where the input names no agent. `chosen` has an index into the others for each row. */
  agents?: { names: string[]; named: Agents[]; chosen: number[] };
  state: number[];
  own: VoteIndex;
  beside: BesideIndex | null;
  sides: boolean;
  /** In the Agents list, the value of each row, by which two agents differ. */
  agentValues?: (number | null)[];
}

interface PageIndex {
  lists: ListIndex[];
  recorded: [caseId: string, session: string, gates: unknown][];
  fields: Record<string, { label: string; kind: string }>;
  excerptOrder: string[];
  textOmitted: boolean;
}

/** What the URL fragment holds, by key. An empty string is the default. */
type Query = Record<string, string>;

/** A row whose page is to be shown. One that is `linked` also widens the query and is scrolled to. */
interface Wanted {
  row: number;
  linked: boolean;
}
