// The data that Python gives the page (see conversation/ and web/api.py), and the parts that the page is made of.

type Party = "agent" | "user" | "system";
type Colour = "green" | "yellow" | "red";

/** One session of the list, as it is sent. What is unknown is left out. */
interface Summary {
  key: string;
  id: string;
  parentId?: string;
  title: string;
  folder: string;
  branch: string;
  harness: string;
  model: string;
  task: string;
  time?: number;
  seconds?: number;
  score?: number;
  cost?: number;
  prompts: number;
  calls: number;
  /** The name, party and points of each signal that cost any, costliest first. */
  losses: [string, Party, number][];
  /** The label of the costliest warning. */
  headline?: string;
  /** Each `KEY=VALUE` that its export was marked with. */
  tags?: string[];
  /** What an export or `--no-text` left out: the messages, or all text. */
  absent?: "messages" | "text";
  state?: "working" | "waiting" | "trouble";
  latest?: string;
  revision?: number;
}

interface Session extends Summary {
  project: string;
  colour: Colour | "unscored";
  parent?: Session;
  children: Session[];
  /** Its cost with that of its sub-agents; undefined when none is known. */
  spent?: number;
  /** It, or one of its sub-agents, has no price. */
  unpriced: boolean;
}

interface About {
  limits: { green: number; yellow: number };
  signals: Record<string, { summary: string; advice: string; rule: string | null } | undefined>;
  notes: string[];
  scope?: string;
  made?: number;
  /** The report quotes nothing. */
  noText?: boolean;
}

interface Store {
  /** Without the sub-agents whose parent is there: they are reached through it. */
  sessions: Session[];
  byKey: Map<string, Session>;
  about: About;
  /** The first scan is still under way. */
  scanning: boolean;
}

interface Signal {
  name: string;
  target: Party;
  severity: "info" | "warning" | "critical";
  penalty: number;
  label: string;
  evidence: string[];
  advice: string;
  /** Runs of words to highlight. */
  proof?: string[];
  /** The rows that it cites; the first shows it best. */
  rows?: number[];
}

/** A conversation without its text. With `signals` alone, the messages are not to be had. */
interface Outline {
  signals: Signal[];
  /** A letter for each row: prompt, reply, call, failure, note or gap. */
  marks?: string;
  /** The position of each row's message. */
  starts?: number[];
  /** The row of each position. */
  rowAt?: number[];
  turn?: number | null;
  /** The key of each sub-agent, and the row that started it. */
  children?: [string, number][];
  resume?: string | null;
  ratings?: Record<string, string | undefined>;
  /** Only in a report's excerpt. */
  rows?: Row[];
}

type Markdown = string | [string, string, ...Markdown[]];

interface Row {
  kind: "prompt" | "reply" | "call" | "output" | "note" | "gap";
  positions: number[];
  outcome?: "ok" | "failed" | "refused" | "blocked" | "pending";
  time?: number;
  name?: string;
  title?: string;
  tool?: string;
  body?: Markdown[];
  command?: string;
  input?: string;
  output?: string;
  outputLater?: boolean;
  error?: string;
  exit?: number;
  diffs?: [string, string][];
  moreFiles?: number;
  added?: number;
  removed?: number;
  userWords?: Markdown[];
  agreedTo?: Markdown[];
}

interface Hit {
  key: string;
  position?: number;
  kind: string;
  /** Plain and matched text in turns, starting with plain. */
  parts: string[];
}

interface Listing {
  sessions: Summary[];
  about: About;
}

interface Status {
  /** Files done and files in all, during the first scan. */
  progress: [number, number] | null;
  error: string | null;
}

/** Where the data comes from: the report's own file, or the app's server. */
interface Source {
  /** Calls back at once, and then whenever there is news. The listing is null when only the status has changed. */
  watch(callback: (listing: Listing | null, status: Status) => void): void;
  outline(key: string): Promise<Outline>;
  /** With `brief`, long outputs may be left for later. */
  rows(key: string, start: number, end: number, brief: boolean): Promise<Row[]>;
  search(
    query: string,
    keys: string[] | null,
    limit: number,
  ): Promise<{ hits: Hit[]; indexing: [number, number] | null }>;
  /** Asks one of the server's `QUESTIONS`. A report has no server, and so no `ask`. */
  ask?: (name: string, question: object) => Promise<any>;
}

interface App {
  source: Source;
  store: Store;
}

/** An address such as `#/session/KEY?at=12`. */
interface Route {
  view: string;
  rest: string;
  params: URLSearchParams;
  /** What `Page.place` said when the user was last here. */
  place?: number;
  /** The link to a session by which the user last left here. */
  opened?: string;
}

interface View {
  /** The first part of its address. */
  path: string;
  /** Its name in the top bar, if it is listed there. */
  tab?: string;
  /** It is left out of the report. */
  needsServer?: boolean;
  open(app: App, route: Route): Page;
}

interface Page {
  element: HTMLElement;
  title: string;
  /** The sessions have changed. */
  refresh?(): void;
  /** Only the address's parameters have changed. Without this, the view is opened again. */
  move?(route: Route): void;
  /** Returns whether it has used the key. */
  press?(key: string): boolean;
  /** Where the user is, for Back and reload. Without this, the shell keeps the scroll position. */
  place?(): number | undefined;
  close?(): void;
}

type Child = Node | string | number | false | null | undefined | Child[];
