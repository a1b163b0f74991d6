import type { ErrorCode } from "../../shared/errors.js";
import { limits } from "../../shared/limits.js";
import type { Command, Warning } from "../../shared/protocol.js";
import type { AuditEntry } from "../../shared/tape/facts.js";
import type { Log } from "../history/context.js";
import type { LiveHistory } from "../history/live-history.js";
import { SERVER } from "./caller.js";
import type { Scrubber } from "./scrubber.js";
import { isSeek } from "./seek-target.js";
import type { StateData } from "./states.js";

/** A run of like commands ends after this much quiet, or at this age. */
const QUIET_MS = 1000;
const LONGEST_RUN_MS = 30_000;
const MOST_RUNS = 256;
const MOST_REMEMBERED = 100;
/** Besides seeks and refusals, what a client can repeat without end and to no effect. */
const REPEATABLE = ["status", "list", "speed", "play", "vote", "ready"];

/** Who gave a command, and why if a policy or a referee says. */
interface Signer {
  readonly by: string;
  readonly reason?: string;
}

/** Where the match stands. */
interface Audited {
  readonly stateData: StateData;
  readonly scrubber: Scrubber;
}

interface Run {
  name: string;
  entry: AuditEntry;
  count: number;
}

/** What is kept for one tape: how many runs it has had, and what waits for it to be saved. */
interface Book {
  runs: number;
  late: AuditEntry[];
  rest: Run[];
}

function textOf({ name, args }: Command, reason: string | undefined): string {
  const given = args.map((arg) => {
    if (typeof arg === "boolean") return arg ? "yes" : "no";
    return typeof arg === "object" ? arg.take && `take ${arg.take}` : arg;
  });
  return [name, ...given, reason && `(${reason})`].filter((part) => part !== undefined).join(" ");
}

function summaryOf({ entry, count }: Run): AuditEntry {
  if (count === 1) return entry;
  return entry.refused
    ? { ...entry, count }
    : { ...entry, command: `${entry.command} (last of ${count})` };
}

/** A game that marks each goal would soon push out what people did. */
const isNotable = ({ by, command }: AuditEntry): boolean =>
  by !== SERVER || !command.startsWith("mark ");

/** Tells the log and the tape of every command. Drags and floods become one entry each. */
export class Audit {
  /** The command that is running, until it has its entry. */
  private current:
    { command: Command; caller: Signer; fromTick: number; warnings?: Warning[] } | undefined;
  private readonly runs = new Map<string, Run>();
  private readonly remembered: AuditEntry[] = [];
  private runsBeganAt = 0;
  private timer: NodeJS.Timeout | undefined;
  private readonly books = new WeakMap<LiveHistory, Book>();

  constructor(
    private readonly control: Audited,
    private readonly reporter: Log,
  ) {}

  begin(command: Command, caller: Signer): void {
    // A commit does not move the shown position, but it takes the match from its head to there.
    const head = command.name === "commit" ? this.control.scrubber.history?.headTick : undefined;
    this.current = { command, caller, fromTick: head ?? this.tick };
  }

  /** The running command is a commit that goes ahead in spite of these. */
  warn(warnings: Warning[]): void {
    if (this.current && warnings.length > 0) this.current.warnings = warnings;
  }

  /** The running command has been carried out. */
  end(): void {
    const { current } = this;
    this.current = undefined;
    if (current)
      this.add(current.command, current.caller, current.fromTick, undefined, current.warnings);
  }

  /** With no command, it could not be read. */
  refuse(command: Command | undefined, caller: Signer, code: ErrorCode): void {
    if (this.current?.command === command) this.current = undefined;
    this.add(command, caller, this.tick, code);
  }

  /** Before a tape is saved or finished: everything goes on it, the command that asks for that too. */
  flush(live: LiveHistory): void {
    if (["stop", "save"].includes(this.current?.command.name ?? "")) this.end();
    this.endRuns();
    const book = this.books.get(live);
    if (!book) return;
    for (const entry of [...book.late.splice(0), ...book.rest.splice(0).map(summaryOf)])
      live.segmenter.fact({ kind: "audit", ...entry });
  }

  /** The latest entries, oldest first: those from before a resume, this room's, and the runs that are still going on. */
  latest(earlier: readonly AuditEntry[] = []): AuditEntry[] {
    const open = [...this.runs.values()].map(summaryOf);
    return [...earlier.filter(isNotable), ...this.remembered, ...open].slice(-MOST_REMEMBERED);
  }

  private remember(entry: AuditEntry): void {
    if (this.remembered.push(entry) > MOST_REMEMBERED) this.remembered.shift();
  }

  private get tick(): number {
    const { stateData, scrubber } = this.control;
    return scrubber.history
      ? scrubber.wantedTick
      : stateData.state === "idle"
        ? 0
        : stateData.live.headTick;
  }

  private add(
    command: Command | undefined,
    { by, reason }: Signer,
    fromTick: number,
    refused: ErrorCode | undefined,
    warnings?: Warning[],
  ): void {
    const { stateData } = this.control;
    const name = command?.name ?? "(unreadable)";
    const text = command ? textOf(command, reason) : name;
    const entry: AuditEntry = { at: Date.now(), by, command: text, fromTick, toTick: this.tick };
    if (refused) entry.refused = refused;
    if (warnings) entry.warnings = warnings;
    const seeks = command !== undefined && isSeek(command) && !refused;
    if (seeks || refused || REPEATABLE.includes(name)) {
      // A run shows only its last command, so each reason has a run of its own.
      const key = `${seeks ? "seek" : `${name} ${refused}`} ${by} ${reason ?? ""}`;
      return this.extendRun(key, name, entry);
    }
    this.endRuns();
    this.log(entry);
    if (isNotable(entry)) this.remember(entry);
    if (stateData.state !== "idle") this.store(stateData.live, entry);
  }

  private extendRun(key: string, name: string, entry: AuditEntry): void {
    let run = this.runs.get(key);
    if (run ? run.name !== name : this.runs.size === MOST_RUNS) this.endRuns();
    if (this.runs.size === 0) this.runsBeganAt = performance.now();
    run = this.runs.get(key);
    if (run) {
      run.entry = { ...entry, at: run.entry.at, fromTick: run.entry.fromTick };
      run.count++;
    } else {
      this.runs.set(key, { name, entry, count: 1 });
      this.log(entry);
    }
    if (performance.now() - this.runsBeganAt < LONGEST_RUN_MS) this.timer?.refresh();
    this.timer ??= setTimeout(() => this.endRuns(), QUIET_MS).unref();
  }

  private endRuns(): void {
    const { stateData } = this.control;
    clearTimeout(this.timer);
    this.timer = undefined;
    for (const run of this.runs.values()) {
      if (run.count > 1) this.log(summaryOf(run));
      this.remember(summaryOf(run));
      if (stateData.state === "idle") continue;
      const book = this.bookOf(stateData.live);
      if (++book.runs > limits.auditRuns) this.lump(book.rest, run);
      else this.store(stateData.live, summaryOf(run));
    }
    this.runs.clear();
  }

  /** Past the limit, all that is kept is one count for each kind of refusal, and one for the rest. */
  private lump(rest: Run[], { entry, count }: Run): void {
    const lump = rest.find((other) => other.entry.refused === entry.refused);
    if (!lump) return void rest.push({ name: "", entry, count });
    const by = lump.entry.by === entry.by ? entry.by : "(several)";
    lump.entry = { ...entry, by, at: lump.entry.at, fromTick: lump.entry.fromTick };
    lump.count += count;
  }

  private store(live: LiveHistory, entry: AuditEntry): void {
    // An ended tape is complete as it stands, and stays so until it is closed.
    if (this.control.stateData.state === "ended") this.bookOf(live).late.push(entry);
    else live.segmenter.fact({ kind: "audit", ...entry });
  }

  private bookOf(live: LiveHistory): Book {
    const book = this.books.get(live) ?? { runs: 0, late: [], rest: [] };
    this.books.set(live, book);
    return book;
  }

  private log(entry: AuditEntry): void {
    this.reporter.log("info", { audit: entry }, "audit");
  }
}
