// The page's data, as evalarc_report/render/page writes it. Only the type checker reads this.

type Value = number | string | boolean | null;
/** Plain text; or Markdown as its source and its HTML. */
type Prose = string | [string, string] | null;
type Block = [label: string, text: Prose, kind: string];
type Detail = [
  digest: string | null,
  judged: Block[],
  explanations: Prose[],
  errors: (string | null)[],
  notes: Block[],
];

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
  models: string[];
  search: string;
  scale: Scale | null;
  revision: string | null;
  rating: unknown;
}

interface ListIndex {
  section: string;
  noun: string;
  columns: string[];
  vocabulary: Record<string, { letter: string; tone: string; word: string; column: number }>;
  states: State[];
  groups: Group[];
  case: string[];
  spans: [row: number, trace: string | null, span: string | null][];
  group: number[];
  state: number[];
  votes: string;
  values: Value[];
}

interface PageIndex {
  lists: ListIndex[];
  recorded: [caseId: string, session: string, gates: unknown][];
}

/** What the URL fragment holds. An empty string is the default. */
interface Query {
  section: string;
  filter: string;
  q: string;
  evaluator: string;
  judge: string;
  sort: string;
  page: string;
  target: string;
  rule: string;
}

type Unit = [caseId: string, evaluator: string, trace: string | null, span: string | null];

interface Ruling {
  unit: Unit;
  verdict: string;
  note: string;
  failureClass: string;
  annotator: string;
  queue: string;
  digest: string | null;
}

/** What is kept in the browser's storage for one report. */
interface RulingProgress {
  queue: string;
  seed: string;
  annotator: string;
  log: Ruling[];
}
